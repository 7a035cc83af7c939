"""The five classic kitchens, and reading a layout from text."""

import re

import numpy as np

from arena import ArenaError, Array, suggest

LETTERS = ".XPODS"
FLOOR, COUNTER, POT, ONIONS, DISHES, SERVING = range(len(LETTERS))
MAX_SIDE = 32
KITCHENS = {
    "cramped_room": "XXPXX/O1.2O/X...X/XDXSX",
    "asymmetric_advantages": "XXXXXXXXX/O.XSXOX.S/X...P...X/X.1.P2..X/XXXDXDXXX",
    "coordination_ring": "XXXPX/X.1.P/D2X.X/O...X/XOSXX",
    "forced_coordination": "XXXPX/O.X2P/O1X.X/D.X.X/XXXSX",
    "counter_circuit": "XXXPPXXX/X.1....X/D.XXXX.S/X.....2X/XXXOOXXX",
}


def read_kitchen(text: str) -> tuple[Array, Array]:
    """Return a kitchen's tiles [rows, columns], and the cooks' places [2, 2] as (x, y).

    The text is a kitchen's name, or its rows with slashes or line ends between them.
    """
    name = text.strip().lower().replace("-", "_").replace(" ", "_")
    rows = re.split(r"\s*[/\r\n]\s*", KITCHENS.get(name, text).strip("\ufeff \t\r\n/").upper())
    if len(rows) == 1:
        raise ArenaError(
            f"There is no kitchen '{text:.40}'. {suggest(name, KITCHENS)} "
            f"Or give a layout's rows, as in {KITCHENS['cramped_room']}."
        )

    def require(condition: object, fault: str) -> None:
        if not condition:
            raise ArenaError(f"'{text:.80}' is no kitchen: {fault}.")

    require(len({*map(len, rows)}) == 1, "its rows differ in length")
    require(max(len(rows), len(rows[0])) <= MAX_SIDE, f"a side is longer than {MAX_SIDE}")
    letters = np.array([list(row.replace(" ", ".")) for row in rows])
    for stranger in sorted(set(letters.flat) - set(LETTERS + "12")):
        require(
            False,
            f"'{stranger}' is none of X (counter), P (pot), O (onions), D (dishes), "
            "S (serving), . (floor), 1 and 2 (cooks)",
        )
    require(
        (letters == "1").sum() == (letters == "2").sum() == 1,
        "it needs each of the cooks 1 and 2 once",
    )
    for letter, thing in zip("PODS", ("pot", "onions", "dishes", "serving hatch"), strict=True):
        require(letter in letters, f"it has no {thing} ({letter})")
    tiles = np.vectorize(lambda letter: max(LETTERS.find(letter), FLOOR), otypes=[np.int8])(letters)
    require(tiles[[0, -1]].all() and tiles[:, [0, -1]].all(), "its floor reaches its edge")
    return tiles, np.array([np.argwhere(letters == cook)[0, ::-1] for cook in "12"])
