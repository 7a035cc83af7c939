"""Keeps a long run small, by spreading its snapshots evenly over time."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from arena import ArenaError
from arena_league.leaderboard import Standings
from arena_league.rounds.training import TrainingPlanner
from arena_league.state import LeagueState, LearnerState, MemberState
from arena_league.store.folder import BlobStore

log = logging.getLogger(__name__)


def retire(state: LeagueState, standings: Standings, most: int) -> Standings:
    """Retire snapshots down to `most`: each time, the one that leaves the smallest gap in rounds.

    The best stay, and so do each learner's first and last.
    """
    best = {each["name"] for each in standings.best}
    lines: dict[str, list[MemberState]] = {}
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


def recover(state: LeagueState, blobs: BlobStore, coach: TrainingPlanner) -> bool:
    """Change the state so that it needs no damaged file. Each is named. Says if any was."""
    faults = blobs.faults("checkpoint", state.checkpoints())
    faults |= blobs.faults("snapshot", state.snapshots())
    damaged = bool(faults)
    for name, trainee in state.learners.items():
        _recover_trainee(name, trainee, faults)
    for name in state.learners:
        live = state.members[name]
        if fault := faults.get(live.player.snapshot or ""):
            log.warning("%s It is made again from the checkpoint of '%s'.", fault, name)
            digest = blobs.put("snapshot", coach.rewrite(name).snapshot)
            state.members[name] = replace(live, player=replace(live.player, snapshot=digest))
            faults.pop(digest, None)
    for entry in state.active():
        if fault := faults.get(entry.player.snapshot or ""):
            log.warning("%s '%s' keeps its rating, but plays no more.", fault, entry.name)
            state.members[entry.name] = replace(entry, retired=True)
    return damaged


def _recover_trainee(name: str, trainee: LearnerState, faults: Mapping[str, str]) -> None:
    def if_sound(digest: str | None) -> str | None:
        if not digest or digest not in faults:
            return digest
        log.warning("%s '%s' can do without it.", faults[digest], name)
        return None

    if fault := faults.get(trainee.checkpoint):
        if not trainee.previous or trainee.previous in faults:
            raise ArenaError(f"{fault} '{name}' has no other checkpoint. Restore it from a copy.")
        log.warning("%s '%s' goes back to its checkpoint before that.", fault, name)
        trainee.checkpoint, trainee.actor = trainee.previous, None
        trainee.drop_games()
    carried = [player.snapshot for player in trainee.carried.values()]
    for digest in faults.keys() & {*carried, *trainee.games}:
        log.warning("%s '%s' drops its unfinished games.", faults[digest], name)
        trainee.drop_games()
    trainee.previous = if_sound(trainee.previous)
    trainee.actor = if_sound(trainee.actor)
    trainee.origin = if_sound(trainee.origin)
