"""A sweep's folder: its plan, a folder of runs for each setting, and their scores."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from arena import ArenaError
from arena.formats.files import read_text
from arena.formats.packing import check_version
from arena.formats.writing import PARTIAL, make_folder, write_atomically
from arena.plugins.outputs import check_not_in_run
from arena_league.sweeps.grid import Setting, folder_name

FORMAT, MAX_BYTES = 1, 1 << 24
PLAN, LOCK, TUNING = "sweep.json", "sweep.lock", "tuning"


class SweepFolder:
    """Reads and writes a sweep. One process at a time may run it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._plan: dict[str, Any] = {}

    @contextmanager
    def open(self, shared: dict[str, Any]) -> Iterator[None]:
        """Hold the lock. `shared` is what all its runs have in common, and cannot change."""
        check_not_in_run(self.path)
        shared = json.loads(json.dumps(shared, default=str))
        try:
            make_folder(self.path)
            others = {each.name for each in self.path.iterdir()} - {LOCK, PLAN + PARTIAL}
            if others and PLAN not in others:
                raise ArenaError(f"{self.path} is not empty. Choose another folder with --out.")
            (lock := FileLock(self.path / LOCK, blocking=False)).acquire()
        except Timeout as error:
            raise ArenaError(f"Another process is running the sweep in {self.path}.") from error
        except OSError as error:
            raise ArenaError(f"Cannot use {self.path} for a sweep: {error.strerror}.") from error
        try:
            self._plan = self._read_plan() if others else {"format": FORMAT, "trials": []}
            began = any(self.path.glob("**/scenario.toml"))
            for key, value in shared.items() if began else ():
                if self._plan.get(key) != value:
                    raise ArenaError(
                        f"The sweep in {self.path} was started with other {key}: "
                        f"{self._plan.get(key)!s:.300}. Give the same, or another folder in --out."
                    )
            self._write_plan(shared)
            yield
        finally:
            lock.release()

    @property
    def trials(self) -> list[Setting]:
        """The settings that a search has chosen so far, in order."""
        return list(self._plan["trials"])

    def keep_trials(self, trials: list[Setting]) -> None:
        """Store a search's choices, so that a resumed one makes the same."""
        self._write_plan({"trials": trials + self.trials[len(trials) :]})

    def run_path(self, setting: Setting, seed: int, *, tuning: bool = False) -> Path:
        """Return the folder of one run."""
        return self.path.joinpath(*[TUNING] * tuning, folder_name(setting), f"seed-{seed}")

    def _read_plan(self) -> dict[str, Any]:
        try:
            plan = dict(json.loads(read_text(self.path / PLAN, MAX_BYTES)))
            check_version(plan["format"], FORMAT, str(self.path / PLAN))
            return plan | {"trials": [dict(each) for each in plan["trials"]]}
        except (LookupError, RecursionError, TypeError, ValueError) as error:
            raise ArenaError(f"{self.path / PLAN} is damaged. Restore it from a copy.") from error

    def _write_plan(self, changes: dict[str, Any]) -> None:
        self._plan |= changes
        write_atomically(self.path / PLAN, json.dumps(self._plan, indent=1, default=str).encode())
