"""Files that are put back, and outputs that would replace a file that is needed."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import arena_league
from arena_league.store.database import VERSION, transaction
from arena_league.store.folder import RunFolder
from tests.league.runs import contents, run
from tests.support import ROOT

STORED = ROOT / "tests" / "stored" / "format1"
WATCH = "watch", "tictactoe", "random", "random", "--text"


@pytest.mark.slow
@pytest.mark.parametrize("first_release", [False, True])
def test_a_snapshot_that_is_put_back_returns_to_play(cli, first_release):
    run("run", 2)
    folder = RunFolder(Path("run"))
    path = folder.blobs.path("snapshot", folder.database.members()["main-0"].player.snapshot)
    data = path.read_bytes()
    path.write_bytes(data[:-1])
    arena_league.resume("run", rounds=4)
    assert folder.database.members()["main-0"].retired
    assert path.read_bytes() == data[:-1]
    if first_release:
        with closing(sqlite3.connect("run/league.sqlite")) as connection, connection:
            connection.execute("DELETE FROM facts WHERE key = 'missing'")

    path.write_bytes(data)
    cli("league", "resume", "run")  # which has no round to play, and only tidies up
    cli("match", "tictactoe", "run@main-0", "random", "--games=2")
    table = arena_league.resume("run", rounds=6)
    assert not any(member.retired for member in table.members)
    assert not folder.database.members()["main-0"].retired
    assert path.read_bytes() == data


@pytest.mark.slow
def test_the_checkpoint_of_a_just_reset_exploiter_is_made_again():
    resets = {"members.exploiter.snapshot.max_rounds": 2}
    run("whole", 3, resets)
    run("run", 2, resets)
    folder = RunFolder(Path("run"))
    exploiter = folder.database.load().learners["exploiter"]
    assert exploiter.previous is None
    folder.blobs.path("checkpoint", exploiter.checkpoint).write_bytes(b"damaged")
    arena_league.resume("run", rounds=3)
    assert contents("run") == contents("whole")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_no_output_flag_writes_over_a_file_of_any_run(cli):
    for name in ("run", "other"):
        shutil.copytree(STORED / "run", name)
    snapshot = next(Path("other/snapshots").iterdir())
    Path("shortcut").symlink_to("other/snapshots")
    Path("link.gif").symlink_to("other/league.sqlite")
    Path("other/report.html").write_text("page")
    before = everything()
    for target in (
        *("other/scenario.toml", "run/league.sqlite", "other/league.sqlite-journal", "run/lock"),
        *("other/report.html", "run/replays/00001-1.replay", "run/replays/../playthroughs.msgpack"),
        *(snapshot, snapshot.absolute(), f"shortcut/{snapshot.name}", "link.gif"),
    ):
        for command in (
            ["league", "standings", "run", "--csv"],
            ["tournament", "rps", "random", "random", "--csv"],
            ["league", "report", "run", "--out"],
            ["league", "run", "rps", "--out"],
            ["export", "run", "--out"],
            ["match", "rps", "random", "random", "--save"],
            [*WATCH, "--save"],
            [*WATCH, "--record"],
        ):
            assert "own files of the run" in cli.error(*command, target), (command, target)
    assert everything() == before
    cli("league", "standings", "run", "--csv=run/table.csv")
    cli("export", "run", "--out=run/snapshots/best.msgpack")


@pytest.mark.slow
def test_a_report_replaces_its_own_page(cli):
    shutil.copytree(STORED / "run", "run")
    for flags in ([], ["--out", Path("run/report.html").absolute()]):
        Path("run/report.html").write_text("old")
        cli("league", "report", "run", *flags)
        assert Path("run/report.html").read_text().startswith("<!doctype")


def test_no_output_writes_over_an_input_or_a_pipe(cli):
    shutil.copy(STORED / "best.msgpack", "best")
    shutil.copy(STORED / "games" / "tictactoe.replay", "game")
    Path("empty.py").write_text("# a plugin")
    Path("alias").symlink_to("best")
    before = everything()
    for command in (
        ["export", "best", "--out=./best"],
        ["export", "alias", "--out=best"],
        ["tournament", "tictactoe", "best,temperature=1", "random", "--csv=best"],
        ["watch", "tictactoe", "best", "random", "--text", "--save=best"],
        ["replay", "game", "--text", "--save=game"],
        ["--plugin=empty.py", "export", "best", "--out=empty.py"],
    ):
        assert "which this command reads" in cli.error(*command)
    assert everything() == before
    os.mkfifo("pipe")
    assert "a device or a pipe" in cli.error("export", "best", "--out=pipe")


@pytest.mark.slow
def test_only_a_pgn_as_arena_wrote_it_is_replaced(cli):
    match = "match", "chess", "random", "random", "--games=2", "--opening=2", "--save=games.pgn"
    cli(*match)
    own = Path("games.pgn").read_text()
    cli(*match, "--seed=1")
    assert Path("games.pgn").read_text() != own
    theirs = '[Event "Club night"]\n[White "A"]\n[Black "B"]\n\n1. e4 e5 1-0\n'
    annotated = own.replace("3. ", "{a novelty} 3. ", 1)
    for text in (theirs, own + theirs, annotated, "1. e4 e5 1-0\n"):
        Path("games.pgn").write_text(text)
        for command in (match, [*WATCH, "--save=games.pgn"]):
            assert "a PGN that Arena did not write" in cli.error(*command)
        assert Path("games.pgn").read_text() == text
    Path("games.txt").write_text(theirs)
    assert "a PGN that" in cli.error("export", STORED / "run", "--out=games.txt")


def test_games_are_saved_over_a_replay_but_not_over_another_notation(cli, monkeypatch):
    theirs = "(;GM[1]PB[Ash]PW[Birch];B[pd];W[dp])\n"
    Path("club.sgf").write_text(theirs)
    for notation in ("", ".sgf"):
        monkeypatch.setattr("arena.View.notation", notation)
        for command in (WATCH, ["match", "rps", "random", "random"]):
            assert "not a replay or a PGN of Arena's" in cli.error(*command, "--save=club.sgf")
    assert Path("club.sgf").read_text() == theirs
    Path("game").touch()
    cli(*WATCH, "--save=game")
    first = Path("game").read_bytes()
    cli(*WATCH, "--save=game", "--seed=1")
    assert Path("game").read_bytes() != first


def test_export_says_that_an_unknown_suffix_holds_a_snapshot(cli):
    done = cli("export", STORED / "best.msgpack", "--out=model.pt")
    assert "a snapshot" in done.stdout
    assert "only Arena can read it" in done.stderr
    assert not cli("export", "model.pt", "--out=model.msgpack").stderr


def test_every_new_name_and_every_commit_is_synced(monkeypatch):
    synced = set()
    monkeypatch.setattr("os.fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    folder = RunFolder(Path("runs/deep/run"))
    with folder.create("game = 'rps'"):
        assert {path.stat().st_ino for path in folder.scenario_file.parents} <= synced
        synced.clear()
        blob = folder.blobs.path("snapshot", folder.blobs.put("snapshot", b"weights"))
    assert synced == {path.stat().st_ino for path in (blob, blob.parent, folder.path)}
    with transaction(folder.path / "league.sqlite", VERSION, create=True) as tables:
        settings = [tables.execute(f"PRAGMA {k}").fetchone() for k in ("synchronous", "fullfsync")]
    assert settings == [(3,), (1,)]  # 3 is EXTRA
