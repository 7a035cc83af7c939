"""League methods, population-based training, and roles."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import tomli_w

import arena
import arena_league
from arena.formats.packing import pack
from arena.plugins.registry import registry
from arena_league.scenario.files import find_scenario
from arena_league.scenario.overrides import apply_settings
from arena_league.store.folder import RunFolder
from tests.league.runs import RUN
from tests.support import TOYS, ask, essence, position

AGENT = {"num_envs": 128, "rollout": 1024, "minibatch": 256, "width": 16}


def run(method, rounds, out="run", game="kuhn", **more):
    learners = apply_settings(find_scenario(game), {"method": method}, "")["members"]
    settings = {
        f"members.{name}.steps": 4096 for name, plan in learners.items() if plan["kind"] != "anchor"
    }
    settings |= {"method": method, "agent": dict(AGENT), "threads": 1} | more
    return arena_league.run(game, out=out, rounds=rounds, settings=settings)


def query(sql):
    with closing(sqlite3.connect("run/league.sqlite")) as connection:
        return connection.execute(sql).fetchall()


def opponents(learner, round_):
    rows = query(f"SELECT lineup FROM training_games WHERE learner='{learner}' AND round={round_}")
    return {name for (lineup,) in rows for name in json.loads(lineup)} - {learner}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "learner", "met"),
    [
        ("self_play", "main", set()),
        ("independent", "slow", {"fast@1", "fast@2"}),
        ("fictitious", "main", {"main-0", "main-1", "main-2"}),
        ("psro", "main", {"main-0", "main-1", "main-2"}),
        ("psro_alpha_rank", "main", {"main-0", "main-1", "main-2"}),
        ("alphastar", "main_exploiter", {"main@1", "main@2"}),
    ],
)
def test_each_method_meets_whom_it_should_and_tracks_its_best(method, learner, met):
    table = run(method, 3)
    assert opponents(learner, 3) == met
    tracked = [value for (value,) in query("SELECT exploitability FROM rounds")]
    assert tracked[0] == pytest.approx(11 / 24, abs=0.01)
    assert tracked[3] == table.exploitability < tracked[0]
    assert arena_league.exploit("kuhn", "run").exploitability == pytest.approx(tracked[3])
    assert sum(each["weight"] for each in table.best) == pytest.approx(1)


@pytest.mark.slow
def test_the_average_is_a_mixture_that_can_anchor_another_run():
    assert [each["weight"] for each in run("fictitious", 3).best] == [1 / 3] * 3
    anchored = run("self_play", 1, "other", **{"members.old": {"kind": "anchor", "player": "run"}})
    assert next(member for member in anchored.members if member.name == "old").games > 0
    copy, original = (arena_league.exploit("kuhn", player) for player in ("other@old", "run"))
    assert copy == original


@pytest.mark.slow
def test_the_late_average_leaves_out_the_early_snapshots():
    table = run("fictitious", 4, best="late_average")
    assert {each["name"]: each["weight"] for each in table.best} == {"main-3": 0.5, "main-4": 0.5}


@pytest.mark.slow
def test_weak_mains_copy_strong_ones_and_the_lineage_survives_a_resume():
    more = {
        "population": {"every": 2, "gap": 0, "chance": 1, "mutate": ["learning_rate", "entropy"]},
        "best": "latest",  # so that no final moves the ratings of the run that stops
    }
    whole = run("population", 6, "whole", **more)
    half = run("population", 2, **more)
    elo = {m.name.partition("-")[0]: m.elo for m in sorted(half.members, key=lambda m: m.round)}
    ranked = sorted(set(elo) - {"random", "cfr"}, key=lambda name: -elo[name])

    resumed = arena_league.resume("run", rounds=3)
    assert [step["learner"] for step in resumed.lineage] == ranked[2:]
    assert {step["donor"] for step in resumed.lineage} <= set(ranked[:2])
    for step in resumed.lineage:
        factor = step["settings"]["learning_rate"][0] / 2e-3
        assert 1.1 <= max(factor, 1 / factor) <= 1.5
        stored = RunFolder(Path("run")).snapshot(step["learner"])
        assert stored.parts[0].settings["learning_rate"] == step["settings"]["learning_rate"]

    resumed = arena_league.resume("run", rounds=6)
    assert (essence(resumed), resumed.lineage) == (essence(whole), whole.lineage)
    assert [step["round"] for step in whole.lineage] == [3, 3, 5, 5]


@pytest.mark.slow
def test_a_copy_takes_the_donors_weights():
    registry().add_file(TOYS)
    frozen = {"agent": AGENT | {"learning_rate": 0.0}, "population": {"every": 1, "gap": 0}}
    table = run("population", 2, **frozen)
    hashes = {
        member.name.partition("-")[0]: member.hash
        for member in sorted(table.members, key=lambda m: m.round)
    }
    assert table.lineage
    assert all(hashes[step["learner"]] == hashes[step["donor"]] for step in table.lineage)


@pytest.mark.parametrize(
    "matchmaker", [pytest.param("alphastar_main", marks=pytest.mark.slow), "psro"]
)
def test_each_role_has_its_own_population_ratings_and_best(matchmaker):
    registry().add_file(TOYS)
    plan = {"kind": "main", "steps": 1024, "matchmaker": matchmaker, "snapshot": {"max_rounds": 1}}
    members = {role: plan | {"roles": [role]} for role in ("hider", "seeker")}
    scenario = {"game": "hide_and_seek", "best": "nash", "agent": AGENT, "members": members}
    Path("roles.toml").write_text(tomli_w.dumps(scenario))
    table = arena_league.run("roles.toml", out="run", rounds=4)

    for (lineup,) in query(
        "SELECT lineup FROM training_games UNION SELECT lineup FROM evaluation_games"
    ):
        hider, seeker = json.loads(lineup)
        assert hider.startswith(("hider", "random"))
        assert seeker.startswith(("seeker", "random"))
    assert all(m.name.startswith((m.role, "random")) and m.games for m in table.members)
    assert [m.elo for m in table.members if m.name == "random"] == [0, 0]
    assert all(each["name"].startswith(each["role"]) for each in table.best)
    assert sum(each["weight"] for each in table.best) == pytest.approx(2)
    assert arena_league.exploit("hide_and_seek", "run").exploitability == pytest.approx(
        table.exploitability
    )

    # As a player, the run seats each of its best members only in that member's own role.
    folder = RunFolder(Path("run"))
    for part, best in zip(folder.snapshot(None).parts, table.best, strict=True):
        assert part.shares == {best["role"]: best["weight"]}
        own = folder.snapshot(best["name"]).parts[0]
        assert pack("weights", part.weights) == pack("weights", own.weights)

    # Against random play, hiding in place 0 costs half a point and seeking there gains as much.
    env = position("hide_and_seek", [], copies=20_000)
    actions = ask(arena.load_player("hide_and_seek", "run"), env).action.reshape(-1, 2)
    hides, seeks = (actions == 0).mean(axis=0)
    report = arena.match("hide_and_seek", ["run", "random"], games=20_000, opening=0)
    assert report.games == 20_000
    assert report.players[0].mean_return == pytest.approx((seeks - hides) / 4, abs=0.03)


KINDS = ("main", "main_exploiter", "league_exploiter")


@pytest.mark.slow
def test_several_teams_of_one_role_get_a_default_league():
    registry().add_file(TOYS)
    game = "pettingzoo:mpe/simple_tag-v4,max_cycles=2,workers=0"
    table = arena_league.run(
        game,
        rounds=2,
        settings={"agent": "dunce", **{f"members.{kind}.steps": 64 for kind in KINDS}},
    )
    assert {member.role for member in table.members if member.games} == {"adversary", "agent"}
    assert len(table.seat_advantage) == 3


def test_psro_is_refused_where_there_is_no_payoff_table(cli):
    changes = "--set=best=return", "--set=members.main.matchmaker=psro", "--rounds=1"
    assert "keeps no payoff table" in cli.error(*RUN, *changes)
