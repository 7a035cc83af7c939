import numpy as np
import pytest

import arena
from arena import ArenaError, load_game, make_env, rivals, rule
from arena.contracts.environment import RESIGN
from arena.engine.cpu import using_threads
from arena.formats.packing import pack, unpack
from tests import toys
from tests.support import SHORT_GAMES, position, random_actions


def assert_same(one, other):
    for name in ["acting", "keys", "steps"]:
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), err_msg=name)
    np.testing.assert_array_equal(one.observations[one.acting], other.observations[one.acting])
    np.testing.assert_array_equal(one.masks[one.acting], other.masks[one.acting])


@pytest.mark.parametrize("name", SHORT_GAMES)
def test_interpreted_and_compiled_agree_bit_for_bit(name):
    game, generator = load_game(name), np.random.default_rng(0)
    compiled, interpreted = make_env(game, 9), make_env(game, 9, interpret=True)
    compiled.reset(5)
    interpreted.reset(5)
    for _ in range(2 * game.spec.step_limit):
        actions = random_actions(compiled, generator)
        compiled.step(actions)
        interpreted.step(actions)
        assert compiled.records.tobytes() == interpreted.records.tobytes()
    assert compiled.records["number"].min() >= 9  # every slot has been through an auto-reset


def first_cards(seed, slots, threads):
    """The card that opens each of the first 64 games of Kuhn poker."""
    env, cards = make_env(load_game("kuhn"), slots), []
    with using_threads(threads):
        env.reset(seed)
        while len(cards) < 64:
            cards += env.observations[:, 0, 2:5].argmax(axis=1).tolist()
            for _ in range(2):
                env.step(np.zeros((slots, 2), int))
    return cards


def test_game_k_depends_on_the_seed_alone():
    assert first_cards(7, 1, 1) == first_cards(7, 64, 2) == first_cards(7, 16, 1)
    assert len({tuple(first_cards(seed, 64, 1)) for seed in (0, 7, 8)}) == 3


def test_step_limit_truncates_and_keeps_the_last_observation():
    env = make_env(toys.endless(step_limit=3), 1)
    env.reset(0)
    for step in range(3):
        env.step([[0]])
        assert env.over[0] == env.truncated[0, 0] == (step == 2)
    assert not env.terminated.any()
    assert (env.final_observations[0, 0], env.observations[0, 0]) == (3, 0)


def test_an_eliminated_seat_terminates_once_and_still_wins():
    env, terminated = make_env(toys.relay(), 1), []
    env.reset(0)
    for _ in range(3):
        env.step([[1, 1, 0, 0]])
        terminated.append(env.terminated[0].tolist())
    assert terminated == [[True, False, False, False], [False] * 4, [False, True, True, True]]
    assert env.outcomes[0].tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("interpret", [False, True])
def test_a_seat_that_resigns_loses_with_its_team_and_the_next_game_starts(interpret):
    env = make_env(toys.relay(), 2, interpret=interpret)
    env.reset(0)
    env.step([[1, 1, 0, 0]] * 2)  # seat 0 is eliminated
    env.step([[1, RESIGN, 0, 0], [RESIGN, 1, 0, 0]])
    worst, best = env.spec.score_range
    assert env.outcomes[0].tolist() == [worst, worst, best, best]
    assert env.rewards[0].tolist() == [0, worst, best, best]
    assert env.terminated[0].tolist() == [False, True, True, True]
    assert (env.over.tolist(), env.steps.tolist()) == ([True, False], [0, 2])


@pytest.mark.parametrize("action", [0, -1, 9, 2**40])
def test_an_illegal_action_is_refused_and_changes_nothing(action):
    env = position("tictactoe", [0])
    with pytest.raises(ArenaError, match=f"Seat 1 played {action} at step 1 of 'tictactoe'"):
        env.step([[0, action]])
    assert_same(env, position("tictactoe", [0]))
    env.step([[0, 4]])


@rule
def count_move(state, actions, rewards, rng):
    state.moves += 1
    return False


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"legal": rule(lambda state, seat, mask: None)}, "Seat 0 must act .* no legal action"),
        ({"acts": rule(lambda state, seat: False)}, "No seat acts at step 0"),
        ({"fields": [("name", "U4")]}, "cannot use 'name'.*Use integers"),
        ({"acts": bool}, "its `acts` must be a function"),
        ({"tunables": {"move": 1}}, "Did you mean 'moves'"),
        ({"seats": (arena.Seat(1),)}, "number its teams"),
        ({"traits": {"symmetries": (arena.Symmetry([0], [0, 0]),)}}, "symmetries that reorder"),
    ],
)
def test_a_broken_game_is_explained(rules, message):
    with pytest.raises(ArenaError, match=message):
        make_env(toys.toy(count_move, **rules), 1, interpret=True).reset(0)


def test_bad_arguments_are_refused():
    game = load_game("kuhn")
    with pytest.raises(ArenaError, match="A batch of 'kuhn' holds 1 to"):
        make_env(game, 10**12)
    with pytest.raises(ArenaError, match="shape"):
        position(game, []).step([0, 0, 0])
    with pytest.raises(IndexError):
        position(game, []).fork(np.array([5]), np.zeros(1, np.uint64))


def test_a_fork_matches_and_leaves_the_original_alone():
    env = position("connect4", [3, 3, 4])
    copy = env.fork(np.array([0]), env.keys)
    assert_same(env, copy)
    copy.step([[0, 2]])
    assert_same(env, position("connect4", [3, 3, 4]))
    assert_same(copy, position("connect4", [3, 3, 4, 2]))


def test_a_fork_for_a_seat_forgets_the_other_card_and_the_draws_to_come():
    env, count = position("leduc", []), 600
    copies = env.fork(
        np.zeros(count, int), arena.child_keys(1, np.arange(count)), np.zeros(count, int)
    )
    assert (copies.observations[:, 0] == env.observations[0, 0]).all()
    for _ in range(2):
        copies.step(np.ones((count, 2), int))
    state, own = copies.records["game"]["state"], env.records["game"]["state"]["cards"][0, 0]
    assert set(state["cards"][:, 1]) == set(state["public"]) == set(range(6)) - {own}


def test_saved_games_go_on_as_if_there_had_been_no_break():
    game, generator = load_game("leduc"), np.random.default_rng(1)
    env, restored = make_env(game, 50), make_env(game, 50)
    env.reset(3)
    for step in range(30):
        if step == 11:
            restored.restore(unpack("test", pack("test", env.save()), "test"))
        actions = random_actions(env, generator)
        env.step(actions)
        if step >= 11:
            restored.step(actions)
            assert_same(env, restored)


@pytest.mark.parametrize("interpret", [False, True])
def test_named_observations_tunables_and_scratch(interpret):
    @rule
    def observe(state, seat, out):
        state.work[2] = state.level
        out.planes[0, 1] = 7
        out.level[0] = state.work[2]

    def game(level):
        return toys.toy(
            count_move,
            fields=[("level", np.float32)],
            seats=rivals(2),
            observe=observe,
            scratch=np.dtype([("work", np.float64, (100,))]),
            tunables={"level": level},
            traits={"observation": np.dtype([("planes", "u1", (1, 3)), ("level", "f4", (1,))])},
        )

    for level in (0.25, 0.5):
        env = make_env(game(level), 1, interpret=interpret)
        env.reset(0)
        assert env.spec.flatten(env.observations[:, 0]).tolist() == [[0, 7, 0, level]]
    assert env.save()["states"].nbytes == 16


def test_a_repeated_action_plays_as_single_steps_do_and_stops_with_its_game():
    game, generator = load_game("rps,rounds=5"), np.random.default_rng(0)
    repeating, single = make_env(game, 8), make_env(game, 8)
    repeating.action_repeat = 3
    repeating.reset(0)
    single.reset(0)
    for steps in (3, 2, 3):
        actions, earned = random_actions(single, generator), 0
        repeating.step(actions)
        for _ in range(steps):
            single.step(actions)
            earned = earned + single.rewards
        assert_same(repeating, single)
        assert (repeating.over == (steps == 2)).all()
        np.testing.assert_array_equal(repeating.rewards, earned)


def test_an_action_is_not_repeated_once_it_is_illegal():
    env = make_env(load_game("tictactoe"), 1)
    env.action_repeat = 3
    env.reset(0)
    env.step(np.array([[4, 4]]))
    assert env.steps.tolist() == [1]
