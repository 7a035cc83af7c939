"""Every search against exact answers."""

import math
from functools import cache

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms.minimax import alpha_beta_search

import arena
from arena import AlphaBeta, GuidedSearch, Kernel, RolloutSearch, load_game, load_player, rule
from arena.play.scheduler import ask
from arena.search import tree
from arena.search.gumbel import considered_visits
from tests import toys
from tests.support import position


def uninformed(game):
    """An evaluator that likes all actions alike and expects an even score."""
    even, seats = sum(game.spec.score_range) / 2, len(game.spec.seats)
    return lambda _, who: (
        np.zeros((len(who), game.spec.actions.count)),
        np.full((len(who), seats), even),
    )


SEARCHES = {
    "rollouts": lambda game, simulations: RolloutSearch(game, simulations, 1.4),
    "guided": lambda game, simulations: GuidedSearch(game, uninformed(game), simulations),
}
TREE_SEARCHES = pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
# Loaded once, so that their kernels are too.
TICTACTOE, CONNECT4, KUHN = map(load_game, ("tictactoe", "connect4", "kuhn"))


def decide(policy, env):
    return ask(policy, env, *np.nonzero(env.acting))


@cache
def solved_tictactoe():
    """For one line to each position, the mover's result after each action, by OpenSpiel's rules."""
    known = {}

    def first_players_value(state):
        if state.is_terminal():
            return state.returns()[0]
        sign = 1 - 2 * state.current_player()
        if str(state) not in known:
            results = {a: sign * first_players_value(state.child(a)) for a in state.legal_actions()}
            known[str(state)] = state.history(), results
        return sign * max(known[str(state)][1].values())

    first_players_value(pyspiel.load_game("tic_tac_toe").new_initial_state())
    return list(zip(*known.values(), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SEARCHES, "minimax"])
def test_solves_every_position_of_tictactoe(name):
    lines, results = solved_tictactoe()
    policy = SEARCHES[name](TICTACTOE, 20_000) if name in SEARCHES else AlphaBeta(TICTACTOE, 9)
    found = arena.analyze(TICTACTOE, policy, lines)
    assert len(found) == 4520
    assert all(r[f.action] == max(r.values()) for f, r in zip(found, results, strict=True))
    decisive = [
        (f.value, max(r.values())) for f, r in zip(found, results, strict=True) if max(r.values())
    ]
    np.testing.assert_allclose(*zip(*decisive, strict=True), atol=1e-6)


@TREE_SEARCHES
def test_a_proof_ends_the_search(search):
    decision = decide(search(CONNECT4, 100_000), position(CONNECT4, [2, 2, 3, 3]))
    assert decision.action[0] in (1, 4)  # either makes two threats
    assert decision.value[0] == 1
    assert decision.extras["simulations"][0] < 2000


@TREE_SEARCHES
@pytest.mark.parametrize("stones", [4, 5, 6, 7, 9])
def test_three_seats_with_extra_turns(search, stones):
    game = pile_of(9)
    env = position(game, [])
    env.records["game"]["state"]["left"] = stones
    decision = decide(search(game, 3000), env)
    # Taking two keeps the turn, so that it can go on until three or fewer are left.
    assert (decision.action[0], decision.value[0]) == (1, 1)


@cache
def pile_of(stones):
    return toys.pile(stones=stones)


@TREE_SEARCHES
@pytest.mark.parametrize(("sure", "action"), [(0.55, 1), (0.8, 0)])
def test_chance_is_averaged_and_never_foreseen(search, sure, action):
    # The gamble is worth 2/3 if one reacts to the die, 1/2 if not, and 1 to a seer.
    game = toys.gamble(sure=sure)
    decision = decide(search(game, 4000), position(game, [], copies=20))
    assert set(decision.action) == {action}
    assert decision.value.mean() == pytest.approx(max(sure, 2 / 3), abs=0.03)


@TREE_SEARCHES
def test_hidden_cards_change_nothing(search):
    env, policy, decisions = position(KUHN, [], copies=16), search(KUHN, 300), []
    for theirs in (0, 2):
        env.records["game"]["state"]["cards"] = 1, theirs
        decisions.append(decide(policy, env.fork(np.arange(16), env.keys)))
    np.testing.assert_array_equal(*(each.probabilities for each in decisions))
    np.testing.assert_array_equal(*(each.value for each in decisions))
    assert abs(decisions[0].value.mean()) < 0.6


def test_information_set_search_wins_chips_from_a_random_player():
    assert arena.match("leduc", ["mcts,simulations=200", "random"]).players[0].mean_return > 0.7


@TREE_SEARCHES
def test_simultaneous_seats_cannot_see_each_others_choice(search):
    highest, rps = toys.highest(), load_game("rps,rounds=1")
    assert set(decide(search(highest, 200), position(highest, [], copies=4)).action) == {2}
    # One who saw the other's throw would expect 1, and one who was seen -1.
    assert abs(decide(search(rps, 500), position(rps, [], copies=100)).value.mean()) < 0.25


def test_simultaneous_moves_near_the_mixed_equilibrium():
    # By indifference, both seats choose place 0 two times in five, and the hider expects -0.2.
    game = toys.hide_and_seek()
    decision = decide(RolloutSearch(game, 5000, 1.4), position(game, [], copies=200))
    assert np.abs(decision.probabilities[:, 0] - 0.4).mean() < 0.04
    assert (decision.action == 0).mean() == pytest.approx(0.4, abs=0.08)
    assert decision.value[::2].mean() == pytest.approx(-0.2, abs=0.03)


@TREE_SEARCHES
def test_compiled_interpreted_and_batched_searches_agree(search, monkeypatch):
    env = position(CONNECT4, [3, 3, 2, 4, 2], copies=5)
    together = decide(search(CONNECT4, 24), env)
    monkeypatch.setattr(tree, "CACHE_BYTES", 0)
    monkeypatch.setattr(tree, "FEWEST_TREES", 2)
    np.testing.assert_array_equal(decide(search(CONNECT4, 24), env).value, together.value)
    monkeypatch.setattr(Kernel, "__call__", Kernel.interpret)
    np.testing.assert_allclose(decide(search(CONNECT4, 24), env).value, together.value, atol=1e-5)


@TREE_SEARCHES
def test_a_full_tree_stays_in_bounds(search, monkeypatch):
    monkeypatch.setattr(tree, "MANY_ACTIONS", 0)
    monkeypatch.setattr(tree, "USUAL_BRANCHING", 1)
    monkeypatch.setattr(Kernel, "__call__", Kernel.interpret)  # which checks every index
    decision = decide(search(CONNECT4, 30), position(CONNECT4, [3]))
    assert decision.extras["simulations"][0] == 30


def test_sequential_halving_follows_the_published_schedule():
    assert [considered_visits(16, 32, n) for n in range(32)] == [0] * 16 + [1] * 8 + [2] * 4 + [
        3
    ] * 4
    assert [considered_visits(1, 3, n) for n in range(3)] == [0, 1, 2]
    assert [considered_visits(3, 12, n) for n in range(12)] == [0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4]


def test_the_improved_policy_follows_the_formula():
    logits, after = np.log([0.05, 0.1, 0.15, 0.3, 0.25, 0.09, 0.06]), np.linspace(0.3, -0.3, 7)

    def evaluator(observations, seats):
        own = (observations[:, 1, -1] @ after + 0.1 * (seats == 0)).astype(np.float32)
        return np.tile(logits, (len(seats), 1)), np.c_[own, -own]

    decision = decide(GuidedSearch(CONNECT4, evaluator, 3), position(CONNECT4, []))
    tried = np.isin(np.arange(7), (2, 3, 4))  # without noise, the three likeliest
    mixed = (0.1 + 3 * np.average(after[tried], weights=np.exp(logits[tried]))) / 4
    improved = np.exp(logits + (50 + 1) * 0.2 / 2 * np.where(tried, after, mixed))
    np.testing.assert_allclose(decision.probabilities[0], improved / improved.sum(), rtol=1e-4)
    assert decision.action[0] == np.where(tried, improved, 0).argmax()


def test_gumbel_noise_samples_the_prior():
    prior = np.array([0.05, 0.1, 0.15, 0.3, 0.25, 0.09, 0.06])

    def evaluator(observations, seats):
        return np.tile(np.log(prior), (len(seats), 1)), np.zeros((len(seats), 2))

    policy = GuidedSearch(CONNECT4, evaluator, 4, temperature=1)
    chosen = decide(policy, position(CONNECT4, [], copies=8000)).action
    assert np.bincount(chosen) / 8000 == pytest.approx(prior, abs=0.015)


def test_alpha_beta_matches_openspiel_with_the_same_heuristic():
    game, generator = pyspiel.load_game("connect_four"), np.random.default_rng(0)
    windows = [
        [(row + k * up, column + k * right) for k in range(4)]
        for row, column in np.ndindex(6, 7)
        for up, right in ((0, 1), (1, -1), (1, 0), (1, 1))
        if row + 3 * up < 6 and 0 <= column + 3 * right < 7
    ]

    def open_lines(state, seat):
        board, own, other = str(state).split(), "xo"[seat], "ox"[seat]
        held = [{board[row][column] for row, column in window} for window in windows]
        return sum((other not in marks) - (own not in marks) for marks in held) / 69

    policy = AlphaBeta(CONNECT4, 3)
    for _ in range(12):
        state = game.new_initial_state()
        for move in generator.integers(7, size=6):
            state.apply_action(move)
        value, _ = alpha_beta_search(game, state, lambda end: open_lines(end, 0), 3, 0)
        assert arena.analyze(CONNECT4, policy, [state.history()])[0].value == pytest.approx(value)


def test_alpha_beta_follows_extra_turns_and_wins_quickly():
    assert decide(AlphaBeta(pile_of(9), 4), position(pile_of(9), [])).action[0] == 1
    found = arena.analyze(CONNECT4, AlphaBeta(CONNECT4, 5), [[2, 2, 3, 3, 4, 4]])[0]
    assert np.flatnonzero(found.probabilities).tolist() == [1, 5]


@pytest.mark.parametrize(
    ("game", "player", "message"),
    [
        ("kuhn", "minimax", "hidden information"),
        ("rps", "minimax", "simultaneous moves"),
        ("connect4", "minimax,depth=0", "1 to 64"),
        ("connect4", "mcts,simulations=0", "1 to 1,048,576"),
        ("connect4", f"mcts,simulations={math.factorial(20)}", "1 to 1,048,576"),
    ],
)
def test_refusals(game, player, message):
    with pytest.raises(arena.ArenaError, match=message):
        load_player(game, player)


def test_hidden_information_without_resample_is_refused():
    @rule
    def step(state, actions, rewards, rng):
        return True

    with pytest.raises(arena.ArenaError, match="no `resample`"):
        load_player(toys.toy(step, traits={"hidden_information": True}), "mcts")
