"""Random first steps, without which deterministic players would repeat one game."""

import numpy as np

from arena.contracts.actions import Actions
from arena.contracts.environment import Environment
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.sampling import random_actions, sample_uniform


class Uniform(Policy):
    """Any legal action, with equal chance."""

    tensors = True

    def __init__(self, actions: Actions) -> None:
        self._actions = actions

    def act(self, request: Request) -> Decision:
        return Decision(action=sample_uniform(self._actions, request.mask, request.key))


def usual_opening(env: Environment) -> int:
    """Enough random steps for about a thousand openings, but at most a quarter of a game."""
    steps, openings = 0, 1.0
    env.reset(0, numbers=np.zeros(1, int))
    while openings < 1000 and steps < min(env.spec.step_limit // 4, 10) and env.acting.any():
        actions = np.zeros(env.acting.shape, env.spec.actions.dtype)
        actions[env.acting] = random_actions(env)
        steps, openings = steps + 1, openings * env.masks[env.acting].sum(axis=1).prod(dtype=float)
        env.step(actions)
    return steps
