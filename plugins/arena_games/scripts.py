"""Scripted bots: a kernel that reads each observation, and picks an action."""

import numpy as np

from arena import Decision, Device, Kernel, Policy, Request, rule


class Script(Policy):
    """Runs `kernel(row, observations, masks, luck, level, actions)`, on either device.

    A script knows no more than a learner does. `luck` has 64 random bits for each row.
    """

    tensors = True

    def __init__(self, kernel: Kernel, level: int) -> None:
        self._kernel, self._level = kernel, level

    def act(self, request: Request) -> Decision:
        device, rows = Device.of(request.seat), len(request.seat)
        luck, actions = device.copy(request.key).view(device.xp.int64), device.zeros(rows, np.int64)
        self._kernel(rows, request.observation, request.mask, luck, self._level, actions)
        return Decision(action=actions)


@rule
def chance(luck: int, draw: int) -> float:
    """One of six independent numbers from 0 to 1."""
    return (luck >> 10 * draw & 1023) / 1024
