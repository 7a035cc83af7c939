"""Kinds of file that came after the first release. Later versions must open them as they are."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import arena_league
from arena import load_game, load_player
from arena.formats.packing import unpack
from arena.formats.replay import Replay
from arena.play.replays import step_through
from arena_league.assessment import calibration
from tests.support import ask, position

STORED = Path(__file__).with_name("later_kinds")
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def _copies():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


@pytest.mark.slow
def test_a_taught_run_resumes_with_its_teachers_memory():
    def games_heard(folder):
        saved = [
            unpack("checkpoint", each.read_bytes(), "") for each in folder.glob("checkpoints/*")
        ]
        return max(each["classroom"]["memory"]["games"] for each in saved if "classroom" in each)

    folder = Path("taught")
    before = games_heard(folder)
    assert arena_league.resume(folder, rounds=3).steps == 3 * 2048
    assert 1.2 * before < games_heard(folder) < 2 * before


def test_a_replay_keeps_its_replies():
    replay = Replay.read(Path("replies.replay"))
    assert replay.replies == [(step, 0, "Rock, always.") for step in range(2)]
    assert len(list(step_through(load_game(replay.game), replay))) == 3


def answer(game, player):
    """Return the probabilities and values that a player gives early in a seeded game."""
    game = load_game(game)
    decision = ask(
        load_player(game, player), position(game, [4, 0, 8] * (game.spec.name == "tictactoe"))
    )
    return np.append(decision.probabilities, decision.value)


@pytest.mark.slow
@pytest.mark.parametrize("player", EXPECTED["answers"])
def test_each_agents_snapshot_answers_as_it_did(player):
    game, then = EXPECTED["answers"][player]
    np.testing.assert_allclose(answer(game, player), then, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("run", ["learners", "pig"])
def test_every_agent_and_a_plain_class_resume(cli, run):
    before, resumed = arena_league.standings(run), cli("league", "resume", run, "--rounds=2")
    assert "damaged" not in resumed.stderr
    assert arena_league.standings(run).steps > 1.9 * before.steps > 0


@pytest.mark.slow
def test_levels_are_not_calibrated_again(monkeypatch):
    monkeypatch.delattr(calibration, "_Calibration")
    assert load_player("tictactoe", "learners@dqn-0", level="easy")


@pytest.mark.slow
def test_a_sweep_keeps_its_scores_and_grows(cli):
    before = json.loads(Path("sweep/default/seed-0.json").read_text())
    cli(*EXPECTED["sweep"], "--seeds=2")
    assert json.loads(Path("sweep/default/seed-0.json").read_text()) == before
    assert Path("sweep/default/seed-1.json").exists()
