"""Crashes, bad disks, damaged files and bad plugins."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import arena_league
from arena import ArenaError
from arena.formats.packing import pack, unpack
from arena_league.store.folder import RunFolder
from tests.league.runs import RUN, contents, in_namespaces, run
from tests.support import ROOT, essence


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_sigkill_at_random_moments_and_in_writes():
    command = [sys.executable, "-m", "tests.league.crashing", "8"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert "the same league" in done.stdout, done.stderr


@pytest.mark.slow
def test_a_full_disk_and_a_read_only_folder(tmp_path):
    run("whole", 12)
    run("begun", 2)
    Path("steps.py").write_text(
        """
import shutil, subprocess
from tests.conftest import Cli
cli = Cli()
def mount(options):
    subprocess.run(["mount", "-o", f"remount,{options}", "disk"], check=True)
shutil.copytree("begun", "disk/run")
used = shutil.disk_usage("disk").used >> 10
for spare in (0, 16, 32, 48, 64, 96):  # KiB, so that it fills at one write after another
    mount(f"size={max(used + spare, shutil.disk_usage('disk').used >> 10)}k")
    print(cli.error("league", "resume", "disk/run", "--rounds=12").splitlines()[-1])
mount("size=9m,ro")
print(cli.error("league", "resume", "disk/run").splitlines()[-1])
assert cli.json("league", "standings", "disk/run")["rounds"] >= 2
cli("match", "tictactoe", "disk/run", "random", "--games=2")
mount("rw")
cli("league", "resume", "disk/run", "--rounds=12")
shutil.copytree("disk/run", "ended")
"""
    )
    script = 'mkdir disk; mount -t tmpfs tmpfs disk; PYTHONPATH="$1" "$2" steps.py'
    if not (done := in_namespaces("m", script, ROOT, sys.executable)):
        pytest.skip("needs a mount namespace")
    assert done.returncode == 0, done.stderr
    *full, read_only = done.stdout.splitlines()
    assert all("disk/run/" in line and ("No space" in line or "full" in line) for line in full), (
        full
    )
    assert "disk/run: Read-only file system" in read_only
    assert contents("ended") == contents("whole")


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def cut(path):
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.slow
@pytest.mark.parametrize("damage", [flip, cut, Path.unlink])
def test_each_damaged_file_is_named_and_the_run_goes_on(cli, damage):
    collecting = {"members.main.collectors": 2}
    run("sound", 3, collecting)
    state = RunFolder(Path("sound")).database.load()
    whole = run("whole", 4, collecting)
    live = {state.members[name].player.snapshot for name in state.learners}
    files = sorted(Path("sound").glob("*/*.msgpack"))
    assert len(files) > 12
    for number, file in enumerate(files[:: 1 if damage is flip else 5]):
        path = Path(shutil.copytree("sound", f"run{number}"), *file.parts[1:])
        damage(path)
        done = cli("league", "resume", f"run{number}", "--rounds=4", "--json")
        assert str(path) in done.stderr
        table = json.loads(done.stdout)
        assert table["rounds"] == 4
        if file.stem in live:  # it is made again, so nothing at all is lost
            assert essence(table) == essence(whole)
        assert not RunFolder(path.parents[1]).blobs.faults(
            "snapshot", RunFolder(path.parents[1]).database.load().snapshots()
        )


@pytest.mark.slow
def test_with_no_sound_checkpoint_nothing_is_touched(cli):
    run("run", 2)
    for path in Path("run/checkpoints").iterdir():
        cut(path)
    before = contents("run")
    assert "has no other checkpoint" in cli.error("league", "resume", "run", "--rounds=3")
    assert contents("run") == before


def files_of(folder):
    return {path: path.read_bytes() for path in Path(folder).glob("*/*")}


def test_a_finished_run_is_checked_too_and_keeps_its_files(cli):
    run("run", 2)
    path = RunFolder(Path("run")).blobs.path("snapshot", "0" * 64)
    next(path.parent.iterdir()).rename(path)
    assert "Cannot read run/snapshots" in cli("league", "resume", "run").stderr
    assert path.exists()


@pytest.mark.slow
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_without_its_database_a_run_does_not_start_again(cli, damage):
    run("run", 2)
    before = files_of("run")
    damage(Path("run/league.sqlite"))
    for command in ("resume", "standings"):
        assert "league.sqlite is missing or empty" in cli.error("league", command, "run")
    assert files_of("run") == before


@pytest.mark.slow
def test_a_flipped_bit_in_the_database_is_named_or_changes_nothing():
    run("run", 3)
    folder, path, bits = RunFolder(Path("run")), Path("run/league.sqlite"), random.Random(0)

    def everything():
        state = folder.state(folder.scenario())
        games = list(state.evaluation.table.results())
        return replace(state, evaluation=games), folder.standings(), folder.database.history()

    sound, data, named = everything(), path.read_bytes(), 0
    for index in bits.sample([index for index, byte in enumerate(data) if byte], 300):
        flipped = data[index] ^ 1 << bits.randrange(8)
        path.write_bytes(data[:index] + bytes([flipped]) + data[index + 1 :])
        try:
            assert everything() == sound, index
        except ArenaError as error:
            named += "league.sqlite" in str(error) or pytest.fail(str(error))
    assert named > 150


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"(?s)\[members.league.matchmaker.*", ""),
        (r"(?s)\[members.league\].*", ""),
        (r"members\.league", "members.other"),
        (r"steps = 512", "steps = 0"),
        (r"games = 16", "games = 0"),
    ],
)
def test_a_runs_scenario_that_is_cut_or_changed_is_named(cli, pattern, replacement):
    run("run", 1)
    path = Path("run/scenario.toml")
    path.write_text(re.sub(pattern, replacement, path.read_text()))
    assert f"{path} is cut or changed" in cli.error("league", "resume", "run", "--rounds=2")


PLUGIN = """
import numpy as np, arena
from arena_agents.ppo.agent import PPO

class Spoilt(PPO):
    def learner(self, game, seed):
        learner = super().learner(game, seed)
        train = learner.train
        def spoil(context):
            metrics = train(context)
            if context.progress > 0.1:  # in its second round
                {learning}
            return metrics
        learner.train = spoil
        return learner

class Bot(arena.Policy):
    def __init__(self, game):
        pass
    def act(self, request):
        {playing}

class Chooser(arena.Matchmaker):
    def lineups(self, view):
        return view.against({{view.learner: 1 / (len(view.members) < 7)}})

@arena.hookimpl
def register_agents(register):
    register("spoilt", Spoilt)

@arena.hookimpl
def register_opponents(register):
    register("bot", Bot)

@arena.hookimpl
def register_matchmakers(register):
    register("chooser", Chooser)
"""
SPOILT = {"members.exploiter.agent": "spoilt,num_envs=64,rollout=512,width=16"}
BOT = {"members.bad.kind": "anchor", "members.bad.player": "bot"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "code", "message", "rounds"),
    [
        (
            SPOILT,
            "learner._network.vector[0] = np.nan",
            "Training 'exploiter': its weights became NaN",
            1,
        ),
        (SPOILT, "[][0]", "Training 'exploiter': IndexError: list index out of range (", 1),
        (BOT, "[][0]", "Player 'bad' failed: IndexError", None),
        (
            BOT,
            "return arena.Decision(action=request.seat * 0)",
            "Player 'bad' made an illegal move",
            None,
        ),
        (BOT, "return None", "Player 'bad' failed: AttributeError", None),
        (
            {"members.main.matchmaker": "chooser"},
            "pass",
            "Matchmaker 'chooser' of 'main' failed: ZeroDiv",
            2,
        ),
    ],
)
def test_a_faulty_plugin_is_named_and_never_enters_the_league(cli, settings, code, message, rounds):
    Path("bad.py").write_text(PLUGIN.format(learning=code, playing=code))
    changes = [f"--set={key}={value}" for key, value in settings.items()]
    assert message in cli.error("--plugin", "bad.py", *RUN, *changes, "--rounds=9", "--out=run")
    if rounds is None:
        assert "is not a run" in cli.error("league", "standings", "run")
    else:
        assert rounds <= cli.json("league", "standings", "run")["rounds"] < 9
        assert cli.json("--plugin", "bad.py", "match", "tictactoe", "run@exploiter", "random")


@pytest.mark.slow
@pytest.mark.parametrize("game", ["tictactoe", "rps"])  # by its best moves, and by sampling
def test_a_learner_that_diverges_goes_on_with_a_lower_learning_rate(cli, game):
    wild = f"--set=game={game}", "--set=members.exploiter.agent.learning_rate=1e30"
    message = cli.error(*RUN, *wild, "--rounds=3", "--out=run")
    assert re.search("'exploiter'.* NaN .*Lower its `learning_rate`", message)
    assert cli.json("league", "standings", "run")["rounds"] == 0
    tame = "--set=members.exploiter.agent.learning_rate=1e-3"
    assert cli.json("league", "resume", "run", tame)["rounds"] == 3


@pytest.mark.slow
def test_a_new_learning_rate_overrules_a_populations_own():
    population = {"members.main.count": 2, "population": {"every": 2, "chance": 1}}
    (step,) = run("run", 3, population).lineage
    arena_league.resume("run", rounds=4, settings={"agent.learning_rate": 0})
    folder = RunFolder(Path("run"))
    learner = folder.database.load().learners[step["learner"]]
    now, before = (
        unpack("checkpoint", folder.blobs.get("checkpoint", each), "")["learner"]["weights"]
        for each in (learner.checkpoint, learner.previous)
    )
    assert pack("weights", now) == pack("weights", before)


@pytest.mark.slow
def test_snapshots_come_less_often_once_the_pool_is_full(monkeypatch):
    monkeypatch.setattr("arena_league.rounds.training.UNSPACED_SNAPSHOTS", 1)
    table = run("run", 16, {"members.main.snapshot.max_rounds": 1, "retention.snapshots": 12})
    frozen = sorted(member.round for member in table.members if member.parent == "main")
    assert frozen == [0, 1, 2, 3, 4, 6, 8, 11, 15]  # at least a quarter of the run so far apart


@pytest.mark.slow
def test_retention_bounds_the_files_and_keeps_every_rating(cli):
    often = {"members.main.snapshot.max_rounds": 1, "retention.snapshots": 9, "retention.rounds": 3}
    table = run("run", 20, often)
    kept = [m for m in table.members if m.parent and not m.retired]
    retired = [m for m in table.members if m.retired]
    assert len(kept) == 9 < len(retired)
    assert {"main-0", "main-20", table.best[0]["name"]} <= {member.name for member in kept}
    assert all(member.elo is not None for member in retired)
    assert len(list(Path("run/snapshots").iterdir())) <= 9 + 3 + 3
    assert {path.name[:5] for path in Path("run/replays").iterdir()} == {"00018", "00019", "00020"}
    assert {row[0] for row in RunFolder(Path("run")).database.history()[2]} == {18, 19, 20}
    oldest = min(retired, key=lambda member: member.round)  # a new one's file stays for a round
    assert "retired" in cli.error("match", "tictactoe", f"run@{oldest.name}", "random")
    run("parts", 13, often)
    arena_league.resume("parts", rounds=20)
    assert contents("parts") == contents("run")
