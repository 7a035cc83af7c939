"""Building a foreign game's spec, from what it declares and what a few random games show."""

import ast
import math
import time
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from joblib import cpu_count
from pydantic import Field

from arena import ForeignGame, Spec, child_keys, sample_uniform
from arena_pettingzoo.importing.adapters import Adapter
from arena_pettingzoo.importing.environment import EnvFactory
from arena_pettingzoo.importing.outcomes import ScoredBy
from arena_pettingzoo.importing.source import Source
from arena_pettingzoo.importing.spaces import ACTION_LEVELS, SEQUENCE_LIMIT, AgentSpaces, Sizes

PROBE_GAMES, PROBE_STEPS = 4, 50
SLOW_STEP_SECONDS = 50e-6  # a quicker step gains nothing from workers
MAX_WORKERS = 16


def foreign_game(
    name: str,
    /,
    *,
    teams: str = "each",
    api: Literal["auto", "aec", "parallel"] = "auto",
    workers: Annotated[int, Field(ge=0, le=256)] | None = None,
    step_limit: Annotated[int, Field(ge=1)] = 100_000,
    max_return: Annotated[float, Field(gt=0)] | None = None,
    scored_by: ScoredBy = "auto",
    sequence_limit: Annotated[int, Field(ge=1, le=1 << 16)] = SEQUENCE_LIMIT,
    action_levels: Annotated[int, Field(ge=2, le=1 << 10)] = ACTION_LEVELS,
    **options: Any,
) -> ForeignGame:
    """Open a game from another library. Options other than these go to the environment.

    `teams` is each, one, role, name (red_0 with red_1), or a team for each agent, split by spaces.
    `workers` is how many processes step it; by default one a core if it is slow.
    `max_return` scales values and margins; by default it is guessed from a few random games.
    `scored_by` says what decides a game; by default `winner` in the last info, or else the returns.
    `sequence_limit` is the room for a Sequence's items or a Graph's nodes.
    `action_levels` is how many values a Box takes in an action that also has discrete parts.
    """
    parsed = {key: _parse_literal(value) for key, value in options.items()}
    source = Source(name, parsed, api, teams, scored_by, Sizes(sequence_limit, action_levels))
    adapter = source.open()
    agent_spaces = adapter.agent_spaces(source.sizes)
    factory = EnvFactory(
        source, agent_spaces, spec_of(adapter, agent_spaces, teams, step_limit), workers
    )
    factory.adapters.spare.append(adapter)
    found, seconds = _probe(factory)
    given: dict[str, Any] = {"score_range": (-max_return, max_return)} if max_return else {}
    factory.spec = replace(factory.spec, **found | adapter.traits() | given)
    if seconds > SLOW_STEP_SECONDS and (cores := cpu_count()) > 1:
        factory.auto_workers = min(cores, MAX_WORKERS)
    return ForeignGame(spec=factory.spec, make_env=factory.make_env)


def spec_of(
    adapter: Adapter, agent_spaces: AgentSpaces, teams: str = "each", step_limit: int = 100_000
) -> Spec:
    """Return the spec as far as it can be known without playing."""
    return Spec(
        seats=agent_spaces.seats(teams),
        observation=agent_spaces.observations.dtype,
        actions=agent_spaces.actions.kind,
        step_limit=step_limit,
        **dict[str, Any](zero_sum=False) | adapter.traits(),
    )


def _probe(factory: EnvFactory) -> tuple[dict[str, Any], float]:
    """Play a few random games. Return the spec's `chance` and `score_range`, and a step's time."""
    env = factory.make_local_env(PROBE_GAMES)
    env.reset(0, numbers=np.arange(PROBE_GAMES))
    actions = np.zeros(env.acting.shape, env.spec.actions.dtype)
    returns = np.zeros(env.acting.shape)
    chance, times = False, list[float]()
    while env.acting.any() and len(times) < PROBE_STEPS:
        # All the games get the same random keys, so they differ only if their seeds matter.
        slots, seats = np.nonzero(env.acting)
        keys = child_keys(len(times), seats)
        actions[slots, seats] = sample_uniform(env.spec.actions, env.masks[slots, seats], keys)
        began = time.perf_counter()
        env.step(actions)
        times.append((time.perf_counter() - began) / len(set(slots)))
        returns += env.rewards
        seen = env.observations, env.masks, env.acting, returns
        chance |= any(len({game.tobytes() for game in array}) > 1 for array in seen)
    largest = np.nan_to_num(np.abs(returns)).max()
    if factory.source.scored_by in ("score", "last_reward"):
        largest = max(largest, np.abs(env.outcomes).max())
    bound = 2.0 ** math.ceil(math.log2(max(1.0, largest)))
    unknown = bool(env.acting.any())  # chance may yet come
    return {"chance": chance or unknown, "score_range": (-bound, bound)}, float(np.median(times))


def _parse_literal(value: Any) -> Any:
    """Parse text from a command line as a number, a flag or a list (split by spaces), if it is."""
    if not isinstance(value, str):
        return value
    words = {"true": True, "false": False, "none": None}
    if value.lower() in words:
        return words[value.lower()]
    if value[:1] + value[-1:] in ("[]", "()"):
        return [_parse_literal(part) for part in value[1:-1].split()]
    with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
        if isinstance(plain := ast.literal_eval(value), int | float | str):
            return plain
    return value
