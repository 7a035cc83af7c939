"""Before a run carries on: finding damaged files, and going back to what is sound."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from arena import ArenaError
from arena_league.rounds.coach import Coach
from arena_league.state import LeagueState, Trainee
from arena_league.store.blobs import Blobs

log = logging.getLogger(__name__)


def recover(state: LeagueState, blobs: Blobs, coach: Coach) -> bool:
    """Change the state so that it needs no damaged file. Each is named. Says if any was."""
    faults = blobs.faults("checkpoint", state.checkpoints())
    faults |= blobs.faults("snapshot", state.snapshots())
    damaged = bool(faults)
    for name, trainee in state.trainees.items():
        _recover_trainee(name, trainee, faults)
    for name in state.trainees:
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


def _recover_trainee(name: str, trainee: Trainee, faults: Mapping[str, str]) -> None:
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
