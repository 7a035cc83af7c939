"""Measures the speed of random legal play, with observations, masks and auto-reset."""

import time

from arena.arrays import CPU, Array, Device
from arena.contracts.game import AnyGame
from arena.contracts.spec import Discrete
from arena.engine.environment import CompiledEnvironment, make_env, threads_for
from arena.engine.kernel import Kernel
from arena.engine.rng import derive
from arena.engine.sampling import pick_legal, random_actions

QUEUED = 64  # steps that a GPU may lag behind by


@Kernel
def choose_at_random(index: int, slots: Array, actions: Array) -> None:
    slot = slots[index]
    seats = len(slot.rewards)
    for seat in range(seats):
        if slot.flags.acting[seat]:
            bits = derive(~slot.rng.key, slot.steps * seats + seat)
            actions[index, seat] = pick_legal(slot.masks[seat], bits)


def steps_per_second(game: AnyGame, batch: int, seconds: float, device: Device = CPU) -> float:
    """Time a batch for about `seconds`, through the same calls that training makes."""
    env = make_env(game, batch, device=device)
    env.reset(seed=0)
    actions = device.zeros(env.acting.shape, game.spec.actions.dtype)

    def play(duration: float) -> float:
        steps, start = 0, time.perf_counter()
        while True:
            if isinstance(env, CompiledEnvironment) and isinstance(game.spec.actions, Discrete):
                choose_at_random(batch, env.records, actions)
            else:
                actions[env.acting] = random_actions(env)
            env.step(actions)
            steps += batch
            if time.perf_counter() - start >= duration:
                break
            if device.is_gpu and steps % (QUEUED * batch) == 0:
                env.check()
        env.check()  # waits for a GPU, so that only finished steps count
        return steps / (time.perf_counter() - start)

    with threads_for(game):
        play(0)  # compiles
        play(seconds / 10)  # lets the games drift out of step with each other
        return play(seconds)
