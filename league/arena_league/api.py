"""The functions that run, resume and read a league."""

import itertools
import os
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from arena import ArenaError
from arena.formats.writing import write_atomically
from arena.plugins.loading import starts_program
from arena.plugins.options import split_options
from arena.plugins.registry import registry
from arena_league.executors.config import ExecutorConfig, configure_executor
from arena_league.leaderboard import Standings
from arena_league.scenario.files import find_scenario, to_toml, validate
from arena_league.scenario.model import Scenario
from arena_league.scenario.overrides import apply_resume_settings, apply_settings
from arena_league.scenario.resolution import resolve
from arena_league.state import LeagueState
from arena_league.store.folder import RunFolder

Location = str | os.PathLike[str]
Observer = Callable[[Standings], object]


def run(
    scenario: Location,
    *,
    out: Location | None = None,
    seed: int | None = None,
    minutes: float | None = None,
    rounds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
    allow_programs: bool = False,
    on_round: Observer | None = None,
) -> Standings:
    """Train a league from a shipped scenario, a TOML file or a game's name.

    `settings` overrides keys of the scenario, as in `{"agent.width": 256}`. `minutes` and `rounds`
    replace its budget. `out` is by default a new folder under `runs`. Jobs run in this
    process, or in that many `workers`, or on the `ray` cluster at an address. Without
    `allow_programs`, a scenario whose anchors start programs is refused.
    """
    began, source = time.perf_counter(), os.fspath(scenario)
    overrides = {**(settings or {}), **({} if seed is None else {"seed": seed})}
    table = apply_settings(find_scenario(source), overrides, source)
    given = _with_budget(validate(table, source), minutes, rounds)
    _check_programs(given, source, allowed=allow_programs)
    resolved = resolve(given, source)
    folder = RunFolder(_new_folder(source) if out is None else Path(out))
    startup_seconds = time.perf_counter() - began
    with (
        configure_executor(resolved, device=device, workers=workers, ray=ray) as config,
        folder.create(to_toml(resolved)),
    ):
        return _play_rounds(folder, LeagueState(), config, startup_seconds, on_round)


def resume(
    folder: Location,
    *,
    minutes: float | None = None,
    rounds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
    allow_programs: bool = False,
    on_round: Observer | None = None,
) -> Standings:
    """Continue a run to the end of its budget, for `minutes` more, or to `rounds` in all.

    `settings` may change `threads`, `gpus`, `retention`, and an agent's sizes and learning rate.
    The other arguments are those of `run`.
    """
    began, run_folder = time.perf_counter(), RunFolder(Path(folder))
    with run_folder.reopen():
        _require_plugins(run_folder)
        stored = run_folder.scenario()
        scenario, changed = apply_resume_settings(stored, settings or {})
        scenario = _with_budget(scenario, minutes, rounds)
        state = run_folder.state(scenario)
        for learner, key in changed if state.learners else ():
            state.learners[learner].settings.pop(
                key, None
            )  # the user's value replaces a mutated one
        if minutes is not None:
            scenario = _with_budget(scenario, minutes + state.seconds / 60, rounds)
        _check_programs(scenario, str(run_folder.scenario_file), allowed=allow_programs)
        startup_seconds = time.perf_counter() - began
        with configure_executor(scenario, device=device, workers=workers, ray=ray) as config:
            if scenario != stored:
                write_atomically(run_folder.scenario_file, to_toml(scenario).encode())
            return _play_rounds(run_folder, state, config, startup_seconds, on_round)


def standings(folder: Location) -> Standings:
    """Return the table of a run after its last whole round. The run may still be training."""
    return RunFolder(Path(folder)).standings()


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
    folder.database.create(_plugins_needed(scenario))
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


def _check_programs(scenario: Scenario, source: str, *, allowed: bool) -> None:
    """Refuse anchors that start programs unless allowed: a scenario may have come from anyone."""
    for name, plan in scenario.members.items():
        if not allowed and starts_program(split_options(plan.player)[0]):
            raise ArenaError(
                f"{source}: members.{name}.player: '{plan.player}' starts a program. "
                "If you trust it, pass --allow-programs."
            )


def _with_budget(scenario: Scenario, minutes: float | None, rounds: int | None) -> Scenario:
    if minutes is None and rounds is None:
        return scenario
    return validate(scenario.as_table() | {"minutes": minutes, "rounds": rounds}, "The budget")


def _new_folder(source: str) -> Path:
    name = re.sub(r"[^\w.-]+", "-", Path(source).name.removesuffix(".toml"))[:64].strip(".-")
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(path for name in names if not (path := Path("runs", name or "run")).exists())


def _plugins_needed(scenario: Scenario) -> dict[str, str]:
    """Return the plugin behind each name that the scenario uses, by `kind:name`."""
    names = [("environment", split_options(scenario.game)[0])]
    for plan in scenario.members.values():
        if plan.kind == "anchor":
            names.append(("opponent", split_options(plan.player)[0]))
        else:
            names += [("agent", plan.agent["name"]), ("matchmaker", plan.matchmaker["name"])]
    entries = filter(None, (registry().entry(kind, name) for kind, name in names))
    return {f"{entry.kind}:{entry.name}": entry.plugin for entry in entries}


def _require_plugins(folder: RunFolder) -> None:
    for needed, plugin in (folder.database.metadata("plugins") or {}).items():
        kind, _, name = needed.partition(":")
        if not registry().entry(kind, name):
            raise ArenaError(
                f"The run in {folder.path} needs the {kind} '{name}' of plugin '{plugin}'. "
                "Install it, or pass its file with --plugin."
            )
