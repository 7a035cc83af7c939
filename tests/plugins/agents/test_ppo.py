from dataclasses import replace

import numpy as np
import pytest
import torch

import arena
from arena.formats.packing import pack, unpack
from arena.play import scheduler
from arena.play.training import LiveContext
from arena_agents.alphazero.agent import AlphaZero
from arena_agents.ppo.agent import PPO
from arena_agents.ppo.exploration import Exploring, cut_at_exploration
from arena_agents.ppo.learner import add_minimax_reward
from arena_agents.ppo.loss import (
    Experience,
    LossResults,
    LossWeights,
    Minibatch,
    categorical_loss_grads,
    gaussian_loss_grads,
)
from tests import toys
from tests.support import ask, position

SMALL = {"num_envs": 256, "rollout": 2048, "minibatch": 512, "learning_rate": 5e-3}


def train(game, learner, steps, seed=0, unfinished=None):
    rival = {"rival": arena.load_player(game, "random")}
    lineups = {("me", "rival"): 1, ("rival", "me"): 1}
    context = LiveContext(
        game, "me", learner, rival, lineups, steps=steps, seed=seed, unfinished=unfinished
    )
    learner.train(context)
    return context.unfinished()


def empty_results(outputs):
    size = len(outputs)
    return LossResults(
        grads=np.zeros_like(outputs), metrics=np.zeros((size, 4), "f4"), ratios=np.zeros(size, "f4")
    )


@pytest.mark.parametrize(("kl", "magnetism"), [(0.0, 0), (0.3, 1)])
def test_loss_gradient_matches_autograd(kl, magnetism):
    generator, rows, batch = np.random.default_rng(0), 300, np.arange(0, 300, 3)
    actions = generator.integers(5, size=rows)
    masks = (generator.random((rows, 5)) < 0.7) | (np.arange(5) == actions[:, None])
    old = generator.uniform(0.1, 0.5, (rows, 5)).astype(np.float32)
    advantages, targets = generator.normal(size=(2, rows)).astype(np.float32)
    outputs = generator.normal(size=(100, 6)).astype(np.float32)
    grads, metrics, _ = results = empty_results(outputs)
    given = masks, old, actions, advantages, targets
    magnet = magnetism * generator.normal(size=outputs.shape).astype(np.float32)
    categorical_loss_grads(
        100,
        Minibatch(rows=batch, outputs=outputs, teammate_ratios=np.ones(100, "f4")),
        Experience(masks, old, actions[:, None], advantages, targets),
        LossWeights(clip=0.2, entropy=0.05, kl=kl, barrier=kl / 3, value=0.7),
        np.array([0, 5]),
        magnet.copy(),
        results,
    )

    masks, old, actions, advantages, targets = (torch.tensor(array[batch]) for array in given)
    leaf = torch.tensor(outputs, requires_grad=True)
    policy = torch.distributions.Categorical(logits=leaf[:, :5].masked_fill(~masks, -1e9))
    ratio = policy.log_prob(actions).exp() / old[range(100), actions]
    gain = torch.minimum(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)

    def divergence(logits):
        other = torch.distributions.Categorical(logits=logits.masked_fill(~masks, -1e9))
        return (policy.probs * (policy.logits - other.logits) * masks).sum(dim=1)

    regularisers = 0.05 * divergence(torch.tensor(magnet[:, :5])) + kl * divergence(old.log())
    regularisers = regularisers - kl / 3 * (policy.logits * masks).sum(dim=1)
    (-gain + regularisers + 0.7 * (leaf[:, 5] - targets) ** 2 / 2).mean().backward()

    np.testing.assert_allclose(grads, leaf.grad, atol=1e-6)
    np.testing.assert_allclose(metrics[:, 0], policy.entropy().detach(), atol=1e-5)
    assert 0.1 < metrics[:, 2].mean() < 0.9  # both sides of the clip were tried


def test_learns_to_beat_random():
    game = arena.load_game("tictactoe")
    agent = PPO(width=64, **SMALL)
    learner = agent.learner(game, 0)
    train(game, learner, 300_000)
    trained = agent.player(learner.weights())(game)
    assert arena.match(game, [trained, "random"]).players[0].score > 0.87


@pytest.mark.parametrize(
    "agent",
    [
        PPO(width=32, magnet=0.9, magnet_every=2, **SMALL),
        PPO(network="resnet", width=4, optimiser="soap", **SMALL),
        AlphaZero(width=32, buffer=3000, **SMALL),
    ],
)
def test_a_restored_learner_makes_the_same_update(agent):
    game = arena.load_game("connect4")
    learner, twin = agent.learner(game, 0), agent.learner(game, 1)
    unfinished = train(game, learner, 4096)
    saved = unpack("test", pack("test", [learner.save(), unfinished]), "test")
    twin.restore(saved[0])
    train(game, learner, 2048, seed=1, unfinished=unfinished)
    train(game, twin, 2048, seed=1, unfinished=saved[1])
    assert pack("test", twin.save()) == pack("test", learner.save())


def test_a_snapshot_does_not_follow_the_learner():
    game, agent = arena.load_game("kuhn"), PPO(**SMALL)
    learner, env = agent.learner(game, 0), position(game, [], copies=8)
    weights = learner.weights()
    frozen = agent.player(weights)(game)
    packed, before = pack("test", weights), ask(frozen, env).probabilities
    train(game, learner, 20_480)
    assert pack("test", weights) == packed
    assert np.array_equal(ask(frozen, env).probabilities, before)
    assert not np.allclose(ask(learner.policy, env).probabilities, before, atol=0.01)


@pytest.mark.parametrize(("name", "mixes"), [("connect4", False), ("kuhn", True), ("rps", True)])
def test_a_snapshot_mixes_only_where_it_must(name, mixes):
    game, agent = arena.load_game(name), PPO()
    frozen = agent.player(agent.learner(game, 0).weights())(game)
    env = position(game, [], copies=50)
    assert frozen.deterministic != mixes == (len(set(ask(frozen, env).action)) > 1)
    assert len(set(ask(frozen, env, training=True).action)) > 1


def test_building_a_network_leaves_the_global_generator_alone():
    before = torch.random.get_rng_state()
    PPO().learner(arena.load_game("kuhn"), 0)
    assert torch.equal(before, torch.random.get_rng_state())


@pytest.mark.slow
def test_thread_settings_survive_training(python):
    script = """
import torch, arena_league
torch.set_num_threads(2)
arena_league.run("kuhn", rounds=1, settings={"threads": 1, "members.main.steps": 1})
import numba
print(torch.get_num_threads(), numba.get_num_threads())
"""
    assert python(script).stdout == "2 2\n"


def test_the_minimax_reward_reaches_the_move_before_it_across_rollouts():
    class Hopeful(arena.Policy):
        def act(self, request):
            discs = request.observation.sum(axis=(1, 2, 3))
            return arena.Decision(action=discs.astype(int) % 7, value=(discs / 10).astype("f4"))

    game = arena.load_game("connect4")
    learner = PPO(num_envs=1).learner(game, 0)
    context = LiveContext(
        game, "me", learner, {"it": Hopeful()}, {("me", "it"): 1}, steps=9, seed=0
    )
    charged = []
    for _ in range(3):  # each rollout ends with the opponent's reply
        rollout = context.collect(2)
        add_minimax_reward(rollout, game.spec, 0.1)
        rows, _, returns = arena.estimate_advantages(rollout, discount=0.0, gae_lambda=0.0)
        charged += returns[rows].tolist()
    assert charged == pytest.approx([-0.1 * (0.1 + 1), -0.1 * (0.3 + 1)])


def test_where_seats_act_at_once_the_minimax_reward_is_charged_to_the_move_before():
    class Counting(arena.Policy):
        memory_size = 1

        def act(self, request):
            rounds = request.memory[:, 0]
            return arena.Decision(
                action=np.zeros(1, int), memory=request.memory + 1, value=rounds / 10
            )

    game = arena.load_game("rps,rounds=3")
    learner = PPO(num_envs=1).learner(game, 0)
    context = LiveContext(
        game, "me", learner, {"it": Counting()}, {("me", "it"): 1}, steps=9, seed=0
    )
    rollout = context.collect(6)
    rollout.rewards[:] = 0
    add_minimax_reward(rollout, game.spec, 1.0)
    rows, _, returns = arena.estimate_advantages(rollout, discount=0.0, gae_lambda=0.0)
    worst = game.spec.score_range[0]
    assert returns[rows] == pytest.approx([worst - 0.1, worst - 0.2, 0] * 2)


def test_a_ppo_network_plays_better_with_search():
    game, agent = arena.load_game("connect4"), PPO(**SMALL)
    learner = agent.learner(game, 0)
    train(game, learner, 50_000)
    player = agent.player(learner.weights())
    searching, bare = player(game, simulations=50), player(game)
    assert arena.match(game, [searching, bare], games=200).players[0].score > 0.85


@pytest.mark.parametrize("continuous", [False, True])
def test_multi_discrete_and_continuous_gradients_match_autograd(continuous):
    generator, kinds = np.random.default_rng(0), torch.distributions
    outputs = generator.normal(size=(60, 7)).astype(np.float32)
    before = outputs[:, :6] + generator.normal(0, 0.1, (60, 6)).astype(np.float32)
    advantages, targets = generator.normal(size=(2, 60)).astype(np.float32)

    def parts(raw):
        if continuous:  # the third number is masked
            spreads = (-0.7 + 2.5 * (raw[:, 3:5] / 2.5).tanh()).exp()
            return [kinds.Normal(raw[:, n], spreads[:, n]) for n in range(2)]
        return [kinds.Categorical(logits=raw[:, :2]), kinds.Categorical(logits=raw[:, 2:6])]

    torch.manual_seed(0)
    leaf, old = torch.tensor(outputs, requires_grad=True), parts(torch.tensor(before))
    taken, new = [part.sample() for part in old], parts(leaf)
    ratio = sum(
        n.log_prob(a) - o.log_prob(a) for n, o, a in zip(new, old, taken, strict=True)
    ).exp()
    teammates = generator.uniform(0.9, 1.1, 60).astype(np.float32)  # under the joint objective
    joint = ratio * torch.tensor(teammates)
    gain = torch.minimum(
        joint * torch.tensor(advantages), joint.clamp(0.8, 1.2) * torch.tensor(advantages)
    )
    drift = 0.3 * continuous * (ratio * ratio.log() - ratio + 1)
    error = leaf[:, 6] - torch.tensor(targets)
    (drift - gain - 0.05 * sum(part.entropy() for part in new) + error**2 / 2).mean().backward()

    results, actions = empty_results(outputs), torch.stack(taken, 1).numpy()
    batch = Minibatch(rows=np.arange(60), outputs=outputs, teammate_ratios=teammates)
    weights = LossWeights(clip=0.2, entropy=0.05, kl=0.3 * continuous, barrier=0.0, value=1.0)
    if continuous:
        masks, actions = np.tile([True, True, False], (60, 1)), np.c_[actions, np.zeros(60)]
        experience = Experience(masks, before, actions, advantages, targets)
        gaussian_loss_grads(60, batch, experience, weights, results)
    else:
        masks, old_probs = np.ones((60, 6), bool), np.hstack([part.probs for part in old])
        experience = Experience(masks, old_probs, actions, advantages, targets)
        bounds, uniform = np.array([0, 2, 6]), np.zeros_like(outputs)
        categorical_loss_grads(60, batch, experience, weights, bounds, uniform, results)
    np.testing.assert_allclose(results.grads, leaf.grad, atol=1e-5, rtol=1e-3)


def test_exploration_holds_random_legal_actions_for_six_turns_on_average():
    env, first = position("tictactoe", [4], copies=20_000), toys.FirstLegal(None)
    policy, slots = Exploring(first, chance=0.2), np.arange(20_000)
    seats = np.ones_like(slots)
    started = scheduler.ask(policy, env, slots, seats)
    held = started.extras["explored"]
    assert held.mean() == pytest.approx(0.2, abs=0.01)
    assert not started.action[~held].any()
    shares = np.bincount(started.action[held]) / held.sum()
    assert shares == pytest.approx([1 / 8] * 4 + [0] + [1 / 8] * 4, abs=0.02)

    later = scheduler.ask(policy, env, slots, seats, memory=started.memory, repeat=1)
    still = held & later.extras["explored"]
    assert still.sum() / held.sum() == pytest.approx(5 / 6, abs=0.02)
    assert (later.action[still] == started.action[still]).all()


def test_no_decision_is_blamed_for_a_random_action_after_it():
    """One seat decides four times, the third at random, and then loses 9."""

    def timeline(*column, dtype=np.float32):
        return np.array(column, dtype).reshape(-1, 1, 1)

    rollout = arena.Rollout(
        **dict.fromkeys(("observation", "mask", "action", "played", "outcomes"), np.zeros(4)),
        extras={"explored": np.array([False, False, True, False])},
        row=timeline(-1, 0, 1, 2, 3, dtype=np.int32),
        values=timeline(np.nan, 1, 2, 3, 4),
        rewards=timeline(0, 0, 0.5, 0, -9),
        ended=timeline(0, 0, 0, 0, 1, dtype=bool),
        final_values=timeline(0, 0, 0, 0, 0),
    )
    returns = arena.estimate_advantages(cut_at_exploration(rollout), 1.0, 1.0).returns
    assert returns.tolist() == [3.5, 3.5, -9, -9]


@pytest.mark.parametrize("settings", [{}, {"optimiser": "soap"}, {"recurrent": True}])
def test_normalised_values_make_learning_blind_to_the_score_range(settings):
    """With the value's weights in matching units, a range 64 times as wide changes nothing."""

    def policy_after_training(widening, **more):
        game = arena.load_game("tictactoe")
        game = replace(game, spec=replace(game.spec, score_range=(-widening, widening)))
        learner = PPO(**SMALL, **settings, **more, width=16).learner(game, 0)
        saved = learner.save()
        *_, head, _ = saved["weights"].values()
        head[-1] /= widening
        learner.restore(saved)
        train(game, learner, 3 * SMALL["rollout"])
        return ask(learner.policy, position(game, [4])).probabilities

    narrow, wide = (policy_after_training(each, normalise_values=True) for each in (1, 64))
    np.testing.assert_allclose(narrow, wide, atol=2e-5)
    assert np.abs(policy_after_training(1) - policy_after_training(64)).max() > 2e-4


def test_normalised_values_learn_a_return_that_never_varies():
    game, sizes = toys.endless(), {"num_envs": 64, "rollout": 512, "minibatch": 128, "width": 16}
    agent = PPO(**sizes, learning_rate=5e-3, discount=0.0, normalise_values=True)
    learner = agent.learner(game, 0)
    learner.train(LiveContext(game, "me", learner, {}, {("me",): 1}, steps=10_240, seed=0))
    assert ask(learner.policy, position(game, [])).value[0] == pytest.approx(1, abs=0.1)
