"""The time to 80% and 90% accuracy at Connect Four, for Arena and for AlphaZero on pgx and mctx.

Both train a 3x160 MLP by Gumbel search with 16 simulations, from random openings and with mirrored
positions, and then search 200 simulations for each of the solved positions. Each budget is a new
run, whose learning rate falls to zero. Compiling is not counted for either.
"""

import argparse
import csv
import time
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import arena_json
from benchmarks.strength import accuracy

SIZES, SIMULATIONS, OPENING = (84, 160, 160, 160, 8), 16, 10
GAMES, PLIES, MINIBATCH, BUFFER = 256, 64, 512, 1 << 17


def arena_accuracy(seconds, options):
    with TemporaryDirectory() as folder:
        flags = "--out", folder, "--minutes", seconds / 60, "--seed", options.seed
        arena_json("league", "run", "connect4", *flags, f"--set=threads={options.threads}")
        return accuracy(f"{folder},simulations=200")


class Peer:
    """AlphaZero as pgx's example has it, with a replay buffer and TD(lambda) value targets."""

    def __init__(self):
        import jax
        import jax.numpy as jnp
        import mctx
        import optax
        import pgx
        from pgx.experimental import auto_reset

        self.jax, self.env, self.adam = jax, pgx.make("connect_four"), optax.scale_by_adam()
        env = self.env

        def network(layers, seen):
            x = seen.reshape(len(seen), -1).astype(jnp.float32)
            for matrix, bias in layers[:-1]:
                x = jax.nn.relu(x @ matrix + bias)
            x = x @ layers[-1][0] + layers[-1][1]
            return x[:, :-1], jnp.tanh(x[:, -1])

        def expand(layers, key, action, state):
            mover, state = state.current_player, jax.vmap(env.step)(state, action)
            logits, value = network(layers, state.observation)
            return mctx.RecurrentFnOutput(
                reward=state.rewards[jnp.arange(len(action)), mover],
                discount=jnp.where(state.terminated, 0.0, -1.0),
                prior_logits=jnp.where(state.legal_action_mask, logits, -1e9),
                value=jnp.where(state.terminated, 0.0, value),
            ), state

        def search(layers, key, state, simulations, noise):
            logits, value = network(layers, state.observation)
            root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
            illegal = ~state.legal_action_mask
            return mctx.gumbel_muzero_policy(
                layers, key, root, expand, simulations, illegal, gumbel_scale=noise
            )

        def ply(layers, state, key):
            keys = jax.random.split(key, 4)
            found = search(layers, keys[0], state, SIMULATIONS, 1.0)
            random = jax.random.categorical(keys[1], jnp.log(state.legal_action_mask))
            opens = state._step_count < jax.random.randint(keys[2], (GAMES,), 0, OPENING // 2 + 1)
            step = jax.vmap(auto_reset(env.step, env.init))
            action = jnp.where(opens, random, found.action)
            after = step(state, action, jax.random.split(keys[3], GAMES))
            value = (found.action_weights * found.search_tree.summary().qvalues).sum(1)
            reward = after.rewards[jnp.arange(GAMES), state.current_player]
            return after, (state.observation, found.action_weights, value, reward, after.terminated)

        def play(layers, state, key):
            keys = jax.random.split(key, PLIES)
            state, (seen, probs, values, *ends) = jax.lax.scan(partial(ply, layers), state, keys)

            def back(later, step):
                value, reward, over = step
                target = 0.3 * value + 0.7 * jnp.where(over, reward, -later)
                return target, target

            targets = jax.lax.scan(back, -values[-1], (values, *ends), reverse=True)[1]
            return state, (seen.reshape(-1, 6, 7, 2), probs.reshape(-1, 7), targets.ravel())

        def loss(layers, seen, probs, targets):
            logits, value = network(layers, seen)
            return (optax.softmax_cross_entropy(logits, probs) + (value - targets) ** 2).mean()

        def update(layers, moments, batch, rate):
            steps, moments = self.adam.update(jax.grad(loss)(layers, *batch), moments)
            return jax.tree.map(lambda old, step: old - rate * step, layers, steps), moments

        self.play, self.update = jax.jit(play), jax.jit(update)
        self.choose = jax.jit(lambda *given: search(*given, 200, 0.0).action)

    def new_games(self, count):
        jax = self.jax
        return jax.vmap(self.env.init)(jax.random.split(jax.random.PRNGKey(0), count))

    def train(self, seconds, options):
        generator, key = np.random.default_rng(options.seed), self.jax.random.PRNGKey(options.seed)
        layers = [
            (generator.normal(0, (2 / a) ** 0.5, (a, b)).astype("f4"), np.zeros(b, "f4"))
            for a, b in pairwise(SIZES)
        ]
        layers[-1][0][:] *= 0.01
        state, moments, buffer = self.new_games(GAMES), self.adam.init(layers), None
        began = time.perf_counter()
        while (spent := (time.perf_counter() - began) / seconds) < 1 or buffer is None:
            key, own = self.jax.random.split(key)
            state, new = self.play(layers, state, own)
            seen, probs, targets = map(np.asarray, new)
            both = (seen, seen[:, :, ::-1]), (probs, probs[:, ::-1]), (targets, targets)
            older = [[each] for each in buffer] if buffer else [[]] * 3
            buffer = [np.concatenate([*a, *b])[:BUFFER] for a, b in zip(both, older, strict=True)]
            rate = options.learning_rate * max(1 - spent, 0.0)
            for _ in range(options.replay_ratio * GAMES * PLIES // MINIBATCH):
                rows = generator.integers(len(buffer[0]), size=MINIBATCH)
                layers, moments = self.update(layers, moments, [x[rows] for x in buffer], rate)
        return layers

    def accuracy(self, layers):
        jax = self.jax
        with Path(__file__).with_name("connect4_solved.csv").open() as file:
            rows = list(csv.DictReader(file))
        lines, state = [row["moves"].split() for row in rows], self.new_games(len(rows))
        step = jax.jit(jax.vmap(self.env.step))
        where = jax.jit(jax.vmap(lambda c, *ab: jax.tree.map(partial(jax.numpy.where, c), *ab)))
        for ply in range(max(map(len, lines))):
            moves = np.array([int(line[ply]) if ply < len(line) else -1 for line in lines])
            state = where(moves >= 0, step(state, moves.clip(0)), state)
        chosen = self.choose(layers, jax.random.PRNGKey(0), state).tolist()
        outcomes = [row["outcomes"] for row in rows]
        pairs = zip(outcomes, chosen, strict=True)
        return np.mean([own[move] == min(own, key="WDL-".index) for own, move in pairs])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("who", choices=["arena", "peer"])
    parser.add_argument("--seconds", type=float, nargs="+", default=[5, 15, 45, 135])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=0, help="Arena's; use taskset for the peer")
    parser.add_argument("--learning-rate", type=float, default=2e-3, help="the peer's")
    parser.add_argument("--replay-ratio", type=int, default=8, help="the peer's")
    options = parser.parse_args()
    if peer := options.who == "peer" and Peer():
        peer.train(1e-9, options)  # compiles
    for seconds in options.seconds:
        found = (
            peer.accuracy(peer.train(seconds, options))
            if peer
            else arena_accuracy(seconds, options)
        )
        print(f"{options.who}, {seconds:g} s: {found:.1%}", flush=True)
