"""Keeps a long run small, by spreading its snapshots evenly over time."""

from dataclasses import replace

from arena_league.state import Entry, LeagueState
from arena_league.table import Standings

UNHURRIED = 1000  # snapshots that any run may take as often as it likes


def least_spacing(round_: int, learners: int, kept: int) -> int:
    """The rounds between a learner's snapshots, were the pool spread evenly over the run so far.

    Every member stays in the ratings. With no closer ones than this, they grow only as a logarithm.
    """
    return -(-round_ * learners // max(kept, UNHURRIED))


def retire(state: LeagueState, standings: Standings, most: int) -> Standings:
    """Retire snapshots down to `most`: each time, the one that leaves the smallest gap in rounds.

    The best stay, and so do each learner's first and last.
    """
    best = {each["name"] for each in standings.best}
    lines: dict[str, list[Entry]] = {}
    for entry in state.active():
        if entry.parent:
            lines.setdefault(entry.parent, []).append(entry)
    for _ in range(sum(map(len, lines.values())) - most):
        gaps = [
            (line[place + 1].round - line[place - 1].round, line[place].round, parent, place)
            for parent, line in lines.items()
            for place in range(1, len(line) - 1)
            if line[place].name not in best
        ]
        if not gaps:
            break
        *_, parent, place = min(gaps)
        entry = lines[parent].pop(place)
        state.members[entry.name] = replace(entry, retired=True)
    rows = [
        replace(row, retired=True) if state.members[row.name].retired != row.retired else row
        for row in standings.members
    ]
    return replace(standings, members=rows)
