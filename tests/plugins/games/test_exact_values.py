import itertools

import numpy as np
import pytest
from scipy import stats

from arena import child_keys, load_game, make_env
from tests.support import SHORT_GAMES, position, random_actions


def test_tictactoe_has_255168_games():
    env, by_result = position("tictactoe", []), {1: 0, 0: 0, -1: 0}
    while env.acting.any():
        slots, _, actions = np.nonzero(env.masks & env.acting[..., None])
        env = env.fork(slots, env.keys[slots])
        env.step(np.column_stack([actions, actions]))
        for result in by_result:
            by_result[result] += np.sum(env.over & (env.outcomes[:, 0] == result))
    assert by_result == {1: 131_184, 0: 46_080, -1: 77_904}


def random_play(name, slots, steps):
    env, generator = make_env(load_game(name), slots), np.random.default_rng(0)
    env.reset(0)
    for _ in range(steps):
        yield env
        env.step(random_actions(env, generator))


@pytest.mark.parametrize(("name", "expected"), [("kuhn", 12), ("leduc", 288)])
def test_poker_has_its_known_decision_points(name, expected):
    seen = [env.observations[env.acting] for env in random_play(name, 4096, 40)]
    assert len({row.tobytes() for row in np.concatenate(seen)}) == expected


@pytest.mark.parametrize("name", ["kuhn", "leduc"])
def test_the_other_card_never_shows(name):
    for env in random_play(name, 256, 10):
        slots, seats = np.nonzero(env.acting)
        copies = env.fork(slots, child_keys(9, slots), seats)
        assert np.array_equal(copies.observations[slots, seats], env.observations[slots, seats])
        before, after = (each.records["game"]["state"] for each in (env, copies))
        assert (before["cards"] != after["cards"]).any()
        if name == "leduc":
            shown = after[after["round"] == 1]
            assert (shown["cards"] != shown["public"][:, None]).all()


def test_leduc_deals_every_order_of_cards_equally_often():
    state = position("leduc", [1, 1], copies=24_000).records["game"]["state"]
    deals, counts = np.unique(np.c_[state["cards"], state["public"]], axis=0, return_counts=True)
    assert deals.tolist() == [list(deal) for deal in itertools.permutations(range(6), 3)]
    assert stats.chisquare(counts).pvalue > 0.001


def test_rps_pays_by_the_table_and_shows_each_seat_its_own_side():
    env = make_env(load_game("rps,rounds=3,recall=2"), 9)
    env.reset(0)
    throws = np.array(list(itertools.product(range(3), repeat=2)))
    env.step(throws)
    assert env.rewards[:, 0].reshape(3, 3).tolist() == [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]
    env.step(np.tile([1, 0], (9, 1)))
    assert env.observations[2].argmax(axis=-1).tolist() == [[[1, 0], [0, 2]], [[0, 1], [2, 0]]]
    env.step(np.tile([1, 0], (9, 1)))
    assert env.over.all()
    assert env.outcomes[2].tolist() == [3, -3]


@pytest.mark.parametrize("name", SHORT_GAMES)
def test_declared_traits_hold(name):
    spec, ended = load_game(name).spec, 0
    for env in random_play(name, 256, 2 * spec.step_limit):
        outcomes = env.outcomes[env.over]
        ended += len(outcomes)
        assert (env.acting.sum(axis=1) > 1).any() == spec.simultaneous
        assert ((spec.score_range[0] <= outcomes) & (outcomes <= spec.score_range[1])).all()
        assert not (spec.zero_sum and outcomes.sum(axis=1).any())
    assert ended >= 256


@pytest.mark.parametrize(("name", "count"), [("tictactoe", 7), ("connect4", 1)])
def test_a_mirrored_game_shows_mirrored_positions(name, count):
    spec, generator = load_game(name).spec, np.random.default_rng(0)
    assert len({tuple(symmetry.actions) for symmetry in spec.symmetries}) == count
    for symmetry in spec.symmetries:
        plain, image = position(name, [], 64), position(name, [], 64)
        while plain.acting.any():
            seen, mirrored = (spec.flatten(e.observations[plain.acting]) for e in (plain, image))
            assert np.array_equal(seen[:, symmetry.features], mirrored)
            actions = random_actions(plain, generator)
            plain.step(actions)
            image.step(np.argsort(symmetry.actions)[actions])
            assert np.array_equal(plain.rewards, image.rewards)
