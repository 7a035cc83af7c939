"""The speed of search and of PPO, and their networks' arithmetic beside torch's matrix products.

The arithmetic is one forward pass for a simulation, and four for a PPO step.
"""

import numpy as np
import torch

import arena
from arena.engine.cpu import using_threads
from arena.play.scheduler import ask
from arena.play.training import LiveContext
from arena_agents.alphazero.agent import AlphaZero
from arena_agents.networks import build_network
from arena_agents.policies import Evaluator
from arena_agents.ppo.agent import PPO
from benchmarks.common import rate_of
from benchmarks.peers import openspiel_mcts

GAME, SECONDS = arena.load_game("connect4"), 3


def peak_flops():
    def at_size(size):
        matrix = torch.randn(size, size)
        return rate_of(lambda: 2 * size * (matrix @ matrix).numel(), 1)

    return max(map(at_size, (512, 1024, 2048)))


def forward_flops(agent):
    outputs = GAME.spec.actions.count + 1
    return 2 * agent.width * (GAME.spec.features + (agent.depth - 1) * agent.width + outputs)


def searching(policy, games, opening):
    """Return a function that searches games `opening` random steps in, and counts simulations."""
    env = arena.make_env(GAME, games)
    env.reset(0)
    for _ in range(opening):
        chosen = ask(arena.load_player(GAME, "random"), env, *np.nonzero(env.acting)).action
        env.step(np.repeat(chosen[:, None], 2, axis=1))
    return lambda: ask(policy, env, *np.nonzero(env.acting)).extras["simulations"].sum()


def rollouts(simulations):
    game, bot = openspiel_mcts(simulations, 0)
    theirs = rate_of(lambda: bot.mcts_search(game.new_initial_state()).explore_count, SECONDS)
    with using_threads(1):
        policy = arena.load_player(GAME, "mcts", simulations=simulations)
        ours = rate_of(searching(policy, 16, opening=0), SECONDS)
    print(
        f"mcts at {simulations:,}, one core: {ours:,.0f} simulations/s, "
        f"OpenSpiel {theirs:,.0f}; {ours / theirs:.1f}x"
    )


def one_position():
    """Compare the simulations of a timed search of one position, on two cores and on one."""
    policy, rates = arena.load_player(GAME, "mcts", seconds=0.5), []
    for cores in (1, 2):
        with using_threads(cores):
            rates.append(rate_of(searching(policy, 1, opening=0), SECONDS))
    print(
        f"mcts on one position: {rates[1]:,.0f} simulations/s, {rates[1] / rates[0]:.2f}x one core"
    )


def guided(peak, simulations):
    agent = AlphaZero(width=160)  # the flagship's network, trained a little
    learner = agent.learner(GAME, 0)
    learner.train(LiveContext(GAME, "a", learner, {}, {("a", "a"): 1}, steps=65_536, seed=0))
    network = Evaluator(GAME.spec, agent, build_network(GAME.spec, agent, learner.weights()))
    evaluated = []

    def counting(observations, seats):
        evaluated.append(len(seats))
        return network(observations, seats)

    work = searching(arena.GuidedSearch(GAME, counting, simulations), agent.num_envs, opening=6)
    share = work() / sum(evaluated)  # simulations for each evaluation
    rate, at_peak = rate_of(work, SECONDS), peak / forward_flops(agent)
    print(
        f"guided at {simulations}: {rate:,.0f} simulations/s, {rate / at_peak:.0%} of torch's rate "
        f"({rate / share / at_peak:.0%} counting evaluations alone)"
    )


def ppo(peak):
    agent = PPO(num_envs=4096)
    learner = agent.learner(GAME, 0)

    def work():
        context = LiveContext(GAME, "a", learner, {}, {("a", "a"): 1}, steps=1 << 20, seed=0)
        learner.train(context)
        return context.steps_taken

    rate, at_peak = rate_of(work, SECONDS), peak / (4 * forward_flops(agent))
    print(f"PPO self-play: {rate:,.0f} steps/s, {rate / at_peak:.0%} of torch's rate")


if __name__ == "__main__":
    rollouts(1000)
    rollouts(10_000)
    one_position()
    print(f"matrix products: {(peak := peak_flops()) / 1e9:.0f} GFLOP/s")
    guided(peak, 16)
    guided(peak, 200)
    ppo(peak)
