"""Levels and ratings of a run's player: calibrated once, kept, and true in fresh games."""

import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import arena
import arena_league
from arena.play.mixture import Mixture
from arena_league.assessment import calibration
from tests import toys
from tests.league.runs import run
from tests.support import ask, position


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "run"
    run(folder, 2, {"members.main.steps": 250_000, "agent.learning_rate": 0.01, "best": "latest"})
    with pytest.MonkeyPatch.context() as patch:  # so that a slow machine plays the same games
        patch.setattr(calibration, "PAIR_SECONDS", 1000)
        arena.load_player("tictactoe", folder, level="easy")
    return folder


def elo_of(player):
    score = arena.match("tictactoe", [player, "random"], games=4000, seed=77).players[0].score
    return 400 * math.log10(score / (1 - score))


def test_a_fresh_match_finds_the_rating_without_calibrating_again(trained, monkeypatch):
    monkeypatch.delattr(calibration, "_Calibration")
    for wanted in (0, 100, 200):
        assert elo_of(f"{trained},elo={wanted}") == pytest.approx(wanted, abs=60)
    easy, medium, hard = (
        elo_of(f"{trained},Level={level}") for level in ("Easy", "medium", "hard")
    )
    assert 25 < easy < medium - 25 < hard - 50
    assert hard == elo_of(str(trained))


def test_a_weak_level_errs_towards_the_moves_that_looked_next_best(trained):
    env = position("tictactoe", [], copies=20_000)
    liking = ask(arena.load_player("tictactoe", trained), position("tictactoe", [])).probabilities[
        0
    ]
    played = np.bincount(ask(arena.load_player("tictactoe", trained, level="medium"), env).action)
    _, second, *_, worst = np.argsort(-liking)
    assert played[second] > 1.2 * played[worst]


def test_a_blend_is_as_exploitable_as_its_average_move():
    game = arena.load_game("kuhn")
    blend = Mixture(
        game.spec, [toys.Always(game, action=a) for a in (0, 1)], np.ones((2, 2)), each_move=True
    )
    assert arena_league.exploit(game, blend).exploitability == pytest.approx(11 / 24)  # as random


def test_a_level_is_an_anchor_and_a_damaged_file_is_made_again(trained, cli):
    shutil.copytree(trained, "old")
    Path("old/levels.json").write_text('{"a": [')
    anchor = {"members.easy.kind": "anchor", "members.easy.player": "old,elo=60"}
    run("new", 1, anchor)
    assert Path("old/levels.json").read_text()[:68] == (trained / "levels.json").read_text()[:68]
    shutil.rmtree("old")
    assert "easy" in cli("league", "resume", "new", "--rounds", 2).stdout


def test_mistakes(trained, cli):
    def refusal(options):
        return cli.error("match", "tictactoe", f"{trained},{options}", "random")

    low, high = map(int, re.search(r"Its range is (-?\d+) to (\d+)", refusal("elo=3000")).groups())
    assert arena.load_player("tictactoe", trained, elo=high)
    assert f"{low} to {high}" in refusal(f"elo={low - 1}")
    assert "Did you mean 'easy'?" in refusal("level=esay")
    assert "finite number" in refusal("elo=nan")
    assert "give one alone" in refusal("level=easy,temperature=1")
    assert "own files of the run" in cli.error("export", trained, "--out", trained / "levels.json")
