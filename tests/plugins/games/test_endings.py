"""Every way that a shipped game can end has its own words."""

from pathlib import Path

import chess
import numpy as np
import pytest

import arena
from arena.viewer.playlists import Contestants, Playlist, play_batch
from arena.viewer.text import status_line
from arena.viewer.views import view_of
from tests import toys
from tests.plugins.games.test_chess import after
from tests.support import position, random_actions


def ending(env):
    assert env.over[0]
    return view_of(env.game).ending(arena.Scene(state=env.state(0)))


@pytest.mark.parametrize(
    ("fen", "moves", "reason"),
    [
        ("7k/8/6K1/8/8/8/8/R7 w - - 99 80", "a1a8", "checkmate"),
        ("7k/8/6K1/8/8/8/8/5Q2 w - - 99 80", "f1f7", "stalemate"),
        ("7k/8/8/8/8/8/1p6/KN6 w - -", "a1b2", "insufficient material"),
        ("7k/8/8/8/8/8/8/KR6 w - - 99 80", "a1a2", "the fifty-move rule"),
        (chess.STARTING_FEN, "g1f3 g8f6 f3g1 f6g8 " * 2, "threefold repetition"),
    ],
)
def test_chess(fen, moves, reason):
    assert ending(after(moves, fen)) == reason


@pytest.mark.parametrize(
    ("game", "moves", "reason"),
    [
        ("tictactoe", [0, 3, 1, 4, 2], "three in a row"),
        ("tictactoe", [0, 1, 2, 4, 3, 5, 7, 6, 8], "the board is full"),
        ("connect4", [0, 1, 0, 1, 0, 1, 0], "four in a row"),
        ("kuhn", [1, 0], "fold"),
        ("kuhn", [0, 0], "showdown"),
        ("leduc", [2, 0], "fold"),
        ("go", [40, 81, 81], "two passes, B+73.5"),
        ("othello", [19, 18, 17, 11, 4, 43, 51, 20, 29], "neither can move, 13 to 0"),
    ],
)
def test_other_games(game, moves, reason):
    assert ending(position(game, moves)) == reason


def test_a_fight_that_nobody_strikes_in_runs_out_of_time():
    env = position("fighter", [])
    while not env.over[0]:
        env.step(np.zeros((1, 2), int))
    assert ending(env) == "time ran out, rounds 2 to 2"


def test_hearts_says_when_a_seat_took_every_point():
    env, generator = position("hearts", [], copies=500), np.random.default_rng(0)
    scores = np.zeros((500, 4))
    while env.acting.any():
        env.step(random_actions(env, generator))
        scores[env.over] = env.outcomes[env.over]
    view = view_of(env.game)
    moons = [view.ending(arena.Scene(state=env.state(k))) == "shot the moon" for k in range(500)]
    assert any(moons)
    assert moons == (scores.max(axis=1) == 19.5).tolist()


def test_the_terminal_and_the_pgn_give_the_reason(cli):
    game = "chess,fen=7k/8/8/8/8/8/8/KR6 w - - 99 80"
    printed = cli("watch", game, "random", "random", "--text", "--save=g.pgn").stdout
    assert printed.strip().endswith("Draw: the fifty-move rule")
    assert Path("g.pgn").read_text().endswith("{ Draw by the fifty-move rule } 1/2-1/2\n\n")


def test_a_cut_is_named_in_a_game_with_no_view():
    game = toys.endless()
    players = Contestants({"random": arena.load_player(game, "random")}, {})
    playlist = Playlist(name="endless", game=game, contestants=lambda _: players)
    *_, (shown,) = play_batch(playlist, view_of(game), 0, size=1, seed=0)
    assert status_line(game, shown, shown.frames[-1]) == "Score 0: cut at the step limit"
