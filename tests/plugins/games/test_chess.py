"""Chess against published counts and python-chess."""

from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pytest

from arena import ArenaError, Scene, load_game, make_env
from arena_games.chess.notation import write_fen
from arena_games.chess.view import Board
from tests.plugins.games import oracles


def after(moves, fen=chess.STARTING_FEN):
    game = load_game("chess", fen=fen)
    env = make_env(game, 1)
    env.reset(0, numbers=np.zeros(1, int))
    for move in moves.split():
        assert not env.over[0]
        env.step(np.full((1, 2), game.action_names[env.acting[0].argmax()].index(move)))
    return env


@pytest.mark.slow
@pytest.mark.parametrize(("fen", "depth", "lines"), oracles.PERFT)
def test_perft(fen, depth, lines):
    assert oracles.perft(f"chess,fen={fen}", depth) == lines


@pytest.mark.parametrize(
    ("games", "fen"),
    [
        pytest.param(20, chess.STARTING_FEN, marks=pytest.mark.slow),
        pytest.param(8, oracles.PERFT[1][0], marks=pytest.mark.slow),
        (60, "7k/5p1p/5PpP/6P1/p7/P7/8/K7 b - - 90 60"),  # few moves, so positions repeat
        pytest.param(40, "8/1P2k3/8/8/8/2b5/2n3p1/3K1B2 w - - 0 1", marks=pytest.mark.slow),
    ],
)
def test_random_games(games, fen):
    assert oracles.chess_(games, fen) > games


@pytest.mark.parametrize(
    ("fen", "moves", "scores"),
    [
        (chess.STARTING_FEN, "f2f3 e7e5 g2g4 d8h4", [-1, 1]),
        (chess.STARTING_FEN, "g1f3 g8f6 f3g1 f6g8 " * 2, [0, 0]),
        # Losing the right to castle makes the same board another position.
        ("r3k3/8/8/8/8/8/8/4K2R w Kq - 0 1", "h1h2 a8a7 h2h1 a7a8 " * 2 + "h1h2 a8a7", [0, 0]),
        ("7k/8/6K1/8/8/8/8/R7 w - - 99 80", "a1a8", [1, -1]),  # mate comes before fifty moves
        ("7k/8/6K1/8/8/8/8/R7 w - - 99 80", "a1a2", [0, 0]),
        ("7k/8/6K1/8/8/8/8/5Q2 w - - 0 1", "f1f7", [0, 0]),
        ("7k/P7/8/8/8/8/8/K7 w - - 0 1", "a7a8n", [0, 0]),
    ],
)
def test_endings(fen, moves, scores):
    env = after(moves, fen)
    assert env.over[0]
    assert env.outcomes[0].tolist() == scores


def test_actions_are_alphazeros_and_each_side_sees_itself_at_the_bottom():
    names = load_game("chess").action_names
    assert (names[0][73 * 12 + 1], names[1][73 * 12 + 1], len(names[0])) == ("e2e4", "e7e5", 4672)
    white, black = after("e2e4").observe_all()["pieces"][0]
    assert white[0, 3, 4] == black[6, 4, 4] == white[5, 0, 4] == black[5, 0, 4] == 1


@pytest.mark.parametrize(
    ("fen", "fault"),
    [
        ("nonsense", "write it like"),
        ("7k/8/8/8/8/8/8/K8 w - -", "eight squares"),
        ("8/8/8/8/8/8/8/K7 w - -", "one king"),
        ("P6k/8/8/8/8/8/8/K7 w - -", "a pawn is on"),
        ("7k/8/8/8/8/8/8/K7 w K -", "has moved"),
        ("7k/8/8/8/8/8/8/K7 w - e6", "no pawn has just passed"),
        ("7k/8/8/8/8/8/8/K6R w - -", "wrong side is in check"),
        ("7k/8/8/8/8/8/8/KR6 w - - hmvc 100;", "already drawn"),
        ("7k/8/8/8/8/8/8/KR6 w - - hmvc 1 fmvn 2", "hmvc needs a number and a semicolon"),
        ("R6k/8/6K1/8/8/8/8/8 b - -", "already over"),
    ],
)
def test_a_bad_fen_is_refused(fen, fault):
    with pytest.raises(ArenaError, match=fault):
        load_game("chess", fen=fen)


@pytest.mark.parametrize(
    "game", [pytest.param("chess", marks=pytest.mark.slow), f"chess,fen={oracles.PERFT[4][0]}"]
)
def test_pgn_reads_back_with_python_chess_own_notation(cli, game):
    table = cli.json("match", game, "random", "random", "--games=6", "--save=games.PGN")
    with Path("games.PGN").open() as file:
        games = list(iter(lambda: chess.pgn.read_game(file), None))
    assert len(games) == 6
    assert not any(each.errors for each in games)
    theirs = " ".join(each.accept(chess.pgn.StringExporter(headers=False)) for each in games)
    lines = Path("games.PGN").read_text().splitlines()
    assert " ".join(line for line in lines if not line.startswith("[")).split() == theirs.split()
    assert (
        sum(each.headers["Result"] == "1/2-1/2" for each in games) == table["players"][0]["draws"]
    )
    assert len(cli.json("rate", "games.PGN")["members"]) == 2


def test_positions_are_named_by_each_sides_own_squares(cli):
    Path("lines").write_text("e2e4 e7e5 g1f3\nf2f3 e7e5 g2g4\n")
    _, mate = cli.json("analyze", "chess", "greedy", "lines")["positions"]
    assert load_game("chess").action_names[1][mate["action"]] == "d8h4"


def test_a_move_takes_two_clicks_and_a_promotion_three():
    env = after("", "7k/P7/8/8/8/8/8/K7 w - - 0 1")
    choices = tuple(np.flatnonzero(env.masks[0, 0]).tolist())
    paths = Board(env.game).targets(Scene(state=env.state(0), viewer=0, choices=choices))
    assert sorted(map(len, set(paths.values()))) == [2, 2, 2, 3, 3, 3, 3]


@pytest.mark.parametrize(
    "rest",
    ["hmvc 7; fmvn 12;", 'id "a; hmvc 1;"; fmvn 12; bm Kb1; hmvc 7;', "7 12 ; c0 x;", "7 12;"],
)
def test_epd_gives_the_same_position_as_fen(rest):
    start = "r3k3/8/8/8/8/8/8/K7 w q -"
    assert write_fen(after("", f"{start} {rest}").state(0)) == f"{start} 7 12"


def test_pgn_lines_are_short_and_its_openings_pair_up(cli):
    for games in (2, 12):  # Arena knows the file for its own, and so writes over it
        cli(
            "match",
            "chess",
            "random",
            "random",
            f"--games={games}",
            "--opening=2",
            "--save=games.pgn",
        )
    assert max(map(len, Path("games.pgn").read_text().splitlines())) == 79
    warnings = cli.json("rate", "games.pgn")["warnings"]
    assert [each["message"][:23] for each in warnings] == ["12 games are 6 openings"]
