"""Resuming after an edit to a plugin's game, starting from the old run, and missing plugins."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from arena_league.store.folder import RunFolder

pytestmark = pytest.mark.slow

PLUGIN = """
from dataclasses import replace
import numpy as np, arena
from tests import toys

def race(*, stones: int = 11):
    game = toys.pile(players=2, stones=stones)
    game = replace(game, spec=replace(game.spec, name="race"))
    EDIT
    return game

@arena.rule
def drawn(state, scores):
    pass

class Counter(toys.Dunce):
    def __init__(self, *, size: int = 2):
        self.table = np.zeros(size)
    def train(self, context):
        self.table += 1
        return super().train(context)
    def weights(self):
        return {"table": self.table.copy()}
    def save(self):
        return SAVED
    def restore(self, saved):
        self.table = saved["net"]["table"] if "net" in saved else np.array(saved["flat"])

@arena.hookimpl
def register_environments(register):
    register("race", race)

@arena.hookimpl
def register_agents(register):
    register("counter", Counter)
"""
SCENARIO = """
game = "race"
rounds = 3
threads = 1
agent = { name = "counter", size = 3 }
evaluation = { games = 8, exploitability = false }
members.main = { kind = "main", steps = 32, snapshot.max_rounds = 1 }
"""
ARENA = "--plugin", "my game.py"
RESUME = *ARENA, "league", "resume", "old run", "--rounds=4"
DRAWN = "game = replace(game, outcome=drawn)"


def write_plugin(edit="", saved='{"net": self.weights()}'):
    Path("my game.py").write_text(PLUGIN.replace("EDIT", edit).replace("SAVED", saved))


def with_spec(changes):
    return f"game = replace(game, spec=replace(game.spec, {changes}))"


@pytest.fixture(params=["new", "without playthroughs"])
def either_run(request, old_run):
    if request.param != "new":
        old_run.playthroughs_file.unlink()
    return old_run


@pytest.fixture
def old_run(cli):
    write_plugin()
    Path("race.toml").write_text(SCENARIO)
    cli(*ARENA, "league", "run", "race.toml", "--out=old run")
    return RunFolder(Path("old run"))


def files(folder):
    return {path: path.read_bytes() for path in folder.path.rglob("*") if path.is_file()}


def pasted(message):
    return shlex.split(message.splitlines()[-1])[1:]


def table_of(run, member):
    return RunFolder(Path(run)).snapshot(member).parts[0].weights["table"].tolist()


@pytest.mark.parametrize(
    "edit", [DRAWN, with_spec("version=2"), with_spec("step_limit=5")], ids=lambda e: e[-14:]
)
def test_a_change_is_refused_and_the_offered_command_works(cli, either_run, edit):
    write_plugin(edit)
    before = files(either_run)
    message = cli.error(*RESUME, "--set=retention.rounds=1")
    assert "The rules of 'race' have changed" in message
    assert files(either_run) == before

    table = cli.json(*pasted(message), "--rounds=1", "--out=new")
    assert {m["name"] for m in table["members"]} == {"random", "old_best", "main-0", "main-1"}
    best = table_of("old run", None)
    shutil.rmtree("old run")
    cli(*ARENA, "league", "resume", "new", "--rounds=2")
    assert table_of("new", "old_best") == best
    assert [table_of("new", f"main-{number}") for number in (0, 2)] == [[3, 3, 3], [5, 5, 5]]


def test_a_refactor_resumes_and_a_damaged_replay_is_no_change(cli, either_run):
    wrapped = (
        "inner = game.outcome; game = replace(game, outcome=arena.rule(lambda a, b: inner(a, b)))"
    )
    write_plugin(f"{wrapped}; {with_spec('step_limit=999')}")
    path = either_run.replays()[-1]
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    assert f"{path} is cut short, damaged" in cli(*RESUME).stderr
    assert either_run.standings().rounds == 4
    assert either_run.playthroughs_file.exists()


def test_a_damaged_record_falls_back_on_the_replays(cli, old_run):
    old_run.playthroughs_file.write_bytes(b"")
    write_plugin(DRAWN)
    assert "no longer plays as it did" in cli.error(*RESUME)


def test_other_shapes_cannot_start_from_the_old_weights(cli, old_run):
    write_plugin(with_spec('observation=np.dtype(("u1", (99,)))'))
    message = cli.error(*RESUME)
    assert "cannot carry over" in message
    assert "--from" not in message
    assert "and is [99]" in cli.error(*ARENA, "league", "run", "--from=old run")


def test_an_agent_that_saves_in_another_form_starts_from_its_checkpoint(cli):
    write_plugin(saved='{"flat": self.table.tolist()}')
    Path("race.toml").write_text(SCENARIO)
    cli(*ARENA, "league", "run", "race.toml", "--out=old")
    cli(
        *ARENA,
        "league",
        "run",
        "race",
        "--from=old",
        "--rounds=1",
        "--out=new",
        "--set=method=self_play",
        "--set=members.main.steps=32",
    )
    assert table_of("new", "main-0") == [3, 3, 3]
    message = cli.error(*ARENA, "league", "run", "race.toml", "--set=members.main.init=old@main-1")
    assert "`save` returns does not hold them" in message


def test_a_reset_goes_back_to_init_even_once_its_checkpoint_is_damaged(cli, old_run):
    cli(*ARENA, "export", "old run@main-2", "--out=start.msgpack")
    exploiter = '{kind="main_exploiter", steps=32, init="start.msgpack", snapshot.max_rounds=1}'
    cli(*ARENA, "league", "run", "race.toml", f"--set=members.x={exploiter}", "--out=new")
    Path("start.msgpack").unlink()
    new = RunFolder(Path("new"))
    new.blobs.path("checkpoint", new.database.load().learners["x"].checkpoint).unlink()
    cli(*ARENA, "league", "resume", "new", "--rounds=5")
    assert np.array_equal([table_of("new", f"x-{n}") for n in range(1, 6)], np.full((5, 3), 3))
    assert table_of("new", "main-1") == [1, 1, 1]


def test_every_command_says_how_to_load_a_missing_plugin(cli, old_run):
    shutil.copytree("old run", "other")
    Path("start.txt").write_text("start\n")
    for command in (
        ["league", "resume", "old run"],
        ["league", "run", "--from", "old run", "--rounds=1"],
        ["league", "run", "race.toml", "--from=old run", "--rounds=1"],
        ["watch", "old run", "--text"],
        ["match", "race", "old run@main", "random", "--games=2"],
        ["tournament", "race", "random", "old run", "--games=2"],
        ["analyze", "race", "old run", "start.txt"],
        ["compare", "old run", "--against", "other", "--games=2"],
        ["replay", str(old_run.replays()[0]), "--text"],
    ):
        message = cli.error(*command)
        assert "needs the game 'race' of plugin 'my game.py'" in message
        assert pasted(message) == [*ARENA, *command]
        cli(*pasted(message))
    assert pasted(cli.error("export", "old run", "--out=a.onnx"))[:3] == [*ARENA, "export"]
    assert pasted(cli("league", "report", "old run").stderr)[:2] == [*ARENA]
    Path("my game.py").rename("moved.py")
    assert "my game.py is not there" in cli.error("league", "resume", "old run")
