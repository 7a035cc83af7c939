import numpy as np
import pyspiel
import pytest

import arena
from arena import load_player
from tests import toys
from tests.support import SHORT_GAMES, ask, position


def greedy_moves(state):
    """By OpenSpiel's rules: the winning moves, else the safe ones, else all."""

    def wins(before):
        mover = before.current_player()
        return [a for a in before.legal_actions() if before.child(a).returns()[mover] > 0]

    safe = [action for action in state.legal_actions() if not wins(state.child(action))]
    return wins(state) or safe or state.legal_actions()


@pytest.mark.parametrize(
    ("name", "their_name"), [("tictactoe", "tic_tac_toe"), ("connect4", "connect_four")]
)
def test_greedy_wins_if_it_can_and_avoids_a_loss_in_one(name, their_name):
    game, generator = arena.load_game(name), np.random.default_rng(0)
    greedy = load_player(game, "greedy")
    for _ in range(25):
        state, env = pyspiel.load_game(their_name).new_initial_state(), position(game, [])
        while not state.is_terminal():
            assert np.flatnonzero(ask(greedy, env).probabilities).tolist() == greedy_moves(state)
            action = generator.choice(state.legal_actions())
            state.apply_action(action)
            env.step([[action, action]])


def test_greedy_cannot_see_the_other_card():
    env = position("kuhn", [1], copies=3000)
    cards = env.records["game"]["state"]["cards"]
    calls = ask(load_player("kuhn", "greedy"), env).action
    ahead, behind = (calls[(cards == [other, 1]).all(axis=1)].mean() for other in (0, 2))
    assert ahead == pytest.approx(0.75, abs=0.06)
    assert behind == pytest.approx(0.75, abs=0.06)


@pytest.mark.parametrize("game", [*SHORT_GAMES, toys.relay()], ids=[*SHORT_GAMES, "relay"])
def test_both_bots_play_every_game(game):
    report = arena.match(game, ["greedy", "random"], games=200)
    assert report.players[0].high > 0.5
