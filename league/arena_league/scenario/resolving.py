"""Checks a scenario's names against the plugins, and spells out every default.

A run stores the result, so it resumes the same way even if a later release changes a default.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from arena import Agent, AnyGame, ArenaError, ForeignGame, Matchmaker, load_game, load_player
from arena.errors import suggest
from arena.plugins.loading import build
from arena.plugins.options import OptionError, check_options
from arena.plugins.registry import registry
from arena_league.scenario.model import (
    MAX_MEMBERS,
    RANDOM,
    MemberPlan,
    Population,
    Scenario,
    split_table,
)
from arena_league.scenario.tuning import check_tunable

DEFAULT_AGENT = "ppo"
MAIN_STEPS, EVALUATION_GAMES = 1 << 18, 64
DEFAULT_THREADS_AT_MOST = 8  # small networks get slower on more
GROUPS = ("snapshots", "mains", "anchors")  # targets that are not one member's name


def resolve(scenario: Scenario, source: str) -> Scenario:
    """The scenario with copies expanded, `random` added, and every option given its value."""
    with _at(source, "game"):
        game = load_game(scenario.game)
    shared = {"name": DEFAULT_AGENT} | scenario.agent
    with _at(source, "agent"):
        _spell_out("agent", _suited(shared, game), Agent)

    members = _members(scenario, game, shared, source)
    with _at(source, "members"):
        if not scenario.learners:
            raise ArenaError('no member learns. Add one with kind = "main".')
    with _at(source, "best"):
        if scenario.best == "nash" and len(game.spec.roles) > 2:
            raise ArenaError(
                f"nash solves games of two roles at most, and '{game.spec.name}' has more."
            )
    if scenario.population:
        with _at(source, "population"):
            _check_population(scenario.population, list(members.values()))
    threads = scenario.threads or min(
        cores(), 1 if isinstance(game, ForeignGame) else DEFAULT_THREADS_AT_MOST
    )
    games = scenario.evaluation.games or max(16, EVALUATION_GAMES // _dearness(game))
    return scenario.model_copy(
        update={
            "agent": {},
            "rewards": {},
            "curriculum": [],
            "members": members,
            "threads": threads,
            "best": _best_rule(scenario, game),
            "evaluation": scenario.evaluation.model_copy(update={"games": games}),
        }
    )


def _members(
    scenario: Scenario, game: AnyGame, shared: dict[str, Any], source: str
) -> dict[str, MemberPlan]:
    members = {RANDOM: MemberPlan(kind="anchor", player=RANDOM)}
    for name, plan in scenario.members.items():
        place = f"members.{name}"
        resolved = _resolve_member(plan, game, shared, source, place)
        if plan.kind != "anchor":
            resolved = _with_teaching(resolved, scenario, game, source, place)
        with _at(source, place):
            for copy in _copies(name, plan):
                restates_random = copy == RANDOM and resolved == members[RANDOM]
                if (copy in GROUPS or copy in members) and not restates_random:
                    raise ArenaError(f"the name '{copy}' is taken. Choose another.")
                members[copy] = resolved
            if len(members) > MAX_MEMBERS:
                raise ArenaError(f"a scenario may have up to {MAX_MEMBERS} members.")

    def expanded(targets: list[str], place: str) -> list[str]:
        with _at(source, place):
            return [each for target in targets for each in _expand(target, scenario, members)]

    for name, plan in scenario.members.items():
        copies, stages = _copies(name, plan), []
        targets = expanded(plan.targets, f"members.{name}.targets")
        owner = _owner(plan.curriculum, f"members.{name}")
        for number, stage in enumerate(members[copies[0]].curriculum or ()):
            met = expanded(stage.opponents, f"{owner}curriculum.{number}.opponents")
            stages.append(stage.model_copy(update={"opponents": met}))
        update = {"targets": targets, "curriculum": None if plan.kind == "anchor" else stages}
        members |= {copy: members[copy].model_copy(update=update) for copy in copies}
    return members


def _resolve_member(
    plan: MemberPlan, game: AnyGame, shared: dict[str, Any], source: str, place: str
) -> MemberPlan:
    with _at(source, f"{place}.roles"):
        known = {role.lower(): role for role in game.spec.roles}
        for role in plan.roles:
            if role.lower() not in known:
                raise ArenaError(f"'{game.spec.name}' has no role '{role}'. {suggest(role, known)}")
        roles = [role for key, role in known.items() if key in map(str.lower, plan.roles)]
        plan = plan.model_copy(update={"roles": roles})
    if plan.kind == "anchor":
        with _at(source, f"{place}.player"):
            load_player(game, plan.player)
        return plan
    same_agent = str(plan.agent.get("name", shared["name"])).lower() == str(shared["name"]).lower()
    with _at(source, f"{place}.agent"):
        agent = _spell_out(
            "agent", _suited((shared if same_agent else {}) | plan.agent, game), Agent
        )
    with _at(source, f"{place}.matchmaker"):
        usual = {"name": f"alphastar_{plan.kind}"}
        matchmaker = _spell_out("matchmaker", usual | plan.matchmaker, Matchmaker)
    steps = plan.steps or MAIN_STEPS // (1 if plan.kind == "main" else 4) // _dearness(game)
    return plan.model_copy(
        update={"count": 1, "steps": steps, "agent": agent, "matchmaker": matchmaker}
    )


def _with_teaching(
    plan: MemberPlan, scenario: Scenario, game: AnyGame, source: str, place: str
) -> MemberPlan:
    """A learner's plan, with the reward terms and the curriculum that it shares."""
    spec, terms = game.spec, game.spec.reward_terms
    weights = scenario.rewards | plan.rewards
    for term in sorted(weights.keys() - set(terms)):
        with _at(source, f"{_owner(plan.rewards.get(term), place)}rewards"):
            raise ArenaError(f"'{spec.name}' has no reward term '{term}'. {suggest(term, terms)}")
    usual = scenario.curriculum if plan.kind == "main" else []
    stages = usual if plan.curriculum is None else plan.curriculum
    for number, stage in enumerate(stages):
        with _at(source, f"{_owner(plan.curriculum, place)}curriculum.{number}.options"):
            check_tunable(game, scenario.game, stage.options)
    return plan.model_copy(update={"rewards": weights, "curriculum": stages})


def _owner(own: object, place: str) -> str:
    """The start of a key's place: the member's, or none if the key is the scenario's."""
    return "" if own is None else f"{place}."


def _best_rule(scenario: Scenario, game: AnyGame) -> str:
    """Elo means little where all can gain. A foreign game does not say whether they can."""
    if game.spec.teams == 1:
        return "return"
    contest = game.spec.zero_sum or isinstance(game, ForeignGame)
    return scenario.best or ("rating" if contest else "return")


def _suited(table: dict[str, Any], game: AnyGame) -> dict[str, Any]:
    """An agent's table, over the defaults that it wants for this game."""
    agent = registry().find("agent", str(table["name"]))
    return (agent.defaults_for(game) if hasattr(agent, "defaults_for") else {}) | table


def _dearness(game: AnyGame) -> int:
    """By how much to cut the default numbers of steps."""
    return 32 if isinstance(game, ForeignGame) else 1


def _check_population(rule: Population, plans: list[MemberPlan]) -> None:
    mains = [plan for plan in plans if plan.kind == "main"]
    if len({tuple(plan.roles) for plan in mains}) == len(mains):
        raise ArenaError("it needs several mains. Give one a `count` of 2 or more.")
    for plan in mains:
        numbers = [k for k, value in plan.agent.items() if isinstance(value, float | tuple)]
        for key in rule.mutate:
            if key not in numbers:
                raise ArenaError(
                    f"'{key}' is no setting that can be scaled. {suggest(key, numbers)}"
                )
        peer = next(other for other in mains if other.roles == plan.roles)
        for key in sorted((plan.agent.keys() | peer.agent.keys()) - set(rule.mutate)):
            if plan.agent.get(key) != peer.agent.get(key):
                raise ArenaError(
                    f"mains copy each other, so their agents cannot differ in '{key}'."
                )


def _spell_out(kind: str, table: dict[str, Any], product: type) -> dict[str, Any]:
    name, options = split_table(table)
    build(kind, name, options, product)
    options = check_options(name, registry().find(kind, name), options)
    return {"name": name.lower()} | {key: v for key, v in options.items() if v is not None}


def _copies(name: str, plan: MemberPlan) -> list[str]:
    return [name] if plan.count == 1 else [f"{name}_{copy + 1}" for copy in range(plan.count)]


def _expand(target: str, scenario: Scenario, members: dict[str, MemberPlan]) -> list[str]:
    if target in scenario.members:
        return _copies(target, scenario.members[target])
    if target in members:
        return [target]
    if target.lower() in GROUPS:
        return [target.lower()]
    raise ArenaError(f"there is no '{target}'. {suggest(target, [*GROUPS, *members])}")


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _at(source: str, place: str) -> Iterator[None]:
    try:
        yield
    except OptionError as error:
        raise ArenaError(f"{source}: {place}.{error.key}: {error.problem}") from error
    except ArenaError as error:
        raise ArenaError(f"{source}: {place}: {error}") from error
