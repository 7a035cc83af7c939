import json
import sqlite3
from collections import defaultdict
from contextlib import closing
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import arena
import arena_league
from arena.engine.kernel import interpreting_rules
from arena.formats.packing import pack, unpack
from arena.play.training import LiveContext
from arena_agents.alphazero.agent import AlphaZero
from arena_agents.alphazero.buffer import ILLEGAL, UNKNOWN, ReplayBuffer
from arena_agents.alphazero.learner import (
    LossResults,
    Targets,
    Weighting,
    loss_grads,
)
from arena_agents.alphazero.targets import OpenGames
from benchmarks.strength import lost_lines
from tests import toys
from tests.support import ask, position

NAN = np.nan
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
    grads, metrics = np.zeros_like(outputs), np.zeros((50, 3), np.float32)
    targets = Targets(policies=stored, values=values)
    weighting = Weighting(value_count=2, squashed=True, value=2.0, auxiliary=0.0)
    loss_grads(50, outputs, targets, weighting, LossResults(grads=grads, metrics=metrics))

    leaf, losses = torch.tensor(outputs, requires_grad=True), torch.nn.functional
    logits = leaf[:, :5].masked_fill(~torch.tensor(masks), -1e9)
    policy_loss = losses.cross_entropy(logits, torch.tensor(wanted))
    shares = torch.tensor((1 + values) / 2)
    value_loss = losses.binary_cross_entropy_with_logits(2 * leaf[:, 5:], shares, reduction="sum")
    (policy_loss + 2.0 * value_loss / 50).backward()
    np.testing.assert_allclose(grads, leaf.grad, atol=1e-6)
    assert metrics[:, 0].mean() == pytest.approx(policy_loss.item(), abs=1e-4)


def test_unknown_auxiliary_targets_and_plain_returns_have_their_own_gradients():
    outputs, grads = np.float32([[0, 2, 0.5, 0.5]]), np.ones((1, 4), np.float32)
    targets = Targets(policies=np.float32([[1]]), values=np.float32([[5, -1, UNKNOWN]]))
    weighting = Weighting(value_count=1, squashed=False, value=2.0, auxiliary=3.0)
    loss_grads(1, outputs, targets, weighting, LossResults(grads, np.zeros((1, 3), np.float32)))
    np.testing.assert_allclose(grads, [[0, 2 * (2 - 5), 3 * (np.tanh(0.5) + 1), 0]], rtol=1e-6)


def rollout_of(steps, *, key=0, carried=None):
    """Return one slot's rollout from steps (actor, score, followed, reward, result) of seat 0.

    An action's score is half the position's. `carried` is the key of the decision at time 0.
    """
    actors, scores, followed, rewards, results = map(
        np.array, zip((0, 0, 1, 0, NAN), *steps, strict=True)
    )
    row, both = np.full((len(actors), 1, 2), -1, np.int32), np.float32([1, -1])
    times = np.flatnonzero((actors >= 0) & ((np.arange(len(row)) > 0) | (carried is not None)))
    row[times, 0, actors[times]] = times
    scores, keys = (
        np.float32(scores[:, None] * both),
        np.r_[carried or -1, key + np.arange(len(steps))],
    )
    return SimpleNamespace(
        row=row,
        outcomes=np.float32(results[:, None, None] * both),
        rewards=np.float32(rewards[:, None, None] * both),
        final_values=np.zeros(row.shape, np.float32),
        extras={
            "scores": scores,
            "action_scores": scores / 2,
            "followed": followed > 0,
            "seat": actors,
            "key": keys,
        },
    )


def open_games(**settings):
    return OpenGames(arena.load_game("tictactoe").spec, AlphaZero(**settings))


def first_seats(revisions):
    return np.concatenate([each.scores[:, 0] for each in revisions[::-1]])


@pytest.mark.parametrize("cuts", [(), (1,), (3,), (1, 2, 3, 4)])
def test_targets_follow_the_game_across_rollouts_but_not_past_a_random_move_or_its_end(cuts):
    steps = [
        (0, 0.1, 1, 0, NAN),
        (1, 0.2, 0, 0, NAN),
        (0, 0.3, 1, 0, NAN),
        (1, 0.4, 1, 1, 1),
        (0, 0.5, 1, 0, NAN),
    ]
    games, targets = open_games(td_lambda=0.5), np.zeros(5)
    for start, end in pairwise((0, *cuts, 5)):
        rollout = rollout_of(
            steps[start:end], key=10 + start, carried=9 + start if start % 4 else None
        )
        saved, games = unpack("games", pack("games", games.save()), ""), open_games(td_lambda=0.5)
        games.restore(saved)
        games.add(
            rollout_of([(0, 0.9, 1, 1, 1)], key=99), first=50, oldest=0
        )  # another collector's
        for first, scores, *_ in games.add(rollout, first=start, oldest=0):
            targets[first : first + len(scores)] = scores[:, 0]
    last = 0.4 + 0.5 * (1 - 0.2)
    expected = [0.1 + 0.5 * (0.2 - 0.05), 0.2, 0.3 + 0.5 * (last - 0.15), last, 0.5]
    np.testing.assert_allclose(targets, expected, atol=1e-6)


def test_a_game_that_the_opponent_ends_gets_its_result_and_its_last_row():
    games = open_games(td_lambda=1.0)
    games.add(rollout_of([(0, 0, 1, 0, NAN)], key=7), first=0, oldest=0)
    rollout = rollout_of(
        [(-1, 0, 1, -1, -1), (0, 0, 1, 0, NAN), (0, 0, 1, 1, 1), (0, 0, 1, 0, NAN)], carried=7
    )
    newest, older = games.add(rollout, first=1, oldest=0)
    assert first_seats([newest, older]).tolist() == [-1, 1, 1, 0]
    assert (older.endings.tolist(), newest.endings.tolist()) == ([0], [3, 3, -1])
    assert list(map(len, games.save())) == [1]  # the older segment has no open game left


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"discount": 0.5}, [0.125, 0.25, 0.5]),
        ({"discount": 0.5, "step_rewards": True}, [2 + 0.5 * (3 + 0.5 * 4), 3 + 0.5 * 4, 4]),
        ({"max_steps": 3}, [0, 0, 0]),
    ],
)
def test_discounts_step_rewards_and_a_cap(settings, expected):
    rollout = rollout_of([(0, 0, 1, 2, NAN), (1, 0, 1, 3, NAN), (0, 0, 1, 4, 1)])
    rollout.final_values[3] = 0.3
    revisions = open_games(td_lambda=1.0, **settings).add(rollout, first=0, oldest=0)
    assert first_seats(revisions).tolist() == expected


def trained(game, steps, *, term_weights=None, **settings):
    """Train one seat's learner, with the game's rules as plain Python."""
    sizes = {"width": 16, "depth": 1, "num_envs": 16, "rollout": 32, "minibatch": 64}
    agent = AlphaZero(simulations=4, exploration=0, opening=0, **sizes | settings)
    learner = agent.learner(game, 0)
    with interpreting_rules():
        context = LiveContext(
            game, "a", learner, {}, {("a",): 1}, steps=steps, seed=0, term_weights=term_weights
        )
        learner.train(context)
    return agent, learner, context


@pytest.mark.slow
def test_shaping_reaches_the_search_the_buffer_and_the_snapshot():
    game, shaping = toys.orchard(), {"picked": (4.0, 4.0)}
    settings = {"step_rewards": True, "auxiliary_weight": 1.0, "value_scale": 50, "td_lambda": 1}
    agent, learner, _ = trained(game, 128, term_weights=shaping, **settings)
    features, values = learner._buffer.save()["rows"][:2]
    by_step = features[:96, :3].argmax(axis=1)  # of the games that have ended
    np.testing.assert_allclose(values[:96], np.c_[5 * (3 - by_step) / 9, np.ones(96)], atol=1e-3)
    assert set(values[96:, 1]) == {UNKNOWN}
    with interpreting_rules():
        decision = ask(agent.player(learner.weights())(game), position(game, []))
    assert (decision.action[0], decision.value[0]) == (0, 15)


@pytest.mark.slow
def test_a_cap_cuts_training_games():
    *_, context = trained(toys.orchard(), 64, step_rewards=True, auxiliary_weight=1.0, max_steps=2)
    assert [(result.games, result.cut) for result in context.results()] == [(32, 32)]


@pytest.mark.slow
def test_a_follower_learns_an_oracles_choices_but_plays_blind():
    game = toys.doors()
    agent, learner, context = trained(game, 1024, oracle=True, replay_ratio=8, learning_rate=0.04)
    assert sum(each.returns[0] for each in context.results()) < 0.7 * 1024  # the follower plays
    with interpreting_rules():
        env = position(game, [], copies=12)
        decision = ask(agent.player(learner.weights())(game, simulations=0), env)
    assert set(env.records["game"]["state"]["prize"]) == {0, 1}
    assert len(np.unique(decision.probabilities, axis=0)) == 1
    np.testing.assert_allclose(decision.probabilities[0], [1 / 3, 2 / 3, 0], atol=0.08)


def test_auxiliary_planes_turn_with_the_board():
    spec = arena.load_game("go,size=5,features=true").spec
    buffer, stone = ReplayBuffer(spec, capacity=1, value_count=1, auxiliary=True), np.eye(26)[[1]]
    buffer.add(
        np.eye(spec.features, dtype="u1")[[1]], np.ones((1, 26), bool), stone, np.full((1, 27), 0.5)
    )
    buffer.revise(np.arange(1), slice(1, 26), np.float32(stone[:, :25]))
    features, _, values = buffer.sample(100, np.random.default_rng(0))
    assert len(set(features.argmax(axis=1))) == 8
    np.testing.assert_array_equal(values, np.c_[[0.5] * 100, features[:, :25], [0.5] * 100])


def stones(cell_of):
    """Two seats put stones on a board of 7 by 7. A cell has two actions, and a table says which."""

    @arena.rule
    def step(state, actions, rewards, rng):
        state.board[cell_of[actions[state.moves % 2]]] += 1
        state.moves += 1
        return state.moves == 6

    @arena.rule
    def observe(state, seat, out):
        out[0] = state.board.reshape(7, 7)

    traits = {"observation": np.dtype(("u1", (1, 7, 7)))}
    return toys.toy(
        step, fields=[("board", "u1", (49,))], actions=98, observe=observe, traits=traits
    )


@pytest.mark.parametrize(
    ("cell_of", "given", "expected"),
    [
        (np.arange(98) % 49, {}, ("mobilenet", "plane")),
        (np.arange(98) // 2, {"simulations": 8}, ("mobilenet", "cell")),
        (np.arange(98) // 2, {"width": 192}, (None, None)),
        (np.arange(98)[::-1] // 2, {}, (None, None)),
        (np.arange(98)[::-1] // 2, {"network": "mobilenet"}, ("mobilenet", "none")),
    ],
)
def test_a_mobilenet_is_the_default_where_actions_lie_on_a_board(cell_of, given, expected):
    with interpreting_rules():
        defaults = AlphaZero.defaults_beside(stones(cell_of), given, shaped=False)
    assert (defaults.get("network"), defaults.get("action_layout")) == expected
    assert "step_rewards" not in defaults


def test_step_rewards_are_the_default_where_they_carry_the_score_or_are_shaped():
    game = toys.counting(paid=True)
    with interpreting_rules():
        assert AlphaZero.defaults_for(toys.orchard())["step_rewards"]
        assert "step_rewards" not in AlphaZero.defaults_for(game)
        assert AlphaZero.defaults_beside(game, {}, shaped=True)["step_rewards"]
        with pytest.raises(arena.ArenaError, match="needs `step_rewards`"):
            AlphaZero.defaults_beside(game, {"step_rewards": False}, shaped=True)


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
