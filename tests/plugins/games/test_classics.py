"""The classic games against their oracles, and the cases that random play seldom meets."""

import numpy as np
import pyspiel
import pytest

from arena import child_keys, load_game, make_env
from tests.plugins.games import oracles
from tests.support import position, random_actions


@pytest.mark.parametrize(
    ("compare", "games", "options"),
    [
        (oracles.othello, 200, {}),
        (oracles.hex_, 200, {}),
        (oracles.hex_, 300, {"size": 3, "swap": True}),
        pytest.param(oracles.go, 60, {}, marks=pytest.mark.slow),
        pytest.param(oracles.go, 150, {"size": 5, "komi": 2.0}, marks=pytest.mark.slow),
        (oracles.goofspiel, 300, {}),
        (oracles.hearts, 400, {}),
    ],
)
def test_same_moves_and_results(compare, games, options):
    assert compare(games, **options) > 4 * games


def test_go_forbids_a_ko_until_the_board_has_changed():
    names = load_game("go").action_names
    moves = ["b1", "c1", "a2", "d2", "b3", "c3", "c2", "b2"]  # white has just taken c2
    env = position("go", map(names.index, moves))
    assert not env.masks[0, 0, names.index("c2")]
    env = position("go", map(names.index, [*moves, "j9", "j8"]))
    assert env.masks[0, 0, names.index("c2")]


def test_hearts_pays_the_moon_and_rewards_add_up_to_the_scores():
    env, generator = make_env(load_game("hearts"), 2000), np.random.default_rng(0)
    env.reset(0, numbers=np.arange(2000))
    returns = np.zeros((2000, 4))
    while env.acting.any():
        env.step(random_actions(env, generator))
        returns += env.rewards
    np.testing.assert_array_equal(returns, env.outcomes)
    moons = env.records["game"]["state"]["points"] == 26
    assert moons.any()
    assert set(env.outcomes[moons]) == {19.5}


def test_a_resampled_deal_of_hearts_could_have_led_to_the_same_play():
    """OpenSpiel must accept the same cards played from the hands that were dealt anew."""
    env, generator = make_env(load_game("hearts"), 24), np.random.default_rng(1)
    env.reset(0, numbers=np.arange(24))
    played, changed = [], 0
    for step in range(48):
        actions, seats = random_actions(env, generator), env.acting.argmax(axis=1)
        dealt = env.fork(np.arange(24), child_keys(step, np.arange(24)), seats)
        for slot in range(24 if step >= 12 else 0):
            state, theirs = dealt.state(slot), pyspiel.load_game("hearts").new_initial_state()
            changed += not np.array_equal(state.hands, env.state(slot).hands)
            received = np.roll(state.passed, state.direction)
            state.hands[:] = (state.hands | state.played) & ~received | state.passed
            oracles.deal_hearts(theirs, state)
            passes = [card for cards in state.passed for card in range(52) if cards >> card & 1]
            for card in [*passes, *(each[slot] for each in played[len(passes) :])]:
                assert card in theirs.legal_actions()
                theirs.apply_action(card)
            assert theirs.legal_actions() == np.flatnonzero(env.masks[slot, seats[slot]]).tolist()
        played.append(actions[np.arange(24), seats])
        env.step(actions)
    assert changed > 800


def test_hearts_resamples_without_regard_to_the_true_deal():
    env = position("hearts", [], copies=1)
    other = env.fork([0], 1, env.acting.argmax(axis=1))
    again = [
        each.fork([0], 2, each.acting.argmax(axis=1)).save()["states"] for each in (env, other)
    ]
    assert not np.array_equal(env.save()["states"], other.save()["states"])
    np.testing.assert_array_equal(*again)


@pytest.mark.parametrize("number", [1, 2])
def test_hexs_mirrors_are_games_in_which_the_other_seat_began(number):
    game, generator = load_game("hex"), np.random.default_rng(0)
    symmetry, env, twin = game.spec.symmetries[number], make_env(game, 50), make_env(game, 50)
    for each in (env, twin):
        each.reset(0, numbers=np.arange(50))
    twin.records["game"]["state"]["moves"] = 1
    twin = twin.fork(np.arange(50), 0)
    while env.acting.any():
        seen, image = (game.spec.flatten(e.observations[e.acting]) for e in (env, twin))
        np.testing.assert_array_equal(seen[:, symmetry.features], image)
        actions = random_actions(env, generator)
        env.step(actions)
        twin.step(np.argsort(symmetry.actions)[actions[:, ::-1]])
    np.testing.assert_array_equal(env.outcomes, twin.outcomes[:, ::-1])
