"""The default league, fitted to its game: which agents train, and with what sizes and horizon.

The candidates follow from the game's traits and from seeded random games, never from its name or
the clock. Where there are two, `rounds/racing.py` tries both. A fit fills in only what the user
left out.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from arena import (
    AnyGame,
    ArenaError,
    Array,
    Continuous,
    Discrete,
    ForeignGame,
    Game,
    Spec,
    make_env,
)
from arena.engine.sampling import random_step
from arena.plugins.registry import registry
from arena_league.scenario.model import DEFAULT_AGENT, Scenario, SnapshotRule
from arena_league.scenario.overrides import takes

GAMES, MAX_STEPS = 128, 2000  # of random play
WATCHED, MAX_WATCHED = 16, 256  # the games, and the features, whose every step is kept
LONG_GAME = 100  # turns of one seat, from which a game is learnt with a horizon
SELDOM = 0.5  # the share of random games that someone wins, below which wins are hard to find
SMOOTH = 0.25  # of a feature's spread: the most that it moves in a step, if it is a smooth one
LEVELS = 32  # the values that a feature must take, to be a measurement and not a count

Settings = dict[str, Any]

# A game's score range says little of how far its returns vary.
NORMALISED_VALUES: Settings = {"normalise_values": True, "value_weight": 0.5}
LONG_GAMES: Settings = {
    "width": 64,
    "num_envs": 256,
    "rollout": 8192,
    "minibatch": 2048,
    "stagger": True,
    "learning_rate": (7e-3, 0.0),
}
# Which is better depends on how long a good move takes to pay, and no trait shows that.
HORIZONS: tuple[Settings, ...] = (
    {"discount": 0.96, "gae_lambda": 0.7, "entropy": (0.04, 0.005)},
    {"discount": 0.995, "gae_lambda": 0.85, "entropy": (0.015, 0.003)},
)

# A strong pull keeps self-play's circles round the equilibrium small. It is mostly towards the
# policy's own recent past, and the barrier keeps every line of play in practice.
MIRROR_DESCENT: Settings = {
    "num_envs": 2048,
    "rollout": 16_384,
    "minibatch": 4096,
    "learning_rate": (3e-3, 0.0),
    "gae_lambda": 0.9,
    "kl": 0.05,
    "entropy": 0.25,
    "magnet": 0.96,
    "magnet_every": 30,
    "barrier": (3e-3, 1e-3),
}
BEST_RESPONSE: Settings = {"entropy": 0.02, "magnet": 0.0, "barrier": 0.0}  # it need not mix
# A Gaussian's entropy has no bound, so a bonus of the usual size would widen it without end. And a
# stick needs fine control, which holding its actions would spoil.
GAUSSIAN: Settings = {
    "entropy": (0.004, 0.002),
    "learning_rate": (3e-3, 0.0),
    "rollout": 16_384,
    "epochs": 3,
    "action_repeat": 1,
    "exploration": 0.0,
}
GAUSSIAN_HORIZON: Settings = {"discount": 0.985, "gae_lambda": 0.93}
SLOW_STEPS: Settings = {
    "num_envs": 256,
    "rollout": 4096,
    "minibatch": 1024,
    "epochs": 2,
    "action_repeat": 1,
    "stagger": False,
    "scale_inputs": False,  # a derived observation is scaled already
}
CLASS_SIMULATIONS = 300
FEW_FEATURES = 64  # up to which a narrow network does as well


class RandomPlay(NamedTuple):
    """What some random games show of a game."""

    steps: float  # in a game, on average
    turns: float  # of one seat in a game
    branching: float  # the legal actions at a turn
    decided: float  # the share of games that end by the rules, with unequal scores
    simultaneous: bool  # whether several seats ever act at once
    scored: bool  # whether the scores ever differ
    rewarded: bool  # whether any reward is paid
    unscaled: bool  # whether any feature is other than -1, 0 or 1
    smooth: bool  # whether any feature moves in small steps, as a position does in physics


@dataclass(frozen=True, kw_only=True)
class Fit:
    """The choices for one game. Every key that a scenario sets overrides them."""

    name: str = ""  # of its mains' agent, with what sets it apart from the other candidate
    reason: str = ""
    agent: str | None = None  # of the mains; None leaves the whole scenario as it is
    settings: Mapping[str, Settings] = field(default_factory=dict)  # by agent
    exploiter: Settings = field(default_factory=dict)  # what an exploiter's agent sets otherwise
    steps: tuple[int, int] = (0, 0)  # in a round, of a main and of an exploiter; 0 for the usual
    self_play: float | None = None  # the share of a main's games
    opponents: int | None = None  # in a round
    best: str | None = None

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.name, self.reason)))


def candidate_fits(scenario: Scenario, game: AnyGame, *, needs_gpu: bool = False) -> list[Fit]:
    """Return the ways to make the default league's open choices, with the favourite first."""
    fits = _fits(scenario, game, needs_gpu=needs_gpu)
    if any("value_weight" in table for table in _agent_tables(scenario)):
        return fits  # that weight was chosen for values in the units of the score range
    return [
        replace(
            fit, settings={**fit.settings, "ppo": fit.settings.get("ppo", {}) | NORMALISED_VALUES}
        )
        for fit in fits
    ]


def _fits(scenario: Scenario, game: AnyGame, *, needs_gpu: bool) -> list[Fit]:
    if isinstance(game, ForeignGame) and game.derived:
        return [_class_fit(scenario, game)]
    if isinstance(game, ForeignGame):  # its agent's own defaults allow for its slow steps
        return [Fit(name="ppo", reason="since the game is not compiled")]
    if game.spec.crowding > 1:
        return [_crowd_fit(scenario, game)]
    play = play_at_random(game)
    by_search, by_policy = _search_fit(game, play), _policy_fits(game, play)
    if _names_agent(scenario):
        settings = {**by_search.settings, **by_policy[0].settings}
        return [Fit(name="as the scenario names it", settings=settings)]
    keys = {key for table in _agent_tables(scenario) for key in table}
    weighs_rewards = scenario.rewards or any(plan.rewards for plan in scenario.learners.values())
    if weighs_rewards or (keys and takes(DEFAULT_AGENT, keys)):
        return by_policy[:1]
    if not _is_searchable(game, play):
        return by_policy
    by_value = not needs_gpu and takes("value", keys) and _suits("value", game)
    fits = [_value_fit(game, play)] if by_value else []
    if play.decided < SELDOM and not keys:
        return [*fits, *by_policy]
    return fits or [by_search]


def _agent_tables(scenario: Scenario) -> list[Settings]:
    return [scenario.agent, *(plan.agent for plan in scenario.learners.values())]


def _names_agent(scenario: Scenario) -> bool:
    return any("name" in table for table in _agent_tables(scenario))


def apply_fit(scenario: Scenario, fit: Fit) -> Scenario:
    """Return the scenario with the fit's choices wherever it had made none."""
    if fit.agent is None:
        return scenario
    members = dict(scenario.members)
    for name, plan in scenario.learners.items():
        main = plan.kind == "main"
        update: Settings = {"steps": plan.steps or fit.steps[not main]}
        if plan.exploits:
            left = {key: value for key, value in fit.exploiter.items() if key not in scenario.agent}
            update["agent"] = left | plan.agent
        if main and not plan.matchmaker:
            update["matchmaker"] = {"self_play": fit.self_play}
        if main and fit.best == "late_average" and plan.snapshot == SnapshotRule():
            update["snapshot"] = SnapshotRule(max_rounds=1)  # more parts for the average
        members[name] = plan.model_copy(update=update)
    update = {"members": members, "agent": {"name": fit.agent} | scenario.agent}
    if fit.opponents and "opponents_per_round" not in scenario.model_fields_set:
        update["opponents_per_round"] = fit.opponents
    return scenario.model_copy(update=update | {"best": scenario.best or fit.best})


def play_at_random(game: AnyGame, games: int = GAMES, steps: int = MAX_STEPS) -> RandomPlay:
    """Measure a game by random play."""
    env = make_env(game, games)
    env.reset(0, numbers=np.arange(games))
    decided = np.zeros(games, bool)
    turns = legal = most_acting = 0
    rewarded, unscaled, watched = False, False, []
    while env.acting.any() and env.steps.max() < steps:
        turns += int(env.acting.sum())
        legal += int(env.masks[env.acting].sum())
        most_acting = max(most_acting, int(env.acting.sum(axis=1).max()))
        seen = game.spec.flatten(env.observations[env.acting])
        unscaled = unscaled or bool((seen != np.sign(seen)).any())
        watched.append(game.spec.flatten(env.observations[:WATCHED, 0])[:, :MAX_WATCHED].copy())
        env.step(random_step(env))
        decided |= env.over & ~env.truncated.any(axis=1) & (np.ptp(env.outcomes, axis=1) > 0)
        rewarded |= bool(env.rewards.any())
    return RandomPlay(
        steps=float(env.steps.mean()),
        turns=turns / env.acting.size,
        branching=legal / turns,
        decided=float(decided.mean()),
        simultaneous=most_acting > 1,
        scored=bool(np.ptp(env.outcomes)),
        rewarded=rewarded,
        unscaled=unscaled,
        smooth=_any_smooth(np.array(watched, np.float32)),
    )


def _any_smooth(seen: Array) -> bool:
    """Return whether any feature of [steps, games, features] takes many values, in small steps."""
    ordered = np.sort(seen.reshape(-1, seen.shape[2]), axis=0)
    levels = 1 + np.count_nonzero(np.diff(ordered, axis=0), axis=0)
    changes = np.diff(seen, axis=0)
    # A clock is smooth too, but only ever goes one way.
    both_ways = np.minimum((changes > 0).sum(axis=(0, 1)), (changes < 0).sum(axis=(0, 1))) >= LEVELS
    moves = np.abs(changes).sum(axis=(0, 1)) / np.count_nonzero(changes, axis=(0, 1)).clip(1)
    return bool((both_ways & (levels >= LEVELS) & (moves < SMOOTH * ordered.std(axis=0))).any())


def _is_searchable(game: AnyGame, play: RandomPlay) -> bool:
    """Return whether looking ahead at the scores is the way to learn this game."""
    spec = game.spec
    in_turns = not (spec.simultaneous or play.simultaneous)
    in_turns &= isinstance(spec.actions, Discrete)
    only_rewards = play.rewarded and not play.scored
    return spec.teams > 1 and in_turns and not spec.hidden_information and not only_rewards


def _suits(agent: str, game: Game) -> bool:
    """Return whether the agent accepts the game."""
    try:
        registry().find("agent", agent).defaults_for(game)
    except ArenaError:
        return False
    return True


def _value_fit(game: Game, play: RandomPlay) -> Fit:
    """Fit the value learner. Its exploiters are PPO, with few steps, since it searches in each."""
    ppo = {"scale_inputs": play.unscaled, "num_envs": 256, "rollout": 4096, "minibatch": 1024}
    return Fit(
        name="value",
        reason=f"since two rivals take turns and see everything ({_describe(play)})",
        agent="value",
        settings={"ppo": ppo},
        exploiter={"name": DEFAULT_AGENT},
        steps=(1 << 18, 1 << 13),
        self_play=0.85,
        opponents=3,
        best=_best_rule(game.spec),
    )


def _search_fit(game: Game, play: RandomPlay) -> Fit:
    """Fit AlphaZero. With an MLP, its rollouts are about as long as a game."""
    sizes = registry().find("agent", "alphazero").defaults_for(game)
    plies = min(max(_power_of_two(play.steps), 16), 64)
    on_board, alphazero = sizes.get("network") == "mobilenet", {"scale_inputs": play.unscaled}
    mlp = {"num_envs": max(1, sizes["rollout"] // plies), "play_simulations": 1000}
    return Fit(
        name="alphazero",
        reason=f"since players take turns and see everything ({_describe(play)})",
        agent="alphazero",
        settings={
            "alphazero": alphazero if on_board else alphazero | mlp,
            "ppo": {"scale_inputs": play.unscaled},
        },
        exploiter={"name": DEFAULT_AGENT},
        steps=(1 << 14, 1 << 12) if on_board else (4 * sizes["rollout"], 1 << 15),
        self_play=0.85,
        best=_best_rule(game.spec),
    )


def _policy_fits(game: AnyGame, play: RandomPlay) -> list[Fit]:
    """Fit PPO: with a horizon if games are long, and regularised if play must be mixed."""
    spec = game.spec

    def fit(name: str, why: str, ppo: Settings, **others: Any) -> Fit:
        usual = {"optimiser": "soap", "scale_inputs": play.unscaled, "learning_rate": (4e-3, 0.0)}
        ppo = ppo | (GAUSSIAN if isinstance(spec.actions, Continuous) else {})
        choices: Settings = {"steps": (1 << 19, 1 << 15), "self_play": 0.7}
        choices |= {"best": _best_rule(spec), **others}
        reason = f"since {why} ({_describe(play)})"
        return Fit(
            name=name, reason=reason, agent=DEFAULT_AGENT, settings={"ppo": usual | ppo}, **choices
        )

    if _is_searchable(game, play) and play.decided < SELDOM:
        searching = {"discount": 0.99, "play_simulations": 1000, "league_simulations": 0}
        return [fit("ppo with a search at play", "its cheap steps find the rare wins", searching)]
    if play.turns >= LONG_GAME:
        long = LONG_GAMES | (_real_time(play) if play.smooth else {})
        horizons = [GAUSSIAN_HORIZON] if isinstance(spec.actions, Continuous) else HORIZONS
        why = "the game runs in real time" if play.smooth else "games are long"
        return [
            fit(
                f"ppo with a horizon of {round(1 / (1 - each['discount']))} decisions",
                why,
                long | each,
                opponents=3,
                self_play=0.8,
            )
            for each in horizons[: 1 + (spec.teams > 1)]
        ]
    guessing = spec.hidden_information or spec.simultaneous or play.simultaneous
    if spec.teams > 1 and guessing and not isinstance(spec.actions, Continuous):
        mixing = MIRROR_DESCENT | {"width": 64 if spec.features <= FEW_FEATURES else 128}
        league: Settings = {"exploiter": BEST_RESPONSE, "self_play": 0.85, "opponents": 2}
        league |= {"steps": (1 << 20, 1 << 14), "best": "late_average" if spec.zero_sum else None}
        why = "predictable play can be exploited"
        return [fit("ppo with mirror descent", why, mixing, **league)]
    return [fit("ppo", "looking ahead would not help", {})]


def _class_fit(scenario: Scenario, game: ForeignGame) -> Fit:
    """Fit PPO to a plain class, whose steps cost so much that each is trained on several times."""
    play = play_at_random(game, WATCHED, MAX_STEPS // 8)
    fit, searches = _policy_fits(game, play)[0], _is_searchable(game, play) and bool(game.mirror)
    ppo = fit.settings["ppo"] | SLOW_STEPS
    ppo |= {"play_simulations": CLASS_SIMULATIONS * searches, "league_simulations": 0}
    if _names_agent(scenario):
        return Fit(name="as the scenario names it", settings={"ppo": ppo})
    if searches:
        reason = f"since searches are too slow to train a class by ({_describe(play)})"
        fit = replace(fit, name="ppo with a search at play", reason=reason)
    return replace(
        fit, settings={"ppo": ppo}, steps=(1 << 17, 1 << 12), self_play=0.85, opponents=2
    )


def _crowd_fit(scenario: Scenario, game: Game) -> Fit:
    """Fit PPO to a crowd, each of whose steps is a whole minibatch. Its defaults size its batch."""
    play, crowding = play_at_random(game, 2, MAX_STEPS // 8), game.spec.crowding
    ppo = {"width": 64, "scale_inputs": play.unscaled, "learning_rate": (3e-3, 0.0)}
    ppo |= {"entropy": (0.02, 0.003), "stagger": True}
    if _names_agent(scenario):
        return Fit(name="as the scenario names it", settings={"ppo": ppo})
    return Fit(
        name="ppo",
        reason=f"since {len(game.spec.seats):,} agents play at once ({_describe(play)})",
        agent=DEFAULT_AGENT,
        settings={"ppo": ppo},
        steps=((1 << 18) // crowding, (1 << 13) // crowding),
        self_play=0.8,
        opponents=2,
        best=_best_rule(game.spec),
    )


def _real_time(play: RandomPlay) -> Settings:
    """Hold actions for a few steps, since one step moves too little to learn from."""
    return {"action_repeat": 2 if play.turns < 2 * LONG_GAME else 3, "exploration": 0.06}


def _best_rule(spec: Spec) -> str | None:
    """Take the newest main: Elo would reward an exploiter for beating weak members by most."""
    return "latest" if spec.zero_sum and spec.teams > 1 else None


def _describe(play: RandomPlay) -> str:
    return (
        f"random games last {play.steps:.0f} steps, with {play.branching:.0f} legal actions a "
        f"turn, and {play.decided:.0%} of them have a winner"
    )


def _power_of_two(number: float) -> int:
    return int(2 ** round(math.log2(max(number, 1))))
