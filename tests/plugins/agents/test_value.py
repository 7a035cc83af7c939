"""The value agent and its search. One small game is compiled; the search is also interpreted."""

from functools import cache
from itertools import product
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import arena
import arena_league
from arena import ArenaError, BestFirstSearch, draw, rule
from arena.plugins.registry import registry
from arena.search import best_first
from arena_agents.value.agent import Value
from arena_agents.value.features import find_board, survey
from arena_agents.value.learner import value_targets
from arena_agents.value.network import ValueNetwork
from tests import toys
from tests.support import ask, position

ROWS, COLUMNS = 3, 6
CELLS = ROWS * COLUMNS
LEAGUE = """
game = "heaps"
schedule_rounds = 2
agent = { name = "value", num_envs = 32, rollout = 256, play_simulations = 4 }
evaluation = { games = 4, exploitability = false }
members.main = { kind = "main", steps = 2048 }
members.hunter = { kind = "main_exploiter", steps = 256 }
"""


def heaps():
    """Raise a cell, or lower it for seat 1, by 1 or 2 at random. Reaching 3 or -3 wins."""

    @rule
    def acts(state, seat):
        return state.mover == seat

    @rule
    def step(state, actions, rewards, rng):
        seat, size = state.mover, 1 + draw(rng, 2)
        state.cells[actions[seat]] += size * (1 - 2 * seat)
        state.moves += 1
        state.mover = seat if size == 1 and state.moves % 3 == 0 else 1 - seat
        if abs(state.cells[actions[seat]]) >= 3:
            state.won = 1 - 2 * seat
        return state.won != 0

    @rule
    def observe(state, seat, out):
        for cell in range(CELLS):
            out.board[0, cell // COLUMNS, cell % COLUMNS] = state.cells[cell] * (1 - 2 * seat)
        out.clock[0] = state.moves / 7

    @rule
    def outcome(state, scores):
        scores[0], scores[1] = state.won, -state.won

    observation = np.dtype([("board", "i1", (1, ROWS, COLUMNS)), ("clock", "f4", (1,))])
    return toys.toy(
        step,
        fields=[("cells", np.int8, (CELLS,)), ("mover", np.int64), ("won", np.int64)],
        actions=CELLS,
        step_limit=30,
        traits={"chance": True, "observation": observation},
        **{part.__name__: part for part in (acts, observe, outcome)},
    )


@arena.hookimpl
def register_environments(register):
    register("heaps", heaps)


@pytest.fixture(scope="module")
def game():
    return heaps()


@pytest.fixture
def learner(game):
    learner = Value().learner(game, 0)
    vector = learner._network.vector
    vector += np.random.default_rng(0).normal(0, 0.05, len(vector))
    return learner


def plain_value(network, weights, views):
    """The network of torch's own layers, for views [2, features]."""
    spacing, lowest, highest = network.weights()["knots"]
    amounts = [[], []]  # each knot's share is a hat function
    for view, feature in product(range(2), range(views.shape[1])):
        knots = np.arange(lowest[feature], highest[feature] + 1)
        hats = [
            np.interp(views[view, feature] / spacing[feature], knots, knots == k) for k in knots
        ]
        amounts[view] += list(np.array(hats)[knots != 0])
    amounts = torch.tensor(amounts, dtype=torch.float32)
    dense = (amounts @ weights["table"] + weights["bias"]).clamp(0, 1) ** 2
    planes = len(weights["kernels"]) // 5
    board = amounts[0, : CELLS * planes].reshape(1, ROWS, COLUMNS, planes).permute(0, 3, 1, 2)
    kernels = weights["kernels"].reshape(planes, 5, 5, -1).permute(0, 3, 1, 2)
    sums = torch.nn.functional.conv_transpose2d(board, kernels, padding=2)[0].permute(1, 2, 0)
    cells = (sums.reshape(ROWS, -1) + weights["cell_bias"]).clamp(0, 1) ** 2
    pooled = (cells * weights["cell_output"]).reshape(CELLS, -1).sum(0)
    hidden = torch.cat([dense.ravel(), pooled]) @ weights["mixing"] + weights["hidden_bias"]
    mixed = hidden.clamp(0, 1) ** 2 * weights["hidden_output"]
    return ((dense * weights["output"]).sum() + pooled.sum() + mixed.sum()).tanh()


def as_tensors(record):
    return {name: torch.tensor(record[name], requires_grad=True) for name in record.dtype.names}


@pytest.mark.slow
def test_incremental_values_are_those_of_a_plain_network(game, learner):
    """Each position that the search expanded must be worth its best move's mean outcome."""
    network, weights = learner._network, as_tensors(learner._network.record[0])
    search = network.search(3, examples=4, visit_bonus=5.0)
    found = ask(search, position(game, [7]))
    views = game.spec.flatten(found.extras["observations"][0, 2])  # a leaf's parent
    moves, worth = round(views[0, -1] * 7) + 1, np.zeros(CELLS)
    for cell, size in product(range(CELLS), (1, 2)):
        board = views[0, :CELLS] + size * (np.arange(CELLS) == cell)
        sign = 1 if size == 1 and moves % 3 == 0 else -1
        after = np.array([[*(side * board), moves / 7] for side in (sign, -sign)])
        value = 0.99 * sign * plain_value(network, weights, after).item()
        worth[cell] += (1 if board[cell] >= 3 else value) / 2
    assert found.extras["values"][0, 2] == pytest.approx(worth.max(), abs=1e-4)


@pytest.mark.slow
def test_the_gradient_matches_autograd(game, learner):
    network, rng = learner._network, np.random.default_rng(1)
    views = np.zeros((6, 2), network.architecture.features.view)
    views["numbers"][..., :CELLS] = rng.integers(-2, 3, (6, 2, CELLS)) * (rng.random(CELLS) < 0.4)
    views["numbers"][..., CELLS] = rng.random((6, 2))
    targets, weights = rng.uniform(-1, 1, 6).astype(np.float32), as_tensors(network.record[0])
    values = [plain_value(network, weights, each[:, : CELLS + 1]) for each in views["numbers"]]
    chances = (1 + torch.stack(values)) / 2, torch.tensor((1 + targets) / 2)
    torch.nn.functional.binary_cross_entropy(*chances, reduction="sum").backward()
    learner._fitter.step(views, targets, np.arange(6), 0.0, rng)
    for name, tensor in weights.items():
        assert tensor.grad.any()
        assert learner._fitter._grads[name].sum(axis=0) == pytest.approx(tensor.grad, abs=1e-4)


@pytest.mark.slow
def test_a_league_learns_and_resumes_as_if_unbroken(monkeypatch):
    monkeypatch.setattr("arena_agents.value.distillation.MAX_ROWS", 1 << 13)  # the game is tiny
    registry().add_file(Path(__file__))
    Path("league.toml").write_text(LEAGUE)
    arena_league.run("league.toml", out="whole", rounds=2, settings={"threads": 2})
    arena_league.run("league.toml", out="parts", rounds=1, settings={"threads": 1})
    arena_league.resume("parts", rounds=2)
    lines = [[], [3], [3, 9]]
    whole, parts = (arena.analyze("heaps", f"{run}@main", lines) for run in ("whole", "parts"))
    assert [each.value for each in whole] == [each.value for each in parts]
    record = arena.match("heaps", ["whole@main,simulations=0", "random"], games=100).players[0]
    assert record.score > 0.85

    arena.export("whole@main", "copy.onnx", game="heaps")
    model = pytest.importorskip("onnxruntime").InferenceSession("copy.onnx")
    env = arena.make_env(arena.load_game("heaps"), 1)
    env.reset(0)
    seen = env.observations[:, 0]
    inputs = {name: seen[name] if seen.dtype.names else seen for name in env.spec.observed}
    copied = model.run(["probabilities"], inputs | {"mask": env.masks[:, 0]})[0][0]
    (teacher,) = arena.analyze("heaps", "whole@main,simulations=4", [[]])
    assert copied.argmax() == teacher.action


@pytest.mark.slow
def test_seconds_replace_simulations_and_temperature_varies_play(game, learner):
    player, env = Value().player(learner.weights()), position(game, [], copies=3)
    shallow, timed = (ask(player(game, simulations=0, seconds=s), env) for s in (None, 0.02))
    assert (timed.value != shallow.value).all()
    many = position(game, [], copies=400)
    drawn = ask(player(game, simulations=0, temperature=1), many)
    shares = np.bincount(drawn.action, minlength=CELLS) / 400
    assert shares == pytest.approx(drawn.probabilities[0], abs=0.08)
    assert set(ask(player(game, simulations=0), many).action) == {drawn.probabilities[0].argmax()}


@pytest.mark.slow
def test_an_engines_limits_replace_the_default_search_but_not_a_given_one(game, learner):
    player, env = Value(play_simulations=1).player(learner.weights()), position(game, [])

    def value(limits=None, **options):
        return ask(player(game, **options), env, limits=limits).value.item()

    stopped = Event()
    stopped.set()
    assert value(arena.Limits(nodes=50)) == value(simulations=50) != value()
    assert value(arena.Limits(seconds=60), simulations=1) == value()
    assert value(arena.Limits(seconds=60, stop=stopped)) == value(simulations=2)


@rule
def prepare_nothing(weights, work, state, is_root):
    pass


@rule
def know_nothing(weights, work, state, seat):
    return 0.0


@pytest.fixture
def blind(monkeypatch):
    """Makes searches that have no estimates, and that run as plain Python."""
    monkeypatch.setattr(best_first, "Kernel", lambda body: arena.Kernel(body).interpret)
    nothing = np.dtype([("unused", np.int64)])
    rules = {"prepare": prepare_nothing, "estimate": know_nothing, "work_space": nothing}
    return lambda game, size, **more: BestFirstSearch(
        game, size, weights=np.zeros(1, nothing), **rules, **more
    )


def first_decision(policy, game):
    env = arena.make_env(game, 1, interpret=True)
    env.reset(0)
    return ask(policy, env)


def take_away(stones, *, dice=False):
    """Take one to three stones; two earns another turn. With dice, a six also takes up to two."""

    @rule
    def step(state, actions, rewards, rng):
        state.taken += actions[state.mover] + 1
        if dice and draw(rng, 6) == 5:
            state.taken += draw(rng, 3)
        if state.taken < stones and actions[state.mover] != 1:
            state.mover = 1 - state.mover
        return state.taken >= stones

    @rule
    def acts(state, seat):
        return state.mover == seat

    @rule
    def outcome(state, scores):
        scores[1 - state.mover] = 10  # the last stone loses

    @cache
    def exact(left):
        """Each action's chance of winning."""
        extras = [(0, 5 / 6), *((extra, 1 / 18) for extra in range(3))] if dice else [(0, 1)]
        return [
            sum(
                p * (max(exact(rest)) if action == 1 else 1 - max(exact(rest)))
                for extra, p in extras
                if (rest := left - action - 1 - extra) > 0
            )
            for action in range(3)
        ]

    fields, traits = [("taken", "i8"), ("mover", "i8")], {"score_range": (0, 10), "chance": dice}
    game = toys.toy(step, fields=fields, actions=3, traits=traits, acts=acts, outcome=outcome)
    return game, exact(stones)


@pytest.mark.parametrize(("stones", "dice"), [(1, False), (5, False), (7, False), (3, True)])
def test_the_search_solves_games_with_extra_turns_and_dice(blind, stones, dice):
    game, exact = take_away(stones, dice=dice)
    found = first_decision(blind(game, 10_000), game)
    assert found.value[0] == pytest.approx(10 * max(exact), abs=1e-2)
    assert exact[found.action[0]] == max(exact)


def test_outcomes_too_many_to_list_are_sampled(blind):
    @rule
    def step(state, actions, rewards, rng):
        state.won = arena.uniform(rng) < (0.6, 0.8)[actions[0]]
        return True

    @rule
    def outcome(state, scores):
        scores[0], scores[1] = 2 * state.won - 1, 1 - 2 * state.won

    game = toys.toy(step, fields=[("won", "i8")], traits={"chance": True}, outcome=outcome)
    found = first_decision(blind(game, 1, outcomes=400), game)
    assert (found.action[0], found.value[0]) == (1, pytest.approx(0.6, abs=0.12))


def test_a_game_cut_at_its_step_limit_is_scored_there(blind):
    @rule
    def step(state, actions, rewards, rng):
        state.lead += (actions[state.moves % 2] + 1) * (1 - 2 * (state.moves % 2))
        state.moves += 1
        return False

    @rule
    def outcome(state, scores):
        scores[0], scores[1] = state.lead / 4, -state.lead / 4

    game = toys.toy(step, fields=[("lead", "i8")], step_limit=3, outcome=outcome)
    found = first_decision(blind(game, 100), game)
    assert (found.action[0], found.value[0]) == (1, pytest.approx(0.5, abs=1e-3))


def test_targets_follow_the_game_until_a_random_move():
    # One slot: a carried decision, then seats 0, 1, 1 (at random) and 0, which then loses.
    row = np.full((5, 1, 2), -1)
    row[np.arange(5), 0, [1, 0, 1, 1, 0]] = np.arange(5)
    outcomes = np.full((5, 1, 2), np.nan)
    outcomes[4, 0] = -1, 1
    values = np.array([[9, 9], [0.1, 0.7], [0.2, np.nan], [0.4, 0.3], [0.6, 0.5]], np.float32)
    extras = {"values": values, "followed": np.array([1, 1, 1, 0, 1], bool)}
    rollout = SimpleNamespace(row=row, outcomes=outcomes, extras=extras)
    expected = [[np.nan, np.nan], [-0.1, 0.7], [0.3, np.nan], [0.4, 0.3], [-0.2, 0.5]]
    spec = arena.load_game("tictactoe").spec
    np.testing.assert_allclose(value_targets(rollout, spec, 0.5), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "channels_last", "board", "fifth"),
    [
        ((2, 3, 4), False, (3, 4), (0, 5)),
        ((3, 4, 2), True, (3, 4), (1, 2)),
        ((3, 4), False, (3, 4), (0, 5)),
        ((2, 24), False, (0, 0), (-1, 0)),
        ((24,), True, (0, 0), (-1, 0)),
    ],
)
def test_finds_the_board(shape, channels_last, board, fifth):
    traits = {"observation": np.dtype((np.uint8, shape)), "channels_last": channels_last}
    found = find_board(toys.toy(toys.no_setup, traits=traits).spec)
    assert (found.shape, (found.plane[5], found.cell[5])) == (board, fifth)


@pytest.mark.parametrize(
    ("name", "reason"),
    [("kuhn", "hidden information"), ("rps", "simultaneous"), ("hearts", "two rival seats")],
)
def test_refuses_other_kinds_of_game(name, reason):
    with pytest.raises(ArenaError, match=f"{reason}.*Use the agent ppo"):
        arena_league.run(name, out="run", rounds=1, settings={"agent": {"name": "value"}})


@pytest.mark.slow
def test_refuses_weights_that_do_not_fit(game):
    weights = ValueNetwork(game, Value(), survey(game).knots).weights()
    for damage in ({"vector": weights["vector"][1:]}, {"knots": -weights["knots"]}):
        with pytest.raises(ArenaError, match="do not fit"):
            Value().player(weights | damage)(game)
