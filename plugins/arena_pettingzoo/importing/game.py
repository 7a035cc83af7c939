"""A foreign environment as a game: what it declares, and what a few random games show."""

import ast
import math
import os
import time
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from arena import ForeignGame, Spec, child_keys, sample_uniform
from arena_pettingzoo.importing.environment import Host
from arena_pettingzoo.importing.sessions import Session
from arena_pettingzoo.importing.source import Source
from arena_pettingzoo.importing.spaces import Roster

PROBE_GAMES, PROBE_STEPS = 4, 50
SLOW_STEP, MOST_WORKERS = 50e-6, 16  # seconds; a quicker step gains nothing from workers


def foreign_game(
    name: str,
    /,
    *,
    teams: str = "each",
    api: Literal["auto", "aec", "parallel"] = "auto",
    workers: Annotated[int, Field(ge=0, le=256)] | None = None,
    step_limit: Annotated[int, Field(ge=1)] = 100_000,
    max_return: Annotated[float, Field(gt=0)] | None = None,
    **options: Any,
) -> ForeignGame:
    """A game from another library. Options other than these go to the environment.

    `teams` is each, one, role, name (red_0 with red_1), or a team for each agent, split by spaces.
    `workers` is how many processes step it; by default one a core if it is slow.
    `max_return` scales values and margins; by default it is guessed from a few random games.
    """
    source = Source(name, {key: _literal(value) for key, value in options.items()}, api)
    session = source.open()
    roster = session.roster()
    host = Host(source, roster, spec_of(session, roster, teams, step_limit), workers)
    host.sessions.spare.append(session)
    found, seconds = _probe(host)
    given: dict[str, Any] = {"score_range": (-max_return, max_return)} if max_return else {}
    host.spec = replace(host.spec, **found | session.traits() | given)
    if seconds > SLOW_STEP and (cores := _cores()) > 1:
        host.auto_workers = min(cores, MOST_WORKERS)
    return ForeignGame(spec=host.spec, make_env=host.make_env)


def spec_of(
    session: Session, roster: Roster, teams: str = "each", step_limit: int = 100_000
) -> Spec:
    """What can be known without playing."""
    return Spec(
        seats=roster.seats(teams),
        observation=roster.observations.dtype,
        actions=roster.actions.kind,
        step_limit=step_limit,
        **dict[str, Any](zero_sum=False) | session.traits(),
    )


def _probe(host: Host) -> tuple[dict[str, Any], float]:
    """Whether seeds matter and how large returns get, and the seconds that a step takes."""
    env = host.in_this_process(PROBE_GAMES)
    env.reset(0, numbers=np.arange(PROBE_GAMES))
    actions = np.zeros(env.acting.shape, env.spec.actions.dtype)
    returns = np.zeros(env.acting.shape)
    chance, times = False, list[float]()
    while env.acting.any() and len(times) < PROBE_STEPS:
        # All the games get the same random keys, so they part only if their seeds matter.
        slots, seats = np.nonzero(env.acting)
        keys = child_keys(len(times), seats)
        actions[slots, seats] = sample_uniform(env.spec.actions, env.masks[slots, seats], keys)
        began = time.perf_counter()
        env.step(actions)
        times.append((time.perf_counter() - began) / len(set(slots)))
        returns += env.rewards
        seen = env.observations, env.masks, env.acting, returns
        chance |= any(len({game.tobytes() for game in array}) > 1 for array in seen)
    reach = 2.0 ** math.ceil(math.log2(max(1.0, np.nan_to_num(np.abs(returns)).max())))
    unknown = bool(env.acting.any())  # chance may yet come
    return {"chance": chance or unknown, "score_range": (-reach, reach)}, float(np.median(times))


def _literal(value: Any) -> Any:
    """Text from a command line as the number, flag or list (split by spaces) that it spells."""
    if not isinstance(value, str):
        return value
    words = {"true": True, "false": False, "none": None}
    if value.lower() in words:
        return words[value.lower()]
    if value[:1] + value[-1:] in ("[]", "()"):
        return [_literal(part) for part in value[1:-1].split()]
    with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
        if isinstance(plain := ast.literal_eval(value), int | float | str):
            return plain
    return value


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
