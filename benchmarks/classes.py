"""What it costs to run a plain class as it is: random steps a second, bare and in Arena.

The bare loop calls `legal_moves`, `play` and `is_over`, and `view` if there is one.
"""

import argparse
import random
from statistics import median

import arena
from arena.engine.bench import steps_per_second
from arena.plugins.options import split_options
from benchmarks.common import rate_of

GAMES = ["tests/plain.py:Crossing,size=13", "tests/plain.py:Drop", "tests/plain.py:Tricks"]


def bare_rate(name, seconds):
    bare, options = split_options(name)
    file, _, attribute = bare.rpartition(":")
    cls = getattr(arena.import_file(file), attribute)
    options, view = {key: int(value) for key, value in options.items()}, hasattr(cls, "view")

    def play():
        game, steps = cls(**options), 0
        while not game.is_over():
            if view:
                game.view(game.current)
            game.play(random.choice(game.legal_moves()))
            steps += 1
        return steps

    return rate_of(play, seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=GAMES)
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 2])
    given = parser.parse_args()
    for name in given.games:
        games = {count: arena.load_game(name, workers=count) for count in given.workers}
        trials = [
            (bare_rate(name, 0.7), *(steps_per_second(each, 256, 0.7) for each in games.values()))
            for _ in range(3)
        ]
        bare, *rates = map(median, zip(*trials, strict=True))
        print(f"{name}: bare {bare:,.0f}")
        for count, rate in zip(games, rates, strict=True):
            extra = f"{1e6 / rate - 1e6 / bare:+.1f} µs, {bare / rate - 1:+.0%}"
            print(f"  {count} workers: {rate:,.0f} ({extra})", flush=True)
