"""Traces: random games recorded step by step, so that they can be compared or printed."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame
from arena.engine.environment import CompiledEnvironment, make_env
from arena.engine.sampling import random_step
from arena.viewer.views import Renderer, action_name

PLAYTHROUGH_STEPS, MAX_WORDS, MAX_CHARACTERS = 24, 32, 8000


class TraceStep(NamedTuple):
    """Copies of an environment's arrays at one step, with zeros where they are undefined."""

    acting: Array
    observations: Array
    masks: Array
    rewards: Array
    terminated: Array
    truncated: Array
    over: Array
    outcomes: Array
    draws: Array  # [slots]: random numbers used so far
    actions: Array  # [slots, seats, ...]: random legal actions, to be played next


def record_step(env: Environment) -> TraceStep:
    """Copy the environment's arrays as they are now, and choose random actions."""
    observations, masks = np.zeros_like(env.observations), env.masks & env.acting[..., None]
    observations[env.acting] = env.observations[env.acting]
    draws = env.records["rng"]["count"] if isinstance(env, CompiledEnvironment) else env.steps * 0
    return TraceStep(
        acting=env.acting.copy(),
        observations=observations,
        masks=masks,
        rewards=env.rewards.copy(),
        terminated=env.terminated.copy(),
        truncated=env.truncated.copy(),
        over=env.over.copy(),
        outcomes=env.outcomes * env.over[:, None],
        draws=draws.copy(),
        actions=random_step(env),
    )


def play_randomly(env: Environment, max_steps: int) -> Iterator[TraceStep]:
    """Play one random game in each slot, and yield each step. Game k is the same in any batch."""
    env.reset(0, numbers=np.arange(env.slots))
    for _ in range(max_steps):
        yield (traced := record_step(env))
        if not env.acting.any():
            return
        env.step(traced.actions)


def first_difference(
    first: Iterable[TraceStep], second: Iterable[TraceStep], slots: int
) -> str | None:
    """Say where two traces first differ in their first `slots` slots, or return None."""
    for step, pair in enumerate(zip(first, second, strict=False)):
        for name, own, other in zip(TraceStep._fields, *pair, strict=True):
            for part in own.dtype.names or [...]:
                if not np.allclose(
                    own[part][:slots], other[part][:slots], rtol=1e-4, atol=1e-4, equal_nan=True
                ):
                    return f"`{name}` differs after {step} steps"
    return None


def playthrough(game: AnyGame) -> str:
    """Return the start of one random game as text, in which any change in play shows as a diff."""
    env, renderer, spec = make_env(game, 1), Renderer(game), game.spec
    lines = [f"{spec.name}, version {spec.version}"]
    for step, traced in enumerate(play_randomly(env, PLAYTHROUGH_STEPS)):
        if traced.rewards.any():
            lines.append(f"rewards {traced.rewards[0].tolist()}")
        if sum(map(len, lines)) > MAX_CHARACTERS:
            break
        lines += ["", f"after {step} steps", renderer.text(env)]
        for seat in np.flatnonzero(traced.acting[0]).tolist():
            legal = [
                action_name(game, seat, action) for action in np.flatnonzero(traced.masks[0, seat])
            ]
            seen = spec.flatten(traced.observations[:, seat])[0]
            features = _abbreviate(
                [f"{at}" + f"={seen[at]:.3g}" * int(seen[at] != 1) for at in np.flatnonzero(seen)]
            )
            lines.append(f"seat {seat} sees features [{features}]")
            chosen = action_name(game, seat, traced.actions[0, seat])
            lines.append(f"seat {seat} plays {chosen} of [{_abbreviate(legal)}]")
        if traced.over[0]:
            lines.append(f"scores {traced.outcomes[0].tolist()}")
    return "\n".join([*lines, ""])


def _abbreviate(words: list[str]) -> str:
    """Join words. A long list is cut short, with a checksum that still shows any change."""
    text = " ".join(words)
    if len(words) <= MAX_WORDS:
        return text
    return f"{' '.join(words[:8])} ... {len(words)} in all, crc {zlib.crc32(text.encode()):08x}"
