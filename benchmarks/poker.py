"""The exact exploitability that a small game's scenario reaches, or its default league.

The clock is the process's own processor time on one thread, so other work does not disturb it.
"""

import argparse
from statistics import median
from tempfile import TemporaryDirectory

import arena_league
from arena_league.scenario.overrides import parse_setting
from benchmarks.common import bare_scenario, use_processor_time

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("--default", action="store_true", help="as if the game had no scenario")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], type=parse_setting)
    given, found = parser.parse_args(), []
    settings = {"threads": 1, **dict(given.set)}
    with TemporaryDirectory() as folder:
        scenario = bare_scenario(folder, given.game) if given.default else given.game
        use_processor_time(scenario, settings)
        for seed in given.seeds:
            table = arena_league.run(
                scenario,
                out=f"{folder}/{seed}",
                minutes=given.minutes,
                seed=seed,
                settings=settings,
            )
            found.append(table.exploitability)
            print(f"seed {seed}, {table.steps:,} steps: {found[-1]:.4f}", flush=True)
    print(f"{given.game}: a median of {median(found):.4f}")
