"""Resolution of a scenario: checks its names against the plugins, and fills in every default.

A run stores the result, so it resumes the same way even if a later release changes a default.
"""

import logging
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from arena import (
    Agent,
    AnyGame,
    ArenaError,
    ForeignGame,
    Matchmaker,
    Teacher,
    load_game,
    load_player,
)
from arena.aliases import stored_name, usual_name
from arena.contracts.game import compiled
from arena.errors import suggest
from arena.plugins.loading import build
from arena.plugins.options import OptionError, check_options
from arena.plugins.registry import registry
from arena_league.scenario.model import (
    DEFAULT_AGENT,
    MAX_MEMBERS,
    RANDOM,
    MemberPlan,
    Population,
    Scenario,
    Tasks,
    split_table,
)
from arena_league.scenario.overrides import check_tunable, takes, with_tunables

log = logging.getLogger(__name__)

MAIN_STEPS, EVALUATION_GAMES = 1 << 18, 64
DEFAULT_THREADS_AT_MOST = 8  # small networks get slower on more
GROUPS = ("snapshots", "mains", "anchors")  # targets that are not one member's name

FittedSettings = Mapping[str, dict[str, Any]]


def resolve(scenario: Scenario, source: str, fitted: FittedSettings | None = None) -> Scenario:
    """Return the scenario with copies expanded, `random` added, and every default filled in.

    `fitted` has settings, by agent, that replace that agent's own defaults.
    """
    fitted = fitted or {}
    with located(source, "game"):
        game = load_game(scenario.game)
    shared = {"name": DEFAULT_AGENT} | scenario.agent
    with located(source, "agent"):
        resolve_agent(game, fitted, shared)

    members = _resolve_members(scenario, game, shared, source, fitted)
    with located(source, "members"):
        if not scenario.learners:
            raise ArenaError('no member learns. Add one with kind = "main".')
    with located(source, "best"):
        if scenario.best == "nash" and len(game.spec.roles) > 2:
            raise ArenaError(
                f"nash solves games of two roles at most, and '{game.spec.name}' has more."
            )
    with located(source, "population"):
        population = _resolve_population(scenario, members)
    tasks = _resolve_tasks(scenario, game, members, source)
    threads = scenario.threads or min(
        available_cores(), 1 if isinstance(game, ForeignGame) else DEFAULT_THREADS_AT_MOST
    )
    games = scenario.evaluation.games or max(16, EVALUATION_GAMES // _step_cost(game))
    return scenario.model_copy(
        update={
            "agent": {},
            "rewards": {},
            "curriculum": [],
            "population": population,
            "tasks": tasks,
            "members": members,
            "threads": threads,
            "best": _best_rule(scenario, game),
            "evaluation": scenario.evaluation.model_copy(update={"games": games}),
        }
    )


def _resolve_members(
    scenario: Scenario, game: AnyGame, shared: dict[str, Any], source: str, fitted: FittedSettings
) -> dict[str, MemberPlan]:
    """Return every member's plan by name, with each `count` and each target expanded."""
    members = {RANDOM: MemberPlan(kind="anchor", player=RANDOM)}
    for name, plan in scenario.members.items():
        location = f"members.{name}"
        shaped = bool(scenario.rewards or plan.rewards)
        resolved = _resolve_member(
            plan, game, shared, fitted, shaped=shaped, source=source, location=location
        )
        if plan.kind != "anchor":
            resolved = _with_rewards_and_curriculum(resolved, scenario, game, source, location)
        with located(source, location):
            for copy in plan.copy_names(name):
                restates_random = copy == RANDOM and resolved == members[RANDOM]
                if (copy in GROUPS or copy in members) and not restates_random:
                    raise ArenaError(f"the name '{copy}' is taken. Choose another.")
                members[copy] = resolved
            if len(members) > MAX_MEMBERS:
                raise ArenaError(f"a scenario may have up to {MAX_MEMBERS} members.")

    def expanded(targets: list[str], location: str) -> list[str]:
        with located(source, location):
            return [
                each for target in targets for each in _expand_target(target, scenario, members)
            ]

    for name, plan in scenario.members.items():
        copies, stages = plan.copy_names(name), []
        targets = expanded(plan.targets, f"members.{name}.targets")
        owner = _key_prefix(plan.curriculum, f"members.{name}")
        for number, stage in enumerate(members[copies[0]].curriculum or ()):
            met = expanded(stage.opponents, f"{owner}curriculum.{number}.opponents")
            with located(source, f"{owner}curriculum.{number}"):
                _check_stage_ends(game, members[copies[0]], number)
            stages.append(stage.model_copy(update={"opponents": met}))
        update = {"targets": targets, "curriculum": None if plan.kind == "anchor" else stages}
        members |= {copy: members[copy].model_copy(update=update) for copy in copies}
    return members


def _resolve_member(
    plan: MemberPlan,
    game: AnyGame,
    shared: dict[str, Any],
    fitted: FittedSettings,
    *,
    shaped: bool,
    source: str,
    location: str,
) -> MemberPlan:
    """Return one member's plan, with its roles, agent, matchmaker and steps filled in."""
    with located(source, f"{location}.roles"):
        known = {role.lower(): role for role in game.spec.roles}
        for role in plan.roles:
            if role.lower() not in known:
                raise ArenaError(f"'{game.spec.name}' has no role '{role}'. {suggest(role, known)}")
        roles = [role for key, role in known.items() if key in map(str.lower, plan.roles)]
        plan = plan.model_copy(update={"roles": roles})
    if plan.kind == "anchor":
        with located(source, f"{location}.player"):
            if not plan.init:
                load_player(game, plan.player)
        return plan
    same_agent = str(plan.agent.get("name", shared["name"])).lower() == str(shared["name"]).lower()
    with located(source, f"{location}.agent"):
        under = shared if same_agent else _own_network(shared, plan.agent["name"])
        agent = resolve_agent(game, fitted, under, plan.agent, shaped=shaped)
    with located(source, f"{location}.matchmaker"):
        default = {"name": f"alphastar_{plan.kind}"}
        matchmaker = _with_defaults("matchmaker", default | plan.matchmaker, Matchmaker)
    steps = plan.steps or MAIN_STEPS // (1 if plan.kind == "main" else 4) // _step_cost(game)
    return plan.model_copy(
        update={"count": 1, "steps": steps, "agent": agent, "matchmaker": matchmaker}
    )


def _own_network(shared: dict[str, Any], agent: str) -> dict[str, Any]:
    """Return what another agent takes from the shared table: a network of the user's own."""
    name = str(shared.get("network", ""))
    is_own = registry().plugin_of("network", name) and takes(agent, ["network"])
    return {"network": name} if is_own else {}


def lags(plan: MemberPlan) -> bool:
    """Return whether a learner trains on its collectors' last round while they play the next."""
    factory = registry().find("agent", plan.agent["name"])
    return bool(plan.collectors and getattr(factory, "off_policy", False))


def _with_rewards_and_curriculum(
    plan: MemberPlan, scenario: Scenario, game: AnyGame, source: str, location: str
) -> MemberPlan:
    """Return a learner's plan, with the scenario's reward terms and curriculum added."""
    spec, terms = game.spec, game.spec.reward_terms
    weights = scenario.rewards | plan.rewards
    for term in sorted(weights.keys() - set(terms)):
        with located(source, f"{_key_prefix(plan.rewards.get(term), location)}rewards"):
            raise ArenaError(f"'{spec.name}' has no reward term '{term}'. {suggest(term, terms)}")
    shared = scenario.curriculum if plan.kind == "main" else []
    stages = shared if plan.curriculum is None else plan.curriculum
    for number, stage in enumerate(stages):
        with located(
            source, f"{_key_prefix(plan.curriculum, location)}curriculum.{number}.options"
        ):
            check_tunable(game, scenario.game, stage.options)
    return plan.model_copy(update={"rewards": weights, "curriculum": stages})


def _check_stage_ends(game: AnyGame, plan: MemberPlan, number: int) -> None:
    """Refuse a stage that waits for a score which none of its games can give.

    The last stage only draws a warning, since staying there for good may be what was meant.
    """
    stages, spec = plan.curriculum or [], game.spec
    stage, matchmaker = stages[number], plan.matchmaker
    faces_itself = len(spec.roles) == 1 or len(plan.roles) != 1
    only_itself = matchmaker["name"] == "self" or (
        matchmaker["name"] in ("uniform", "pfsp", "tizero") and matchmaker["self_play"] == 1
    )
    unscored = spec.teams == 1 or (faces_itself and only_itself and not stage.opponents)
    if not unscored or stage.mean_return is not None or stage.max_rounds:
        return
    games, remedies = "self-play", "`opponents`, `mean_return` or `max_rounds`"
    if spec.teams == 1:
        games, remedies = "a game of one team", "`mean_return` or `max_rounds`"
    problem = f"stage never ends, as {games} gives no `score` against others. Give it {remedies}."
    if number < len(stages) - 1:
        raise ArenaError(f"this {problem}")
    log.warning("The curriculum's last %s", problem)


def _key_prefix(own: object, location: str) -> str:
    """Return the start of a key's location: the member's if it has its `own` value, else none."""
    return "" if own is None else f"{location}."


def _best_rule(scenario: Scenario, game: AnyGame) -> str:
    """Return how the best is chosen. Elo means little where all can gain, so returns decide."""
    if game.spec.teams == 1:
        return "return"
    # A foreign game does not say whether it is zero-sum.
    competitive = game.spec.zero_sum or isinstance(game, ForeignGame)
    return scenario.best or ("rating" if competitive else "return")


def resolve_agent(
    game: AnyGame, fitted: FittedSettings, *tables: dict[str, Any], shaped: bool = False
) -> dict[str, Any]:
    """Return all of an agent's settings, under the names that runs store.

    Each table overrides those before it, and the first overrides the agent's defaults for the
    game. A key keeps its spelling until it has been checked, so that an error can name it.
    """
    name = str(ChainMap(*reversed(tables))["name"])
    factory = registry().find("agent", name)
    merged = {}
    if hasattr(factory, "defaults_beside"):
        merged = factory.defaults_beside(game, ChainMap(*reversed(tables)), shaped=shaped)
    elif hasattr(factory, "defaults_for"):
        merged = factory.defaults_for(game)
    for table in (fitted.get(name.lower(), {}), *tables):
        given = {usual_name(name, key) for key in table}
        merged = {
            key: value
            for key, value in merged.items()
            if key in table or usual_name(name, key) not in given
        } | table
    checked = _with_defaults("agent", merged, Agent)
    return {stored_name(name, key): value for key, value in checked.items()}


def _step_cost(game: AnyGame) -> int:
    """Return how costly the game's steps are. Default numbers of steps are divided by this."""
    return 32 if isinstance(game, ForeignGame) else game.spec.crowding


def _resolve_population(scenario: Scenario, members: dict[str, MemberPlan]) -> Population | None:
    """Check that the mains can copy each other, and return the rule with the stored names."""
    if not (rule := scenario.population):
        return None
    mains = [plan for plan in members.values() if plan.kind == "main"]
    if len({tuple(plan.roles) for plan in mains}) == len(mains):
        raise ArenaError("it needs several mains. Give one a `count` of 2 or more.")
    mutate = [stored_name(mains[0].agent["name"], key) for key in rule.mutate]
    written = {key for plan in scenario.learners.values() for key in plan.agent}
    for plan in mains:
        name = plan.agent["name"]
        numbers = [k for k, value in plan.agent.items() if isinstance(value, float | tuple)]
        for key, stored in zip(rule.mutate, mutate, strict=True):
            if stored not in numbers:
                hint = suggest(key, [usual_name(name, each) for each in numbers])
                raise ArenaError(f"'{key}' is no setting that can be scaled. {hint}")
        peer = next(other for other in mains if other.roles == plan.roles)
        for key in sorted((plan.agent.keys() | peer.agent.keys()) - set(mutate)):
            if plan.agent.get(key) != peer.agent.get(key):
                shown = key if key in written else usual_name(name, key)
                raise ArenaError(
                    f"mains copy each other, so their agents cannot differ in '{shown}'."
                )
    return rule.model_copy(update={"mutate": mutate})


def _resolve_tasks(
    scenario: Scenario, game: AnyGame, members: dict[str, MemberPlan], source: str
) -> Tasks | None:
    """Check both ends of each option's range, and fill in the teacher's options."""
    if not (tasks := scenario.tasks):
        return None
    with located(source, "tasks"):
        game = compiled(game, "A space of tasks")
        if any(plan.collectors for plan in members.values()):
            raise ArenaError("a learner with `collectors` cannot have them.")
    for name, ends in tasks.space.items():
        with located(source, f"tasks.space.{name}"):
            if name not in game.tunables or game.state[name].shape:
                raise ArenaError(f"the game has no such tunable. {suggest(name, game.tunables)}")
            if ends[0] > ends[1]:
                raise ArenaError("write [lowest, highest].")
            for end in ends:
                options = {name: int(end) if end.is_integer() else end}
                check_tunable(game, scenario.game, options)
                tuned = compiled(with_tunables(game, scenario.game, options), "A space of tasks")
                if dict(tuned.tunables) != {**game.tunables, **options}:
                    raise ArenaError("the option must set only the tunable of its name, to itself.")
    with located(source, "tasks.teacher"):
        teacher = _with_defaults("teacher", {"name": "uniform"} | tasks.teacher, Teacher)
    return tasks.model_copy(update={"teacher": teacher})


def _with_defaults(kind: str, table: dict[str, Any], product: type) -> dict[str, Any]:
    """Check a plugin's table by building the plugin, and return it with every option."""
    name, options = split_table(table)
    build(kind, name, options, product)
    options = check_options(name, registry().find(kind, name), options)
    return {"name": name.lower()} | {key: v for key, v in options.items() if v is not None}


def _expand_target(target: str, scenario: Scenario, members: dict[str, MemberPlan]) -> list[str]:
    if target in scenario.members:
        return scenario.members[target].copy_names(target)
    if target in members:
        return [target]
    if target.lower() in GROUPS:
        return [target.lower()]
    raise ArenaError(f"there is no '{target}'. {suggest(target, [*GROUPS, *members])}")


def available_cores() -> int:
    """Return how many cores this process may use, within any container's quota."""
    from joblib import cpu_count  # slow to import

    return int(cpu_count())


@contextmanager
def located(source: str, location: str) -> Iterator[None]:
    """Prefix any error with the file and the key that caused it."""
    try:
        yield
    except OptionError as error:
        raise ArenaError(f"{source}: {location}.{error.key}: {error.problem}") from error
    except ArenaError as error:
        raise ArenaError(f"{source}: {location}: {error}") from error
