"""Files of format 1, which every later version must open. They are never written again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import arena_league
from arena import load_game
from arena.formats.packing import pack, unpack
from arena.formats.replay import Replay
from arena.play.replays import step_through

STORED = Path(__file__).with_name("format1")
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture(autouse=True)
def _copies():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


def within(old, new):
    """Later versions may add keys."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def test_the_run_opens_whole_and_resumes(cli):
    assert within(EXPECTED["standings"], cli.json("league", "standings", "run"))
    assert "Leaderboard" in arena_league.report("run").read_text()
    resumed = cli("league", "resume", "run", "--rounds=4", "--json")
    assert "damaged" not in resumed.stderr
    table = json.loads(resumed.stdout)
    assert (table["rounds"], table["steps"], table["stages"]) == (4, 1024, {"main": 2})
    frozen = {m["name"]: m["hash"] for m in EXPECTED["standings"]["members"] if not m["live"]}
    assert frozen.items() <= {m["name"]: m["hash"] for m in table["members"]}.items()


@pytest.mark.parametrize("player", EXPECTED["players"])
def test_the_snapshot_plays_as_it_did(cli, player):
    Path("lines").write_text("start\n4 0 8\n")
    now = cli.json("analyze", "tictactoe", f"{player},simulations=0", "lines")["positions"]
    for then, position in zip(EXPECTED["players"][player], now, strict=True):
        for key in ("probabilities", "value"):
            np.testing.assert_allclose(position[key], then[key], atol=1e-5)


@pytest.mark.parametrize("file", sorted(STORED.glob("games/*")), ids=lambda file: file.stem)
def test_a_replay_of_each_game(file):
    replay = Replay.read(file)
    *_, end = step_through(load_game(replay.game), replay)
    assert end.over[0]


def test_the_replay_and_the_scenario(cli):
    assert "checksum is right" in cli("replay", "game.replay", "--text").stderr
    assert cli.json("league", "run", "scenario.toml")["steps"] == 512


def test_newer_formats_are_refused(cli, monkeypatch):
    for kind, name in (("snapshot", "best.msgpack"), ("replay", "game.replay")):
        body = unpack(kind, Path(name).read_bytes(), name)
        with monkeypatch.context() as later:
            later.setattr("arena.formats.packing.VERSION", 99)
            Path(name).write_bytes(pack(kind, body))
    Path("later.toml").write_text("Format = 99\nnovelty = true")
    with closing(sqlite3.connect("run/league.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    for command in (
        "match tictactoe best.msgpack random",
        "replay game.replay",
        "league run later.toml",
        "league resume run",
    ):
        assert "has format 99" in cli.error(*command.split())
