"""Both spellings of each alias mean the same. The league's tests cover scenarios and events."""

import numpy as np
import pytest

import arena
from arena.aliases import ALIASES
from arena.play.scheduler import ask
from arena.play.training import LiveContext
from arena.plugins.loading import build
from tests.support import position

SETTINGS = [
    (agent, old, usual)
    for agent in ("ppo", "loqa", "alphazero")
    for old, usual in ALIASES[agent].items()
]


@pytest.mark.parametrize(("agent", "old", "usual"), SETTINGS)
def test_an_agents_setting_takes_either_name_but_not_both(agent, old, usual):
    for key in (old, usual, old.upper().replace("_", "-")):
        assert getattr(build("agent", agent, {key: 1}, arena.Agent), usual) == 1
    with pytest.raises(arena.ArenaError, match=f"'{old}': it is the old name of `{usual}`"):
        build("agent", agent, {old: 1, usual: 1}, arena.Agent)
    with pytest.raises(arena.ArenaError, match=f"'{old}': should be"):
        build("agent", agent, {old: -1}, arena.Agent)


def test_a_plugins_own_names_are_left_alone():
    def factory(*, slots: int = 1, num_envs: int = 2, **options):
        pass

    given = {"slots": "3", "reuse": "x"}
    assert arena.check_options("mine", factory, given) == {"slots": 3, "num_envs": 2, "reuse": "x"}


def test_a_plugins_agent_with_the_old_names_still_reads_the_shipped_scenarios():
    def factory(*, slots: int = 1, trace_decay: float = 0.0):
        pass

    shipped = {"num_envs": 64, "gae_lambda": 0.5}
    assert arena.check_options("mine", factory, shipped) == {"slots": 64, "trace_decay": 0.5}
    assert arena.check_options("mine", factory, shipped | {"slots": 8})["slots"] == 8


@pytest.fixture
def rollout():
    game = arena.load_game("tictactoe")
    learner = build("agent", "ppo", {"width": 16, "num_envs": 8}, arena.Agent).learner(game, 0)
    return LiveContext(game, "a", learner, {}, {("a", "a"): 1}, steps=96, seed=0).collect(96)


def test_advantages_take_either_keyword(rollout):
    usual = arena.estimate_advantages(rollout, 0.9, gae_lambda=0.5).advantages
    old = arena.estimate_advantages(rollout, 0.9, trace_decay=0.5).advantages
    np.testing.assert_array_equal(old, usual)
    assert (arena.estimate_advantages(rollout, 0.9, trace_decay=1).advantages != usual).any()
    with pytest.raises(arena.ArenaError, match="Give only one"):
        arena.estimate_advantages(rollout, 0.9, trace_decay=0.5, gae_lambda=0.5)


def test_extras_are_stored_once_and_found_by_either_name(rollout):
    extras = rollout.extras
    assert list(extras) == ["odds"]
    assert extras["probs"] is extras.get("probs") is extras["odds"]
    assert "probs" in extras
    assert ("values" in extras, extras.get("values")) == (False, None)
    with pytest.raises(KeyError):
        extras["values"]


def test_a_search_takes_either_keyword():
    game = arena.load_game("connect4")

    def evaluator(observations, seats):
        own = observations[:, 1, -1] @ np.linspace(0.3, -0.3, 7)
        return np.zeros((len(seats), 7)), np.c_[own, -own]

    def probs(**options):
        env, search = position(game, []), arena.GuidedSearch(game, evaluator, 3, **options)
        return ask(search, env, *np.nonzero(env.acting)).probabilities.tolist()

    assert probs(sharpness=0.5) == probs(value_scale=0.5) != probs()
