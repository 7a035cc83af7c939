import copy

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import test as official

from arena import load_game
from arena_pettingzoo import aec_env, load_player, parallel_env
from tests import toys
from tests.support import GAMES

# One turn-based and one simultaneous game are in the quick tier.
TIERED_GAMES = [
    game if game in ("connect4", "rps") else pytest.param(game, marks=pytest.mark.slow)
    for game in GAMES
]


@pytest.mark.filterwarnings("ignore:(Observation|Action mask) numpy array is all zeros")
@pytest.mark.filterwarnings("ignore:Observation is a single number")
@pytest.mark.parametrize("game", [*TIERED_GAMES, pytest.param(toys.relay(), id="relay")])
def test_pettingzoos_own_tests_pass(game):
    official.api_test(aec_env(game), num_cycles=100)
    official.seed_test(lambda: aec_env(game))
    official.parallel_api_test(parallel_env(game), num_cycles=100)
    official.parallel_seed_test(lambda: parallel_env(game))


@pytest.mark.parametrize("game", TIERED_GAMES)
def test_rendering_follows_the_game_and_a_copy_keeps_the_position(game):
    env, as_text = aec_env(game, render_mode="rgb_array"), aec_env(game, render_mode="ansi")
    for each in (env, as_text):
        each.reset(seed=3)
    before = env.render(), as_text.render()
    for each in (env, as_text):
        for _ in range(len(each.agents) if load_game(game).spec.simultaneous else 1):
            each.step(np.flatnonzero(each.last()[0]["action_mask"])[1])
    assert before[0].shape[2] == 3
    assert not np.array_equal(env.render(), before[0])
    assert as_text.render() != before[1]

    twin, position = copy.deepcopy(env), env.last()
    twin.step(np.flatnonzero(position[0]["action_mask"])[-1])
    assert data_equivalence(env.last(), position)
    env.step(np.flatnonzero(position[0]["action_mask"])[-1])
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
