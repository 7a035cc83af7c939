"""Maintenance of a run's files: retiring old snapshots, and recovering from damaged files."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from arena import ArenaError
from arena_league.leaderboard import Standings
from arena_league.rounds.training import TrainingPlanner
from arena_league.state import LeagueState, LearnerState, MemberState
from arena_league.store.folder import BlobStore

log = logging.getLogger(__name__)


def retire_snapshots(state: LeagueState, standings: Standings, limit: int) -> Standings:
    """Retire snapshots until `limit` are left, and return the standings with them marked.

    Each time, the one that leaves the smallest gap in its learner's rounds goes, so that those kept
    are spread evenly over the run. The best always stay, as do each learner's first and last.
    """
    best = {each["name"] for each in standings.best}
    by_learner: dict[str, list[MemberState]] = {}
    for member in state.active():
        if member.parent:
            by_learner.setdefault(member.parent, []).append(member)
    for _ in range(sum(map(len, by_learner.values())) - limit):
        gaps = [
            (
                snapshots[index + 1].round - snapshots[index - 1].round,
                snapshots[index].round,
                parent,
                index,
            )
            for parent, snapshots in by_learner.items()
            for index in range(1, len(snapshots) - 1)
            if snapshots[index].name not in best
        ]
        if not gaps:
            break
        *_, parent, index = min(gaps)
        member = by_learner[parent].pop(index)
        state.members[member.name] = replace(member, retired=True)
    rows = [
        replace(row, retired=True) if state.members[row.name].retired != row.retired else row
        for row in standings.members
    ]
    return replace(standings, members=rows)


def recover(state: LeagueState, blobs: BlobStore, planner: TrainingPlanner) -> bool:
    """Change `state` so that it needs no damaged file, logging each. Return whether any was.

    A member whose snapshot has been put back since the last time returns to play.
    """
    was_missing, state.missing = state.missing, set()
    for name in was_missing:
        state.members[name] = replace(state.members[name], retired=False)
    faults = blobs.faults("checkpoint", state.checkpoints())
    faults |= blobs.faults("snapshot", state.snapshots())
    damaged = bool(faults)
    for name, learner in state.learners.items():
        _recover_learner(name, learner, faults)
    for name, learner in state.learners.items():
        if fault := faults.get(learner.checkpoint):
            log.warning("%s It is made again, as '%s' has not trained since.", fault, name)
            learner.checkpoint = planner.first_checkpoint_again(name)
    for name in state.learners:
        live = state.members[name]
        if fault := faults.get(live.player.snapshot or ""):
            log.warning("%s It is made again from the checkpoint of '%s'.", fault, name)
            digest = blobs.put("snapshot", planner.rebuild_files(name).snapshot)
            state.members[name] = replace(live, player=replace(live.player, snapshot=digest))
            faults.pop(digest, None)
    for member in state.active():
        if fault := faults.get(member.player.snapshot or ""):
            log.warning(
                "%s '%s' keeps its rating, but plays no more until the file is put back.",
                fault,
                member.name,
            )
            state.members[member.name] = replace(member, retired=True)
            state.missing.add(member.name)
        elif member.name in was_missing:
            log.info("'%s' has its snapshot back, and plays from the next round on.", member.name)
    return damaged


def _recover_learner(name: str, learner: LearnerState, faults: Mapping[str, str]) -> None:
    """Fall back on the previous checkpoint, or drop unfinished games, as the damage requires."""

    def unless_damaged(digest: str | None) -> str | None:
        if not digest or digest not in faults:
            return digest
        log.warning("%s '%s' can do without it.", faults[digest], name)
        return None

    # Without a previous checkpoint it has just been reset, and its checkpoint can be made again.
    if learner.previous and (fault := faults.get(learner.checkpoint)):
        if learner.previous in faults:
            raise ArenaError(f"{fault} '{name}' has no other checkpoint. Restore it from a copy.")
        log.warning("%s '%s' goes back to its checkpoint before that.", fault, name)
        learner.checkpoint, learner.actor = learner.previous, None
        learner.drop_games()
    carried = [player.snapshot for player in learner.carried.values()]
    for digest in faults.keys() & {*carried, *learner.games, *learner.backlog}:
        log.warning("%s '%s' drops its unfinished games.", faults[digest], name)
        learner.drop_games()
    learner.previous = unless_damaged(learner.previous)
    learner.actor = unless_damaged(learner.actor)
    if learner.origin and learner.origin != learner.checkpoint and learner.origin in faults:
        log.warning("%s '%s' needs it for a reset, so put it back.", faults[learner.origin], name)
