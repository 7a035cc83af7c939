"""The speed of `arena analyze`, and what a second core adds to one timed search."""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np

import arena
from arena.cli.root import main
from arena.engine.cpu import using_threads
from arena.play.scheduler import ask
from benchmarks.common import rate_of

GAME, COPIES, SECONDS = arena.load_game("connect4"), 20, 0.05
SOLVED = Path(__file__).with_name("connect4_solved.csv")


def analysis(player):
    lines = [row.split(",")[0] for row in SOLVED.read_text().splitlines()[1:]] * COPIES
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "positions.txt")).write_text("\n".join(lines))
        for flags in ([], ["--json"]):

            def command(flags=flags):
                with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
                    main(["analyze", "connect4", player, str(path), *flags], standalone_mode=False)
                return len(lines)

            print(f"analyze {' '.join(flags)}: {rate_of(command, 1):,.0f} positions/s")


def one_search():
    env, policy = arena.make_env(GAME, 1), arena.load_player(GAME, "mcts", seconds=SECONDS)
    env.reset(0)

    def search():
        return ask(policy, env, *np.nonzero(env.acting)).extras["simulations"][0]

    rates = []
    for threads in (1, 2):
        with using_threads(threads):
            rates.append(rate_of(search, 1))
    print(
        f"one timed search: {rates[0]:,.0f} simulations/s; {rates[1] / rates[0]:.2f}x on two cores"
    )


if __name__ == "__main__":
    analysis(sys.argv[1])  # a trained player, such as a run's folder
    one_search()
