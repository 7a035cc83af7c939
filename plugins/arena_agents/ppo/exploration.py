"""Temporally extended exploration (Dabney et al., 2021): a seat sometimes holds a random action.

In a real-time game, self-play soon settles into a stand-off, from which neither side learns. A
seat that is carried off for a moment leaves the other an opening to attack, and must then recover.
"""

from dataclasses import replace

import numpy as np

from arena import (
    Array,
    Continuous,
    Decision,
    Device,
    Kernel,
    MultiDiscrete,
    Policy,
    Request,
    Rollout,
    child_keys,
    rule,
    sample_uniform,
)

MEAN_TURNS = 6  # for which an action is held; the number is geometric
ACTION, HOLDING = 0, 1  # the columns of its memory
SPAN = 1 << 16  # of the random numbers that are cut from a key's low bits


class Exploring(Policy):
    """Plays as another policy does, but at each turn starts to hold a random action by `chance`.

    Its extra `explored` [rows] says where the action is not the other policy's.
    """

    memory_size, tensors = 2, True

    def __init__(self, policy: Policy, chance: float) -> None:
        self._policy, self._chance = policy, chance
        self.uses_global_state = policy.uses_global_state

    def act(self, request: Request) -> Decision:
        decision, device = self._policy.act(request), Device.of(request.seat)
        memory, action = device.copy(request.memory), device.copy(decision.action)
        hold_action(len(action), self._chance, request.key, request.mask, memory, action)
        extras = {**decision.extras, "explored": memory[:, HOLDING] > 0}
        return replace(decision, action=action, memory=memory, extras=extras)

    def evaluate(self, request: Request) -> Array:
        return self._policy.evaluate(request)


class ExploringParts(Exploring):
    """Explores alike with an action of several parts. Its memory is a flag, and then the action."""

    tensors = False

    def __init__(self, policy: Policy, chance: float, actions: MultiDiscrete | Continuous) -> None:
        super().__init__(policy, chance)
        self._actions, self.memory_size = actions, 1 + actions.dtype.shape[0]

    def act(self, request: Request) -> Decision:
        decision, kind, mask = self._policy.act(request), self._actions, request.mask
        was_holding, held = request.memory[:, 0] > 0, request.memory[:, 1:].astype(kind.dtype.base)
        uniform = request.key % SPAN / SPAN
        holding = np.where(was_holding, uniform >= 1 / MEAN_TURNS, uniform < self._chance)
        starting = holding & ~was_holding
        held[starting] = sample_uniform(kind, mask[starting], child_keys(~request.key[starting], 0))
        if isinstance(kind, MultiDiscrete):
            holding &= np.take_along_axis(mask, held + kind.bounds[:-1], axis=1).all(axis=1)
        return replace(
            decision,
            action=np.where(holding[:, None], held, decision.action),
            memory=np.column_stack([holding, held]).astype(np.float32),
            extras={**decision.extras, "explored": holding},
        )


@rule
def random_legal(mask: Array, number: int) -> int:
    """Return the legal action that a random number picks."""
    count = 0
    for legal in mask:
        count += legal != 0
    wanted, picked = number % count, 0
    for legal in mask:
        wanted -= legal != 0
        picked += wanted >= 0
    return picked


@Kernel
def hold_action(
    row: int, chance: float, keys: Array, mask: Array, memory: Array, action: Array
) -> None:
    """Start, continue or end one row's holding, and overwrite its action while it holds."""
    bits = np.int64(keys[row] % np.uint64(SPAN * SPAN))  # the other policy samples by the high bits
    uniform, held = bits % SPAN / SPAN, np.int64(memory[row, ACTION])
    if memory[row, HOLDING]:
        memory[row, HOLDING] = uniform >= 1 / MEAN_TURNS and mask[row, held] != 0
    elif uniform < chance:
        memory[row, HOLDING], memory[row, ACTION] = 1, random_legal(mask[row], int(bits // SPAN))
    if memory[row, HOLDING]:
        action[row] = np.int64(memory[row, ACTION])


def cut_at_exploration(rollout: Rollout) -> Rollout:
    """Return the rollout as if a seat's game were truncated just before each of its random actions.

    No decision is then blamed for what followed them, as in Watkins's Q(lambda).
    """
    device = Device.of(rollout.row)
    explored = (rollout.row >= 0) & rollout.extras["explored"][rollout.row]
    cut = explored[1:] & ~rollout.ended[:-1]
    ended, final_values = device.copy(rollout.ended), device.copy(rollout.final_values)
    ended[:-1] |= cut
    final_values[:-1] = device.xp.where(cut, rollout.values[1:], final_values[:-1])
    return replace(rollout, ended=ended, final_values=final_values)
