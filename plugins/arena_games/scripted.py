"""The policy that runs a game's scripted bot: a kernel from observations to actions."""

import numpy as np

from arena import Decision, Device, Kernel, Policy, Request, rule


class ScriptedBot(Policy):
    """Runs `kernel(row, observations, masks, noise, level, actions)` on the CPU or a GPU.

    The kernel sees no more than a learner does. `noise` has 64 random bits for each row.
    """

    tensors = True

    def __init__(self, kernel: Kernel, level: int = 0, *, parts: int = 0) -> None:
        """`parts` is the number of an action's choices, if it has several."""
        self._kernel, self._level, self._shape = kernel, level, (parts,) * bool(parts)

    def act(self, request: Request) -> Decision:
        device, rows = Device.of(request.seat), len(request.seat)
        noise = device.copy(request.key).view(device.xp.int64)
        actions = device.zeros((rows, *self._shape), np.int64)
        self._kernel(rows, request.observation, request.mask, noise, self._level, actions)
        return Decision(action=actions)


@rule
def noise_at(noise: int, index: int) -> float:
    """Return one of the six independent uniform numbers, from 0 to 1, that 64 random bits hold."""
    return (noise >> 10 * index & 1023) / 1024
