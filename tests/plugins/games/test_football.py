"""Football's physics in set pieces, and its bot."""

import numpy as np
import pytest

import arena
from arena import load_game, make_env
from arena_games.football import observations
from arena_games.football.rules import PASS, SHOOT, STOP, TACKLE, TERMS
from tests.support import random_actions

COPIES = 400
FAR = {0: (-19, 0), 1: (-15, 9), 2: (-15, -9), 3: (19, 10), 4: (-10, 11), 5: (-10, -11)}


def set_piece(positions, owner, first, steps, **options):
    """Put the players at `positions`, play the `first` actions, and let nobody move after that."""
    env = make_env(load_game("football", **options), COPIES)
    env.reset(0, numbers=np.arange(COPIES))
    state = env.records["game"]["state"]
    for seat, (x, y) in (FAR | positions).items():
        state["players"]["x"][:, seat], state["players"]["y"][:, seat] = x, y
    state["ball"]["owner"] = owner
    terms = np.zeros((6, len(TERMS)))
    for step in range(steps):
        env.step(np.tile([first.get(seat, STOP) * (step == 1) for seat in range(6)], (COPIES, 1)))
        terms += env.terms.mean(axis=0)[:, : len(TERMS)] * (step > 0)
    return state, dict(zip(TERMS, terms.T, strict=True))


def test_a_shot_scores_in_an_empty_goal_and_a_keeper_who_comes_out_saves_it():
    state, terms = set_piece({2: (12, 0)}, 2, {2: SHOOT}, 8)
    assert (state["goals"] == [1, 0]).mean() > 0.95
    assert terms["shots"].tolist() == [1, 1, 1, 0, 0, 0]
    assert not set_piece({2: (0, 0)}, 2, {2: SHOOT}, 3)[1]["advance"].any()
    assert (state["ball"]["owner"][state["goals"][:, 0] == 1] == 5).all()  # they kick off
    saved, _ = set_piece({2: (12, 0), 3: (16, 0)}, 2, {2: SHOOT}, 8)
    assert (saved["ball"]["owner"] == 3).all()
    assert not saved["goals"].any()
    weak, _ = set_piece({2: (12, 0), 3: (16, 0)}, 2, {2: SHOOT}, 8, keeping=0)
    assert weak["goals"][:, 0].mean() > 0.9


def test_a_pass_finds_the_teammate_ahead_unless_it_is_cut_out():
    state, terms = set_piece({2: (0, 0), 1: (9, 3)}, 2, {2: PASS}, 14)
    assert (state["ball"]["owner"] == 1).all()
    assert terms["passes"][0] == 1
    assert terms["advance"][0] == -terms["advance"][3] == pytest.approx(9 / 20)
    state, terms = set_piece({2: (0, 0), 1: (9, 3), 4: (6, 2)}, 2, {2: PASS}, 14)
    assert (state["ball"]["owner"] == 4).all()
    assert not terms["passes"].any()


def test_a_tackle_wins_the_ball_a_little_over_half_the_time():
    state, terms = set_piece({2: (0, 0), 4: (1.5, 0)}, 2, {4: TACKLE}, 2)
    won = state["ball"]["owner"] == 4
    assert terms["tackles"][4] == pytest.approx(won.mean())
    assert won.mean() == pytest.approx(0.55, abs=0.07)
    assert np.array_equal(state["players"]["stumble"][:, [2, 4]] > 0, np.c_[won, ~won])


def test_the_terms_that_measure_the_position_add_up_to_its_change():
    env, generator = make_env(load_game("football"), 8), np.random.default_rng(0)
    env.reset(0)
    ball, paid = env.records["game"]["state"]["ball"], 0
    before = ball["x"].copy()
    for _ in range(200):
        env.step((generator.random(env.masks.shape) * env.masks).argmax(axis=2))
        paid += env.terms[:, :, len(TERMS) :]
    territory, control, _ = paid.transpose(2, 0, 1)  # each [games, seats]
    assert territory[:, 0] == pytest.approx((ball["x"] - before) / 20, abs=1e-4)
    assert territory[:, 3] == pytest.approx(-territory[:, 0])
    assert set(np.unique(control)) <= {-2, -1, 0, 1, 2}
    assert np.ptp(territory[:, 0]) > 0.2


def test_both_teams_see_a_mirrored_game_alike():
    env = make_env(load_game("football"), 1)
    env.reset(0)
    state = env.records["game"]["state"]
    for field in ("x", "y"):
        state["players"][field][0, 3:], state["ball"][field] = -state["players"][field][0, :3], 0
    state["ball"]["owner"] = -1
    seen = env.observe_all()[0]
    np.testing.assert_allclose(seen[:3], seen[3:], atol=1e-6)
    whole = env.global_state(np.zeros(6, int), np.arange(6))
    np.testing.assert_allclose(whole[:3], whole[3:], atol=1e-6)
    assert seen[:, observations.IS_NEAREST].sum() == 2


@pytest.mark.parametrize(
    "game",
    [
        "football",
        *(pytest.param(f"football,players={n}", marks=pytest.mark.exhaustive) for n in (1, 11)),
    ],
)
def test_the_bot_beats_random_play_and_the_ball_stays_in(game):
    assert arena.match(game, ["scripted", "random"], games=20).players[0].score >= 0.9
    env, generator = make_env(load_game(game, scatter=1), 16), np.random.default_rng(0)
    env.reset(0)
    state = env.records["game"]["state"]
    for _ in range(200):
        env.step(random_actions(env, generator))
        assert (abs(state["ball"]["x"]) <= state["half_length"]).all()
        assert (abs(state["ball"]["y"]) <= state["half_width"]).all()
