"""`arena engine`, driven by python-chess, by Arena's own players, and by scripts."""

import re
import shlex
import subprocess
import time
from pathlib import Path

import chess
import chess.engine
import numpy as np
import pyspiel
import pytest
from click.testing import CliRunner

from arena.cli.root import main
from arena_games.clocks import share_of_clock
from arena_games.go.engine import GoClock
from tests.plugins.games.test_engines import needs
from tests.support import ARENA

Limit = chess.engine.Limit


def talk(game, player, *lines, plugin=()):
    script = "".join(f"{line}\n" for line in lines).encode("latin-1")
    result = CliRunner().invoke(main, [*plugin, "engine", game, player], input=script)
    assert result.exit_code == 0, result.output
    return result.stdout


def gtp(*lines, game="go", player="random"):
    *answers, rest = talk(game, player, *lines).split("\n\n")
    assert rest == ""
    return [answer.rstrip(" ") for answer in answers]


def test_a_game_without_a_protocol_and_an_unknown_player_are_refused(cli):
    assert "'connect4' has no engine protocol" in cli.error("engine", "connect4", "random")
    assert "no player" in cli.error("engine", "chess", "nobody")


@pytest.fixture(scope="module")
def minimax():
    command = [*ARENA, "engine", "chess", "minimax"]
    with chess.engine.SimpleEngine.popen_uci(command, timeout=300) as engine:
        engine.ping()
        yield engine
        engine.quit()
        assert engine.returncode.result(30) == 0


@pytest.mark.slow
def test_python_chess_gets_moves_within_each_kind_of_limit(minimax):
    assert minimax.id["name"] == "Arena minimax"
    board = chess.Board()
    assert minimax.analyse(board, Limit(depth=5))["depth"] == 5  # beyond the player's default
    assert 5000 <= minimax.analyse(board, Limit(nodes=5000))["nodes"] <= 5020
    assert 0.15 < minimax.analyse(board, Limit(time=0.2))["time"] < 2
    board.push_uci("e2e4")
    clocks = Limit(white_clock=3000, black_clock=3, white_inc=100, black_inc=0.1)
    assert 0.15 < minimax.analyse(board, clocks)["time"] < 2
    only = [chess.Move.from_uci("h7h5")]
    assert minimax.play(board, Limit(depth=2), root_moves=only).move == only[0]


@pytest.mark.slow
def test_an_endless_search_reports_answers_isready_and_waits_for_stop():
    command = [*ARENA, "engine", "chess", "minimax"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, **pipes) as engine:

        def until(lines, word):
            print(*lines, sep="\n", file=engine.stdin)
            heard = [engine.stdout.readline().split()[0]]
            while heard[-1] != word:
                heard.append(engine.stdout.readline().split()[0])
            return heard

        for position in ("fen 7k/8/6K1/8/8/8/8/R7 w - - 0 1", "startpos"):  # the first is a mate
            assert until([f"position {position}", "go infinite"], "info") == ["info"]
            time.sleep(0.2)
            assert "bestmove" not in until(["isready"], "readyok")
            until(["stop"], "bestmove")
        until(["go movetime 10000000", "stop"], "bestmove")
        until(["go depth 60", "quit"], "bestmove")
        assert engine.wait(30) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fen", "move"),
    [
        ("7k/P7/6K1/8/8/8/8/8 w - - 0 1", "a7a8[qr]"),
        ("8/8/8/8/8/8/k6p/4K3 b - - 0 1", "h2h1q"),
        ("6nb/5Ppk/7p/8/8/8/8/K7 w - - 0 1", "f7f8n"),
        ("4k3/8/8/3pP3/8/8/8/4K3 w - d6 0 1", "e5d6"),
        ("7k/8/6K1/8/8/8/8/R7 w - - 120 90", "a1a8"),
    ],
)
def test_python_chess_reads_special_moves(minimax, fen, move):
    played = minimax.play(chess.Board(fen), Limit(depth=2), info=chess.engine.INFO_ALL)
    assert re.fullmatch(move, played.move.uci())
    assert played.info["pv"] == [played.move]
    assert played.info["score"].relative.score() > 0


@pytest.mark.slow
def test_play_goes_on_past_draws_that_nobody_claims(minimax):
    generator, beyond = np.random.default_rng(0), 0
    shuffled = chess.Board()
    for move in ["g1f3", "g8f6", "f3g1", "f6g8"] * 60:
        shuffled.push_uci(move)
    for board in (shuffled, chess.Board("r3k2r/1P6/8/8/8/8/1p6/R3K2R w KQkq - 0 1")):
        for _ in range(120):
            if not (moves := list(board.legal_moves)):
                break
            wanted = moves[generator.integers(len(moves))]
            beyond += board.halfmove_clock >= 100
            assert minimax.play(board, Limit(depth=1), root_moves=[wanted]).move == wanted
            board.push(wanted)
    assert beyond


@pytest.mark.slow
def test_a_faulty_or_finished_position_gets_a_null_move_and_the_engine_lives_on():
    positions = [
        "startpos moves e2e5",
        "fen nonsense \xff",
        "",
        "startpos moves f2f3 e7e5 g2g4 d8h4",
        "startpos moves f2f3 e7e5 g2g4",
    ]
    lines = [line for each in positions for line in (f"joho position {each}", "go depth 1")]
    said = talk("chess", "minimax", "setoption name go value quit", "xyzzy", "", *lines)
    assert re.findall("bestmove (.*)", said) == ["0000"] * 4 + ["d8h4"]
    assert "info string The move 'e2e5' is not legal there." in said
    assert "info depth 0 score mate 0" in said


@pytest.mark.slow
def test_a_players_own_options_cap_the_guis_limits():
    lines = "go depth 3", "go movetime 100000", "go depth 1", "go"
    assert re.findall(r"depth (\d+)", talk("chess", "minimax,depth=2", *lines)) == list("2212")


@pytest.mark.slow
def test_what_a_plugin_prints_stays_off_stdout():
    Path("noisy.py").write_text(
        "import arena\n"
        "class Noisy(arena.Policy):\n"
        "    def __init__(self, game): print('loading')\n"
        "    def act(self, request):\n"
        "        print('thinking')\n"
        "        return arena.Decision(action=request.mask.argmax(axis=1), resign=request.start)\n"
        "@arena.hookimpl\n"
        "def register_opponents(register): register('noisy', Noisy)\n"
    )
    said = talk("go", "noisy", "genmove b", "genmove b", plugin=["--plugin", "noisy.py"])
    assert said == "= resign\n\n= A1\n\n"


@pytest.mark.slow
@pytest.mark.parametrize(("game", "driver"), [("chess", "uci"), ("go", "gtp")])
def test_arenas_own_players_drive_it(cli, game, driver):
    command = shlex.join([*ARENA, "engine", game, "random"])
    player = f"{driver},command={command},timeout=300"
    assert cli.json("match", game, player, "random", "--games=2")["games"] == 2


@pytest.mark.slow
def test_gtp_framing_and_errors():
    exchanges = {
        "1 protocol_version": "=1 2",
        "22\tname # a comment\r": "=22 Arena random",
        "known_command undo": "= true",
        "known_command run": "= false",
        "3 fly": "?3 unknown command",
        "4": "?4 unknown command",
        "boardsize 26": "? unacceptable size",
        "boardsize nine": "? syntax error",
        "komi nan": "? syntax error",
        "undo": "? cannot undo",
        "play b": "? syntax error",
        "play red a1": "? syntax error",
        "play b i1": "? syntax error",
        "play b k1": "? illegal move",
        "play BLACK a1": "=",
        "5 play w A1": "?5 illegal move",
        "fixed_handicap 2": "? board not empty",
        "quit": "=",
    }
    assert gtp("", "# nothing", *exchanges, "name") == list(exchanges.values())
    listed = gtp("list_commands")[0].split()
    assert {"genmove", "time_left", "final_score", "showboard", "list_commands"} < set(listed)


@pytest.mark.slow
def test_gtp_plays_out_of_turn_keeps_ko_and_undoes():
    setup = [f"play b {v}" for v in ("a2", "b1", "b3")] + [
        f"play w {v}" for v in ("b2", "c1", "c3", "d2")
    ]
    ko = ["play b c2", "play w b2", "play w a1", "showboard", "undo", "showboard"]
    *done, retaken, suicide, taken, _, undone = gtp(*setup, *ko)
    assert done == ["="] * 8
    assert retaken == suicide == "? illegal move"
    assert [board.splitlines()[8].split()[1:5] for board in (taken, undone)] == [
        list("X.XO"),
        list("XO.O"),
    ]


@pytest.mark.slow
def test_gtp_scores_as_openspiel_does_and_plays_on_after_the_end():
    colours = "bw" * 20
    *moves, score = gtp("komi 0.5", *(f"genmove {c}" for c in colours), "final_score")[1:]
    state = pyspiel.load_game("go", {"board_size": 9, "komi": 0.5}).new_initial_state()
    for colour, move in zip(colours + "bw", [*moves, "= PASS", "= PASS"], strict=True):
        vertex = "PASS" if move[2:].lower() == "pass" else move[2:].lower()
        state.apply_action(state.string_to_action(f"{colour.upper()} {vertex}"))
    assert score[2] == "BW"[state.returns()[0] < 0]

    ended = "play b e5", "play w pass", "play b pass", "final_score", "play w a1", "komi 0"
    assert gtp(*ended, "final_score")[3:] == ["= B+73.5", "=", "=", "= 0"]
    assert all(answer[0] == "=" for answer in gtp(*["genmove b", "genmove w", "genmove w"] * 120))


@pytest.mark.slow
def test_gtp_changes_the_size_and_keeps_the_komi():
    lines = "komi 2", "boardsize 5", "play b f1", "play b e5", "final_score", "fixed_handicap 2"
    assert gtp(*lines)[2:] == ["? illegal move", "=", "= B+23", "? invalid number of stones"]


@pytest.mark.slow
@needs("gnugo")
def test_handicaps_are_those_of_gnu_go():
    from arena_games.boards import cell_names
    from arena_games.go.engine import _handicap_cells, _most_handicap
    from arena_games.go.rules import FILES
    from arena_games.programs import Program

    gnugo = Program(["gnugo", "--mode", "gtp"], 30)
    for size in range(7, 20):
        for count in range(2, _most_handicap(size) + 1):
            lines = [f"boardsize {size}", "clear_board", f"1 fixed_handicap {count}"]
            theirs = gnugo.ask(lines, lambda line: line[1:2] == "1")[-1].lower().split()[1:]
            assert {cell_names(size, FILES)[c] for c in _handicap_cells(size, count)} == {*theirs}
    assert gtp("fixed_handicap 2", "undo", "play w c3") == [
        *("= C3 G7", "? cannot undo", "? illegal move")
    ]


@pytest.mark.parametrize("settings", [(60, 0, 0), (0, 5, 1), (10, 30, 10)])
def test_a_go_clock_is_used_and_never_runs_out(settings):
    clock, (main, period, stones) = GoClock(*settings), settings
    spent = np.zeros(80)
    for move in range(len(spent)):
        spent[move] = clock.seconds(max(40 - move, 15)) + 0.01
        clock.spend(spent[move])
    overtime = np.diff(np.maximum(np.r_[0, spent.cumsum()] - main, 0))
    overtime = overtime[overtime > 0]
    if stones:
        periods = np.add.reduceat(overtime, np.arange(0, len(overtime), stones))
        assert 0.7 * period < periods.max() < period
    else:
        assert 0.9 * main < spent.sum() < main


def test_a_chess_clock_keeps_time_back_whatever_the_increment():
    assert share_of_clock(0.5, 30, increment=10) < 0.5
    assert share_of_clock(-1, 30) == 0
