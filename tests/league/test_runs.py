"""A run on disk: stopping, resuming, moving and reading it."""

import json
import os
import pty
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

import arena
import arena_league
from arena_league.store import database
from arena_league.store.folder import BlobStore
from tests.league.runs import RUN, SETTINGS, contents, run, start, wait_for_round
from tests.support import ARENA, ROOT, SMALL, TOYS, essence, flags


def test_run_prints_standings(cli):
    table = cli.json(*RUN, "--rounds", 3)
    assert table == cli.json("league", "standings", "runs/tictactoe")
    assert (table["rounds"], table["steps"]) == (3, 3 * 2048)
    members = {member["name"]: member for member in table["members"]}
    assert members["random"]["elo"] == 0
    assert {m["kind"] for m in members.values()} == {
        "main",
        "main_exploiter",
        "league_exploiter",
        "anchor",
    }
    assert all(m["low"] <= m["elo"] <= m["high"] and m["games"] > 0 for m in members.values())
    assert members[table["best"][0]["name"]]["kind"] != "anchor"

    plain = cli(*RUN, "--rounds", 2)
    assert "round 2: " in plain.stderr
    assert "arena watch runs/tictactoe-2\n" in plain.stderr
    assert "\x1b" not in plain.output
    assert "greedy" in plain.stdout
    assert arena_league.standings("runs/tictactoe-2").rounds == 2


@pytest.mark.slow
def test_a_terminal_gets_a_live_table():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    command = [*ARENA, *RUN, "--rounds", "2", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
        assert json.load(process.stdout)["rounds"] == 2
    os.close(ours)
    assert all(
        part in screen for part in (b"round 1: ", b"steps/s", b"left", b"greedy", b"\x1b[2K")
    )


def test_three_rounds_and_three_more_equal_six():
    run("whole", 6)
    run("first half", 3)
    shutil.move("first half", "moved, é #1?")
    arena_league.resume("moved, é #1?", rounds=6)
    assert contents("moved, é #1?") == contents("whole")
    assert essence(run("other", 6, seed=1)) != contents("whole")[0]


@pytest.mark.slow
def test_a_stop_at_any_write_loses_nothing(monkeypatch):
    writes = {"done": 0, "fatal": None}

    def counted(real):
        def write(*arguments):
            writes["done"] += 1
            if writes["done"] == writes["fatal"]:
                raise KeyboardInterrupt
            return real(*arguments)

        return write

    monkeypatch.setattr(BlobStore, "put", counted(BlobStore.put))
    # This one is called inside a transaction.
    monkeypatch.setattr(database, "_result_columns", counted(database._result_columns))
    run("whole", 4)
    for fatal in [1, 4, *random.Random(0).sample(range(5, writes["done"]), 8)]:
        writes.update(done=0, fatal=fatal)
        with pytest.raises(KeyboardInterrupt):
            run(f"cut{fatal}", 4)
        arena_league.resume(f"cut{fatal}")
        assert contents(f"cut{fatal}") == contents("whole")


@pytest.mark.slow
def test_signals_at_random_moments_lose_nothing(cli):
    """SIGKILL has a test of its own, in test_faults.py."""
    run("whole", 16)
    moments, command, reached = random.Random(0), [*RUN, "--rounds", "16", "--out", "cut"], 0
    for stop in (signal.SIGINT, signal.SIGTERM):
        with start(*command) as process:
            wait_for_round("cut", reached + 2, process)
            time.sleep(moments.uniform(0, 0.05))
            reached = arena_league.standings("cut").rounds
            process.send_signal(stop)
            messages = process.communicate()[1]
        assert process.returncode == 130, messages
        assert "arena league resume cut" in messages
        assert "Traceback" not in messages
        assert reached <= arena_league.standings("cut").rounds < 16
        command = ["league", "resume", "cut"]
    cli(*command)
    assert contents("cut") == contents("whole")


@pytest.mark.slow
def test_a_running_league_can_be_read_but_not_written(cli):
    with start(*RUN, "--rounds", "100000", "--out", "busy") as process:
        try:
            wait_for_round("busy", 1, process)
            assert "Another process" in cli.error("league", "resume", "busy")
            assert "already holds a run" in cli.error(*RUN, "--out", "busy")
            before = cli.json("league", "standings", "busy")["rounds"]
            assert cli.json("match", "tictactoe", "busy", "busy@main", "--games", 4)["games"] == 4
            wait_for_round("busy", before + 2, process)
            assert process.poll() is None
        finally:
            process.kill()


def test_nothing_is_overwritten(cli):
    run("done", 1)
    before = contents("done")
    Path("papers").mkdir()
    Path("papers/thesis.txt").write_text("mine")
    assert "already holds a run" in cli.error(*RUN, "--out", "done")
    assert "is not empty" in cli.error(*RUN, "--out", "papers")
    assert "Not a directory" in cli.error(*RUN, "--out", "papers/thesis.txt")
    assert "is not a run" in cli.error("league", "resume", "papers")
    assert "used its budget" in cli("league", "resume", "done").stderr
    assert contents("done") == before
    assert list(Path("papers").iterdir()) == [Path("papers/thesis.txt")]


def test_a_run_that_cannot_start_frees_its_folder(cli):
    command = ["league", "run", "kuhn", "--out", "run", "--rounds", 1, *flags(SMALL)]
    assert "A resnet needs" in cli.error(*command, "--set", "agent.network=resnet")
    assert cli.json(*command)["rounds"] == 1


@pytest.mark.slow
def test_a_time_budget_ends_in_snapshots_and_can_be_extended():
    huge = SETTINGS | {"members.main.steps": 10**12}
    table = arena_league.run("tictactoe", out="run", minutes=0.005, settings=huge)
    assert table.rounds == 1
    assert not any(member.live for member in table.members)
    assert arena_league.resume("run").rounds == 1
    longer = arena_league.resume("run", minutes=0.005)
    assert longer.rounds == 2
    assert longer.budget["minutes"] == pytest.approx(table.seconds / 60 + 0.005)


@pytest.mark.slow
def test_members_play_by_folder_name_or_file_and_can_anchor_another_run(cli):
    table = run("first", 2)
    best = next(member for member in table.members if member.name == table.best[0]["name"])
    shutil.copy(f"first/snapshots/{best.hash}.msgpack", "best.msgpack")
    records = [
        arena.match("tictactoe", [player, "random"]).players[0].wins
        for player in ("first", f"first@{best.name}", "best.msgpack", "first,temperature=5")
    ]
    assert records[0] == records[1] == records[2] != records[3]
    assert "Did you mean 'main'?" in cli.error("match", "tictactoe", "first@mian", "random")
    assert "with name 'tictactoe', not 'kuhn'" in cli.error("match", "kuhn", "first", "random")

    cli(*RUN, "--out", "second", "--rounds", 1, "--set", "members.greedy.player=first")
    shutil.rmtree("first")
    hashes = {
        member.name: member.hash for member in arena_league.resume("second", rounds=3).members
    }
    assert hashes["greedy"] == best.hash


def test_a_damaged_or_newer_database_is_named(cli):
    run("run", 1)
    with closing(sqlite3.connect("run/league.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 2")
    assert "league.sqlite has format 2" in cli.error("league", "standings", "run")
    Path("run/league.sqlite").write_bytes(b"not a database" * 100)
    assert "Cannot use run/league.sqlite" in cli.error("league", "standings", "run")


def test_a_missing_plugin_is_named(cli):
    cli(
        "--plugin",
        TOYS,
        *RUN,
        "--out",
        "run",
        "--rounds",
        1,
        "--set",
        "members.greedy.player=first",
    )
    assert "'first' of plugin 'toys.py'" in cli.error("league", "resume", "run", "--rounds", 2)
    assert cli.json("--plugin", TOYS, "league", "resume", "run", "--rounds", 2)["rounds"] == 2


def test_names_stay_text(cli):
    name = "[red]:smile: '); DROP TABLE members;--"
    member = f"members.{name}={{kind='main', steps=64}}"
    assert name in cli(*RUN, "--out", "run", "--rounds", 1, "--set", member).stdout
    assert cli.json("match", "tictactoe", f"run@{name}", "random", "--games", 2)["games"] == 2


@pytest.mark.slow
def test_a_run_resumes_after_its_games_state_has_gained_a_field(cli):
    source = re.search(
        r"# fast_pig.py\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL
    )[1]
    Path("pig.py").write_text(source)
    small = {key: value for key, value in SMALL.items() if "exploiter" not in key}
    begin = "league", "run", "pig", "--set=method=self_play", *flags(small), "--out=run"
    assert "--plugin pig.py play pig run" in cli("--plugin=pig.py", *begin, "--rounds=1").stderr
    Path("pig.py").write_text(source.replace("    banked: ", "    rolls: int = 0\n    banked: "))
    assert cli.json("--plugin=pig.py", "league", "resume", "run", "--rounds=2")["steps"] == 2048
