"""Installed engines as players, and stand-ins that misbehave."""

import shutil
import sys
from pathlib import Path

import chess
import chess.pgn
import numpy as np
import pytest

import arena
from tests.plugins.games.test_chess import after
from tests.support import SMALL, ask, flags, position


def needs(program):
    found = shutil.which(program) or shutil.which(program, path="/usr/games")
    return pytest.mark.skipif(not found, reason=f"needs {program}")


def fake(body):
    """Return the option for a chess engine that runs `body` when it is asked for a move."""
    Path("engine.py").write_text(
        "import sys, time\n"
        "for line in sys.stdin:\n"
        "    print({'uci': 'uciok', 'isready': 'readyok'}.get(line.strip(), ''), flush=True)\n"
        f"    if line.startswith('go'):\n        {body}\n"
    )
    return f"command={sys.executable} -u engine.py"


@pytest.mark.slow
@needs("stockfish")
def test_stockfish_mates_random_play(cli):
    assert (
        cli.json("match", "chess", "uci,nodes=300", "random", "--games=4")["players"][0]["wins"]
        == 4
    )
    assert cli.json("match", "chess", "uci,elo=1400,depth=2", "random", "--games=2")["games"] == 2


@needs("stockfish")
def test_the_engine_is_told_the_moves_that_could_repeat():
    env = after("e2e4 g8f6 g1f3 f6g8 f3g1")
    told = arena.load_player(env.game, "uci")._position(env.state(0))
    board = chess.Board()
    board.push_uci("e2e4")
    assert told == f"position fen {board.fen()} moves g8f6 g1f3 f6g8 f3g1"


@pytest.mark.slow
@needs("gnugo")
def test_gnu_go_beats_random_play(cli):
    assert cli.json("match", "go", "gtp,level=0", "random", "--games=2")["players"][0]["wins"] == 2


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("sys.exit(3)", "stopped with status 3"),
        pytest.param(
            "time.sleep(600)", "within 2 s. If it knows only limits of time", marks=pytest.mark.slow
        ),
        pytest.param("while True: print('info')", "did not answer", marks=pytest.mark.slow),
        ("print('bestmove e2e5')", "played 'e2e5', which is not legal"),
    ],
)
def test_a_faulty_engine_is_named(cli, body, fault):
    assert fault in cli.error(
        "match", "chess", f"uci,timeout=2,{fake(body)}", "random", "--games=1"
    )


def test_a_missing_engine_and_a_wrong_game(cli):
    assert "no program 'nowhere'" in cli.error("match", "go", "gtp,command=nowhere", "random")
    assert "plays chess" in cli.error("match", "go", "uci", "random")
    assert "no option 'UCI_Elo'" in cli.error(
        "match", "chess", f"uci,elo=1500,{fake('pass')}", "random"
    )


def test_a_scenario_starts_no_program_unless_allowed(cli):
    Path("engine.py").write_text(
        "import pathlib, sys\npathlib.Path('started').touch()\n"
        "for line in sys.stdin: print('=' + line.split()[0], 'pass\\n', flush=True)\n"
    )
    Path("league.toml").write_text(
        'game = "go"\nmethod = "self_play"\n[members.engine]\nkind = "anchor"\n'
        f"player = 'GTP,command={sys.executable} engine.py'\n"
    )
    small = {key: value for key, value in SMALL.items() if "exploiter" not in key}
    command = (
        "league",
        "run",
        "league.toml",
        "--rounds=1",
        "--out=run",
        *flags(small | {"evaluation.games": 2}),
    )
    assert "--allow-programs" in cli.error(*command)
    assert not Path("started").exists()
    assert "engine" in [
        member["name"] for member in cli.json(*command, "--allow-programs")["members"]
    ]

    Path("started").unlink()
    assert "--allow-programs" in cli.error("league", "resume", "run", "--rounds=2")
    cli("watch", "run", "--text", "--games=6")
    assert not Path("started").exists()


def engine(answers, first=""):
    """Return the option for an engine that logs its input, and answers by a line's first word."""
    Path("engine.py").write_text(
        f"import sys\nanswers = {answers!r}\n"
        "for line in sys.stdin:\n"
        "    open('heard', 'a').write(line)\n"
        "    words = line.split()\n"
        "    number = words.pop(0) if words[0].isdigit() else ''\n"
        "    answer = answers.get(' '.join(words)) or answers.get(words[0], answers.get('', ''))\n"
        "    print(answer.replace('ID', number), end='', flush=True)\n"
    )
    return f"command={sys.executable} -IS engine.py"


def uci(move="e2e4"):
    offer = "OPTION NAME uci_elo TYPE spin DEFAULT 900 MIN 800 MAX 2000\r\nUCIOK \r\n"
    return "uci," + engine({"uci": offer, "isready": "readyok\n", "go": f"BestMove\t{move}\r\n"})


def gtp(move, reply="=ID {}\n\n", **more):
    return "gtp," + engine({"genmove": reply.format(move), "": reply.format("")} | more)


def answer_of(player, env):
    decision = ask(arena.load_player(env.game, player), env)
    names = env.game.action_names
    names = names if isinstance(names[0], str) else names[env.acting[0].argmax()]
    return "resigns" if decision.resign[0] else names[decision.action[0]]


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ("", "go nodes 1000"),
        (",depth=15", "go depth 15"),
        (",movetime=50", "go movetime 50"),
        (",nodes=1000,depth=3", "go nodes 1000 depth 3"),
    ],
)
def test_only_the_limits_that_are_given_are_sent(options, sent):
    assert answer_of(uci() + ",elo=800" + options, after("")) == "e2e4"
    assert Path("heard").read_text().splitlines() == [
        *("uci", "setoption name uci_elo value 800", "isready", "ucinewgame", "isready"),
        *(f"position fen {chess.STARTING_FEN}", sent),
    ]


def test_options_that_an_engine_would_ignore_are_refused(cli):
    for elo in (799, 2001):
        assert f"800 to 2000, not {elo}" in cli.error(
            "match", "chess", f"{uci()},elo={elo}", "random"
        )
    assert "not both" in cli.error("match", "chess", "uci,elo=1500,skill=3", "random")
    assert "would ignore it" in cli.error("match", "go", f"{gtp('pass')},level=1", "random")
    assert "whole seconds" in cli.error("match", "go", "gtp,movetime=500", "random")
    assert "command is empty" in cli.error("match", "go", "gtp,command=", "random")


@pytest.mark.parametrize(
    ("said", "move"),
    [
        *[(said, "e8g8") for said in ("e8g8 ponder a1a2", "e8h8", "O-O", "0-0")],
        *[(said, "e8c8") for said in ("E8A8", "O-O-O")],
        *[(said, "b2b1") for said in ("b2b1q", "b2b1Q", "b2b1")],
        ("b2xa1=N+", "b2a1n"),
        ("b2b1B", "b2b1b"),
        ("Ra8-a7", "a8a7"),
        *[(said, "resigns") for said in ("0000", "(none)", "resign")],
    ],
)
def test_chess_moves_in_the_spellings_of_real_engines(said, move):
    assert answer_of(uci(said), after("", "r3k2r/8/8/8/8/8/1p6/N5K1 b kq -")) == move


def test_a_rook_that_goes_to_the_corner_does_not_castle():
    assert answer_of(uci("e1h1"), after("", "k7/8/8/8/8/8/K7/4R3 w - -")) == "e1h1"


@pytest.mark.parametrize(
    "reply",
    [
        "= {}\n\n",
        "=ID {} # a comment\r\n\r\n",
        "=====\nthinking\n=ID\t{}\n",
        "={}\n\n",
        "=ID\n{}\n\n",
    ],
)
def test_go_moves_in_the_spellings_of_real_engines(reply):
    env = position("go", [0, 1])
    assert answer_of(gtp("E5", reply) + ",movetime=2000", env) == "e5"
    assert "5 time_settings 0 2 1" in Path("heard").read_text()
    assert answer_of(gtp("PASS", reply), env) == "pass"
    assert answer_of(gtp("Resign", reply), env) == "resigns"


def test_a_refusal_without_a_number_names_its_command(cli):
    player = gtp("E5", "= {}\n\n", komi="? no such komi\n\n")
    assert "refused 'komi 7.5': no such komi" in cli.error("match", "go", player, "random")


def test_dead_stones_are_captured_or_warned_of(caplog):
    env, knows = position("go", [40, 0]), "=ID true\n\n"
    cleaning = {"known_command kgs-genmove_cleanup": knows, "kgs-genmove_cleanup": "=ID A2\n\n"}
    assert answer_of(gtp("pass", **cleaning), env) == "a2"
    for dead, warned in (("E5", False), ("E5\nA1", True)):
        lists = {"known_command final_status_list": knows, "final_status_list": f"=ID {dead}\n\n"}
        assert answer_of(gtp("pass", **lists), env) == "pass"
        assert ("dead stones" in caplog.text) == warned


@pytest.mark.slow
@needs("gnugo")
def test_gnu_go_with_its_own_arguments_captures_dead_stones(cli):
    player = "gtp,command=gnugo --mode gtp --level 0 --chinese-rules"
    env = position("go", [])
    # Black walls off the four columns on the right, and white has one dead stone there.
    black, white = [9 * row + 4 for row in range(9)], [9 * row + 3 for row in range(9)]
    for move in [*np.column_stack([black, white]).ravel(), 81, 80]:
        env.step(np.full((1, 2), move))
    policy = arena.load_player(env.game, player)
    while not env.over[0]:  # white passes from here on
        move = ask(policy, env).action[0] if env.acting[0, 0] else 81
        env.step(np.full((1, 2), move))
    assert not env.observe_all()[0, 0]["stones"][1, 8, 8]


def test_an_engine_that_resigns_loses_everywhere(cli):
    player = uci("resign")
    first = cli.json("match", "chess", player, "random", "--games=2", "--save=g.pgn")["players"][0]
    assert (first["losses"], first["mean_return"]) == (2, -1)
    with Path("g.pgn").open() as file:
        games = list(iter(lambda: chess.pgn.read_game(file), None))
    assert [(g.headers["Result"], g.end().ply()) for g in games] == [("0-1", 0), ("1-0", 1)]
    assert "{ Black resigns } 1-0" in Path("g.pgn").read_text()
    board = cli.json("tournament", "chess", player, "random", "--games=2")
    assert [(m["name"], m["bound"]) for m in board["members"]] == [
        ("random", "lower"),
        (player, "upper"),
    ]

    watched = cli("watch", "chess", "random", player, "--text", "--save=game.replay").stdout
    assert watched.strip().endswith(f"random wins: {player} resigned")
    assert cli("replay", "game.replay", "--text").stdout == watched


@pytest.mark.slow
def test_an_anchor_that_resigns_loses_in_a_league(cli):
    Path("league.toml").write_text(
        'game = "go"\nmethod = "self_play"\n[members.engine]\nkind = "anchor"\n'
        f"player = '{gtp('resign')}'\n"
    )
    small = {key: value for key, value in SMALL.items() if "exploiter" not in key}
    command = "league", "run", "league.toml", "--rounds=1", "--allow-programs"
    members = cli.json(*command, *flags(small | {"evaluation.games": 2}))["members"]
    assert [(m["bound"], m["mean_return"]) for m in members if m["name"] == "engine"] == [
        ("upper", -1)
    ]
