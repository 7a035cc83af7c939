"""A text file of positions: one a line, as the actions that lead to it."""

import re
from itertools import filterfalse
from pathlib import Path

from arena.contracts.game import AnyGame, action_names
from arena.errors import ArenaError, suggest
from arena.formats.files import read_text

MAX_BYTES = 1 << 24
START = "start"  # a line for the position before any action
WORD = re.compile(r"[^\s,;\"\ufeff\x1a]+")


def read_positions(path: Path, game: AnyGame) -> dict[int, list[tuple[int, ...]]]:
    """Return each line's actions by line number. A word gives an action for each seat.

    Blank lines and `#` comments are skipped.
    """
    seats = range(len(game.spec.seats))
    names = [{n.lower(): a for a, n in enumerate(action_names(game, seat))} for seat in seats]
    positions: dict[int, list[tuple[int, ...]]] = {}
    known: dict[str, tuple[int, ...]] = {}
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), start=1):
        words = WORD.findall(line.partition("#")[0].lower())
        if words == [START]:
            positions[number] = []
        elif words:
            for word in filterfalse(known.__contains__, words):
                known[word] = _action(word, names, f"{path}, line {number}")
            positions[number] = [known[word] for word in words]
    if not positions:
        raise ArenaError(
            f"{path} holds no position. Give each a line of actions, such as '3 3 4', or '{START}'."
        )
    return positions


def _action(word: str, names: list[dict[str, int]], location: str) -> tuple[int, ...]:
    if re.fullmatch(r"-?[0-9]{1,9}", word):
        return (int(word),) * len(names)
    if any(word in own for own in names):
        return tuple(own.get(word, -1) for own in names)
    words = [name for name in names[0] if not name.isdecimal()]
    hint = suggest(word, words) if words else "Give action numbers, split by spaces."
    if word.count("/") > 1:  # such as FEN
        hint = "A line lists actions. Give another starting position as an option of the game."
    raise ArenaError(f"{location}: '{word:.40}' is not an action. {hint}")
