import json
import sqlite3
from collections import defaultdict
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import arena
import arena_league
from arena.play.training import LiveContext
from arena_agents.alphazero.agent import AlphaZero
from arena_agents.alphazero.buffer import ILLEGAL, ReplayBuffer
from arena_agents.alphazero.learner import (
    Discounting,
    LossResults,
    Targets,
    loss_grads,
    value_targets,
)
from benchmarks.strength import lost_lines
from tests import toys
from tests.support import position

SMALL = {"width": 32, "num_envs": 128, "rollout": 1024, "minibatch": 256}


@pytest.mark.slow
def test_the_tictactoe_league_never_loses_any_line():
    table = arena_league.run("tictactoe", out="run", rounds=3, settings={"schedule_rounds": 3})
    assert lost_lines("run") == lost_lines("run,simulations=0") == table.exploitability == 0
    assert lost_lines("run@main-0,simulations=0") > 0


def test_learns_every_seats_value_in_a_game_of_three():
    game, agent = toys.pile(stones=9), AlphaZero(exploration=0.3, **SMALL)
    learner = agent.learner(game, 0)
    learner.train(LiveContext(game, "a", learner, {}, {("a",) * 3: 1}, steps=20_000, seed=0))
    bare = agent.player(learner.weights())(game, simulations=0)
    found = arena.analyze(game, bare, [[], [0], [0, 0], [0, 0, 2]])
    assert [each.action for each in found] == [1] * 4
    assert min(each.value for each in found) > 0.9
    env = position(game, [0])
    scores = learner._evaluator(env.observations[:, 1], np.array([1]))[1]
    np.testing.assert_allclose(scores, [[0, 1, 0]], atol=0.1)


@pytest.mark.parametrize("game", ["kuhn", pytest.param("rps,rounds=3", marks=pytest.mark.slow)])
def test_can_be_every_kind_of_member(game):
    short = {
        f"members.{kind}.steps": 1024 for kind in ("main", "main_exploiter", "league_exploiter")
    }
    settings = short | {"agent": {"name": "alphazero", **SMALL}, "method": "alphastar"}
    table = arena_league.run(game, out="run", rounds=2, settings=settings)
    assert len({member.kind for member in table.members if member.games}) == 4
    assert arena.match(game, ["run@main_exploiter", "random"], games=10).games == 10

    with closing(sqlite3.connect("run/league.sqlite")) as database:
        played = database.execute("SELECT learner, lineup FROM training_games").fetchall()
    seats, opponents = defaultdict(set), defaultdict(set)
    for learner, lineup in played:
        names = json.loads(lineup)
        seats[learner] |= {seat for seat, name in enumerate(names) if name == learner}
        opponents[learner] |= set(names) - {learner}
    assert seats == {kind: {0, 1} for kind in ("main", "main_exploiter", "league_exploiter")}
    assert opponents["main_exploiter"] == {"main@0", "main@1"}  # the live main of each round
    snapshots = {member.name for member in table.members if not member.live}
    assert "main-0" in opponents["league_exploiter"] <= snapshots


def test_loss_gradient_matches_autograd():
    generator = np.random.default_rng(0)
    masks = (generator.random((50, 5)) < 0.7) | (np.arange(5) == 0)
    wanted = generator.random((50, 5)) * masks
    wanted /= wanted.sum(axis=1, keepdims=True)
    values, outputs = (generator.uniform(-1, 1, (50, n)).astype(np.float32) for n in (2, 7))
    stored = np.where(masks, wanted, ILLEGAL).astype(np.float32)
    grads, metrics = np.zeros_like(outputs), np.zeros((50, 2), np.float32)
    targets = Targets(policies=stored, values=values)
    loss_grads(50, outputs, targets, 2.0, LossResults(grads=grads, metrics=metrics))

    leaf, losses = torch.tensor(outputs, requires_grad=True), torch.nn.functional
    logits = leaf[:, :5].masked_fill(~torch.tensor(masks), -1e9)
    policy_loss = losses.cross_entropy(logits, torch.tensor(wanted))
    shares = torch.tensor((1 + values) / 2)
    value_loss = losses.binary_cross_entropy_with_logits(2 * leaf[:, 5:], shares, reduction="sum")
    (policy_loss + 2.0 * value_loss / 50).backward()
    np.testing.assert_allclose(grads, leaf.grad, atol=1e-6)
    assert metrics[:, 0].mean() == pytest.approx(policy_loss.item(), abs=1e-4)


def test_targets_follow_the_game_but_not_past_a_random_move_or_its_end():
    first_seats = np.array([0.1, 0.2, 0.3, 0.4, 0.5], np.float32)[:, None] * np.float32([1, -1])
    outcomes, row = np.full((6, 1, 2), np.nan, np.float32), np.full((6, 1, 2), -1, np.int32)
    outcomes[4, 0] = 1, -1
    row[np.arange(1, 6), 0, [0, 1, 0, 1, 0]] = np.arange(5)
    followed = np.array([True, False, True, True, True])
    extras = {"scores": first_seats, "action_scores": first_seats / 2, "followed": followed}
    targets = value_targets(SimpleNamespace(row=row, outcomes=outcomes, extras=extras), 0.5)
    last = 0.4 + 0.5 * (1 - 0.2)
    expected = [0.1 + 0.5 * (0.2 - 0.05), 0.2, 0.3 + 0.5 * (last - 0.15), last, 0.5]
    np.testing.assert_allclose(targets, np.c_[expected, np.negative(expected)], atol=1e-6)


def test_a_discount_fades_a_win_towards_a_draw_with_each_step():
    outcomes, row = np.full((4, 1, 2), np.nan, np.float32), np.full((4, 1, 2), -1, np.int32)
    outcomes[3, 0] = 1, 0
    row[np.arange(1, 4), 0, [0, 1, 0]] = np.arange(3)
    even = np.full((3, 2), 0.5, np.float32)
    extras = {"scores": even, "action_scores": even, "followed": np.ones(3, bool)}
    rollout = SimpleNamespace(row=row, outcomes=outcomes, extras=extras)
    targets = value_targets(rollout, 1.0, Discounting(factor=0.5, draw=0.5))
    assert targets.tolist() == [[0.5625, 0.4375], [0.625, 0.375], [0.75, 0.25]]


def test_the_buffer_keeps_the_newest_and_turns_boards_with_their_policies():
    spec, cells = arena.load_game("tictactoe").spec, np.eye(9)
    buffer = ReplayBuffer(spec, capacity=2, value_count=1)
    for cell in (4, 0, 1):
        board = np.r_[cells[cell], np.zeros(9)][None]
        buffer.add(board, np.ones((1, 9), bool), cells[[cell]], np.array([[cell]]))
    features, policies, values = buffer.sample(400, np.random.default_rng(0))
    np.testing.assert_array_equal(features.argmax(axis=1), policies.argmax(axis=1))
    images = {value: set(features[values[:, 0] == value].argmax(axis=1)) for value in values[:, 0]}
    assert images == {0: {0, 2, 6, 8}, 1: {1, 3, 5, 7}}


def test_a_buffer_of_chess_grows_with_the_legal_moves_and_survives_a_smaller_buffer():
    spec, generator = arena.load_game("chess").spec, np.random.default_rng(0)
    buffer, masks = ReplayBuffer(spec, capacity=200, value_count=1), np.zeros((500, 4672), bool)
    for row in range(500):  # more moves than usual, so that their ring wraps first
        masks[row, generator.choice(4672, 60 + row % 90, replace=False)] = True
    policies = masks / masks.sum(axis=1, keepdims=True)
    features = np.zeros((500, spec.features), "u1")
    for part in np.array_split(np.arange(500), 9):
        buffer.add(features[part], masks[part], policies[part], part[:, None])
    saved = buffer.save()
    assert saved["rows"][3].nbytes == 4 * masks[-len(buffer) :].sum()

    smaller = ReplayBuffer(spec, capacity=50, value_count=1)
    smaller.restore(saved)
    assert 100 < len(buffer) < 200
    assert len(smaller) == 50
    for each in (buffer, smaller):
        _, sampled, values = each.sample(300, generator)
        rows = values[:, 0].astype(int)
        assert rows.min() >= 500 - len(each)
        np.testing.assert_allclose(sampled, np.where(masks[rows], policies[rows], -1), atol=2e-5)
