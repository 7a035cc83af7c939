"""The record of how a run's game plays, which keeps games under other rules out of its ratings.

Play is judged by stored games and never by source text, so a refactored game still resumes.
"""

import json
import logging
import zlib
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from arena import AnyGame, ArenaError, Game
from arena.engine.cpu import using_threads, working_clock
from arena.formats.files import read_bytes
from arena.formats.packing import pack, unpack
from arena.formats.replay import Replay
from arena.formats.snapshot import Snapshot, identify, outline, shape_difference
from arena.formats.writing import write_atomically
from arena.play.playthroughs import (
    Comparison,
    Playthrough,
    compare_playthroughs,
    record_playthroughs,
)
from arena.play.replays import step_through
from arena.plugins.suggestions import command_line
from arena_league.store.folder import RunFolder
from arena_league.store.names import DERIVED

log = logging.getLogger(__name__)

# Seconds, compiling aside. Few games need that long.
RECORDING_SECONDS, COMPARING_SECONDS, REPLAYS_SECONDS = 1.5, 3.0, 0.5
NEWEST_REPLAYS = 16  # that are checked beside the playthroughs
MAX_BYTES = 1 << 28


@dataclass(frozen=True, kw_only=True)
class Record:
    """What a run stores of its game."""

    traits: dict[str, Any]  # from `_traits`
    tunables: dict[str, Any]
    playthroughs: list[Playthrough]
    repeats: bool  # the playthroughs were seen to come out the same a second time


def record_rules(folder: RunFolder, game: AnyGame) -> None:
    """Store how the game plays now."""
    in_time = _timer(RECORDING_SECONDS)
    with using_threads(1):
        playthroughs = record_playthroughs(game, in_time)
        repeats = in_time() and not compare_playthroughs(game, playthroughs, in_time).change
        repeats &= in_time()
    record = Record(
        traits=_traits(identify(game.spec), outline(game.spec)),
        tunables=_tunables(game),
        playthroughs=playthroughs,
        repeats=repeats,
    )
    body = vars(record) | {"playthroughs": [each.to_data() for each in playthroughs]}
    write_atomically(folder.playthroughs_file, pack("playthroughs", body))
    if derived := getattr(game, "derived", None):
        write_atomically(folder.path / DERIVED, json.dumps(derived, indent=1).encode())


def check_rules(folder: RunFolder, game: AnyGame, flags: Sequence[str]) -> None:
    """Refuse a game that no longer plays as it did in the run, and offer to start from the run.

    `flags` are those that the offered command needs. A run without a record gets one if it passes.
    """
    record = _read_record(folder)
    if not (change := _change_of_play(folder, record, game)):
        if not record:
            record_rules(folder, game)
        return
    words: list[str | Path] = ["league", "run", folder.scenario_file, *flags]
    learnt = _first_snapshot(folder)
    if learnt and (difference := shape_difference(learnt.spec(), game.spec)):
        offer = f"The weights cannot carry over, since {difference}. So start afresh"
    else:
        offer, words = "Or start a new run from this one's weights", [*words, "--from", folder.path]
    raise ArenaError(
        f"The rules of '{game.spec.name}' have changed since the run in {folder.path} began: "
        f"{change}. Its old and new games cannot share one table, so it resumes only if you undo "
        f"the change. {offer}:\n\n  {command_line(*words)}"
    )


def _read_record(folder: RunFolder) -> Record | None:
    """Return the run's record, or None if it is damaged, or the run is too old to have one."""
    if not (path := folder.playthroughs_file).exists():
        return None
    try:
        body = unpack("playthroughs", read_bytes(path, MAX_BYTES), str(path))
        playthroughs = [Playthrough.from_data(each) for each in body["playthroughs"]]
        return Record(**body | {"playthroughs": playthroughs})
    except (ArenaError, AttributeError, LookupError, TypeError, ValueError, zlib.error):
        log.warning("%s is damaged, so the rules are checked against the replays.", path)
        return None


def _change_of_play(folder: RunFolder, record: Record | None, game: AnyGame) -> str | None:
    """Say how the game differs from the one that the run has played, or return None."""
    now = _traits(identify(game.spec), outline(game.spec))
    learnt = None if record else _first_snapshot(folder)
    then = record.traits if record else _traits(learnt.game, learnt.interface) if learnt else now
    if getattr(game, "derived", None) and then["version"] != now["version"]:
        return (
            f"what Arena derives from it, as `arena info` shows, is no longer what {DERIVED} holds"
        )
    for trait in ("name", "version", "seats", "observation", "actions"):
        if then[trait] != now[trait]:
            return f"its {trait} changed from {then[trait]} to {now[trait]}"
    if record and (change := _changed_tunable(record.tunables, game)):
        return change
    with using_threads(1):
        if then["step_limit"] != now["step_limit"]:  # which matters only if games last that long
            played = record.playthroughs if record else _fresh_playthroughs(game)
            if max(each.longest for each in played) >= min(then["step_limit"], now["step_limit"]):
                return f"its step limit changed from {then['step_limit']} to {now['step_limit']}"
        if not record:
            change = _changed_replay(folder, game, has_record=False)
        else:
            change, exact = _compare(game, record.playthroughs)
            if exact:  # replays go where good play goes, but their checksums allow for less noise
                change = _changed_replay(folder, game, has_record=True)
        trusted = record and record.repeats
        if change and not trusted and _compare(game, _fresh_playthroughs(game)).change:
            log.warning(
                "'%s' does not play the same twice from one seed, so a change of its rules cannot "
                "be detected.",
                game.spec.name,
            )
            return None
    return change


def _changed_replay(folder: RunFolder, game: AnyGame, *, has_record: bool) -> str | None:
    """Play the run's replays again, newest first, and say which no longer comes out the same."""
    in_time, checked = _timer(REPLAYS_SECONDS if has_record else COMPARING_SECONDS), 0
    for path in folder.replays()[::-1][: NEWEST_REPLAYS if has_record else None]:
        if checked and not in_time():
            break
        try:
            replay = Replay.read(path)
        except ArenaError as error:  # the file has a CRC, so damage is not taken for a change
            log.warning("%s The run can do without it.", error)
            continue
        if change := _changed_tunable(replay.tunables, game):
            return change
        try:
            deque(step_through(game, replace(replay, tunables=_tunables(game))), maxlen=0)
        except ArenaError:
            return f"{path} no longer plays as it did"
        checked += 1
    if not (checked or has_record):
        log.warning("The run holds no game to check the rules by. They are taken to be unchanged.")
    return None


def _changed_tunable(then: Mapping[str, Any], game: AnyGame) -> str | None:
    for name, value in _tunables(game).items():
        if name in then and not np.array_equal(then[name], value):
            return f"its `{name}` changed from {then[name]} to {value}"
    return None


def _tunables(game: AnyGame) -> dict[str, Any]:
    tunables = game.tunables if isinstance(game, Game) else {}
    return {name: np.asarray(value, float).tolist() for name, value in tunables.items()}


def _traits(identity: Mapping[str, Any], interface: Mapping[str, Any]) -> dict[str, Any]:
    seats = [list(seat) for seat in interface["seats"]]
    return {**identity, "seats": seats, "step_limit": interface["step_limit"]}


def _first_snapshot(folder: RunFolder) -> Snapshot | None:
    """Return the first sound snapshot of a learner. It describes the game that it learnt."""
    for member in folder.database.members().values():
        digest = member.player.snapshot
        if digest and member.kind != "anchor" and not folder.blobs.faults("snapshot", [digest]):
            return Snapshot.from_bytes(folder.blobs.get("snapshot", digest), member.name)
    return None


def _compare(game: AnyGame, playthroughs: list[Playthrough]) -> Comparison:
    return compare_playthroughs(game, playthroughs, _timer(COMPARING_SECONDS))


def _fresh_playthroughs(game: AnyGame) -> list[Playthrough]:
    return record_playthroughs(game, _timer(RECORDING_SECONDS))


def _timer(seconds: float) -> Callable[[], bool]:
    """Return a function that tells whether less than this long has passed."""
    deadline = working_clock() + seconds
    return lambda: working_clock() < deadline
