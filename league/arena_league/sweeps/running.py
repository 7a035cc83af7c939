"""A sweep: every setting of a grid on every seed, or the one that Optuna chooses on other seeds.

The best of many noisy scores is too high on average, so a search never reports its tuning seeds
(Eimer et al., 2023).
"""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

from arena import ArenaError, load_game, load_player
from arena.errors import type_checked
from arena.play.match import check_series
from arena.plugins.loading import loading_games_once
from arena.plugins.options import normal_key
from arena.solving.enumeration import sequence_form
from arena_league.api import Location, scenario_table, stated_scenario
from arena_league.assessment.comparison import best_policy
from arena_league.assessment.scoring import cross_play
from arena_league.executors.config import configure_executor
from arena_league.executors.executor import Pool
from arena_league.scenario.code import with_names
from arena_league.scenario.model import Scenario
from arena_league.scenario.resolution import available_cores, resolve
from arena_league.sweeps.folder import SweepFolder
from arena_league.sweeps.grid import Grid, Range, Setting, all_settings, label_of, read_grid
from arena_league.sweeps.results import Runs, SweepResult, summarise
from arena_league.sweeps.runs import SCORING_SEED, RunScores, RunTask, Scale

log = logging.getLogger(__name__)

MAX_SEEDS, MAX_TRIALS = 100, 10_000
TUNING_OFFSET = 1_000_000  # between the seeds that are reported and those that a search uses


@loading_games_once()
@type_checked
def sweep(
    scenario: Location | Mapping[str, Any],
    *,
    out: Location,
    grid: Mapping[str, Any] | None = None,
    seeds: int = 3,
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    rounds: int | None = None,
    steps: int | None = None,
    search: int | None = None,
    tuning_seeds: int = 2,
    anchors: Sequence[str] = (),
    exploitability: bool = False,
    games: int = 200,
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
    allow_programs: bool = False,
) -> SweepResult:
    """Train a scenario with each setting of a grid, on several seeds, and score the runs alike.

    `grid` has a list of values for each key, as in `{"agent.name": ["ppo", "dqn"]}`. The same call
    again resumes the sweep, and may add values or seeds. A run's score is the points of its best
    against `anchors`, by default the scenario's own; or its return, or its `exploitability`.

    With `search`, Optuna tries that many settings on `tuning_seeds` other seeds, and only the
    winner is then trained on `seeds`. A key may then have a range, as in "1e-4..1e-2".

    Runs go one after another, or to that many `workers`, or to the `ray` cluster at an address.
    """
    if not (1 <= seeds <= MAX_SEEDS and 1 <= tuning_seeds <= MAX_SEEDS):
        raise ArenaError(f"A sweep has 1 to {MAX_SEEDS} seeds, and as many tuning seeds.")
    if search is not None and not 1 <= search <= MAX_TRIALS:
        raise ArenaError(f"A search has 1 to {MAX_TRIALS:,} trials, not {search:,}.")
    if search and not find_spec("optuna"):
        raise ArenaError("--search needs the package optuna. Install the `search` extra.")
    if anchors and exploitability:
        raise ArenaError("Choose one scale: anchors or exploitability.")
    axes, (table, source) = read_grid(grid or {}, searching=bool(search)), scenario_table(scenario)
    if "seed" in map(normal_key, axes):
        raise ArenaError("The seeds are not a key of the grid. Give their number with --seeds.")
    shared, budget = (
        with_names(settings or {}),
        {"minutes": minutes, "rounds": rounds, "steps": steps},
    )
    scale = Scale(anchors=list(anchors), exploitability=exploitability, games=games)

    def checked(setting: Setting) -> Scenario:
        stated = stated_scenario(
            table, shared | setting, budget, source, allow_programs=allow_programs
        )
        return _checked(resolve(stated, source), scale)

    tried = _samples(axes) if search else all_settings(axes)
    first = _first_of_distinct(tried, checked)
    parallel = bool(ray) or (workers or 1) > 1
    # Results depend on `threads`, so the default is fitted only where it would be too many.
    threads = {}
    if parallel and "threads" not in map(normal_key, [*table, *shared, *axes]):
        threads = {"threads": 1 if ray else max(1, available_cores() // (workers or 1))}
    template = RunTask(
        name="",
        folder=Path(),
        table=table,
        settings=shared | threads,
        options={"device": device, "allow_programs": allow_programs},
        budget=budget,
        scale=scale,
    )
    folder, jobs = SweepFolder(Path(out)), (search or len(tried)) * max(seeds, tuning_seeds)
    with ExitStack() as stack:
        sized, pool = first.model_copy(update=threads), None
        if parallel or workers is not None:
            chosen = configure_executor(sized, device=device, workers=workers, ray=ray, jobs=jobs)
            config = stack.enter_context(chosen)
        stack.enter_context(folder.open({"scenario": table, "settings": shared, "budget": budget}))
        if parallel:
            pool = stack.enter_context(closing(config.pool(sized, lambda *_: b"")))
        runner, trials = _Runner(folder, template, pool, remote=bool(ray)), []
        if search:
            tuning = range(first.seed + TUNING_OFFSET, first.seed + TUNING_OFFSET + tuning_seeds)
            trials = _search(axes, search, tuning, runner)
            tried = [max(trials, key=lambda each: each["score"])["values"]]
        finished = runner.finish(tried, range(first.seed, first.seed + seeds))
        result = summarise(folder.path, list(zip(tried, finished, strict=True)))
    return replace(result, trials=trials, cross_play=_cross_play(first, axes, finished, games))


def _checked(scenario: Scenario, scale: Scale) -> Scenario:
    """Refuse now what would otherwise fail only once a run had been trained."""
    game = load_game(scenario.game)
    check_series(game, scale.games, None)
    if scale.anchors and game.spec.teams == 1:
        raise ArenaError(f"'{scenario.game}' has one team, so there is no anchor to meet.")
    for anchor in scale.anchors:
        load_player(game, anchor)
    if scale.exploitability:
        sequence_form(game)
    return scenario


def _samples(grid: Grid) -> list[Setting]:
    """Return a few settings, among which each value and each end of a range comes up."""
    first = {key: values[0] for key, values in grid.items()}
    return [first, *(first | {key: each} for key, values in grid.items() for each in values[1:])]


def _first_of_distinct(tried: list[Setting], checked: Callable[[Setting], Scenario]) -> Scenario:
    """Check each setting's scenario, refuse two that are the same, and return the first."""
    seen: dict[str, Setting] = {}
    scenarios = list(map(checked, tried))
    for setting, scenario in zip(tried, scenarios, strict=True):
        if (twin := seen.setdefault(repr(scenario), setting)) is not setting:
            raise ArenaError(
                f"'{label_of(twin)}' and '{label_of(setting)}' give the same league. If its "
                "members have agents of their own, vary members.NAME.agent.KEY, or add "
                "--set method=self_play."
            )
    return scenarios[0]


@dataclass(frozen=True)
class _Runner:
    """Finishes runs, in this process or on a pool."""

    folder: SweepFolder
    template: RunTask
    pool: Pool | None
    remote: bool

    def finish(self, settings: list[Setting], seeds: range, *, tuning: bool = False) -> list[Runs]:
        """Return each setting's runs, after training and scoring those that are not done."""
        scale, tasks = self.template.scale, dict[Path, RunTask]()
        for seed in seeds:  # so that a sweep that is stopped has all the settings on a few seeds
            for setting in settings:
                path = self.folder.run_path(setting, seed, tuning=tuning)
                if not RunScores.stored(path, scale):
                    name, own = f"{label_of(setting)}, seed {seed}", setting | {"seed": seed}
                    tasks[path] = replace(
                        self.template, name=name, folder=path, settings=self.template.settings | own
                    )
        for number, (task, output) in enumerate(self._outputs(list(tasks.values())), start=1):
            task.keep(*output)
            log.info(
                "Run %d of %d (%s) scored %.4f.", number, len(tasks), task.name, output[0].score
            )

        def of(setting: Setting, seed: int) -> tuple[Path, RunScores]:
            path = self.folder.run_path(setting, seed, tuning=tuning)
            scores = RunScores.stored(path, scale)
            assert scores
            return path, scores

        return [{seed: of(setting, seed) for seed in seeds} for setting in settings]

    def _outputs(self, tasks: list[RunTask]) -> Iterator[tuple[RunTask, Any]]:
        if not self.pool:
            yield from ((task, task.run()) for task in tasks)
            return
        sent = (task.for_another_machine() if self.remote else task for task in tasks)
        futures = dict(zip(map(self.pool.submit, sent), tasks, strict=True))
        yield from ((futures.pop(done), done.result()) for done in as_completed(futures))


def _search(grid: Grid, count: int, seeds: range, runner: _Runner) -> list[dict[str, Any]]:
    """Let Optuna choose `count` settings, and return each with its mean score on these seeds."""
    import optuna  # an extra

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space = {key: _distribution(values) for key, values in grid.items()}
    earlier = [each for each in runner.folder.trials if _lies_in(grid, each)][:count]
    sampler = optuna.samplers.TPESampler(seed=len(earlier), n_startup_trials=max(3, count // 4))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for each in earlier:
        study.enqueue_trial(
            {k: v if isinstance(grid[k], Range) else grid[k].index(v) for k, v in each.items()}
        )

    def value(key: str, drawn: Any) -> Any:
        if not isinstance(values := grid[key], Range):
            return values[drawn]
        short = drawn if isinstance(drawn, int) else float(f"{drawn:.3g}")
        return min(max(short, values.low), values.high)

    trials: list[dict[str, Any]] = []
    at_once = -(-(runner.pool.parallelism if runner.pool else 1) // len(seeds))
    while len(trials) < count:
        asked = [study.ask(space) for _ in range(min(at_once, count - len(trials)))]
        settings = [{key: value(key, trial.params[key]) for key in grid} for trial in asked]
        runner.folder.keep_trials([each["values"] for each in trials] + settings)
        finished = runner.finish(settings, seeds, tuning=True)
        for trial, setting, runs in zip(asked, settings, finished, strict=True):
            trials.append({"values": setting, "score": fmean(s.score for _, s in runs.values())})
            study.tell(trial, trials[-1]["score"])
    return trials


def _distribution(values: list[Any] | Range) -> Any:
    from optuna import distributions

    if not isinstance(values, Range):  # by index, since a value may be a list
        return distributions.CategoricalDistribution(range(len(values)))
    whole = all(isinstance(end, int) for end in values)
    kind = distributions.IntDistribution if whole else distributions.FloatDistribution
    return kind(*values, log=values.logarithmic)


def _lies_in(grid: Grid, setting: Setting) -> bool:
    def allows(values: list[Any] | Range, value: Any) -> bool:
        if isinstance(values, Range):
            return isinstance(value, int | float) and values.low <= value <= values.high
        return value in values

    return setting.keys() == grid.keys() and all(allows(grid[k], v) for k, v in setting.items())


def _cross_play(
    scenario: Scenario, grid: Grid, finished: list[Runs], games: int
) -> dict[str, Any] | None:
    game = load_game(scenario.game)
    if game.spec.teams > 1 or "game" in map(normal_key, grid):
        return None
    bests = {os.fspath(p): best_policy(game, p) for runs in finished for p, _ in runs.values()}
    return cross_play(game, bests, games=games, seed=SCORING_SEED)
