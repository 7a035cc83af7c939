"""`--from` and `init` with the built-in agents."""

from pathlib import Path

import pytest

import arena_league
from arena import ArenaError
from arena.formats.packing import pack
from arena_league.store.folder import RunFolder
from tests.league.runs import run

pytestmark = pytest.mark.slow

OTHER = """
game = "tictactoe"
rounds = 1
threads = 1
agent = { num_envs = 64, rollout = 512, minibatch = 256 }
evaluation = { games = 8, exploitability = false }
members.hero = { kind = "main", steps = 512 }
members.spy = { kind = "main_exploiter", steps = 512, agent.learning_rate = 0 }
"""


def weights(folder, member):
    return pack("weights", RunFolder(Path(folder)).snapshot(member).parts[0].weights)


def agent(folder, member):
    return RunFolder(Path(folder)).scenario().members[member].agent


def test_learners_are_matched_and_take_the_old_network():
    run("old", 2, {"agent.depth": 1, "agent.clip": 0.3})
    Path("other.toml").write_text(OTHER)
    arena_league.run("other.toml", from_run="old", out="new")
    assert weights("new", "hero-0") == weights("new", "old_best") == weights("old", None)
    assert weights("new", "spy") == weights("old", "exploiter")
    assert [agent("new", "hero")[key] for key in ("width", "depth", "clip")] == [16, 1, 0.2]

    arena_league.run(from_run="old", out="own", rounds=1, settings={"agent.num_envs": 32})
    assert weights("own", "main-0") == weights("old", "main")
    assert agent("own", "main") == agent("old", "main") | {"slots": 32}

    third = arena_league.run(from_run="own", rounds=1)
    assert third.folder == Path("runs/own")
    assert weights(third.folder, "old_best") == weights("old", None)
    assert weights(third.folder, "old_best_2") == weights("own", None)

    with pytest.raises(ArenaError, match="'ppo,width=16', and do not fit 'ppo,width=32'"):
        arena_league.run("other.toml", from_run="old", settings={"agent.width": 32})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a scenario"),
        (["--from=nowhere"], "nowhere is not a run"),
        (["rps", "--from=."], "is not a run"),
        (["rps", "--set=members.main.init=nowhere"], "members.main.init: there is no run"),
        (["rps", "--set=members.main.init=a", "--set=members.main.imitate=b"], "not both"),
    ],
)
def test_a_wrong_source_is_named(cli, arguments, message):
    assert message in cli.error("league", "run", *arguments)
    assert not Path("runs").exists()
