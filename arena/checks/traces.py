"""Random games, kept step by step so that they can be compared or printed."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame
from arena.engine.environment import CompiledEnvironment, make_env
from arena.engine.sampling import random_actions
from arena.viewer.views import Renderer, action_name

PLAYTHROUGH_STEPS, MOST_WORDS, MOST_LETTERS = 24, 32, 8000


class Moment(NamedTuple):
    """Copies of an environment's arrays, with zeros where they mean nothing."""

    acting: Array
    observations: Array
    masks: Array
    rewards: Array
    terminated: Array
    truncated: Array
    over: Array
    outcomes: Array
    draws: Array  # [slots]: random numbers used so far
    actions: Array  # to be played next


def moment_of(env: Environment) -> Moment:
    """The environment now, with random actions."""
    actions = np.zeros(env.acting.shape, env.spec.actions.dtype)
    observations, masks = np.zeros_like(env.observations), env.masks & env.acting[..., None]
    actions[env.acting] = random_actions(env)
    observations[env.acting] = env.observations[env.acting]
    draws = env.records["rng"]["count"] if isinstance(env, CompiledEnvironment) else env.steps * 0
    rest = (
        env.rewards,
        env.terminated,
        env.truncated,
        env.over,
        env.outcomes * env.over[:, None],
        draws,
    )
    copies = [array.copy() for array in rest]
    return Moment(env.acting.copy(), observations, masks, *copies, actions)  # type: ignore[call-arg]


def play_randomly(env: Environment, most_steps: int) -> Iterator[Moment]:
    """One game in each slot. Game k is the same in any batch."""
    env.reset(0, numbers=np.arange(env.slots))
    for _ in range(most_steps):
        yield (moment := moment_of(env))
        if not env.acting.any():
            return
        env.step(moment.actions)


def differences(first: Sequence[Moment], second: Sequence[Moment], slots: int) -> str | None:
    """Where the first slots of two traces part, floats within a tolerance."""
    for step, moments in enumerate(zip(first, second, strict=False)):
        for name, own, other in zip(Moment._fields, *moments, strict=True):
            for part in own.dtype.names or [...]:
                if not np.allclose(
                    own[part][:slots], other[part][:slots], 1e-4, 1e-4, equal_nan=True
                ):
                    return f"`{name}` differs after {step} steps"
    return None


def playthrough(game: AnyGame) -> str:
    """The start of one random game as text. Kept on file, it shows any change in play as a diff."""
    env, renderer, spec = make_env(game, 1), Renderer(game), game.spec
    lines = [f"{spec.name}, version {spec.version}"]
    for step, moment in enumerate(play_randomly(env, PLAYTHROUGH_STEPS)):
        if moment.rewards.any():
            lines.append(f"rewards {moment.rewards[0].tolist()}")
        if sum(map(len, lines)) > MOST_LETTERS:
            break
        lines += ["", f"after {step} steps", renderer.text(env)]
        for seat in np.flatnonzero(moment.acting[0]).tolist():
            legal = [
                action_name(game, seat, action) for action in np.flatnonzero(moment.masks[0, seat])
            ]
            seen = spec.flatten(moment.observations[:, seat])[0]
            marks = _brief(
                [f"{at}" + f"={seen[at]:.3g}" * int(seen[at] != 1) for at in np.flatnonzero(seen)]
            )
            lines.append(f"seat {seat} sees features [{marks}]")
            chosen = action_name(game, seat, moment.actions[0, seat])
            lines.append(f"seat {seat} plays {chosen} of [{_brief(legal)}]")
        if moment.over[0]:
            lines.append(f"scores {moment.outcomes[0].tolist()}")
    return "\n".join([*lines, ""])


def _brief(words: list[str]) -> str:
    """A long list is cut short, with a checksum that still shows any change."""
    text = " ".join(words)
    if len(words) <= MOST_WORDS:
        return text
    return f"{' '.join(words[:8])} ... {len(words)} in all, crc {zlib.crc32(text.encode()):08x}"
