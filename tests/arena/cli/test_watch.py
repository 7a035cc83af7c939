"""`arena watch`, `play`, `replay` and `export`, with no display."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageSequence

import arena
import arena_league
from arena.cli.root import main
from arena.formats.replay import Replay
from tests import zoo
from tests.support import SMALL, TOYS


@pytest.fixture(autouse=True)
def _no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)


def frames(path):
    with Image.open(path) as gif:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]


def typed(text, *arguments):
    result = CliRunner().invoke(main, ["play", *arguments, "--text"], text, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(
    "game",
    [
        "leduc",
        *(
            pytest.param(game, marks=pytest.mark.slow)
            for game in (
                "connect4",
                "rps",
                "goofspiel",
                "football,seconds=1",
                "pile,players=2",
                "pettingzoo:classic/tictactoe-v3",
            )
        ),
    ],
)
def test_a_recording_of_the_replay_shows_the_same_game(cli, game):
    cli("--plugin", TOYS, "watch", game, "random", "random", "--record", "a.gif", "--save", "game")
    assert (
        "checksum is right" in cli("--plugin", TOYS, "replay", "game", "--record", "b.GIF").stderr
    )
    first, second = frames("a.gif"), frames("b.GIF")
    assert len(first) == 1 + len(Replay.read(Path("game")).actions)
    np.testing.assert_array_equal(first, second)
    assert not np.array_equal(first[0][70:-70, :560], first[-1][70:-70, :560])  # the board itself
    assert Path("game").stat().st_size < 8000


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_an_mp4_of_a_grid(cli):
    cli("watch", "tictactoe", "random", "random", "--grid", 4, "--record", "a:b.mp4")
    decoded = subprocess.run(
        ["ffmpeg", "-i", "file:a:b.mp4", "-f", "null", "-"], capture_output=True
    )
    assert decoded.returncode == 0
    assert b"884x578" in decoded.stderr


def test_a_faulty_replay_is_named(cli):
    cli("watch", "connect4", "random", "random", "--save", "good")
    good = Replay.read(Path("good"))
    for replay, message in [
        (
            replace(good, identity=good.identity | {"version": 0}),
            "with version 0, and this one has 1",
        ),
        (replace(good, actions=6 - good.actions), "does not match its checksum"),
        (replace(good, actions=good.actions[:-1]), "does not match its checksum"),
        (replace(good, actions=good.actions + 9), "does not match its checksum"),
        (replace(good, game="pettingzoo:evil.py:env"), "name it with --game"),
        (replace(good, annotations=[1]), "not a whole replay"),
    ]:
        Path("bad").write_bytes(replay.to_bytes())
        assert message in cli.error("replay", "bad", "--text")
    Path("bad").write_bytes(good.to_bytes()[:-9])
    assert "bad is cut short" in cli.error("replay", "bad")


def test_with_no_display_the_message_points_the_way(cli):
    for command in ("watch kuhn random random", "play kuhn random"):
        message = cli.error(*command.split())
        assert "--text" in message
        assert "--record" in message
    assert ".gif or an .mp4" in cli.error("watch", "kuhn", "random", "random", "--record", "a.png")
    assert "arena play" in cli.error("match", "kuhn", "human", "random")


def test_a_person_plays_in_the_terminal_from_either_seat():
    first = ["--plugin", str(TOYS), "play", "connect4", "first", "--text", "--save", "mine"]
    won = CliRunner().invoke(main, first, "9\nx\n3\n 3\r\n3\n3\n").stdout
    assert won.count("is not a legal move") == 2
    assert "human wins" in won
    assert Replay.read(Path("mine")).actions[::2, 0].tolist() == [3] * 4
    assert "Seat 1, your move" in typed("q\n", "connect4", "random", "--seat", "1")


def test_hidden_cards_stay_hidden_until_a_showdown():
    hands = [typed("call\n" * 9, "leduc", "random", "--seed", str(seed)) for seed in range(3)]
    assert all(hand.count("seat 1: [?]") == hand.count("seat 1: [") - 1 for hand in hands)


@pytest.mark.slow
def test_a_run_is_watched_with_its_table_and_keeps_games(cli):
    arena_league.run("kuhn", out="run", rounds=2, settings=SMALL)
    assert [path.name for path in sorted(Path("run/replays").iterdir())][-2:] == [
        "00002-1.replay",
        "00002-2.replay",
    ]
    assert "wins" in cli("replay", "run/replays/00002-1.replay", "--text").stdout
    cli("watch", "run", "--record", "run.gif", "--save", "seen")
    seen = Replay.read(Path("seen"))
    assert arena_league.standings("run").best[0]["name"] == seen.players[0]
    assert seen.ratings.keys() == set(seen.players)


@pytest.mark.slow
def test_a_learner_starts_from_a_bots_replays_and_returns_there_on_a_reset(cli):
    cli("--plugin", TOYS, "match", "connect4", "first", "random", "--games", 60, "--save", "games")
    settings = SMALL | {
        "agent.width": 64,
        "members.league.steps": 512,
        "members.exploiter.imitate": {"replays": "games", "player": "first"},
        "members.exploiter.snapshot": {"min_rounds": 1, "max_rounds": 1},
    }
    arena_league.run("connect4-ppo", out="run", rounds=1, settings=settings)
    shutil.rmtree("games")
    arena_league.resume("run", rounds=3)
    lines = [[], [3], [0, 5], [0] * 6]
    assert [each.action for each in arena.analyze("connect4", "run@exploiter", lines)] == [
        0,
        0,
        0,
        1,
    ]
    with pytest.raises(arena.ArenaError, match="games must be a folder"):
        arena_league.run("connect4-ppo", out="other", rounds=1, settings=settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "agent"),
    [
        ("connect4", {"name": "alphazero", "num_envs": 32, "rollout": 256, "scale_inputs": True}),
        ("tictactoe", {"network": "resnet", "width": 4}),
        (f"pettingzoo:{zoo.__file__}:Unequal", {"recurrent": True, "scale_inputs": True}),
    ],
    ids=["alphazero", "resnet", "recurrent"],
)
def test_exports_give_the_same_outputs(cli, python, game, agent):
    settings = {
        "method": "self_play",
        "members.main.steps": 1,
        "agent": agent,
        "evaluation.exploitability": False,
    }
    arena_league.run(game, out="run", rounds=1, settings=settings)
    cli("export", "run", "--out", "best.onnx")
    assert pytest.importorskip("onnx").load("best.onnx").opset_import[0].version == 17
    cli("export", "run", "--out", "best.arena")
    shutil.rmtree("run")
    (found,) = arena.analyze(game, "best.arena,simulations=0", [[]])

    env = arena.make_env(arena.load_game(game), 1)
    env.reset(0)
    seen = env.observations[:, 0]
    inputs = {name: seen[name] if seen.dtype.names else seen for name in env.spec.observed}
    memory = {"memory": np.zeros((1, 128), np.float32)} if "recurrent" in agent else {}
    np.savez("inputs.npz", *inputs.values(), env.masks[:, 0], *memory.values())
    script = """
import sys, numpy, onnxruntime
model = onnxruntime.InferenceSession("best.onnx")
arrays = [array.repeat(3, axis=0) for array in numpy.load("inputs.npz").values()]
probs, value, *_ = model.run(None, dict(zip([each.name for each in model.get_inputs()], arrays)))
assert not {"arena", "torch"} & sys.modules.keys()
print(*probs[2], value[2])
"""
    outputs = list(map(float, python(script).stdout.split()))
    assert outputs == pytest.approx([*found.probabilities, found.value], abs=1e-5)
    assert "has no weights" in cli.error("export", "random", "--out", "random.onnx")
