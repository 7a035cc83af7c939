import numpy as np
import pytest

from arena import LeagueView, Member, load_game
from arena_opponents.matchmakers import (
    ChallengeAndGeneralise,
    Equilibrium,
    LeagueExploiter,
    Main,
    MainExploiter,
    Prioritised,
    SelfPlay,
    Uniform,
)
from tests import toys

MAIN, EXPLOITER = Member(name="main", kind="main"), Member(name="ex", kind="main_exploiter")
OLD = [Member(name=f"main-{age}", kind="main", parent="main") for age in range(3)]
EX_1 = Member(name="ex-1", kind="main_exploiter", parent="ex")


def view(scores, learner=MAIN, targets=(*OLD, EX_1), spec=None, **more):
    return LeagueView(
        spec=spec or load_game("tictactoe").spec,
        learner=learner,
        members=(MAIN, EXPLOITER, *OLD, EX_1),
        targets=targets,
        scores=dict(zip([member.name for member in (*OLD, EX_1, MAIN)], scores, strict=False)),
        equilibrium=more.get("equilibrium"),
    )


def shares(matchmaker, league):
    """The chance of meeting main-0, main-1, main-2, ex-1 and main."""
    lineups, own = matchmaker.lineups(league), league.learner.name
    assert sum(lineups.values()) == pytest.approx(1)
    assert all(lineups[lineup[::-1]] == weight for lineup, weight in lineups.items())
    return [
        sum(weight for lineup, weight in lineups.items() if set(lineup) == {own, member.name})
        for member in (*OLD, EX_1, MAIN)
    ]


def floored(*weights):
    """PFSP's shares: a twentieth is spread evenly."""
    return 0.95 * np.array(weights) / sum(weights) + 0.05 / len(weights)


def normalised(*weights):
    return pytest.approx([weight / sum(weights) for weight in weights])


@pytest.mark.parametrize(
    ("matchmaker", "weights"),
    [
        (SelfPlay(), (0, 0, 0, 0, 1)),
        (Uniform(), (1, 1, 1, 1, 0)),
        (Uniform(self_play=0.5), (1, 1, 1, 1, 4)),
        (Prioritised(), (*floored(0, 0.04, 0.64, 0.25), 0)),
        (Prioritised(weighting="variance"), (*floored(0, 0.16, 0.16, 0.25), 0)),
        (Prioritised(weighting="linear"), (*floored(0, 0.2, 0.8, 0.5), 0)),
        (Prioritised(weighting="capped"), (*floored(0, 0.2, 0.5, 0.5), 0)),
        (LeagueExploiter(), (*floored(0, 0.2, 0.5, 0.5), 0)),
    ],
)
def test_weightings(matchmaker, weights):
    assert shares(matchmaker, view([1.0, 0.8, 0.2])) == normalised(*weights)  # ex-1 is unplayed


def test_pfsp_copes_with_beating_everyone_and_with_no_one():
    assert shares(Prioritised(), view([1, 1, 1, 1])) == normalised(1, 1, 1, 1, 0)
    assert shares(Prioritised(), view([], targets=())) == normalised(0, 0, 0, 0, 1)


@pytest.mark.parametrize(
    ("scores", "hard", "verified"),
    [
        ([1, 1, 0.5, 1], (0, 0, 1, 0), [0, 0, 0, 0, 1]),  # nothing to verify
        ([1, 1, 1, 0.2], (0, 0, 0, 1), [0, 0, 0, 1, 0]),  # an exploiter beats it
        ([0.5, 1, 0.5, 1], (1, 0, 1, 0), [*floored(1, 0), 0, 0, 0]),  # it has forgotten main-0
        ([0.8, 1, 0.8, 1], (1, 0, 1, 0), [0, 0, 0, 0, 1]),  # a dip, but not below 0.7
    ],
)
def test_main_mix(scores, hard, verified):
    expected = np.r_[0.5 * floored(*hard), 0.35] + 0.15 * np.array(verified)
    assert shares(Main(), view(scores)) == pytest.approx(expected)


def test_a_main_exploiter_falls_back_on_snapshots_while_it_is_outclassed():
    def against(score):
        return shares(MainExploiter(), view([1, 0.5, 0.1, 0.5, score], EXPLOITER, (MAIN,)))

    assert against(0.11) == normalised(0, 0, 0, 0, 1)
    assert against(0.1) == normalised(*0.9 * floored(0, 0.25, 0.09), 0, 0.1)


def test_a_member_takes_a_whole_team():
    lineups = view([], spec=toys.relay().spec).against({EX_1: 1})
    assert lineups == {("main", "main", "ex-1", "ex-1"): 0.5, ("ex-1", "ex-1", "main", "main"): 0.5}


def test_psro_plays_the_equilibrium_and_explores_a_little():
    solved = view([], equilibrium=lambda solver: {"player": {OLD[1]: 0.75, EX_1: 0.25}})
    assert shares(Equilibrium(exploration=0.2), solved) == pytest.approx(
        [0.05, 0.65, 0.05, 0.25, 0]
    )


def test_nobody_is_seated_in_a_role_that_it_does_not_play():
    hider = Member(name="hider", kind="main", roles=("hider",))
    seeker = Member(name="seeker", kind="anchor", roles=("seeker",))
    league = view([], hider, spec=toys.hide_and_seek().spec)
    assert league.against({hider: 1, seeker: 1, MAIN: 2}) == {
        ("hider", "seeker"): 0.5,
        ("hider", "main"): 1,
    }


def test_tizero_challenges_the_newest_and_then_generalises():
    matchmaker = ChallengeAndGeneralise()
    assert shares(matchmaker, view([1, 0.8, 0.2, 0.5])) == normalised(1, 1, 1, 12, 0)
    assert shares(matchmaker, view([1, 0.8, 0.2, 0.7])) == normalised(
        *floored(0, 0.04, 0.64, 0.09), 0
    )
