"""Liar's Dice and the phantom games, against OpenSpiel and published values.

Variants run interpreted, since each would compile kernels of its own.
"""

import numpy as np
import pytest

import arena
import arena_league
from arena.engine.kernel import interpreting_rules
from arena.solving.enumeration import sequence_form
from arena.viewer.views import view_of
from tests.plugins.games import oracles
from tests.support import position, random_actions


@pytest.mark.parametrize("compare", [oracles.liars_dice, oracles.dark_hex, oracles.phantom_ttt])
def test_the_usual_games_agree_with_openspiel(compare):
    assert compare(300) > 900


def test_the_variants_agree_with_openspiel():
    with interpreting_rules():
        assert oracles.liars_dice(40, dice=3, sides=4) > 100
        assert oracles.phantom_ttt(40, abrupt=True) > 300
        assert oracles.dark_hex(20, size=4, abrupt=True) > 300
        assert oracles.dark_hex(6, size=7) > 300


@pytest.mark.slow
def test_six_sided_liars_dice_has_its_published_size_and_exploitability():
    game = arena.load_game("liars_dice")
    assert len(sequence_form(game).tree.seat) == 24_576
    found = arena_league.exploit(game, "random")
    assert (found.exact, found.exploitability) == (True, pytest.approx(0.7807443232, abs=1e-7))


@pytest.mark.parametrize(("abrupt", "uniform"), [(False, 5 / 8), (True, 5 / 12)])
def test_the_smallest_dark_hex_has_openspiels_exploitability(abrupt, uniform):
    with interpreting_rules():
        found = arena_league.exploit(f"dark_hex,size=2,abrupt={abrupt}", "random")
    assert found.exploitability == pytest.approx(uniform)


@pytest.mark.parametrize("name", ["phantom_ttt", "dark_hex,abrupt=true"])
def test_dealing_anew_keeps_what_a_seat_knows_and_leaves_a_game_that_goes_on(name):
    with interpreting_rules():
        env, generator, changed = position(name, [], 16), np.random.default_rng(0), 0
        while env.acting.any():
            slots, seats = np.nonzero(env.acting)
            copies, rows = env.fork(slots, arena.child_keys(7, slots), seats), np.arange(len(slots))
            assert np.array_equal(copies.observations[rows, seats], env.observations[slots, seats])
            old, new = env.records["game"]["state"][slots], copies.records["game"]["state"]
            turns = "tried" if "abrupt" in name else "stones"
            assert np.array_equal(np.bitwise_count(old[turns]), np.bitwise_count(new[turns]))
            assert not (new["stones"][:, 0] & new["stones"][:, 1]).any()
            changed += (old["stones"] != new["stones"]).sum()
            while copies.acting.any():
                copies.step(random_actions(copies, generator))
                assert not copies.truncated.any()
            env.step(random_actions(env, generator))
    assert changed > 30


def shown(name, moves, viewer):
    env = position(name, moves)
    acting = tuple(np.flatnonzero(env.acting[0]).tolist())
    scene, view = arena.Scene(state=env.state(0), viewer=viewer, acting=acting), view_of(env.game)
    return " ".join(view.text(scene).split()) + ("" if acting else f": {view.ending(scene)}")


def test_a_phantom_view_shows_a_seat_only_what_it_has_found():
    moves = [4, 4, 0, 8]  # O runs into the centre, and takes a corner
    assert shown("phantom_ttt", moves, 0) == "0 1 2 3 X 5 6 7 X"
    assert shown("phantom_ttt", moves, 1) == "O 1 2 3 X 5 6 7 8"
    assert shown("phantom_ttt", moves, None) == "o 1 2 3 X 5 6 7 x"
    assert shown("dark_hex", moves, 1) == "a b c 1 O . . 2 . X . 3 . . ."
    ended = "a b c 1 o x . 2 . X . 3 o x .: top and bottom are joined"
    assert shown("dark_hex", [4, 4, 0, 7, 6, 1], 1) == ended


def test_dice_are_hidden_until_the_call():
    first, second = (position("liars_dice", []).state(0).dice.ravel() + 1).tolist()
    assert shown("liars_dice", [0, 7], 1) == f"seat 0: [?] 1x1 seat 1: [{second}] 2x2"
    assert shown("liars_dice", [0, 7, 12], 1).startswith(f"seat 0: [{first}] 1x1 liar seat 1")
