"""Building a foreign game's spec, from what it declares and what a few random games show."""

import logging
import math
import time
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from arena import Array, ForeignGame, check_options, child_keys, sample_uniform
from arena_hosting.environment import HostedEnvironment
from arena_hosting.options import parse_literal
from arena_hosting.pictures import FRAME_OPTIONS, Frames, with_frames
from arena_pettingzoo.importing.host import LibraryHost
from arena_pettingzoo.importing.outcomes import ScoredBy
from arena_pettingzoo.importing.source import Source
from arena_pettingzoo.importing.spaces import ACTION_LEVELS, SEQUENCE_LIMIT, Sizes

PROBE_GAMES, PROBE_STEPS = 4, 50
SLOW_STEP_SECONDS = 50e-6  # a quicker step gains nothing from workers
MIN_SLOTS_FOR_WORKERS = 8  # in a smaller batch, the messages cost more than workers save
SHARED_SPREAD = 0.1  # of a return: seats whose returns differ by less are taken to share a reward

log = logging.getLogger(__name__)


class _Unstated(str):
    """A default that can be told from the same word when the user gives it."""

    __slots__ = ()


_EACH = _Unstated("each")


def foreign_game(
    name: str,
    /,
    *,
    teams: str = _EACH,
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
    `resize` (84, or 64x48), `grey` and `stack` shrink its images, and show the last few together.
    """
    parsed = {key: parse_literal(value) for key, value in options.items()}
    source = Source(name, parsed, api, teams, scored_by, Sizes(sequence_limit, action_levels))
    # These three were once passed on, so an environment that has such an option still gets it.
    ours = [key for key in parsed if key.lower() in FRAME_OPTIONS and not source.takes(key)]
    frames = Frames(**check_options(name, Frames, {key: parsed.pop(key) for key in ours}))
    host = LibraryHost(source, step_limit)
    found, seconds, returns = _probe(host)
    spread, size = np.ptp(returns, axis=1).sum(), np.abs(returns).mean(axis=1).sum()
    if teams is _EACH and host.spec.teams > 1 and spread < SHARED_SPREAD * size:
        _warn_of_shared_reward(name, host.spec.teams)
    given: dict[str, Any] = {"score_range": (-max_return, max_return)} if max_return else {}
    host.spec, host.workers = replace(host.spec, **found | host.traits | given), workers
    if seconds > SLOW_STEP_SECONDS:
        host.slots_for_workers = MIN_SLOTS_FOR_WORKERS
    return with_frames(host.game(), frames)


@cache
def _warn_of_shared_reward(name: str, agents: int) -> None:
    log.warning(
        "All %d agents of '%s' seem to share one reward, yet by default each is a rival of the "
        "others. If they cooperate, add the option teams=one. If not, add teams=each.",
        agents,
        name,
    )


def _probe(host: LibraryHost) -> tuple[dict[str, Any], float, Array]:
    """Play a few random games.

    Return the spec's `chance` and `score_range`, a step's time, and the returns [games, seats].
    """
    env = HostedEnvironment(host, PROBE_GAMES)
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
    if host.source.scored_by in ("score", "last_reward"):
        largest = max(largest, np.abs(env.outcomes).max())
    bound = 2.0 ** math.ceil(math.log2(max(1.0, largest)))
    unknown = bool(env.acting.any())  # chance may yet come
    traits = {"chance": chance or unknown, "score_range": (-bound, bound)}
    return traits, float(np.median(times)), returns
