"""What a league does from round to round."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import arena
import arena_league
from arena.plugins.registry import registry
from arena_league.jobs import PlayJob
from arena_league.rating.results import PairResult
from arena_league.rounds.matchmaking import sample_lineups, update_scores
from arena_league.state import LearnerState, PolicyRef
from arena_league.store.folder import RunFolder
from arena_league.worker import Worker
from tests.support import TOYS


@pytest.fixture(autouse=True)
def _toys():
    registry().add_file(TOYS)


def league(members, rounds, out="run", on_round=None, **more):
    scenario = {"game": "tictactoe", "threads": 1, "agent": "dunce", "members": members}
    scenario |= {"evaluation": {"exploitability": False}} | more
    Path("league.toml").write_text(tomli_w.dumps(scenario))
    return arena_league.run("league.toml", rounds=rounds, out=out, on_round=on_round)


def learner(kind, every=1, **more):
    return {
        "kind": kind,
        "steps": 160,
        "snapshot": {"min_rounds": every, "max_rounds": every},
    } | more


def query(sql):
    with closing(sqlite3.connect("run/league.sqlite")) as connection:
        return connection.execute(sql).fetchall()


@pytest.mark.slow
def test_a_main_exploiter_finds_a_planted_weakness():
    members = {
        "bot": {"kind": "anchor", "player": "rattled"},
        "hunter": {
            "kind": "main_exploiter",
            "targets": ["bot"],
            "steps": 20_480,
            "snapshot": {"min_rounds": 2, "max_rounds": 50, "score": 0.9},
        },
    }
    agent = {"num_envs": 256, "rollout": 2560, "minibatch": 512, "width": 32, "learning_rate": 5e-3}
    table = league(members, rounds=5, game="rps", agent=agent)
    found = next(member for member in table.members if not member.live)
    assert found.kind == "main_exploiter"  # frozen by its score, long before its time ran out
    assert arena.match("rps", [f"run@{found.name}", "rattled"]).players[0].score > 0.95
    assert arena.match("rps", ["random", "rattled"]).players[0].score < 0.55


def test_snapshots_are_taken_before_resets_and_keep_their_kind():
    table = league({"main": learner("main", 2), "ex": learner("main_exploiter", 3)}, rounds=7)
    kinds = {member.name: member.kind for member in table.members}
    mains = dict.fromkeys(["main-0", "main-2", "main-4", "main-6", "main"], "main")
    exploiters = dict.fromkeys(["ex-3", "ex-6", "ex"], "main_exploiter")
    assert kinds == mains | exploiters | {"random": "anchor"}
    jobs = {
        name: RunFolder(Path("run")).snapshot(name).parts[0].weights["jobs"]
        for name in mains | exploiters
    }
    assert (jobs["main-6"], jobs["main"]) == (6, 7)
    assert (jobs["ex-3"], jobs["ex-6"], jobs["ex"]) == (3, 3, 1)


def test_a_budget_of_rounds_ends_with_a_final_that_a_resumed_run_does_not_see():
    members, tables = {"main": learner("main")}, []
    short = league(members, rounds=2)
    stored = query("SELECT sum(games) FROM evaluation_games")[0][0]
    assert sum(member.games for member in short.members) == 2 * (stored + 3 * 8 * 64)
    assert arena_league.standings("run") == short
    whole = league(members, rounds=3, out="whole", on_round=tables.append)
    assert sum(member.games for member in tables[2].members) == 2 * stored
    assert arena_league.resume("run", rounds=3).members == whole.members


def test_a_reset_clears_scores_and_unfinished_games():
    league({"main": learner("main"), "ex": learner("main_exploiter", 2)}, rounds=1)
    before = RunFolder(Path("run")).database.load().learners["ex"]
    arena_league.resume("run", rounds=2)
    after = RunFolder(Path("run")).database.load().learners["ex"]
    assert (list(before.payoffs), list(before.carried)) == (["main"], ["main@0"])
    assert (after.payoffs, after.carried) == ({}, {})
    assert RunFolder(Path("run")).snapshot("ex").parts[0].weights["jobs"] == 2


@pytest.mark.slow
def test_games_longer_than_a_round_end_against_the_opponent_they_began_with():
    members = {"main": learner("main"), "ex": learner("main_exploiter", 99)}
    league(members, rounds=4, game="rps,rounds=35")  # ten steps a slot in each round
    games = query("SELECT round, lineup, games FROM training_games WHERE learner = 'ex'")
    assert {(number, *sorted(json.loads(lineup))) for number, lineup, _ in games} == {
        (4, "ex", "main@0")
    }
    assert sum(count for *_, count in games) == 16


@pytest.mark.slow
def test_identical_members_rate_flat_at_a_steady_cost():
    table = league({"main": learner("main")}, rounds=100)
    snapshots = [member for member in table.members if member.kind == "main"]
    assert len(snapshots) == 101
    assert np.mean([member.low <= 0 <= member.high for member in snapshots]) > 0.85
    assert abs(np.polyfit([m.round for m in snapshots], [m.elo for m in snapshots], 1)[0]) < 0.5
    assert query("SELECT sum(games) FROM evaluation_games")[0][0] <= 101 * (3 + 2) * 64
    lineups = query("SELECT DISTINCT lineup FROM training_games WHERE round = 100")
    assert len({name for (lineup,) in lineups for name in json.loads(lineup)}) <= 2 * 8 + 1


@pytest.mark.slow
def test_rewards_do_not_move_ratings():
    plain, punished = (
        league({"main": learner("main")}, 3, out=str(penalty), game=f"relay,penalty={penalty}")
        for penalty in (0, 5)
    )
    for own, other in zip(plain.members, punished.members, strict=True):
        assert own == replace(other, mean_return=0, welfare=0, return_low=0, return_high=0)
        assert other.mean_return < -10


def test_three_teams():
    members = {"main": learner("main"), "top": {"kind": "anchor", "player": "always,action=2"}}
    table = league(members, rounds=3, game="highest", best="rating")
    assert table.members[0].name == "top"
    assert table.members[0].low > 100
    assert table.best[0]["name"].startswith("main")
    assert len(table.seat_advantage) == 2


def test_schedules_follow_the_scenario_and_observers_hear_of_each_round():
    events, ended = [], {}

    class Observer:
        @arena.hookimpl
        def on_league_event(self, event):
            events.append((event.round, event.kind, event.data.get("name")))
            if event.kind == "round_ended":
                ended[event.round] = event.data

    registry().add("observer", Observer)
    league({"main": learner("main", 2)}, rounds=4, schedule_rounds=2)
    progress = [json.loads(data)["progress"] for (data,) in query("SELECT data FROM figures")]
    assert progress == [0.5, 1, 1, 1]  # as each round ends
    assert ended[1]["metrics"] == ended[1]["figures"]
    assert ended[1]["metrics"]["main"]["progress"] == 0.5
    assert [event for event in events if event[0] in (1, 2)] == [
        (1, "round_ended", None),
        (2, "member_added", "main-2"),
        (2, "round_ended", None),
    ]


@pytest.mark.parametrize(
    "lineups", [{}, {("main",): 1}, {("main", "ghost"): 1}, {("main", "main"): float("nan")}]
)
def test_a_faulty_matchmaker_is_named(lineups):
    class Faulty(arena.Matchmaker):
        def lineups(self, view):
            return lineups

        @arena.hookimpl
        def register_matchmakers(self, register):
            register("faulty", Faulty)

    registry().add("faulty", Faulty)
    with pytest.raises(arena.ArenaError, match="Matchmaker 'faulty' gave"):
        league({"main": learner("main", matchmaker="faulty")}, rounds=1)


def test_a_small_policy_cache_changes_no_result():
    players = {
        f"bot{action}": PolicyRef(bot="always", options={"action": action}) for action in range(3)
    }
    players["random"] = PolicyRef(bot="random")
    jobs = [
        PlayJob(players=players, pairings=[[(name, "random")]], games=8, seed=1) for name in players
    ]
    small, large = (Worker("rps", 1, None, cached_policies=size) for size in (2, 99))
    assert [small.play(job) for job in jobs] == [large.play(job) for job in jobs]
    assert (len(small._policies), len(large._policies)) == (2, 4)


def test_sampling_lineups_keeps_few_opponents_and_their_expected_weights():
    weights = np.arange(1, 21) / 210
    lineups = {("me", str(rival)): weight for rival, weight in enumerate(weights)}
    draws = [sample_lineups(lineups, 4, seed) for seed in range(2000)]
    assert {len(drawn) for drawn in draws} == {4}
    means = [np.mean([drawn.get(lineup, 0) for drawn in draws]) for lineup in lineups]
    assert means == pytest.approx(weights, abs=0.01)


def test_scores_decay_by_the_round_not_by_the_game():
    state = LearnerState(checkpoint="", frozen_round=0)
    update_scores(state, [PairResult("a", 1, 3000), PairResult("a", 0, 1000)])
    assert state.scores() == {"a": 0.75}
    update_scores(state, [PairResult("a", 0, 1000)])
    assert state.scores() == {"a": 0.375}
