"""How strong the default league gets on games that have no scenario.

The clock is the process's own processor time on one thread, so other work does not disturb it.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import arena
import arena_league
from arena.engine import cpu
from arena.plugins.registry import registry
from arena_league.scenario.overrides import parse_setting
from benchmarks.common import bare_scenario, use_processor_time


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("--minutes", type=float, default=1.0)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--against", nargs="+", default=["mcts,simulations=10000"])
    parser.add_argument("--options", default="", help="of the trained player")
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--set", action="append", default=[], type=parse_setting)
    parser.add_argument("--out", help="a folder to keep the runs in")
    given = parser.parse_args()
    registry().add_file(Path(__file__).with_name("unseen.py"))
    settings = {"threads": 1, "evaluation.exploitability": False, **dict(given.set)}
    scores = {rival: [] for rival in given.against}
    with tempfile.TemporaryDirectory() as folder, cpu.using_threads(1):
        scenario = bare_scenario(folder, given.game)
        use_processor_time(scenario, settings)
        for seed in given.seeds:
            out = str(Path(given.out or folder, str(seed)))
            table = arena_league.run(
                scenario, out=out, seed=seed, minutes=given.minutes, settings=settings
            )
            for rival, found in scores.items():
                opening = 0 if arena.load_game(given.game).spec.simultaneous else 2
                players = [",".join(filter(None, (out, given.options))), rival]
                played = arena.match(given.game, players, games=given.games, opening=opening)
                found.append(played.players[0].score)
                print(f"seed {seed}, {table.steps:,} steps: {found[-1]:.3f} against {rival}")
    for rival, found in scores.items():
        print(f"{given.game}: a median of {statistics.median(found):.3f} against {rival}")


if __name__ == "__main__":
    main()
