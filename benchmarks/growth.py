"""How a league's costs grow with its members: `python -m benchmarks.growth [--minutes M]`."""

import argparse
import resource
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import arena_league
from benchmarks.common import arena_json

# Four learners, each frozen in every round, so that it passes 1,000 members in 250 rounds.
SETTINGS = {
    "method": "population",
    "members.main.steps": 1 << 16,
    "members.main.matchmaker": "pfsp,self_play=0.5",
    "members.main.targets": ["snapshots"],
    "members.main.snapshot.max_rounds": 1,
}
EVERY = 25  # rounds


def own_megabytes():
    """Return the resident size less the libraries' pages, which Linux drops and reloads at will."""
    _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (resident - shared) * resource.getpagesize() / 1e6


def describe(table, times):
    """Return one line on a run as it stands. `times` has the time at which each round ended."""
    round_seconds = median(after - before for before, after in pairwise(times[-EVERY // 2 :]))
    disk = sum(path.stat().st_size for path in table.folder.rglob("*")) / 1e6
    began = time.perf_counter()
    members = len(arena_json("league", "standings", table.folder)["members"])
    return (
        f"{table.seconds / 60:.0f} min, {members:,} members: {round_seconds:.2f} s a round, "
        f"{own_megabytes():.0f} MB in memory, {disk:.0f} stored, "
        f"standings in {time.perf_counter() - began:.2f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, help="by default it stops at 1,000 members")
    parser.add_argument("--shipped", metavar="SCENARIO", help="run this one, as it is, instead")
    given, times = parser.parse_args(), []

    def note(table):
        times.append(time.perf_counter())
        if table.rounds and table.rounds % EVERY == 0:
            print(describe(table, times), flush=True)

    with tempfile.TemporaryDirectory() as folder:
        budget = {"minutes": given.minutes} if given.minutes else {"rounds": 250}
        scenario, changes = (given.shipped, {}) if given.shipped else ("connect4-ppo", SETTINGS)
        settings = changes | {"threads": 1}
        arena_league.run(scenario, out=folder, settings=settings, on_round=note, **budget)
