"""One run of a sweep, and its scores, as a task that any worker can do."""

import io
import json
import logging
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from arena import ArenaError, Policy, load_game
from arena.formats.writing import PARTIAL, write_atomically
from arena.plugins.loading import build_policy, loading_games_once
from arena_league import api
from arena_league.assessment.comparison import best_policy
from arena_league.assessment.scoring import score_by_exploitability, score_by_play
from arena_league.jobs import Task
from arena_league.state import LeagueState
from arena_league.store.folder import RunFolder
from arena_league.store.names import LOCK
from arena_league.worker import load_policy

CURVE_POINTS = 12
SCORING_SEED = 1 << 40  # the games that score a run are the same for all runs, and new to each


@dataclass(frozen=True, kw_only=True)
class Scale:
    """How a sweep scores its runs."""

    anchors: list[str]  # by default, the scenario's own
    exploitability: bool
    games: int


@dataclass(frozen=True, kw_only=True)
class RunScores:
    """What a sweep keeps of a finished run, in a file beside its folder."""

    scale: dict[str, Any]
    unit: str  # "anchors", "exploitability" or "return"
    steps: int
    seconds: float
    score: float  # of its best
    curve: list[tuple[int, float]]  # steps, and the score of its newest mains then
    limits: tuple[float, float]
    resolution: float

    @classmethod
    def stored(cls, run: Path, scale: Scale) -> Self | None:
        """Return a run's scores, unless they are missing, damaged, or no longer its own."""
        with suppress(ArenaError, OSError, TypeError, ValueError):
            found = cls(**json.loads(run.with_suffix(".json").read_bytes()))
            if found.scale == asdict(scale) and found.steps == RunFolder(run).standings().steps:
                return found
        return None

    def store(self, run: Path) -> None:
        """Write the file."""
        write_atomically(run.with_suffix(".json"), json.dumps(asdict(self)).encode())


@dataclass(frozen=True, kw_only=True)
class RunTask(Task):
    """Trains one run to the end of its budget, and scores it."""

    name: str
    folder: Path
    table: dict[str, Any]
    settings: dict[str, Any]
    options: dict[str, Any]  # of `run` and of `resume`
    budget: dict[str, Any]
    scale: Scale
    archive: bytes | None = None  # the folder so far, if the worker cannot reach it

    def run(self) -> tuple[RunScores, bytes | None]:
        """Return the scores and, if it was sent an archive, the finished one."""
        if self.archive is None:
            return self._finish(self.folder), None
        with TemporaryDirectory() as spare:
            zipfile.ZipFile(io.BytesIO(self.archive)).extractall(spare)
            return self._finish(Path(spare)), _zipped(Path(spare))

    def for_another_machine(self) -> Self:
        """Return the task with its folder's contents."""
        return replace(self, archive=_zipped(self.folder))

    def keep(self, scores: RunScores, archive: bytes | None) -> None:
        """Store what `run` returned."""
        if archive is not None:
            draft = self.folder.with_name(self.folder.name + PARTIAL)
            shutil.rmtree(draft, ignore_errors=True)
            zipfile.ZipFile(io.BytesIO(archive)).extractall(draft)
            shutil.rmtree(self.folder, ignore_errors=True)
            draft.rename(self.folder)
        scores.store(self.folder)

    def _finish(self, path: Path) -> RunScores:
        try:
            with _quietly():
                if RunFolder(path).scenario_file.is_file():
                    api.resume(path, **self.options)
                else:
                    api.run(
                        self.table, out=path, settings=self.settings, **self.budget, **self.options
                    )
                return _score(RunFolder(path), self.scale)
        except ArenaError as error:
            raise ArenaError(f"{self.name}: {error}") from error


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back the notes that every run would repeat, such as its choice of device."""
    before = logging.root.manager.disable
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(before)


def _zipped(folder: Path) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for path in folder.rglob("*"):
            if path.name != LOCK:
                archive.write(path, path.relative_to(folder))
    return file.getvalue()


@loading_games_once()
def _score(run: RunFolder, scale: Scale) -> RunScores:
    """Score a run's best, and its mains at some rounds along the way."""
    scenario, standings = run.scenario(), run.standings()
    game, state = load_game(scenario.game), LeagueState(members=run.database.members())
    steps = {number: total for number, total, *_ in run.database.history()[0]}
    mains = sorted(
        (m for m in state.active() if m.kind == "main" and m.rated), key=lambda m: m.round
    )
    rounds = sorted({member.round for member in mains})
    players: dict[str, Policy] = {"best": best_policy(game, run.path)}
    for number in {*rounds[:: -(-len(rounds) // CURVE_POINTS) or 1], *rounds[-1:]}:
        newest = {
            role: member.name
            for member in mains
            for role in game.spec.roles
            if member.round <= number and member.view.plays(role)
        }
        if len(newest) == len(game.spec.roles):
            rows = [{"role": role, "name": name, "weight": 1.0} for role, name in newest.items()]
            players[str(steps[number])] = build_policy("main", run.mixture(rows, state), {}, game)

    unit = "return" if scenario.best == "return" else "anchors"
    if scale.exploitability:
        unit, scored = "exploitability", score_by_exploitability(game, players)
    else:
        own = (
            m for m in state.active() if m.kind == "anchor" and not m.roles and game.spec.teams > 1
        )
        anchors: list[Any] = scale.anchors or [
            load_policy(game, m.name, m.player, run.blobs.get) for m in own
        ]
        by = "return" if unit == "return" else scenario.points
        scored = score_by_play(game, players, anchors, by=by, games=scale.games, seed=SCORING_SEED)
    return RunScores(
        scale=asdict(scale),
        unit=unit,
        steps=standings.steps,
        seconds=standings.seconds,
        score=scored.scores.pop("best"),
        curve=sorted((int(name), score) for name, score in scored.scores.items()),
        limits=scored.limits,
        resolution=scored.resolution,
    )
