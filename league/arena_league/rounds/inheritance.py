"""What a new run takes from trained weights before it starts: `--from`, and the agents of `init`.

`--from RUN` comes down to an `init` for every learner, and one more anchor.
"""

import logging
from collections.abc import Mapping
from itertools import chain, count
from typing import Any

from arena import AnyGame, ArenaError, load_game
from arena.aliases import usual_name
from arena.formats.snapshot import Part, Snapshot
from arena.plugins.options import normal_key, split_options
from arena.plugins.registry import registry
from arena_league.rounds.warm_start import Source
from arena_league.scenario.model import MemberPlan, Scenario, split_table
from arena_league.store.folder import RunFolder

log = logging.getLogger(__name__)

OLD_BEST = "old_best"  # the anchor that `--from` adds

AgentTable = dict[str, Any]


def own_scenario(run: RunFolder) -> dict[str, Any]:
    """Return a run's scenario as a table for its successor, which needs no file but the run's.

    It has no agents. They are inherited, so that the successor's settings can override them.
    """
    scenario, members = run.scenario(), run.database.members()
    table = scenario.as_table()
    for name in scenario.members:
        own = table["members"][name]
        for key in ("agent", "init", "imitate"):
            own.pop(key, None)
        if own["kind"] == "anchor" and name in members and members[name].player.snapshot:
            del own["player"]
            own["init"] = f"{run.path}@{name}"
    return table


def inherit(scenario: Scenario, source: str, old: RunFolder | None, *, whole: bool) -> Scenario:
    """Return the scenario with each `init` checked, and each such learner's agent filled in.

    A learner takes the name and the network of the agent that trained its weights. It takes that
    agent's other settings too if `whole`, or if the scenario has none. With an `old` run, every
    learner gets an `init`, and that run's best becomes an anchor.
    """
    if not (old or any(plan.init for plan in scenario.members.values())):
        return scenario
    game, members = load_game(scenario.game), dict(scenario.members)
    if old:
        members |= {
            name: plan.model_copy(update={"init": _match(name, plan, old), "imitate": None})
            for name, plan in scenario.learners.items()
            if not plan.init
        }
        members |= _best_as_anchor(old, game, members)
    shared, inherited = scenario.agent, {}
    for name, plan in members.items():
        if not plan.init:
            continue
        try:
            weights = Source.find(plan.init)
            weights.check_shapes(game.spec)
        except ArenaError as error:
            stated = name in scenario.members and scenario.members[name].init
            place = f"{source}: members.{name}.init" if stated else "--from"
            raise ArenaError(f"{place}: {error}") from error
        if plan.kind != "anchor":
            trained_on = weights.snapshot.game["name"]
            other = "" if trained_on == game.spec.name else f", which learnt '{trained_on}'"
            log.info("'%s' starts from %s%s.", name, plan.init, other)
            part = weights.part(plan.roles)
            if old and plan.init == f"{old.path}@{name}":  # `resume --set` may be newer than it
                agent, settings = split_table(old.scenario().members[name].agent)
                part = Part(agent=agent, settings=settings, weights={})
            inherited[name] = _agent_table(part, shared, plan.agent, whole=whole)
            members[name] = plan.model_copy(update={"agent": inherited[name]})
    if inherited.keys() == scenario.learners.keys():
        shared = {}  # each learner has its own copy, and they may not be the default agent's
    return scenario.model_copy(update={"members": members, "agent": shared})


def match_copies(resolved: Scenario, given: Scenario, old: RunFolder) -> Scenario:
    """Give each copy of a learner, such as `main_2`, the weights of its namesake in the old run."""
    members, old_learners = dict(resolved.members), old.scenario().learners
    for name, plan in given.learners.items():
        for copy in plan.copy_names(name) if plan.count > 1 and not plan.init else ():
            if copy in old_learners:
                members[copy] = members[copy].model_copy(update={"init": f"{old.path}@{copy}"})
    return resolved.model_copy(update={"members": members})


def agents_of_anchors(scenario: Scenario) -> list[AgentTable]:
    """Return the agents, with their settings, that the scenario's trained anchors need."""
    found = [
        Source.find(plan.init).snapshot
        if plan.init
        else registry().find("opponent", split_options(plan.player)[0])
        for plan in scenario.members.values()
        if plan.kind == "anchor"
    ]
    parts = (part for each in found if isinstance(each, Snapshot) for part in each.parts)
    return [part.settings | {"name": part.agent} for part in parts]


def _match(name: str, plan: MemberPlan, old: RunFolder) -> str:
    """Return the old weights for a learner: its namesake's, a like exploiter's, or the best's."""
    learners = old.scenario().learners
    alike = [
        other
        for other, each in learners.items()
        if each.kind == plan.kind != "main" and set(each.roles) == set(plan.roles)
    ]
    found = next((each for each in (*plan.copy_names(name), *alike) if each in learners), None)
    return f"{old.path}@{found}" if found else str(old.path)


def _best_as_anchor(
    old: RunFolder, game: AnyGame, members: Mapping[str, MemberPlan]
) -> dict[str, MemberPlan]:
    played = {each["role"] for each in old.standings().best}
    roles = [role for role in game.spec.roles if role in played]
    names = chain([OLD_BEST], (f"{OLD_BEST}_{number}" for number in count(2)))
    name = next(each for each in names if each not in members)
    some = roles if len(roles) < len(game.spec.roles) else []
    return {name: MemberPlan(kind="anchor", init=str(old.path), roles=some)} if played else {}


def _agent_table(part: Part, shared: AgentTable, own: AgentTable, *, whole: bool) -> AgentTable:
    """Return a learner's agent: its `own` table, over the `shared` one, over what it inherits."""
    name = str(own.get("name", shared.get("name", part.agent))).lower()
    shared = shared if str(shared.get("name", name)).lower() == name else {}
    factory = registry().find("agent", name)
    network = getattr(factory, "network_settings", ())
    takes_all = name == part.agent and (whole or not network or not (shared or own))
    # Weights that are older than a setting were made with its plain default, not with the game's.
    older = network if name == part.agent else ()
    table = {key: getattr(factory, key) for key in older if hasattr(factory, key)}
    table |= {key: value for key, value in part.settings.items() if takes_all or key in network}
    for layer in (shared, own):
        stated = {usual_name(name, key) for key in layer}
        table = {k: v for k, v in table.items() if usual_name(name, normal_key(k)) not in stated}
        table |= layer
    return table | {"name": name}
