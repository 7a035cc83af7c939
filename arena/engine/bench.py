"""The speed of random legal play, with observations, masks and auto-reset."""

import time

import numpy as np

from arena.contracts.game import Game
from arena.contracts.spec import Array
from arena.engine.chance import derive
from arena.engine.environment import CompiledEnvironment
from arena.engine.kernel import Kernel
from arena.engine.sampling import pick_legal


@Kernel
def choose_at_random(index: int, slots: Array, actions: Array) -> None:
    slot = slots[index]
    seats = len(slot.rewards)
    for seat in range(seats):
        if slot.flags.acting[seat]:
            bits = derive(~slot.rng.key, slot.steps * seats + seat)
            actions[index, seat] = pick_legal(slot.masks[seat], bits)


def steps_per_second(game: Game, batch: int, seconds: float) -> float:
    """Step a batch for about `seconds`, through the same calls that training makes."""
    env = CompiledEnvironment(game, batch)
    env.reset(seed=0)
    actions = np.zeros(env.acting.shape, np.int64)

    def play(duration: float) -> float:
        steps, start = 0, time.perf_counter()
        while True:
            choose_at_random(batch, env.records, actions)
            env.step(actions)
            steps += batch
            if (elapsed := time.perf_counter() - start) >= duration:
                return steps / elapsed

    play(0)  # compiles
    play(seconds / 10)  # lets the games drift out of step with each other
    return play(seconds)
