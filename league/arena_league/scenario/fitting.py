"""The default league, fitted to its game: which agents train, and with what sizes and horizon.

The choice rests on the game's traits and on seeded random games, never on its name or on the clock,
so that a run with a budget of rounds stays reproducible. It only fills in what the user left out.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from arena import AnyGame, ArenaError, ForeignGame, Game, Spec, make_env
from arena.engine.sampling import random_actions
from arena.plugins.registry import registry
from arena_league.scenario.model import DEFAULT_AGENT, Scenario
from arena_league.scenario.overrides import takes

GAMES, MAX_STEPS = 128, 2000  # of random play
LONG_GAME = 100  # turns of one seat, from which a game is learnt with a horizon
SELDOM = 0.5  # the share of random games that end, below which a search in training finds no wins

Settings = dict[str, Any]


class RandomPlay(NamedTuple):
    """What some random games show of a game."""

    steps: float  # in a game, on average
    turns: float  # of one seat in a game
    branching: float  # the legal actions at a turn
    ended: float  # the share of games that end by the rules, before the step limit
    simultaneous: bool  # whether several seats ever act at once
    scored: bool  # whether the scores ever differ
    rewarded: bool  # whether any reward is paid
    unscaled: bool  # whether any feature is other than -1, 0 or 1


@dataclass(frozen=True, kw_only=True)
class Fit:
    """The choices for one game. Every key that a scenario sets overrides them."""

    reason: str
    agent: str = DEFAULT_AGENT  # of the mains. Exploiters are PPO, which is cheap
    settings: Mapping[str, Settings] = field(default_factory=dict)  # by agent
    exploiter: Settings = field(default_factory=dict)  # what an exploiter's agent sets otherwise
    steps: tuple[int, int] = (0, 0)  # in a round, of a main and of an exploiter; 0 for the usual
    self_play: float | None = None  # the share of a main's games
    best: str | None = None


def fit_league(
    scenario: Scenario, game: AnyGame, *, needs_gpu: bool = False
) -> tuple[Scenario, Fit]:
    """Return the default league with its open choices made, and what was chosen."""
    if isinstance(game, ForeignGame):  # its agent's own defaults allow for its slow steps
        return scenario, Fit(reason="ppo, since a game that is not compiled cannot be searched")
    play = play_at_random(game)
    by_search, by_policy = _search_fit(game, play), _policy_fit(game, play)
    tables = [scenario.agent, *(plan.agent for plan in scenario.learners.values())]
    if any("name" in table for table in tables):
        settings = {**by_search.settings, **by_policy.settings}
        return scenario, Fit(reason="as the scenario names it", settings=settings)
    keys = {key for table in tables for key in table}
    weighs_rewards = scenario.rewards or any(plan.rewards for plan in scenario.learners.values())
    asks_for_ppo = weighs_rewards or (keys and takes(DEFAULT_AGENT, keys))
    if asks_for_ppo or not _is_searchable(game, play) or play.ended < SELDOM:
        fit = by_policy
    elif not needs_gpu and takes("value", keys) and _suits("value", game):
        fit = _value_fit(game, play)
    else:
        fit = by_search
    return _apply(scenario, fit), fit


def play_at_random(game: Game) -> RandomPlay:
    """Measure a game by random play."""
    env = make_env(game, GAMES)
    env.reset(0, numbers=np.arange(GAMES))
    actions, ended = np.zeros(env.acting.shape, np.int64), np.zeros(GAMES, bool)
    turns = legal = most_acting = 0
    rewarded = unscaled = False
    while env.acting.any() and env.steps.max() < MAX_STEPS:
        turns += int(env.acting.sum())
        legal += int(env.masks[env.acting].sum())
        most_acting = max(most_acting, int(env.acting.sum(axis=1).max()))
        seen = game.spec.flatten(env.observations[env.acting])
        unscaled = unscaled or bool((seen != np.sign(seen)).any())
        actions[env.acting] = random_actions(env)
        env.step(actions)
        ended |= env.over & ~env.truncated.any(axis=1)
        rewarded |= bool(env.rewards.any())
    return RandomPlay(
        steps=float(env.steps.mean()),
        turns=turns / env.acting.size,
        branching=legal / turns,
        ended=float(ended.mean()),
        simultaneous=most_acting > 1,
        scored=bool(np.ptp(env.outcomes)),
        rewarded=rewarded,
        unscaled=unscaled,
    )


def _is_searchable(game: Game, play: RandomPlay) -> bool:
    """Return whether looking ahead at the scores is the way to learn this game."""
    spec = game.spec
    in_turns = not (spec.simultaneous or play.simultaneous)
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
    """Fit the value learner. Its exploiters get few steps, since it searches in each of them."""
    ppo = {"scale_inputs": play.unscaled, "num_envs": 256, "rollout": 4096, "minibatch": 1024}
    return Fit(
        reason=f"value, since two rivals take turns and see everything ({_describe(play)})",
        agent="value",
        settings={"ppo": ppo},
        exploiter={"name": DEFAULT_AGENT},
        steps=(1 << 16, 1 << 12),
        self_play=0.85,
        best=_best_rule(game.spec),
    )


def _search_fit(game: Game, play: RandomPlay) -> Fit:
    """Fit AlphaZero. With an MLP, its rollouts are about as long as a game."""
    sizes = registry().find("agent", "alphazero").defaults_for(game)
    plies = min(max(_power_of_two(play.steps), 16), 64)
    on_board, alphazero = sizes.get("network") == "mobilenet", {"scale_inputs": play.unscaled}
    mlp = {"num_envs": max(1, sizes["rollout"] // plies), "play_simulations": 1000}
    return Fit(
        reason=f"alphazero, since players take turns and see everything ({_describe(play)})",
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


def _policy_fit(game: Game, play: RandomPlay) -> Fit:
    """Fit PPO: with a horizon if games are long, and regularised if play must be mixed."""
    spec = game.spec
    ppo: Settings = {
        "optimiser": "soap",
        "scale_inputs": play.unscaled,
        "learning_rate": (4e-3, 0.0),
    }
    why, exploiter = "ppo", {}
    if _is_searchable(game, play) and play.ended < SELDOM:
        ppo |= {"discount": 0.99, "play_simulations": 1000, "league_simulations": 0}
        why += " with a search at play, since its many cheap steps find the rare wins"
    elif play.turns >= LONG_GAME:
        ppo |= {"width": 64, "num_envs": 256, "rollout": 8192, "minibatch": 2048}
        ppo |= {"discount": 0.98, "gae_lambda": 0.9, "entropy": (0.008, 0.001)}
        ppo |= {"learning_rate": (8e-3, 0.0)}
        why += " with a horizon of 50 turns, since games are long"
    elif spec.teams > 1 and (spec.hidden_information or spec.simultaneous or play.simultaneous):
        ppo |= {"gae_lambda": 0.9, "entropy": 0.15, "magnet": 0.7, "magnet_every": 40}
        exploiter = {"entropy": 0.02, "magnet": 0.0}  # a best response need not mix
        why += " with mirror descent, since predictable play can be exploited"
    return Fit(
        reason=f"{why} ({_describe(play)})",
        settings={"ppo": ppo},
        exploiter=exploiter,
        steps=(1 << 19, 1 << 15),
        self_play=0.7,
        best=_best_rule(spec),
    )


def _best_rule(spec: Spec) -> str | None:
    """Take the newest main: Elo would reward an exploiter for beating weak members by most."""
    return "latest" if spec.zero_sum and spec.teams > 1 else None


def _apply(scenario: Scenario, fit: Fit) -> Scenario:
    members = dict(scenario.members)
    for name, plan in scenario.learners.items():
        main = plan.kind == "main"
        update: Settings = {"steps": plan.steps or fit.steps[not main]}
        if not main:
            left = {key: value for key, value in fit.exploiter.items() if key not in scenario.agent}
            update["agent"] = left | plan.agent
        if main and not plan.matchmaker:
            update["matchmaker"] = {"self_play": fit.self_play}
        members[name] = plan.model_copy(update=update)
    agent, best = {"name": fit.agent} | scenario.agent, scenario.best or fit.best
    return scenario.model_copy(update={"members": members, "agent": agent, "best": best})


def _describe(play: RandomPlay) -> str:
    return (
        f"random games last {play.steps:.0f} steps, with {play.branching:.0f} legal actions a "
        f"turn, and {play.ended:.0%} of them end before the step limit"
    )


def _power_of_two(number: float) -> int:
    return int(2 ** round(math.log2(max(number, 1))))
