"""The tests' comparisons with other engines, long: `python -m benchmarks.oracles [GAME]...`."""

import sys
from functools import partial

from tests.plugins.games import oracles, table_oracles


def is_wanted(game):
    return not sys.argv[1:] or game.partition(",")[0] in sys.argv[1:]


if __name__ == "__main__":
    for name, games, compare in (
        ("othello", 3000, oracles.othello),
        ("hex", 3000, oracles.hex_),
        ("hex,size=5,swap=true", 3000, partial(oracles.hex_, size=5, swap=True)),
        ("go", 2000, oracles.go),
        ("go,size=5", 2000, partial(oracles.go, size=5)),
        ("go,size=19", 50, partial(oracles.go, size=19)),
        ("goofspiel", 3000, oracles.goofspiel),
        ("hearts", 3000, oracles.hearts),
        ("liars_dice", 3000, oracles.liars_dice),
        ("dark_hex", 3000, oracles.dark_hex),
        ("phantom_ttt", 3000, oracles.phantom_ttt),
        ("chess", 2000, oracles.chess_),
        ("hanabi", 2000, table_oracles.hanabi),
        ("hanabi,players=4", 500, partial(table_oracles.hanabi, players=4)),
        ("hanabi,small=true", 2000, partial(table_oracles.hanabi, small=True)),
        ("backgammon", 100, table_oracles.backgammon),
    ):
        if is_wanted(name):
            print(f"{name}: {games:,} games and {compare(games):,} positions agree", flush=True)
    for name, games, compare in (
        ("shogi", 2000, table_oracles.shogi),
        ("shogi,repeating", 500, partial(table_oracles.shogi, choose=table_oracles.repeating)),
        ("mahjong", 2000, table_oracles.mahjong),
    ):
        if is_wanted(name):
            print(f"{name}: {games:,} games agree, and end by {compare(games)}", flush=True)
