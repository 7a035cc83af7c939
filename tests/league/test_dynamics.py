"""Whom the learners meet over fifty rounds, and on what schedules, when the scores are scripted."""

from dataclasses import dataclass

import pytest

import arena
from arena.plugins.registry import registry
from tests import toys
from tests.league.scripted import EVEN, ScriptedLeague, either_seat, resolved
from tests.support import TOYS

MAIN = {"kind": "main"}
ROLES = "hider", "seeker"


@pytest.fixture(autouse=True)
def _toys():
    registry().add_file(TOYS)


def lasting(rounds):
    return {"snapshot": {"min_rounds": rounds, "max_rounds": rounds}}


@pytest.mark.parametrize("kind", ["main", "main_exploiter"])
def test_a_weak_learner_meets_the_live_main_again(kind):
    def score(round_, own, other):
        if own == "weak" and other == "strong":
            return 0.0 if round_ < 20 else 0.6
        return None

    members = {"strong": MAIN, "weak": {"kind": kind} | lasting(99)}
    league = ScriptedLeague(either_seat(score), members, opponents_per_round=64).play()
    usual = league.shares("weak", 1)["strong"]
    assert league.shares("weak", 19)["strong"] == pytest.approx(0.1 * usual)
    assert league.shares("weak", 24)["strong"] >= 0.35 / 2 * 0.999
    assert league.state.learners["weak"].scores()["strong"] == pytest.approx(0.6, abs=0.01)


def test_a_beaten_snapshot_is_revisited_and_forgetting_is_found():
    def score(round_, own, other):
        if own == "main" and other == "main-0":
            return 1.0 if round_ < 25 else 0.1
        return None

    league = ScriptedLeague(either_seat(score), {"main": MAIN}).play()
    shares = [league.shares("main", number).get("main-0", 0) for number in range(1, 51)]
    assert sum(shares[5:24]) / 19 < 0.1
    assert sum(shares[40:]) / 10 > 0.15
    assert league.state.learners["main"].scores()["main-0"] < 0.2


def test_a_score_drifts_to_even_while_its_opponent_is_not_met():
    stages = [{"opponents": ["random"], "max_rounds": 99}]
    league = ScriptedLeague(EVEN, {"main": MAIN | {"curriculum": stages}})
    learner = league.state.learners["main"]
    learner.payoffs = {"main-0": (100.0, 100.0), "gone": (0.0, 0.1)}
    league.play()
    assert learner.scores() == pytest.approx({"random": 0.5, "main-0": 0.5 + 0.5 * 0.95**50})


@pytest.mark.parametrize(
    ("matchmaker", "live"),
    [
        ("alphastar_main,self_play=0.4", 0.55),
        ("uniform,self_play=0.3", 0.3),
        ("tizero,self_play=0.2", 0.2),
        ("self", 1),
    ],
)
def test_shares_hold_when_each_role_has_its_own_main(matchmaker, live):
    members = {role: MAIN | {"roles": [role], "matchmaker": matchmaker} for role in ROLES}
    members["hunter"] = {"kind": "main_exploiter", "roles": ["hider"]}
    script = either_seat(lambda _, own, other: 0.75 if own in ROLES and "-" in other else None)
    league = ScriptedLeague(script, members, "hide_and_seek", opponents_per_round=64).play()
    for number in range(1, 51):
        shares = league.shares("hider", number)
        assert all(name.startswith("seeker") for name in shares)
        # Verification may take its 15% to snapshots whose scores are uneven.
        verifies = "alphastar" in matchmaker and number > 1
        assert live - 0.15 * verifies - 1e-9 <= shares["seeker"] <= live + 1e-9


def test_an_opponent_of_one_role_gets_its_whole_share():
    members = {
        "main": MAIN | {"matchmaker": "uniform", "targets": ["anchors"]},
        "bot": {"kind": "anchor", "player": "always", "roles": ["seeker"]},
    }
    league = ScriptedLeague(EVEN, members, "hide_and_seek").play(1)
    assert league.shares("main", 1) == pytest.approx({"random": 0.5, "bot": 0.5})


@dataclass(kw_only=True, eq=False)
class Annealed(toys.Dunce):
    learning_rate: tuple[float, float] = (1.0, 0.0)

    @arena.hookimpl
    def register_agents(self, register):
        register("annealed", Annealed)


def test_a_reset_restores_the_learning_rate():
    registry().add("annealed", Annealed)
    members = {"main": MAIN, "ex": {"kind": "main_exploiter"} | lasting(20)}
    league = ScriptedLeague(EVEN, members, agent="annealed").play()

    def rates(name):
        return [metrics["learning_rate"] for metrics in league.metrics[name].values()]

    def falling(rounds):
        return [1 - (number + 0.5) / rounds for number in range(rounds)]

    assert rates("main") == pytest.approx(falling(50))
    assert rates("ex") == pytest.approx(2 * falling(20) + falling(10))  # the run cuts the last
    league.play(20)  # past the run's schedules, it still has its own
    assert rates("ex")[60:] == pytest.approx(falling(20)[:10])


def test_a_stage_counts_only_its_own_games():
    stages = [{"opponents": ["random"]}, {"opponents": ["bot"]}]
    members = {
        "main": MAIN | {"curriculum": stages},
        "bot": {"kind": "anchor", "player": "first"},
    }
    mastered = {"random": 10, "bot": 30}
    script = either_seat(
        lambda round_, own, other: float(round_ >= mastered[other]) if other in mastered else None
    )
    league = ScriptedLeague(script, members).play()
    jobs = league.jobs["main"]
    stages = [metrics["stage"] for metrics in league.metrics["main"].values()]
    assert stages == [1] * 10 + [2] * 20 + [3] * 20
    assert [number for number, job in jobs.items() if job.new_games] == [11, 31]
    assert set(jobs[11].opponents) == {"bot"}


@pytest.mark.parametrize(
    ("game", "matchmaker"), [("highest,players=1", "uniform"), ("tictactoe", "self")]
)
def test_a_stage_that_cannot_end_is_refused_unless_it_is_the_last(game, matchmaker, caplog):
    def members(*stages):
        return {"main": MAIN | {"matchmaker": matchmaker, "curriculum": list(stages)}}

    with pytest.raises(arena.ArenaError, match=r"members.main.curriculum.0: this stage never ends"):
        resolved(game, members({}, {"max_rounds": 2}))
    resolved(game, members({"max_rounds": 2}, {}))
    assert "The curriculum's last stage never ends" in caplog.text


def test_mains_copy_each_other_only_on_a_lead_that_is_more_than_noise():
    def copies(lead):
        def score(_, own, other):
            if own.startswith("main_1") and not other.startswith("main_1"):
                return 0.5 + lead
            return None

        members = {"main": MAIN | {"count": 2} | lasting(99)}
        population = {"every": 1, "mutate": []}
        league = ScriptedLeague(either_seat(score), members, population=population)
        return [step["donor"] for step in league.play(4, rated=True).state.lineage]

    assert copies(0.04) == [None] * 3  # 28 Elo, from 192 games
    assert copies(0.3) == ["main_1"] * 3
