"""An agent's setting is one key under its old name and its usual one. Runs store the old name."""

import shutil
import tomllib
from pathlib import Path

import pytest

import arena_league
from arena.plugins.registry import registry
from arena_league.store.folder import RunFolder
from tests.support import ROOT, TOYS, essence

SPELLINGS = pytest.mark.parametrize(
    ("own", "other"), [("slots", "num_envs"), ("num_envs", "slots")]
)
SCENARIO = """
game = "tictactoe"
rounds = 1
threads = 1
evaluation = {{ games = 2, opponents = 1, replays = 0, exploitability = false }}
agent = {shared}
members.main = {{ kind = "main", steps = 1, matchmaker = "self", agent = {member} }}
"""
THIRD_PARTY = """
class Own(Dunce):
    resizable_settings = ("slots", "num_envs")

    def __init__(self, slots=4, num_envs=5, gae_lambda=0.5):
        self.slots = slots


@arena.hookimpl
def register_agents(register):
    register("own", Own)
"""


def command(*settings, shared="{}", member="{ rollout = 64, width = 8 }"):
    Path("league.toml").write_text(SCENARIO.format(shared=shared, member=member))
    return "league", "run", "league.toml", "--out=run", *(f"--set={each}" for each in settings)


def stored_scenario():
    return tomllib.loads(Path("run/scenario.toml").read_text())


def stored_agent():
    return stored_scenario()["members"]["main"]["agent"]


def assert_batch_size(expected):
    for settings in stored_agent(), RunFolder(Path("run")).snapshot("main").parts[0].settings:
        assert (settings["slots"], "num_envs" in settings) == (expected, False)


@SPELLINGS
def test_set_overrides_a_file_that_has_the_other_spelling(cli, own, other):
    cli(*command(f"agent.{own}=32", shared=f"{{ {other.upper()} = 4 }}"))
    assert_batch_size(32)


@SPELLINGS
def test_the_last_set_wins_in_a_member_that_inherits_its_agents_name(cli, own, other):
    cli(*command(f"members.main.agent.{other}=4", f"members.main.agent.{own}=2"))
    assert_batch_size(2)


@SPELLINGS
def test_a_member_overrides_the_shared_table(cli, own, other):
    cli(*command(shared=f"{{ {other} = 4 }}", member=f"{{ {own} = 8, rollout = 64 }}"))
    assert_batch_size(8)


@pytest.mark.parametrize("key", ["slots", "num_envs"])
def test_a_member_overrides_its_agents_defaults_for_the_game(cli, monkeypatch, key):
    ppo = registry().find("agent", "ppo")
    monkeypatch.setattr(ppo, "defaults_for", lambda game: {"num_envs": 4, "rollout": 64})
    cli(*command(member=f"{{ {key} = 8 }}"))
    assert_batch_size(8)
    assert stored_agent()["rollout"] == 64


@pytest.mark.parametrize(("settings", "expected"), [([], 8), (["agent.num_envs=2"], 2)])
def test_an_agent_written_as_text(cli, settings, expected):
    cli(*command(*settings, shared='"ppo,slots=8"'))
    assert_batch_size(expected)


@pytest.mark.slow
def test_alphazero_stores_its_old_names(cli):
    usual = "num_envs=4,td_lambda=0.25,value_scale=0.5,replay_ratio=2"
    cli(*command(member=f'"alphazero,width=8,rollout=64,{usual}"'))
    old = {"slots": 4, "trace_decay": 0.25, "sharpness": 0.5, "reuse": 2}
    assert old.items() <= stored_agent().items()
    assert not stored_agent().keys() & {"num_envs", "td_lambda", "value_scale", "replay_ratio"}


@pytest.mark.parametrize(
    ("table", "location"), [("shared", "agent"), ("member", "members.main.agent")]
)
def test_both_spellings_in_one_table_are_refused(cli, table, location):
    message = cli.error(*command(**{table: "{ slots = 4, num_envs = 8 }"}))
    assert f"league.toml: {location}.slots: it is the old name of `num_envs`. Give only" in message


@SPELLINGS
def test_errors_name_the_key_as_it_was_written(cli, own, other):
    shared = f"{{ {other} = 4 }}"
    for location in ("agent", "members.main.agent"):
        message = cli.error(*command(f"{location}.{own}=0", shared=shared))
        assert f"league.toml: {location}.{own}: should be greater" in message
    cli(*command(shared=shared))
    message = cli.error("league", "resume", "run", f"--set=agent.{own}=0")
    assert f"option '{own}': should be greater" in message


@pytest.mark.parametrize("key", ["agent.slots", "agent.num_envs", "members.main.agent.num_envs"])
def test_resume_takes_either_spelling(cli, key):
    cli(*command("agent.num_envs=4"))
    order = list(stored_agent())
    cli("league", "resume", "run", "--rounds=2", f"--set={key}=2")
    assert_batch_size(2)
    assert list(stored_agent()) == order


@pytest.mark.slow
@pytest.mark.parametrize("key", ["slots", "num_envs"])
def test_a_run_of_format_1_resumes_with_either_spelling(cli, key):
    shutil.copytree(ROOT / "tests/stored/format1/run", "run")
    assert cli.json("league", "resume", "run", "--rounds=3", f"--set=agent.{key}=3")["rounds"] == 3
    assert_batch_size(3)


def test_a_population_mutates_either_spelling_and_stores_the_old(cli):
    population = "agent.num_envs=4", "members.main.count=2", "rounds=2"
    runs = []
    for key in ("trace_decay", "gae_lambda"):
        rule = f"population={{every=1, chance=1, mutate=['{key}']}}"
        runs.append(cli.json(*command(*population, "agent.gae_lambda=0.5", rule)))
        assert stored_scenario()["population"]["mutate"] == ["trace_decay"]
        shutil.rmtree("run")
    assert (essence(runs[0]), runs[0]["lineage"]) == (essence(runs[1]), runs[1]["lineage"])
    ((key, value),) = runs[1]["lineage"][0]["settings"].items()
    assert key == "trace_decay"
    assert 1.1 <= max(value / 0.5, 0.5 / value) <= 1.5
    message = cli.error(*command(*population, "population.mutate=['num_envs']"))
    assert "'num_envs' is no setting that can be scaled" in message


def test_another_agents_names_are_its_own():
    Path("own.py").write_text(TOYS.read_text() + THIRD_PARTY)
    registry().add_file(Path("own.py"))
    command(shared="{ slots = 2 }", member="{ gae_lambda = 0.25 }")
    settings = {"agent.num_envs": 3, "agent.name": "own"}
    arena_league.run("league.toml", out="run", settings=settings)
    assert stored_agent() == {"name": "own", "slots": 2, "num_envs": 3, "gae_lambda": 0.25}
    arena_league.resume("run", settings={"agent.num_envs": 7})
    assert stored_agent() == {"name": "own", "slots": 2, "num_envs": 7, "gae_lambda": 0.25}
