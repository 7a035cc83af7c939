"""The speed of random legal play, with observations, masks and auto-reset."""

import time

import numpy as np

from arena.contracts.game import AnyGame
from arena.contracts.spec import Array
from arena.engine.chance import derive
from arena.engine.environment import CompiledEnvironment, make_env, threads_for
from arena.engine.kernel import Kernel
from arena.engine.sampling import pick_legal, random_actions


@Kernel
def choose_at_random(index: int, slots: Array, actions: Array) -> None:
    slot = slots[index]
    seats = len(slot.rewards)
    for seat in range(seats):
        if slot.flags.acting[seat]:
            bits = derive(~slot.rng.key, slot.steps * seats + seat)
            actions[index, seat] = pick_legal(slot.masks[seat], bits)


def steps_per_second(game: AnyGame, batch: int, seconds: float) -> float:
    """Step a batch for about `seconds`, through the same calls that training makes."""
    env = make_env(game, batch)
    env.reset(seed=0)
    actions = np.zeros(env.acting.shape, game.spec.actions.dtype)

    def play(duration: float) -> float:
        steps, start = 0, time.perf_counter()
        while True:
            if isinstance(env, CompiledEnvironment):
                choose_at_random(batch, env.records, actions)
            else:
                actions[env.acting] = random_actions(env)
            env.step(actions)
            steps += batch
            if (elapsed := time.perf_counter() - start) >= duration:
                return steps / elapsed

    with threads_for(game):
        play(0)  # compiles
        play(seconds / 10)  # lets the games drift out of step with each other
        return play(seconds)
