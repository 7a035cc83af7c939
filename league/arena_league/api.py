"""Running, resuming and reading leagues from Python."""

import itertools
import os
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from arena import ArenaError
from arena.formats.files import write_atomically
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

    `settings` changes keys of the scenario, as in `{"agent.width": 256}`. `minutes` and `rounds`
    replace its budget. `out` is by default a new folder under `runs`. Jobs run in this
    process, or in that many `workers`, or on the `ray` cluster at an address. Without
    `allow_programs`, a scenario whose anchors start programs is refused.
    """
    began, source = time.perf_counter(), os.fspath(scenario)
    changes = {**(settings or {}), **({} if seed is None else {"seed": seed})}
    table = apply_settings(find_scenario(source), changes, source)
    given = _with_budget(validate(table, source), minutes, rounds)
    _check_programs(given, source, allowed=allow_programs)
    resolved = resolve(given, source)
    folder = RunFolder(_new_folder(source) if out is None else Path(out))
    spent = time.perf_counter() - began
    with (
        configure_executor(resolved, device, workers, ray) as venue,
        folder.create(to_toml(resolved)),
    ):
        return _play(folder, LeagueState(), venue, spent, on_round)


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
    """Carry on to the end of the run's budget, for `minutes` more, or to `rounds` in all.

    `settings` may change `threads`, `gpus`, `retention`, and an agent's sizes and learning rate.
    """
    began, opened = time.perf_counter(), RunFolder(Path(folder))
    with opened.reopen():
        _require_plugins(opened)
        stored = opened.scenario()
        scenario, touched = apply_resume_settings(stored, settings or {})
        scenario = _with_budget(scenario, minutes, rounds)
        state = opened.state(scenario)
        for learner, key in touched if state.learners else ():
            state.learners[learner].settings.pop(key, None)  # the user overrules evolution
        if minutes is not None:
            scenario = _with_budget(scenario, minutes + state.seconds / 60, rounds)
        _check_programs(scenario, str(opened.scenario_file), allowed=allow_programs)
        spent = time.perf_counter() - began
        with configure_executor(scenario, device, workers, ray) as venue:
            if scenario != stored:
                write_atomically(opened.scenario_file, to_toml(scenario).encode())
            return _play(opened, state, venue, spent, on_round)


def standings(folder: Location) -> Standings:
    """The table of a run, finished or not."""
    return RunFolder(Path(folder)).standings()


def _play(
    folder: RunFolder,
    state: LeagueState,
    venue: ExecutorConfig,
    spent: float,
    on_round: Observer | None,
) -> Standings:
    """`spent` is the seconds that this start has taken so far, aside from starting Ray or a GPU."""
    began = time.perf_counter() - spent
    # These are slow, so they wait until the run can be resumed.
    from arena_league.rounds.loop import League
    from arena_league.worker import Worker

    scenario, fetch = folder.scenario(), folder.blobs.get  # a first start reads what a later will
    folder.database.create(_plugins_needed(scenario))
    worker = Worker(scenario.game, scenario.threads, fetch, venue.own_device)
    with venue.executor(scenario, worker, fetch) as executor:
        league = League(
            folder, scenario, state, worker, executor, venue.device, time.perf_counter() - began
        )
        for table in league.rounds():
            if on_round:
                on_round(table)
    return folder.standings()


def _check_programs(scenario: Scenario, source: str, *, allowed: bool) -> None:
    """A scenario is data, and may have come from anyone."""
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
    """The plugin behind each name that the scenario uses, by `kind:name`."""
    names = [("environment", split_options(scenario.game)[0])]
    for plan in scenario.members.values():
        if plan.kind == "anchor":
            names.append(("opponent", split_options(plan.player)[0]))
        else:
            names += [("agent", plan.agent["name"]), ("matchmaker", plan.matchmaker["name"])]
    entries = filter(None, (registry().entry(kind, name) for kind, name in names))
    return {f"{entry.kind}:{entry.name}": entry.plugin for entry in entries}


def _require_plugins(folder: RunFolder) -> None:
    for needed, plugin in (folder.database.fact("plugins") or {}).items():
        kind, _, name = needed.partition(":")
        if not registry().entry(kind, name):
            raise ArenaError(
                f"The run in {folder.path} needs the {kind} '{name}' of plugin '{plugin}'. "
                "Install it, or pass its file with --plugin."
            )
