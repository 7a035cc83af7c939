"""Searches that are limited by time. The clock is a fake one, except in one test."""

import time
from itertools import count
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

import arena
from arena import Default, GuidedSearch, Limits, load_player
from arena.engine.cpu import using_threads
from arena.formats.snapshot import Snapshot
from arena.play.scheduler import ask
from arena.search import budgets
from tests.arena.search.test_search import CONNECT4, TICTACTOE, uninformed
from tests.support import ROOT, position


@pytest.fixture
def ticking(monkeypatch):
    """A clock that gains about a millisecond whenever it is read."""
    ticks = count()
    monkeypatch.setattr(budgets, "time", SimpleNamespace(perf_counter=lambda: next(ticks) / 1024))


def decide(player, moves=(), *, copies=1, game=CONNECT4, **limits):
    env = position(game, moves, copies)
    asked = Limits(**limits) if limits else None
    return ask(load_player(game, player), env, *np.nonzero(env.acting), limits=asked)


def test_a_search_in_slices_is_the_search_in_one_piece(ticking):
    for timed, plain, moves in (
        ("mcts,simulations=3000,seconds=100", "mcts,simulations=3000", [3, 3]),
        ("minimax,depth=5,seconds=100", "minimax,depth=5", [3, 3, 2]),
    ):
        sliced, whole = (decide(player, moves, copies=3) for player in (timed, plain))
        for part in ("action", "probabilities", "value"):
            np.testing.assert_array_equal(getattr(sliced, part), getattr(whole, part))


@pytest.mark.parametrize(
    ("name", "work", "default"), [("mcts", "simulations", 1000), ("minimax", "depth", 4)]
)
def test_seconds_replace_the_default_size_for_each_row_of_a_batch(ticking, name, work, default):
    with using_threads(1):
        alone, batch = (decide(f"{name},seconds=0.1", copies=n).extras[work] for n in (1, 5))
    assert alone[0] > default
    assert set(batch) == {alone[0]}
    assert decide(f"{name},seconds=0.1,{work}={default}").extras[work][0] == default
    assert decide(f"{name},seconds=0.004").extras[work][0] < default


def test_a_lone_timed_search_grows_another_tree_on_each_core(ticking):
    with using_threads(1):
        one = decide("mcts,seconds=0.05", [3, 3])
    with using_threads(2):
        two, blocks = (decide("mcts,seconds=0.05", moves) for moves in ([3, 3], [0, 6, 0, 6, 0]))
    assert two.extras["simulations"][0] == 2 * one.extras["simulations"][0]
    assert two.probabilities.sum() == pytest.approx(1)
    assert not np.allclose(one.probabilities, two.probabilities)
    assert blocks.action[0] == 0


def test_minimax_plays_by_the_last_depth_that_it_finished(ticking):
    timed = decide("minimax,seconds=0.08", [3])
    assert timed.value[0] == decide(f"minimax,depth={timed.extras['depth'][0]}", [3]).value[0]


def test_a_known_result_ends_the_search_whatever_the_time():
    assert decide("mcts,seconds=1000", [2, 2, 3, 3]).value[0] == 1
    assert decide("minimax,seconds=1000", [2, 2, 3, 3]).extras["depth"][0] == 3
    assert decide("minimax,seconds=1000", game=TICTACTOE).extras["depth"][0] == 9


def test_a_requests_limits_replace_defaults_but_not_options():
    assert decide("mcts", nodes=1500).extras["simulations"][0] == 1500
    assert decide("mcts,simulations=1200", nodes=1500).extras["simulations"][0] == 1200
    assert decide("mcts", depth=2).extras["simulations"][0] == 1000
    stop = Event()
    stop.set()
    with using_threads(1):
        assert decide("mcts", seconds=1000, stop=stop).extras["simulations"][0] == 1
    assert decide("minimax", seconds=1000, stop=stop).extras["depth"][0] == 1


def test_a_guided_search_fills_its_time_alone_and_in_a_batch(monkeypatch):
    now, evaluate = [0.0], uninformed(CONNECT4)
    monkeypatch.setattr(budgets, "time", SimpleNamespace(perf_counter=lambda: now[0]))

    def evaluator(observations, seats):  # a millisecond a call, but the first one compiles
        now[0] += 0.001 if now[0] else 60
        return evaluate(observations, seats)

    def search(simulations, copies=1, **options):
        env = position(CONNECT4, [], copies)
        policy = GuidedSearch(CONNECT4, evaluator, simulations, **options)
        return ask(policy, env, *np.nonzero(env.acting))

    timed = search(Default(8), copies=3, seconds=0.4)
    assert timed.extras["simulations"] == pytest.approx(300, abs=101)
    assert timed.extras["simulations"][1:] == pytest.approx(400, abs=10)
    assert now[0] - 60 <= 3 * 0.41
    capped, plain = search(300, seconds=10), search(300)
    np.testing.assert_array_equal(capped.probabilities, plain.probabilities)
    assert capped.value == plain.value
    assert search(Default(8), seconds=1e-6).probabilities.sum() == pytest.approx(1)


@pytest.mark.slow
def test_a_trained_player_takes_seconds():
    path = ROOT / "tests" / "stored" / "format1" / "best.msgpack"
    game = arena.load_game(Snapshot.from_bytes(path.read_bytes(), "best").game["name"])
    timed = decide(f"{path},seconds=5,simulations=3", game=game)
    assert timed.extras["simulations"][0] == 3
    assert decide(f"{path},seconds=0.2", game=game).extras["simulations"][0] > 3
    with pytest.raises(arena.ArenaError, match="asks for none"):
        load_player(game, path, seconds=1, simulations=0)


@pytest.mark.parametrize("name", ["mcts", "minimax"])
def test_a_move_takes_its_seconds(name):
    decide(f"{name},seconds=0.001")
    start = time.perf_counter()
    decide(f"{name},seconds=0.1")
    assert 0.1 <= time.perf_counter() - start < 2


@pytest.mark.parametrize("player", ["mcts,seconds=0", "minimax,seconds=-1", "mcts,seconds=1e9"])
def test_refusals(player):
    with pytest.raises(arena.ArenaError, match="above 0 and at most 86,400"):
        load_player(CONNECT4, player)
