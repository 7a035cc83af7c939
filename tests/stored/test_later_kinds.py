"""A taught run, and a replay with a player's replies. Later versions must open them as they are."""

import shutil
from pathlib import Path

import pytest

import arena_league
from arena import load_game
from arena.formats.packing import unpack
from arena.formats.replay import Replay
from arena.play.replays import step_through

STORED = Path(__file__).with_name("later_kinds")


@pytest.mark.slow
def test_a_taught_run_resumes_with_its_teachers_memory():
    def games_heard(folder):
        saved = [
            unpack("checkpoint", each.read_bytes(), "") for each in folder.glob("checkpoints/*")
        ]
        return max(each["classroom"]["memory"]["games"] for each in saved if "classroom" in each)

    folder = Path(shutil.copytree(STORED / "taught", "taught"))
    before = games_heard(folder)
    assert arena_league.resume(folder, rounds=3).steps == 3 * 2048
    assert 1.2 * before < games_heard(folder) < 2 * before


def test_a_replay_keeps_its_replies():
    replay = Replay.read(STORED / "replies.replay")
    assert replay.replies == [(step, 0, "Rock, always.") for step in range(2)]
    assert len(list(step_through(load_game(replay.game), replay))) == 3
