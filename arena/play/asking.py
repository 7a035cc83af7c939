"""Putting a question to a policy outside the scheduler, which has a faster way of its own."""

import numpy as np

from arena.arrays.device import Array
from arena.contracts.environment import Environment
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.chance import child_keys


def ask(
    policy: Policy,
    env: Environment,
    slots: Array,
    seats: Array,
    memory: Array | None = None,
    start: Array | None = None,
    repeat: int = 0,
) -> Decision:
    """The policy's decision for these acting seats, by default as if it had not acted before.

    Each `repeat` asks with other random keys.
    """
    streams = child_keys(~env.keys[slots], repeat)
    keys = child_keys(streams, env.steps[slots] * len(env.spec.seats) + seats)
    blank = np.zeros((len(slots), policy.memory_size), np.float32)
    request = Request(
        observation=env.observations[slots, seats],
        mask=env.masks[slots, seats],
        seat=seats,
        start=np.ones(len(slots), bool) if start is None else start,
        key=keys,
        memory=blank if memory is None else memory,
        simulator=env.fork(slots, child_keys(keys, 0), seats) if policy.searches else None,
    )
    return policy.act(request)
