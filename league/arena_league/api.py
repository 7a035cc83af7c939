"""The functions that run, resume and read a league."""

import itertools
import logging
import os
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from arena import AnyGame, ArenaError, load_game
from arena.engine.trial import check_on_first_use
from arena.errors import type_checked
from arena.formats.writing import write_atomically
from arena.plugins.loading import loading_games_once, starts_program
from arena.plugins.options import split_options
from arena.plugins.outputs import check_not_in_run
from arena_league.executors.config import ExecutorConfig, configure_executor
from arena_league.leaderboard import Standings
from arena_league.rounds.inheritance import agents_of_anchors, inherit, match_copies, own_scenario
from arena_league.scenario.code import load_scenario_code, with_names
from arena_league.scenario.files import find_scenario, to_toml, validate
from arena_league.scenario.fitting import Fit, apply_fit, candidate_fits
from arena_league.scenario.model import Scenario
from arena_league.scenario.overrides import (
    apply_resume_settings,
    apply_settings,
    leaves_league_open,
)
from arena_league.scenario.resolution import located, resolve
from arena_league.state import LeagueState
from arena_league.store.folder import RunFolder
from arena_league.store.plugins import record_plugins, require_plugins
from arena_league.tensorboard import logging_to_tensorboard

Location = str | os.PathLike[str]
Observer = Callable[[Standings], object]

log = logging.getLogger(__name__)


@loading_games_once()
@type_checked
def run(
    scenario: Location | Mapping[str, Any] | None = None,
    *,
    from_run: Location | None = None,
    out: Location | None = None,
    seed: int | None = None,
    minutes: float | None = None,
    rounds: int | None = None,
    steps: int | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
    allow_programs: bool = False,
    tensorboard: bool = False,
    on_round: Observer | None = None,
) -> Standings:
    """Train a league from a shipped scenario, a TOML file, a dict of its keys or a game's name.

    `settings` overrides keys of the scenario, as in `{"agent.width": 256}`. In either, an anchor's
    `player` may be a function or a torch module, and a `network` or a `loss` may be a class.
    `minutes`, `rounds` and `steps` replace its budget. `out` is by default a new folder under
    `runs`. Jobs run in this process, or in that many `workers`, or on the `ray` cluster at an
    address. Without `allow_programs`, a scenario whose anchors start programs is refused.

    With `from_run`, the learners start from that run's weights, and its best becomes an anchor.
    The scenario is then by default that run's own.
    """
    began, old = time.perf_counter(), None if from_run is None else RunFolder(Path(from_run))
    table, source = scenario_table(scenario, old)
    is_own = bool(old and source == str(old.scenario_file))
    whole = is_own or table.keys() == {"game"}  # there is no other scenario to choose the agents
    overrides = with_names({**(settings or {}), **({} if seed is None else {"seed": seed})})
    budget = {"minutes": minutes, "rounds": rounds, "steps": steps}
    stated = stated_scenario(table, overrides, budget, source, allow_programs=allow_programs)
    with located(source, "game"):
        game = load_game(stated.game)
    if out is not None:
        check_not_in_run(Path(out))
        RunFolder(Path(out)).require_empty()
    compiling, fit, racing = time.perf_counter(), None, 0.0
    check_on_first_use(game)
    starts_afresh = not (old or any(plan.init for plan in stated.members.values()))
    if starts_afresh and leaves_league_open(table, overrides):
        fit, racing = _choose_fit(stated, source, game, needs_gpu=device == "cuda")
        log.info("Agent: %s.", fit)
        stated = apply_fit(stated, fit)
    began += time.perf_counter() - compiling - racing  # the rest of that was mostly compiling
    resolved = resolve(
        inherit(stated, source, old, whole=whole), source, fit.settings if fit else None
    )
    resolved = match_copies(resolved, stated, old) if old else resolved
    named_after = old.path.resolve().name if old and is_own else source
    named_after = resolved.game if isinstance(scenario, Mapping) else named_after
    folder = RunFolder(_new_folder(named_after) if out is None else Path(out))
    startup_seconds = time.perf_counter() - began
    with (
        logging_to_tensorboard(tensorboard),
        configure_executor(resolved, device=device, workers=workers, ray=ray) as config,
        folder.create((f"# Agent: {fit}.\n" if fit else "") + to_toml(resolved)),
    ):
        return _play_rounds(folder, LeagueState(), config, startup_seconds, on_round)


@loading_games_once()
@type_checked
def resume(
    folder: Location,
    *,
    minutes: float | None = None,
    rounds: int | None = None,
    steps: int | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
    allow_programs: bool = False,
    tensorboard: bool = False,
    on_round: Observer | None = None,
) -> Standings:
    """Continue a run to the end of its budget, for `minutes` more, or to `rounds` or `steps`.

    `settings` may change `threads`, `gpus`, `retention`, `schedule_rounds`, and an agent's sizes
    and learning rate. The other arguments are those of `run`. A run whose game now plays
    differently is refused.
    """
    began, run_folder = time.perf_counter(), RunFolder(Path(folder))
    # A function or a class that the run was given is passed again under its key, and changes none.
    named = with_names(settings or {})
    changes = {key: value for key, value in named.items() if value == (settings or {})[key]}
    budget = {"minutes": minutes, "rounds": rounds, "steps": steps}
    with run_folder.reopen(), logging_to_tensorboard(tensorboard):
        require_plugins(run_folder)
        stored = run_folder.scenario()
        scenario, changed = apply_resume_settings(stored, changes)
        scenario = _with_budget(scenario, budget)
        state = run_folder.state(scenario)
        for learner, key in changed if state.learners else ():
            # The user's value replaces a mutated one.
            state.learners[learner].settings.pop(key, None)
        if minutes is not None:
            scenario = _with_budget(scenario, budget | {"minutes": minutes + state.seconds / 60})
        _check_programs(scenario, str(run_folder.scenario_file), allowed=allow_programs)
        startup_seconds = time.perf_counter() - began
        if state.members:
            startup_seconds += _check_rules(run_folder, scenario)
        with configure_executor(scenario, device=device, workers=workers, ray=ray) as config:
            if scenario != stored:
                write_atomically(run_folder.scenario_file, to_toml(scenario).encode())
            return _play_rounds(run_folder, state, config, startup_seconds, on_round)


@type_checked
def standings(folder: Location) -> Standings:
    """Return the table of a run after its last whole round. The run may still be training."""
    return RunFolder(Path(folder)).standings()


def stated_scenario(
    table: dict[str, Any],
    settings: Mapping[str, Any],
    budget: Mapping[str, float | None],
    source: str,
    *,
    allow_programs: bool,
) -> Scenario:
    """Return the scenario that the user has asked for, after running the files that it names."""
    stated = validate(apply_settings(with_names(table), settings, source), source)
    _check_programs(stated := _with_budget(stated, budget), source, allowed=allow_programs)
    load_scenario_code(stated)
    return stated


def _play_rounds(
    folder: RunFolder,
    state: LeagueState,
    config: ExecutorConfig,
    startup_seconds: float,
    on_round: Observer | None,
) -> Standings:
    """Play until the budget is spent, and return the final standings.

    `startup_seconds` is what this start has taken so far, aside from starting Ray or a GPU.
    """
    began = time.perf_counter() - startup_seconds
    # These imports are slow, so they wait until the scenario is on disk and can be resumed.
    from arena_league.rounds.loop import League
    from arena_league.worker import Worker

    # The scenario is read back from its file, so that a first start sees what a resume will.
    scenario, fetch = folder.scenario(), folder.blobs.get
    record_plugins(folder, scenario, () if state.members else agents_of_anchors(scenario))
    worker = Worker(scenario.game, scenario.threads, fetch, config.local_device)
    with config.start(scenario, worker, fetch) as executor:
        league = League(
            folder=folder,
            scenario=scenario,
            state=state,
            worker=worker,
            executor=executor,
            device=config.device,
            startup_seconds=time.perf_counter() - began,
        )
        for table in league.rounds():
            if on_round:
                on_round(table)
    return folder.standings()


def scenario_table(
    scenario: Location | Mapping[str, Any] | None, old: RunFolder | None = None
) -> tuple[dict[str, Any], str]:
    """Return the table of the scenario to run, and the name that messages give it."""
    if isinstance(scenario, Mapping):
        return with_names(scenario), "The scenario"
    if old and (scenario is None or Path(scenario).resolve() == old.scenario_file.resolve()):
        old.standings()
        require_plugins(old)
        return own_scenario(old), str(old.scenario_file)
    if scenario is None:
        raise ArenaError("Name a scenario to run, or a run to start from with --from.")
    return find_scenario(os.fspath(scenario)), os.fspath(scenario)


def _choose_fit(
    scenario: Scenario, source: str, game: AnyGame, *, needs_gpu: bool
) -> tuple[Fit, float]:
    """Return the default league's choices, and the seconds of any race, compiling aside."""
    fits = candidate_fits(scenario, game, needs_gpu=needs_gpu)
    if len(fits) == 1:
        return fits[0], 0.0
    from arena.engine.cpu import working_clock  # Numba is slow to import
    from arena_league.rounds.racing import race

    began = working_clock()
    return race(scenario, source, game, fits), working_clock() - began


def _check_rules(folder: RunFolder, scenario: Scenario) -> float:
    """Refuse a run whose game has changed. Return the seconds that this took, compiling aside."""
    from arena.engine.cpu import working_clock  # Numba is slow to import
    from arena_league.store.rules import check_rules

    began, players = working_clock(), [plan.player for plan in scenario.members.values()]
    programs = any(starts_program(split_options(player)[0]) for player in players)
    check_on_first_use(game := load_game(scenario.game))
    check_rules(folder, game, ["--allow-programs"] * programs)
    return working_clock() - began


def _check_programs(scenario: Scenario, source: str, *, allowed: bool) -> None:
    """Refuse anchors that start programs unless allowed: a scenario may have come from anyone."""
    for name, plan in scenario.members.items():
        if not allowed and starts_program(split_options(plan.player)[0]):
            raise ArenaError(
                f"{source}: members.{name}.player: '{plan.player}' starts a program or contacts "
                f"a server. "
                "If you trust it, pass --allow-programs."
            )


def _with_budget(scenario: Scenario, budget: Mapping[str, float | None]) -> Scenario:
    if all(limit is None for limit in budget.values()):
        return scenario
    checked = validate(scenario.as_table() | dict(budget), "The budget")
    # A copy still knows which keys were left out, and the default league may fill those in.
    return scenario.model_copy(update={key: getattr(checked, key) for key in budget})


def _new_folder(source: str) -> Path:
    name = re.sub(r"[^\w.-]+", "-", Path(source).name.removesuffix(".toml"))[:64].strip(".-")
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := Path("runs", name or "run")).exists())
