"""NFSP, R-NaD, and the distillation of a mixture."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

import arena
import arena_league
from arena.formats.snapshot import Snapshot
from arena.play.training import LiveContext
from arena.plugins.registry import registry
from arena.solving.enumeration import sequence_form
from arena.solving.exploitability import plan_of
from arena_agents.nfsp.agent import NFSP
from arena_agents.rnad.learner import neurd_grads, transform_rewards
from tests import toys


def test_nfsp_responds_for_whole_games_and_only_those_reach_its_reservoir():
    game = arena.load_game("kuhn")
    learner = NFSP(num_envs=2000, width=16, anticipation=0.25).learner(game, 0)
    rollout = LiveContext(game, "a", learner, {}, {("a", "a"): 1}, steps=1, seed=0).collect(8000)
    steps, responds = arena.transitions(rollout), rollout.extras["responds"]
    assert (responds[steps.rows] == responds[steps.next_rows]).all()
    assert not steps.ended.all()
    assert responds[rollout.row[1, :, 0]].mean() == pytest.approx(0.25, abs=0.03)
    learner._store(rollout, np.random.default_rng(0))
    assert len(learner._buffer) == len(steps.rows)
    assert len(learner._reservoir) == responds[steps.rows].sum()


def test_neurds_gradient_matches_autograd():
    generator = np.random.default_rng(0)
    logits, forces = generator.normal(0, 2, (2, 50, 4))
    mask = (generator.random((50, 4)) < 0.7) | (np.arange(4) == 0)
    leaf, legal = torch.tensor(logits, requires_grad=True), torch.tensor(mask)
    centred = leaf - (leaf * legal).sum(1, keepdim=True) / legal.sum(1, keepdim=True)
    force = torch.tensor(forces * mask)
    allowed = force.clamp(max=0) * (centred > -2) + force.clamp(min=0) * (centred < 2)
    (-(centred * allowed).sum()).backward()
    np.testing.assert_allclose(neurd_grads(logits, mask, forces * mask, 2), leaf.grad, atol=1e-12)


def test_a_team_pays_for_its_new_decisions_and_its_rivals_gain():
    row = np.array([[[0, -1, -1, -1]], [[-1, 1, 2, -1]]])  # the first was charged a rollout ago
    rollout = SimpleNamespace(row=row, rewards=np.zeros(row.shape, np.float32))
    transform_rewards(rollout, toys.relay().spec, np.array([100.0, 3, 1]))
    assert rollout.rewards.tolist() == [[[0, 0, 0, 0]], [[-2, -2, 2, 2]]]


@pytest.mark.slow
def test_a_distilled_mixture_weighs_its_parts_by_their_reach(cli, monkeypatch):
    monkeypatch.setattr("arena.play.teaching.STEPS", 1 << 18)
    agent = {"num_envs": 128, "rollout": 1024, "minibatch": 256, "width": 16, "entropy": 0.1}
    settings = {"method": "fictitious", "members.main.steps": 16_384, "threads": 1}
    settings |= {"agent": agent | {"learning_rate": 0.02}, "evaluation.games": 2}
    mixed = arena_league.run("kuhn", out="run", rounds=4, settings=settings)
    shown = cli("export", "run", "--out=one.msgpack", "--distil").stderr
    assert f"{mixed.exploitability:.4f} as a mixture" in shown
    assert isinstance(single := registry().find("opponent", "one.msgpack"), Snapshot)
    assert len(single.parts) == 1

    form = sequence_form(arena.load_game("kuhn"))
    teacher, student, part = (
        plan_of(form, arena.load_player("kuhn", player)).sequences
        for player in ("run", "one.msgpack", "run@main")
    )
    assert abs(student - teacher).max() < 0.04 < 0.2 < abs(part - teacher).max()
    assert "ONNX" in cli("export", "run", "--out=one.onnx").stdout
