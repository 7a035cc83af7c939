"""The joint objective, the centralised critic, and LOQA's gradient."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

import arena
from arena_agents.loqa.learner import OpponentModel, Timeline, add_shaping
from arena_agents.ppo.agent import PPO
from arena_agents.ppo.learner import joint_actions, share_advantages, teammate_ratios, within
from tests import toys
from tests.cuda import cases


def test_teammates_who_act_at_once_share_a_ratio_and_an_advantage():
    row = np.array([[[0, 1, 2, -1]], [[3, 4, -1, -1]]])  # [time, one slot, seats]
    rollout = SimpleNamespace(row=row, action=np.zeros(5))
    joint = joint_actions(rollout, np.array([0, 1, 2, 4]), toys.counting().spec)
    assert joint.tolist() == [[0, 1], [2, -1], [-1, 4]]
    share_advantages(advantages := np.array([1, 3, 5, 7, 9], np.float32), joint)
    assert advantages.tolist() == [2, 2, 5, 7, 9]
    ratios = teammate_ratios(
        np.array([2, 3, 5, 7], np.float32), within(joint, np.array([0, 1, 2, 4]))
    )
    np.testing.assert_allclose(ratios, [3, 2, 1, 1], rtol=1e-6)


@pytest.mark.parametrize(("joint", "recurrent"), [(False, False), (True, False), (True, True)])
def test_a_central_critic_learns_what_no_seat_can_see(joint, recurrent):
    """The game pays only at the end, for counts that no observation shows."""
    game = toys.counting(paid=True)
    settings = PPO(
        num_envs=128,
        rollout=768,
        minibatch=256,
        width=32,
        critic="central",
        joint=joint,
        recurrent=recurrent,
        entropy=0.3,
    )
    learner = settings.learner(game, 0)
    context = cases.make_context(game, learner, "random", cases.CPU, steps=40_000, term_weights={})
    learner.train(context)
    global_states = np.array([[2, 2, 0, 0], [0, 0, 2, 2]], np.float32)
    ahead, behind = learner.policy.critic.predict(global_states)[:, 0]
    assert ahead > 0.4 > -0.3 > behind
    player = settings.player(learner.weights())(game)
    assert arena.match(game, [player, "random"], games=400).players[0].score > 0.6


def test_loqas_shaping_is_the_gradient_of_its_objective():
    generator, steps, decay = np.random.default_rng(0), 6, 0.8
    own, theirs = generator.normal(size=(2, steps)).astype(np.float32)
    action_values, their_actions = (
        generator.normal(size=(steps, 3)),
        generator.integers(3, size=steps),
    )

    logs = torch.zeros(steps, requires_grad=True)  # of the learner's actions, less their values
    objective = 0
    for now in range(steps):
        later = sum(decay ** (k - now) * float(theirs[k]) * logs[k] for k in range(now + 1, steps))
        sampled = torch.tensor(action_values[now]) + later * torch.eye(3)[their_actions[now]]
        objective += float(own[now]) * (logs[now] + sampled.log_softmax(0)[their_actions[now]])
    objective.backward()

    row, played = np.full((2, 1 + steps, 1, 2), -1)
    row[1:, 0, 0], played[1:, 0, 1], recorded = range(steps), their_actions, np.zeros(steps, int)
    timeline = Timeline(row=row, played=played, ended=np.zeros(row.shape, bool))
    opponent = OpponentModel(logits=action_values, advantages=theirs)
    add_shaping(1, timeline, opponent, decay, own, recorded)
    np.testing.assert_allclose(own, logs.grad, rtol=1e-4)
    assert recorded.tolist() == their_actions.tolist()
