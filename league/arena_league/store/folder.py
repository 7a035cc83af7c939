"""A run's folder: its scenario, lock, replays, and snapshot and checkpoint files.

Nothing in it records its own path, so it can be moved. One process at a time may write to it.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from arena import ArenaError, Spec
from arena.errors import suggest
from arena.formats.files import read_bytes
from arena.formats.replay import SUFFIX, Replay
from arena.formats.snapshot import Snapshot
from arena.formats.writing import PARTIAL, make_folder, write_atomically
from arena_league.leaderboard import Standing, Standings
from arena_league.scenario.files import read_table, validate
from arena_league.scenario.model import Scenario
from arena_league.state import LeagueState
from arena_league.store.database import Database
from arena_league.store.names import BLOB, DATABASE, LOCK, PLAYTHROUGHS, REPLAY, SCENARIO

BLOB_KINDS = ("snapshot", "checkpoint")
MAX_BLOB_BYTES = 1 << 32


class RunFolder:
    """Reads and writes a run. A folder is a run from the moment that its scenario is written."""

    def __init__(self, path: Path) -> None:
        self.path, self.scenario_file = path, path / SCENARIO
        self.playthroughs_file = path / PLAYTHROUGHS
        self.database, self.blobs = Database(path / DATABASE), BlobStore(path)

    @contextmanager
    def create(self, scenario: str) -> Iterator[None]:
        """Start a run in a new or empty folder, and hold its lock."""
        self.require_empty()
        with self._lock():
            self.require_empty()  # another process may have got here first
            write_atomically(self.scenario_file, scenario.encode())
            try:
                yield
            except ArenaError:
                if self.database.metadata("standings") is None:
                    self._clear()  # it never began, so the corrected command may use the folder
                raise

    @contextmanager
    def reopen(self) -> Iterator[None]:
        """Hold the lock of an existing run."""
        self._require_run()
        with self._lock():
            self._require_database()
            yield

    def scenario(self) -> Scenario:
        """Return the run's scenario, with every default filled in."""
        self._require_run()
        scenario = validate(read_table(self.scenario_file), str(self.scenario_file))
        if not scenario.is_resolved():
            raise self._scenario_damaged("it no longer lists every default")
        return scenario

    def state(self, scenario: Scenario) -> LeagueState:
        """Return the league after its last committed round. Its members must be the scenario's."""
        state = self.database.load() if self.database.metadata("plugins") else LeagueState()
        own = {name: m.kind for name, m in state.members.items() if not m.parent}
        if own and own != {name: plan.kind for name, plan in scenario.members.items()}:
            raise self._scenario_damaged(f"its members are not the run's: {', '.join(own)}")
        if self.database.metadata("missing") is None:
            # The first release did not store why a member was retired. Retention spares anchors,
            # and leaves a full pool, so any other was retired for its file.
            full = sum(bool(m.parent) for m in state.active()) >= scenario.retention.snapshots
            retired = [m for m in state.members.values() if m.retired]
            state.missing = {m.name for m in retired if not (full and m.parent)}
        return state

    def standings(self) -> Standings:
        """Return the table after the last committed round. This needs no lock."""
        self._require_run()
        if (stored := self.database.metadata("standings")) is None:
            self._require_database()
            raise ArenaError(
                f"The run in {self.path} has no round yet. Wait a moment if it is starting; "
                "if it was stopped, resume it."
            )
        try:
            members = [Standing(**member) for member in stored["members"]]
            return Standings(**stored | {"folder": self.path, "members": members})
        except (LookupError, TypeError) as error:
            raise ArenaError(
                f"{self.path / DATABASE} is damaged. Restore it from a copy."
            ) from error

    def spec(self) -> Spec:
        """Return as much of the game's spec as the snapshots hold, without loading the game."""
        return self.snapshot(next(iter(self.scenario().learners))).spec()

    def snapshot(self, member: str | None) -> Snapshot:
        """Return the weights of a member, or of the best. A learner's name gives its newest."""
        best, state = self.standings().best, LeagueState(members=self.database.members())
        if member or not best:
            return self._snapshot_of(member or "", state)
        return self.mixture(best, state)

    def mixture(self, best: list[dict[str, Any]], state: LeagueState) -> Snapshot:
        """Return some members as one player, given rows of `role`, `name` and `weight`."""
        shares: dict[str, dict[str, float]] = {}
        for each in best:
            shares.setdefault(each["name"], {})[each["role"]] = each["weight"]
        found = [self._snapshot_of(name, state) for name in shares]
        if len(found) == 1:
            return found[0]
        parts = [
            replace(s.parts[0], shares=own) for s, own in zip(found, shares.values(), strict=True)
        ]
        return replace(found[0], parts=parts, source=f"The best of {self.path}")

    def _snapshot_of(self, name: str, state: LeagueState) -> Snapshot:
        if name not in state.members:
            raise ArenaError(
                f"The run in {self.path} has no member '{name}'. {suggest(name, state.members)}"
            )
        member = state.members[name]
        player = (member if member.retired else state.newest(name)).player
        if member.retired and not self.blobs.path("snapshot", player.digest).exists():
            raise ArenaError(
                f"'{name}' has been retired, so {self.path} no longer has its weights."
            )
        if player.snapshot is None:
            raise ArenaError(
                f"'{name}' is a bot and has no weights. Ask for '{player.bot}' itself."
            )
        source = self.blobs.path("snapshot", player.snapshot)
        return Snapshot.from_bytes(self.blobs.get("snapshot", player.snapshot), str(source))

    def save_replays(self, round_: int, replays: list[Replay]) -> None:
        """Store a round's replays. If the round is played again, they are replaced."""
        for number, replay in enumerate(replays, start=1):
            write_atomically(
                self.path / "replays" / f"{round_:05}-{number}{SUFFIX}", replay.to_bytes()
            )

    def drop_replays(self, expired: int) -> None:
        """Delete the replays of the rounds up to and including `expired`."""
        for path in self.path.glob(f"replays/*{SUFFIX}"):
            ours = re.fullmatch(REPLAY, path.name)
            if ours and int(ours[1]) <= expired:
                _discard(path)

    def replays(self) -> list[Path]:
        """Return the paths of the run's own replays, oldest first."""
        paths = self.path.glob(f"replays/*{SUFFIX}")
        return sorted(path for path in paths if re.fullmatch(REPLAY, path.name))

    @contextmanager
    def _lock(self) -> Iterator[None]:
        lock = FileLock(self.path / LOCK, blocking=False)
        try:
            make_folder(self.path)
            lock.acquire()
        except Timeout as error:
            raise ArenaError(
                f"Another process is training the run in {self.path}. Stop it, or wait for it."
            ) from error
        except OSError as error:
            raise ArenaError(f"Cannot write to {self.path}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def require_empty(self) -> None:
        try:
            names = {path.name for path in self.path.iterdir()} - {LOCK, SCENARIO + PARTIAL}
        except FileNotFoundError:
            return
        except OSError as error:
            raise ArenaError(f"Cannot use {self.path} for a run: {error.strerror}.") from error
        if SCENARIO in names and (DATABASE in names or len(names) == 1):
            raise ArenaError(
                f"{self.path} already holds a run. Carry on with `arena league resume`, "
                "or choose another folder with --out."
            )
        if names:
            raise ArenaError(f"{self.path} is not empty. Choose another folder with --out.")

    def _require_run(self) -> None:
        if not os.path.isfile(self.scenario_file):
            raise ArenaError(f"{self.path} is not a run: it has no {SCENARIO}.")

    def _require_database(self) -> None:
        """Refuse a run that has snapshots but no database: restarting it would delete them."""
        if any(self.path.glob("snapshots/*")) and self.database.metadata("plugins") is None:
            raise ArenaError(f"{self.path / DATABASE} is missing or empty. Restore it from a copy.")

    def _scenario_damaged(self, symptom: str) -> ArenaError:
        return ArenaError(
            f"{self.scenario_file} is cut or changed: {symptom}. Restore it from a copy."
        )

    def _clear(self) -> None:
        for name in ("snapshots", "checkpoints", "replays"):
            shutil.rmtree(self.path / name, ignore_errors=True)
        for name in (DATABASE, PLAYTHROUGHS, SCENARIO):
            (self.path / name).unlink(missing_ok=True)


class BlobStore:
    """Holds snapshots and checkpoints in files named by the SHA-256 of their contents.

    A file never changes once it has its name, so a crash cannot damage one.
    """

    def __init__(self, run: Path) -> None:
        self._run = run

    def put(self, kind: str, data: bytes) -> str:
        """Store a file durably, and return its hash."""
        digest = hashlib.sha256(data).hexdigest()
        write_atomically(self.path(kind, digest), data)
        return digest

    def get(self, kind: str, digest: str) -> bytes:
        """Return a file's contents, after checking them against its hash."""
        path = self.path(kind, digest)
        data = read_bytes(path, MAX_BLOB_BYTES)
        if hashlib.sha256(data).hexdigest() != digest:
            raise ArenaError(f"{path} is damaged: it does not match its hash.")
        return data

    def faults(self, kind: str, digests: Collection[str]) -> dict[str, str]:
        """Return a message, by hash, for each of these files that is damaged or missing."""
        found = {}
        for digest in digests:
            try:
                self.get(kind, digest)
            except ArenaError as error:
                if isinstance(error.__cause__, OSError) and self.path(kind, digest).exists():
                    raise  # it may be whole, and only unreadable for now
                found[digest] = str(error)
        return found

    def keep_only(self, digests: Collection[str]) -> None:
        """Delete all other snapshots and checkpoints, and any that a crash left half written."""
        for kind in BLOB_KINDS:
            for path in (self._run / f"{kind}s").glob("*.msgpack*"):
                ours = re.fullmatch(rf"{BLOB}(\.partial)?", path.name)
                if ours and (ours[2] or ours[1] not in digests):
                    _discard(path)

    def path(self, kind: str, digest: str) -> Path:
        """Return the path of a file, whether or not it exists."""
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise ArenaError(f"The run in {self._run} is damaged: {digest!r} is not a hash.")
        return self._run / f"{kind}s" / f"{digest}.msgpack"


def _discard(path: Path) -> None:
    """Delete a file. Windows refuses while anyone reads it, and then a later round tries again."""
    with suppress(PermissionError):
        path.unlink(missing_ok=True)
