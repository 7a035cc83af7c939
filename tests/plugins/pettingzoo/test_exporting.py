import copy
import pickle

import cloudpickle
import numpy as np
import pytest
import supersuit
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import test as official

from arena import ArenaError, load_game, make_env
from arena_pettingzoo import aec_env, load_player, parallel_env
from tests import toys
from tests.support import GAMES, tiered

# One turn-based and one simultaneous game are in the quick tier.
QUICK_GAMES = ["connect4", "rps"]
TIERED_GAMES = QUICK_GAMES + tiered([g for g in GAMES if g not in QUICK_GAMES], pytest.mark.slow)


@pytest.mark.filterwarnings("ignore:(Observation|Action mask) numpy array is all zeros")
@pytest.mark.filterwarnings("ignore:Observation is a single number")
@pytest.mark.filterwarnings("ignore:(Action|Observation) space for each agent probably should be")
@pytest.mark.parametrize("game", [*TIERED_GAMES, pytest.param(toys.relay(), id="relay")])
def test_pettingzoos_own_tests_pass(game):
    official.api_test(aec_env(game), num_cycles=100)
    official.seed_test(lambda: aec_env(game))
    official.parallel_api_test(parallel_env(game), num_cycles=100)
    official.parallel_seed_test(lambda: parallel_env(game))


def legal(seen):
    """Return the legal actions, at least twice over, or two of a stick or of several parts."""
    if isinstance(masks := seen.get("action_mask"), tuple):
        return np.array([[np.flatnonzero(mask)[:2][-1] for mask in masks]] * 2)
    return np.ones((2, 2), "f4") if masks is None else np.tile(np.flatnonzero(masks), 2)


@pytest.mark.parametrize("game", TIERED_GAMES)
def test_rendering_follows_the_game_and_a_copy_keeps_the_position(game):
    env, as_text = aec_env(game, render_mode="rgb_array"), aec_env(game, render_mode="ansi")
    for each in (env, as_text):
        each.reset(seed=3)
    before = env.render(), as_text.render()
    for each in (env, as_text):
        for _ in range(len(each.agents) if load_game(game).spec.simultaneous else 1):
            each.step(legal(each.last()[0])[1])
    assert before[0].shape[2] == 3
    assert not np.array_equal(env.render(), before[0])
    assert as_text.render() != before[1]

    twin, position = copy.deepcopy(env), env.last()
    twin.step(legal(position[0])[-1])
    assert data_equivalence(env.last(), position)
    env.step(legal(position[0])[-1])
    assert data_equivalence(env.last(), twin.last())


def test_a_simultaneous_choice_stays_hidden_and_an_illegal_one_loses():
    env = aec_env("rps", rounds=2)
    env.reset(seed=0)
    unseen = env.observe("player_1")
    env.step(2)
    assert data_equivalence(env.observe("player_1"), unseen)
    env.step(7)
    assert (env.rewards, env.terminations["player_0"]) == ({"player_0": 0, "player_1": -2}, True)
    assert "played 7" in env.infos["player_1"]["illegal_action"]


def test_a_player_that_searches_plays_in_a_users_loop():
    env = aec_env("connect4")
    players = {"player_0": load_player(env, "random"), "player_1": load_player(env, "mcts")}
    env.reset(seed=0)
    returns = {}
    for agent in env.agent_iter():
        observation, returns[agent], terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else players[agent].act(agent, observation))
    assert returns == {"player_0": -1, "player_1": 1}


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_a_pickled_game_plays_on(pickler):
    env = aec_env("tictactoe")
    env.reset(seed=0)
    for move in (0, 3, 1, 4, 2):
        env = pickler.loads(pickler.dumps(env))
        env.step(move)
    assert env.rewards == {"player_0": 1, "player_1": -1}


def test_a_pickled_batch_plays_on():
    env = make_env(load_game("rps,rounds=3"), 1)
    env.reset(0)
    twin = cloudpickle.loads(cloudpickle.dumps(env))
    twin.step(np.array([[0, 1]]))
    assert (twin.rewards.tolist(), twin.steps[0], env.steps[0]) == ([[-1, 1]], 1, 0)


def test_supersuits_copies_pay_and_end():
    single = supersuit.pettingzoo_env_to_vec_env_v1(parallel_env("rps,rounds=3"))
    env = supersuit.concat_vec_envs_v1(single, 2, base_class="gymnasium")
    env.reset(seed=0)
    for step in range(1, 7):
        _, rewards, terminated, *_ = env.step(np.array([0, 1, 0, 2]))
        assert rewards.tolist() == [-1, 1, 1, -1]
        assert terminated.tolist() == [step % 3 == 0] * 4


def test_bounds_are_the_games_own_and_the_state_shows_every_seat():
    env = aec_env("tictactoe")
    env.reset()
    env.step(4)
    box = env.observation_space("player_0")["observation"]
    assert (box.low.min(), box.high.max()) == (0, 1)
    assert np.flatnonzero(env.state()).tolist() == [4, 18 + 9 + 4]
    assert env.state() in env.state_space
    with pytest.raises(ArenaError, match=r"one whole number, not 1\.5"):
        env.step(1.5)
