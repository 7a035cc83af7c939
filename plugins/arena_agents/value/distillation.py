"""Teaches a policy network to copy a value player, which has none of its own to export.

This is policy distillation (Rusu et al., 2016), from the teacher's moves in games against itself.
"""

from typing import Any

import numpy as np

from arena import Agent, Demonstrations, Game, Policy, Request, child_keys, make_env, sample_uniform
from arena_agents.alphazero.agent import AlphaZero

GAMES, MAX_ROWS, MAX_CELLS = 256, 1 << 17, 1 << 26
EXPLORATION = 0.1  # the chance that a random move is played in place of the teacher's


def distil(game: Game, teacher: Policy, *, slow: bool) -> tuple[Agent, dict[str, Any]]:
    """Return an agent with a policy network, and weights that imitate the teacher."""
    numbers = game.spec.features + game.spec.actions.count
    rows = min(MAX_ROWS // (8 if slow else 1), MAX_CELLS // numbers)
    student = AlphaZero(scale_inputs=True, buffer=1)
    learner = student.learner(game, seed=0)
    learner.imitate(_demonstrations(game, teacher, rows), seed=0)
    return student, learner.weights()


def _demonstrations(game: Game, teacher: Policy, rows: int) -> Demonstrations:
    """Return the teacher's moves in varied positions, with its own values as their scores."""
    spec, env, generator = game.spec, make_env(game, GAMES), np.random.default_rng(0)
    env.reset(0)
    actions, batches = np.zeros(env.acting.shape, np.int64), []
    for step in range(max(1, rows // GAMES)):
        slots, seats = np.nonzero(env.acting)
        seen, masks = env.observations[slots, seats], env.masks[slots, seats]
        keys = child_keys(step, slots)
        decision = teacher.act(
            Request(
                observation=seen,
                mask=masks,
                seat=seats,
                start=np.zeros(len(slots), bool),
                key=keys,
                memory=np.zeros((len(slots), 0), np.float32),
                simulator=env.fork(slots, keys),
            )
        )
        scores = np.where(seats[:, None] == (0, 1), 1, -1) * np.asarray(decision.value)[:, None]
        batches.append((seen, masks, decision.action, seats, scores))
        explores = generator.random(len(slots)) < EXPLORATION
        others = sample_uniform(spec.actions, masks, keys)
        actions[slots, seats] = np.where(explores, others, decision.action)
        env.step(actions)
    seen, masks, chosen, seats, scores = map(np.concatenate, zip(*batches, strict=True))
    return Demonstrations(observation=seen, mask=masks, action=chosen, seat=seats, scores=scores)
