"""Searching for step rewards, over samples of the actions, and with the guided search's options.

All run as plain Python, which compiles nothing and checks every index.
"""

from types import SimpleNamespace

import numpy as np
import pytest

import arena
from arena import GuidedSearch, Kernel, RolloutSearch, load_game, rule
from arena.engine.rng import STREAM
from arena.search import tree
from arena.search.sampled import corrected_logit, sample_edges
from tests import toys
from tests.support import ask, position

ORCHARD, CONNECT4 = toys.orchard(), load_game("connect4")


@pytest.fixture(autouse=True)
def _interpreted(monkeypatch):
    monkeypatch.setattr(Kernel, "__call__", Kernel.interpret)


def guided(game, simulations, *, value=0.0, **options):
    def evaluator(_, seats):
        shapes = (len(seats), game.spec.actions.count), (len(seats), len(game.spec.seats))
        return np.zeros(shapes[0]), np.full(shapes[1], value)

    return GuidedSearch(game, evaluator, simulations, **options)


def rollouts(game, simulations, **options):
    return RolloutSearch(game, simulations, 1.4, **options)


@pytest.mark.parametrize("search", [guided, rollouts])
@pytest.mark.parametrize(
    ("discount", "action", "value"),
    [(1.0, 1, 3 + 3 + 1), (0.5, 1, 3 / 2 + 4 / 4), (0.25, 0, 1 + 1 / 4 + 1 / 16)],
)
def test_finds_the_best_discounted_return(search, discount, action, value):
    decision = ask(search(ORCHARD, 200, discount=discount), position(ORCHARD, []))
    assert (decision.action[0], decision.value[0]) == (action, pytest.approx(value))
    assert decision.extras["simulations"][0] < 200  # it was proven


def test_a_leafs_value_and_a_rollout_are_discounted_too():
    search = guided(ORCHARD, 2, value=8, discount=0.5, lookahead=False)
    assert ask(search, position(ORCHARD, [])).extras["action_scores"].tolist() == [[1 + 8 / 2]]
    game = toys.endless(20)  # a rollout drops what is discounted below a hundredth
    assert ask(rollouts(game, 1, discount=0.5), position(game, [])).value == 2 - 0.5**7


def test_reward_terms_count_by_their_weights():
    search = guided(ORCHARD, 200, discount=1.0)
    search.weigh_terms([2.5])
    decision = ask(search, position(ORCHARD, [0]))  # the pick before does not count
    assert (decision.action[0], decision.value[0]) == (0, 2 * 3.5)
    with pytest.raises(arena.ArenaError, match="1 reward terms, not 2"):
        search.weigh_terms([1, 2])


def test_seats_that_act_at_once_are_paid_and_discounted_once_a_step():
    game = load_game("ipd,rounds=2")
    decision = ask(rollouts(game, 600, discount=0.5), position(game, []))
    assert decision.probabilities[:, 1].min() > 0.85  # defecting
    assert 1 + 1 / 2 < decision.value.min() <= decision.value.max() < 2.6  # it still explores


def test_mcts_goes_by_the_rewards_only_where_the_scores_say_nothing():
    games = ORCHARD, load_game("rps,rounds=3"), toys.relay(penalty=0.1), CONNECT4
    assert list(map(arena.reward_kind, games)) == ["unscored", "summed", "shaped", "final"]
    assert ask(arena.load_player(ORCHARD, "mcts"), position(ORCHARD, [])).value == 7


@pytest.mark.parametrize(
    ("beta", "prior"),
    [([1 / 3] * 3, [5 / 12, 1 / 4, 1 / 3]), ([0.5, 0.3, 0.2], [1 / 4, 1 / 4, 1 / 2])],
)
def test_a_sample_corrects_its_prior(beta, prior):
    weights = np.exp(list(map(corrected_logit, np.log([0.5, 0.3, 0.2]), [1, 1, 2], beta)))
    np.testing.assert_allclose(weights / weights.sum(), prior)


def test_edges_are_drawn_with_replacement_from_the_policy():
    policy, counts = np.array([0.1, 0.0, 0.6, 0.3]), np.zeros((2000, 4))
    rng = np.zeros(1, STREAM).view(np.recarray)[0]
    for drawn in counts:
        edges = np.zeros(4, tree.edge_dtype(1)).view(np.recarray)
        edges.action, edges.prior, edges.logit = range(4), policy, np.log(policy + 1e-30)
        node, header = SimpleNamespace(first=0, end=4), SimpleNamespace(rng=rng, edges=4)
        with np.errstate(over="ignore"):
            sample_edges(SimpleNamespace(header=header, edges=edges), node, 5)
        drawn[edges.action[: header.edges]] = np.exp(edges.logit[: node.end])
    np.testing.assert_allclose(counts.sum(axis=1), 5, rtol=1e-5)
    np.testing.assert_allclose(counts.mean(axis=0), 5 * policy, atol=0.08)
    np.testing.assert_allclose(counts.var(axis=0), 5 * policy * (1 - policy), atol=0.12)


def name_a_number(actions):
    """One seat names two numbers, and scores their mean share of the greatest."""

    @rule
    def step(state, actions, rewards, rng):
        state.moves, state.total = state.moves + 1, state.total + actions[0]
        return state.moves == 2

    @rule
    def outcome(state, scores):
        scores[0] = state.total / (2 * actions)

    rules = {"acts": toys.everyone, "outcome": outcome}
    return toys.toy(
        step, fields=[("total", np.int64)], seats=arena.rivals(1), actions=actions, **rules
    )


@pytest.mark.parametrize("search", [rollouts, guided])
def test_sampled_nodes_stay_small_and_prove_nothing_of_the_rest(search):
    game = name_a_number(150)
    options = {"lookahead": False, "candidates": 4} if search is guided else {}
    policy = search(game, 60, samples=6, **options)
    ask(policy, position(game, []))
    trees = policy._buffer.trees
    nodes = trees.nodes[0, : trees.headers["nodes"][0]]
    sizes = nodes["end"] - nodes["first"]
    assert sizes[0] == (150 if search is guided else len(nodes) - 1)
    assert 3 < sizes[1:].min() <= sizes[1:].max() <= 6
    assert trees.headers["edges"][0] == sizes.sum()
    assert (nodes["proof"] == tree.NONE).all()


def test_fewer_candidates_are_searched_deeper():
    policy = guided(CONNECT4, 12, candidates=2)
    ask(policy, position(CONNECT4, []))
    assert sorted(policy._buffer.trees.edges["visits"][0, :7]) == [0] * 5 + [6, 6]


def test_without_the_lookahead_a_win_must_be_visited_to_be_seen():
    env = position(CONNECT4, [6, 0, 6, 0, 6, 1])
    assert ask(guided(CONNECT4, 1), env).action == 6
    assert ask(guided(CONNECT4, 1, lookahead=False), env).action == 0


@pytest.mark.parametrize(("min_spread", "spread"), [(0.001, 0.06), (0.1, 0.2)])
def test_values_can_be_scaled_by_their_spread(min_spread, spread):
    after = np.linspace(0.03, -0.03, 7)

    def evaluator(observations, seats):
        own = observations[:, 1, -1] @ after
        return np.zeros((len(seats), 7)), np.c_[own, -own]

    search = GuidedSearch(CONNECT4, evaluator, 7, value_scale=0.1, min_spread=min_spread)
    improved = np.exp((50 + 1) * 0.1 * after / spread)  # as mctx, but for the floor
    probabilities = ask(search, position(CONNECT4, [])).probabilities[0]
    np.testing.assert_allclose(probabilities, improved / improved.sum(), rtol=1e-4)


def test_an_oracle_finds_the_hidden_prize():
    game = toys.doors()
    env = position(game, [], copies=12)
    request = SimpleNamespace(
        simulator=env, seat=np.zeros(12, int), mask=env.masks[:, 0], training=False, limits=None
    )
    assert np.array_equal(
        guided(game, 4, oracle=True).act(request).action, env.records["game"]["state"]["prize"]
    )
    with pytest.raises(arena.ArenaError, match="would cheat"):
        guided(game, 4)


@pytest.mark.parametrize(
    "options", [{"discount": 1.5}, {"samples": -1}, {"candidates": 0}, {"min_spread": 0.0}]
)
def test_refusals(options):
    with pytest.raises(arena.ArenaError, match=next(iter(options))):
        guided(ORCHARD, 4, **options)
