"""Random legal steps a second: Arena, pgx and OpenSpiel in turn, three times over.

`python -m benchmarks.simulation [GAME]...` also times a first compilation, and a warm start.
"""

import os
import sys
import tempfile
import time
from functools import partial
from statistics import median

from arena import load_game
from benchmarks import peers
from benchmarks.common import arena_json

SECONDS = 2
GAMES = (
    *("connect4", "leduc", "othello", "hex", "go", "chess"),
    *("shogi", "backgammon", "hanabi", "mahjong"),
    *("fighter", "football", "football,players=11"),
)
# pgx's are so slow that one call at the usual sizes would take a minute.
PGX_SIZES = {
    "go": [(1024, 8)],
    "chess": [(1024, 2)],
    "shogi": [(256, 2)],
    "backgammon": [(1024, 8)],
}


def bench(game, seconds):
    """Return Arena's rate, and the seconds that the whole command took."""
    began = time.perf_counter()
    printed = arena_json("bench", game, "--seconds", seconds, "--device=cpu")
    return printed["steps_per_second"], time.perf_counter() - began


def measure(game):
    """Return one line with a game's rates and start-up times."""
    cold, warm = (bench(game, 0.01)[1] for _ in range(2))
    starts = f"first start {cold:.1f} s, warm {warm:.1f} s"
    if game == "mahjong":  # half of Arena's steps are passes that riichienv does not ask for
        ours, theirs = bench(game, SECONDS)[0] / 2, peers.riichienv(SECONDS)
        return f"{game}: Arena {ours:,.0f} turns, riichienv {theirs:,.0f}; {ours / theirs:.1f}x"
    if game not in peers.OPENSPIEL:
        ours, loaded = median(bench(game, SECONDS)[0] for _ in range(3)), load_game(game)
        frames = loaded.tunables.get("skip")
        each = (
            f"{ours * frames:,.0f} frames"
            if frames
            else f"{ours * len(loaded.spec.seats):,.0f} player-steps"
        )
        return f"{game}: Arena {ours:,.0f} steps, {each}; {starts}"
    sizes = PGX_SIZES.get(game, [(1024, 64), (4096, 64)])
    name = "pgx" if game in peers.PGX else "JaxMARL"
    jitted = (
        [peers.pgx(game, *size) for size in sizes]
        if name == "pgx"
        else [partial(peers.jaxmarl, game, 1024)]
    )
    trials = [
        (
            bench(game, SECONDS)[0],
            max(rate(SECONDS) for rate in jitted),
            peers.openspiel(game, SECONDS),
        )
        for _ in range(3)
    ]
    ours, pgx, openspiel = map(median, zip(*trials, strict=True))
    return (
        f"{game}: Arena {ours:,.0f}, {name} {pgx:,.0f}, OpenSpiel {openspiel:,.0f}; "
        f"{ours / max(pgx, openspiel):.1f}x the faster; {starts}"
    )


if __name__ == "__main__":
    for game in sys.argv[1:] or GAMES:
        with tempfile.TemporaryDirectory() as os.environ["ARENA_CACHE_DIR"]:
            print(measure(game), flush=True)
