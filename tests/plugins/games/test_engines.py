"""Installed engines as players, and stand-ins that misbehave."""

import shutil
import sys
from pathlib import Path

import chess
import pytest

import arena
from tests.plugins.games.test_chess import after
from tests.support import SMALL, flags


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
            "time.sleep(600)", "did not answer 'go nodes 1000' within 2 s", marks=pytest.mark.slow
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
