"""Measures a game's features in random play, so that a network can standardise them.

Authors write positions in pixels and speeds in thousandths, and a network learns from neither.
"""

from functools import lru_cache

import numpy as np

from arena import AnyGame, Array, ForeignGame, child_keys, make_env, sample_uniform

GAMES, STEPS, MAX_NUMBERS = 64, 1000, 1 << 25
FOREIGN_GAMES, FOREIGN_STEPS = 4, 200
MAX_DEVIATIONS = 8  # that a feature's range may span, so that a rare event is not blown up


@lru_cache(maxsize=4)
def input_scaling(game: AnyGame) -> tuple[Array, Array]:
    """Return a shift and a scale, each [features] float32, that give each feature a spread near 1.

    A feature that is only ever -1, 0 or 1 is left as it is, since flags learn best while sparse.
    """
    seen = _random_features(game)
    largest, spread = np.abs(seen).max(axis=0), np.ptp(seen, axis=0)
    is_flag = (largest <= 1) & (seen == seen.round()).all(axis=0)
    # One that never varied here may yet do so, on the scale of its size.
    deviation = np.where(
        spread > 1e-6 * largest,
        np.maximum(seen.std(axis=0), spread / MAX_DEVIATIONS),
        np.maximum(largest, 1),
    )
    shift, scale = np.where(is_flag, 0, seen.mean(axis=0)), np.where(is_flag, 1, 1 / deviation)
    return shift.astype(np.float32), scale.astype(np.float32)


def _random_features(game: AnyGame) -> Array:
    """Return the features [rows, features] that acting seats see in some seeded random games."""
    spec, foreign = game.spec, isinstance(game, ForeignGame)
    games, steps = (FOREIGN_GAMES, FOREIGN_STEPS) if foreign else (GAMES, STEPS)
    steps = min(steps, spec.step_limit)
    every = max(1, games * len(spec.seats) * steps * spec.features // MAX_NUMBERS)
    env, seen = make_env(game, games), []
    env.reset(0)
    actions = np.zeros(env.acting.shape, spec.actions.dtype)
    for step in range(steps):
        acting = env.acting.copy()
        if step % every == 0:
            seen.append(spec.flatten(env.observations[acting]).astype(np.float32))
        keys = child_keys(step, np.arange(acting.sum()))
        actions[acting] = sample_uniform(spec.actions, env.masks[acting], keys)
        env.step(actions)
    return np.nan_to_num(np.concatenate(seen), posinf=0, neginf=0)
