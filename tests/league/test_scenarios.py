import tomllib
from pathlib import Path

import pytest

import arena_league
from arena.plugins.registry import registry
from arena_league.scenario.files import find_scenario, to_toml, validate
from arena_league.scenario.overrides import apply_settings
from arena_league.scenario.resolution import resolve
from tests.support import LARGE_GAMES, STUDIES, essence, tiered

SHIPPED = sorted(registry().entries["scenario"])
SLOW_TO_COMPILE = "chess", "fighter", "football", "go", "hex", "othello", *LARGE_GAMES, *STUDIES
LARGE = [name for name in SHIPPED if name.split("-")[0] in SLOW_TO_COMPILE]
QUICK = {"threads": 1, "evaluation.games": 4, "evaluation.exploitability": False}
# Compiling a search for each large game would take minutes, so chess and Go stand for all.
LIGHTER = {name: {"game": "tictactoe"} for name in ("hex", "othello")} | {
    "go": {"game": "go,size=5,features=true", "members.mcts.player": "random"},
    "chess": {"agent.num_envs": 8, "agent.rollout": 64, "members.minimax.player": "random"},
    "football": {"game": "football,seconds=2"},
}
TINY = """# A café league
game = "tictactoe"
threads = 1
evaluation.exploitability = false
agent = { num_envs = 16, rollout = 64, width = 16 }
[members.main]
kind = "main"
steps = 64
matchmaker = "pfsp,weighting=linear"
"""


def resolved(table):
    return resolve(validate(apply_settings(table, {}, "test"), "test"), "test")


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_scenarios_are_valid(name):
    assert validate(apply_settings(find_scenario(name), {}, name), name).game


@pytest.mark.parametrize("name", tiered(SHIPPED, large=LARGE))
def test_shipped_scenarios_resolve_to_a_file_that_resolves_to_itself(name):
    text = to_toml(resolved(find_scenario(name)))
    assert to_toml(resolved(tomllib.loads(text))) == text


@pytest.mark.parametrize("name", tiered(SHIPPED, pytest.mark.slow, LARGE))
def test_shipped_scenarios_run(name):
    learners = resolved(find_scenario(name)).learners
    written = find_scenario(name).get("members", {}).items()
    short = {f"members.{each}.steps": 1 for each, plan in written if plan["kind"] != "anchor"}
    table = arena_league.run(name, rounds=1, settings=short | QUICK | LIGHTER.get(name, {}))
    assert table.steps > 0
    assert {member.kind for member in table.members} == {
        "anchor",
        *(p.kind for p in learners.values()),
    }


def test_another_agent_drops_a_table_that_it_cannot_take_and_keeps_one_that_it_can():
    def agent_after(name, **keys):
        table = {"game": "hex", "agent": {"name": "alphazero", **keys}}
        return apply_settings(table, {"agent.name": name}, "test")["agent"]

    assert agent_after("value", depth=4, width=256) == {"name": "value"}
    assert agent_after("ppo", depth=4) == {"name": "ppo", "depth": 4}
    assert agent_after("alphazero", typo=1) == {"name": "alphazero", "typo": 1}


def test_any_game_gets_a_default_league():
    scenario = resolved(find_scenario("rps,rounds=3"))
    assert scenario.game == "rps,rounds=3"
    assert {plan.kind: plan.reset.chance for plan in scenario.learners.values()} == {
        "main": 0,
        "main_exploiter": 1,
        "league_exploiter": 0.25,
    }


def test_members_build_on_the_shared_agent_and_copies_are_expanded():
    members = {
        "main": {"kind": "main", "count": 2, "agent": {"depth": 3}},
        "ex": {"kind": "main_exploiter", "targets": ["main"]},
    }
    learners = resolved({"game": "kuhn", "agent": {"width": 7}, "members": members}).learners
    sizes = {name: (plan.agent["width"], plan.agent["depth"]) for name, plan in learners.items()}
    assert sizes == {"main_1": (7, 3), "main_2": (7, 3), "ex": (7, 2)}
    assert learners["ex"].targets == ["main_1", "main_2"]


def test_a_file_reads_the_same_however_it_was_saved():
    shouted = TINY.replace("kind", "Kind").replace('"main"', '"MAIN"').replace("width", "WIDTH")
    Path("clean.toml").write_text(TINY)
    Path("bom.toml").write_text(TINY, encoding="utf-8-sig", newline="\r\n")
    Path("wide, é.TOML").write_text(shouted.replace("members", "Members"), encoding="utf-16")
    clean, *others = (essence(arena_league.run(path, rounds=1)) for path in Path().glob("*.*"))
    assert others == [clean, clean]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("sead=1", "sead: unknown key. Did you mean 'seed'?"),
        ("game=tictacto", "game: There is no game 'tictacto'. Did you mean 'tictactoe'?"),
        ("agent.lerning_rate=1", "agent.lerning_rate: unknown key. Did you mean 'learning_rate'?"),
        ("agent.name=pop", "agent: There is no agent 'pop'. Did you mean 'ppo'?"),
        (
            "agent.network=resnot",
            "agent.network: there is no network 'resnot'. Did you mean 'resnet'?",
        ),
        ("agent.width=0", "agent.width: should be greater than or equal to 1, not 0"),
        ("agent.entropy=[1, -1]", "agent.entropy: should be greater than or equal to 0"),
        ("members.main.kind=mian", "members.main.kind: there is no 'mian'. Did you mean 'main'?"),
        ("members.mian.steps=1", "Did you mean 'main'?"),
        ("members.main.snapshot.scor=1", "members.main.snapshot.scor: unknown key. Did you mean"),
        (
            "members.main.agent.dept=1",
            "members.main.agent.dept: unknown key. Did you mean 'depth'?",
        ),
        (
            "members.main.matchmaker.weighting=flat",
            "members.main.matchmaker.weighting: there is no",
        ),
        ("members.main.matchmaker=pfps", "Did you mean 'pfsp'?"),
        ("members.main.targets=['snapshot']", "targets: there is no 'snapshot'. Did you mean"),
        ("members.main.player=random", "members.main.player: only an anchor"),
        ("members.main.count=1000000", "less than or equal to 256"),
        ("members.bot.kind=anchor", "members.bot.player: an anchor needs one"),
        ("members.bot={kind='anchor', player='gredy'}", "members.bot.player: There is no player"),
        ("members.main={kind='anchor', player='greedy'}", "no member learns"),
        ("members.random.kind=main", "the name 'random' is taken"),
        ("members.main-1.kind=main", "cannot end like a snapshot's"),
        ("method=psor", "method: there is no 'psor'. Did you mean 'psro'?"),
        ("members.main.roles=['keeper']", "members.main.roles: 'tictactoe' has no role 'keeper'"),
        ("population.every=2", "population: it needs several mains"),
        ("minutes=nan", "minutes: should be a finite number"),
        ("game.size=3", "'game' is a value, not a table"),
        ("nonsense", "--set takes KEY=VALUE"),
    ],
)
def test_a_mistake_is_located_and_leaves_nothing_behind(cli, setting, message):
    Path("tiny.toml").write_text(TINY)
    assert message in cli.error("league", "run", "tiny.toml", "--set", setting)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("game = 'kuhn'\nseed = = 1", "bad.toml is not valid TOML: Invalid value (at line 2"),
        ("", "bad.toml: game: this key is needed"),
        ("format = 2", "has format 2"),
        ("seed = 1\nSEED = 2", "SEED: this key is given twice"),
        ("a = " + "[" * 5000, "bad.toml"),
        ("#" * 2_000_000, "larger than the limit"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named(cli, text, message):
    Path("bad.toml").write_text(text)
    assert message in cli.error("league", "run", "bad.toml")


def test_an_unknown_scenario_gets_a_suggestion(cli):
    assert "Did you mean 'connect4-ppo'?" in cli.error("league", "run", "connect4-po")
