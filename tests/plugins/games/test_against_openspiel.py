"""Seeded games, move by move, against an independent engine."""

import numpy as np
import pyspiel
import pytest

from arena import load_game, make_env
from tests.support import random_actions

GAMES = 10_000


def board(rows, columns, pieces):
    def observe(theirs, seat):
        cells = np.array([cell for cell in str(theirs) if cell in ".xo"]).reshape(rows, columns)
        return np.array([cells == pieces[seat], cells == pieces[1 - seat]])

    return observe


def kuhn_view(theirs, seat):
    return theirs.information_state_tensor(seat)


def leduc_view(theirs, seat):
    """Their information state, with the suits merged."""
    tensor = np.array(theirs.information_state_tensor(seat))
    return np.r_[tensor[:2], tensor[2:14].reshape(6, 2).sum(axis=1), tensor[14:]]


@pytest.mark.parametrize(
    ("name", "their_name", "their_view"),
    [
        ("tictactoe", "tic_tac_toe", board(3, 3, "xo")),
        pytest.param("connect4", "connect_four", board(6, 7, "xo"), marks=pytest.mark.slow),
        ("kuhn", "kuhn_poker", kuhn_view),
        ("leduc", "leduc_poker", leduc_view),
    ],
)
def test_same_turns_masks_observations_and_results(name, their_name, their_view):
    env, generator = make_env(load_game(name), GAMES), np.random.default_rng(0)
    env.reset(1, numbers=np.arange(GAMES))
    ours, their_game = env.records["game"]["state"], pyspiel.load_game(their_name)
    playing = {slot: their_game.new_initial_state() for slot in range(GAMES)}
    while playing:
        actions = random_actions(env, generator)
        for slot, theirs in playing.items():
            while theirs.is_chance_node():
                dealt = len(theirs.history())
                theirs.apply_action(
                    ours["cards"][slot, dealt] if dealt < 2 else ours["public"][slot]
                )
            seat = theirs.current_player()
            assert env.acting[slot].tolist() == [seat == 0, seat == 1]
            assert env.masks[slot, seat].tolist() == theirs.legal_actions_mask()
            if slot % 10 == 0:
                assert np.array_equal(env.observations[slot, seat], their_view(theirs, seat))
            theirs.apply_action(actions[slot, seat])
        env.step(actions)
        assert not env.truncated.any()
        for slot, theirs in list(playing.items()):
            assert env.over[slot] == theirs.is_terminal()
            assert env.rewards[slot].tolist() == theirs.returns()
            if theirs.is_terminal():
                assert env.outcomes[slot].tolist() == playing.pop(slot).returns()
