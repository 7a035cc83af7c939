import numpy as np
import pytest
import torch

import arena
from arena.formats.packing import pack, unpack
from arena.play.training import Training
from arena_agents.ppo.agent import PPO
from arena_agents.ppo.loss import loss_slopes
from tests.support import ask, position

SMALL = {"slots": 256, "rollout": 2048, "minibatch": 512, "learning_rate": 5e-3}


def train(game, learner, steps, seed=0, unfinished=None):
    rival = {"rival": arena.load_player(game, "random")}
    lineups = {("me", "rival"): 1, ("rival", "me"): 1}
    spell = Training(
        game, "me", learner, rival, lineups, steps=steps, seed=seed, unfinished=unfinished
    )
    learner.train(spell)
    return spell.unfinished()


def test_loss_gradient_matches_autograd():
    generator, rows, batch = np.random.default_rng(0), 300, np.arange(0, 300, 3)
    actions = generator.integers(5, size=rows)
    masks = (generator.random((rows, 5)) < 0.7) | (np.arange(5) == actions[:, None])
    old = generator.uniform(0.1, 0.5, (rows, 5)).astype(np.float32)
    advantages, targets = generator.normal(size=(2, rows)).astype(np.float32)
    outputs = generator.normal(size=(100, 6)).astype(np.float32)
    slopes, figures = np.zeros_like(outputs), np.zeros((100, 4), np.float32)
    given = masks, old, actions, advantages, targets
    loss_slopes(100, outputs, batch, *given, 0.2, 0.05, 0.7, slopes, figures)

    masks, old, actions, advantages, targets = (torch.tensor(array[batch]) for array in given)
    leaf = torch.tensor(outputs, requires_grad=True)
    policy = torch.distributions.Categorical(logits=leaf[:, :5].masked_fill(~masks, -1e9))
    ratio = policy.log_prob(actions).exp() / old[range(100), actions]
    gain = torch.minimum(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
    (-gain - 0.05 * policy.entropy() + 0.7 * (leaf[:, 5] - targets) ** 2 / 2).mean().backward()

    np.testing.assert_allclose(slopes, leaf.grad, atol=1e-6)
    np.testing.assert_allclose(figures[:, 0], policy.entropy().detach(), atol=1e-5)
    assert 0.1 < figures[:, 2].mean() < 0.9  # both sides of the clip were tried


@pytest.mark.parametrize(("network", "width", "depth"), [("mlp", 64, 2), ("resnet", 8, 1)])
def test_learns_to_beat_random(network, width, depth):
    game, agent = (
        arena.load_game("tictactoe"),
        PPO(network=network, width=width, depth=depth, **SMALL),
    )
    learner = agent.learner(game, 0)
    train(game, learner, 300_000)
    trained = agent.player(learner.weights())(game)
    assert arena.match(game, [trained, "random"]).players[0].score > 0.87


@pytest.mark.parametrize(("network", "width"), [("mlp", 32), ("resnet", 4)])
def test_a_restored_learner_makes_the_same_update(network, width):
    game, agent = arena.load_game("connect4"), PPO(network=network, width=width, **SMALL)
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


def test_thread_settings_survive_training(python):
    script = """
import torch, arena_league
torch.set_num_threads(2)
arena_league.run("kuhn", rounds=1, settings={"threads": 1, "members.main.steps": 1})
import numba
print(torch.get_num_threads(), numba.get_num_threads())
"""
    assert python(script).stdout == "2 2\n"
