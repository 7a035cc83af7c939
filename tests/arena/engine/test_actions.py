"""Compiled games whose actions have several parts: `MultiDiscrete` and `Continuous`."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import arena
import arena_league
from arena import ArenaError, Continuous, IllegalActionError, MultiDiscrete, load_game, make_env
from arena.cli.root import main
from arena.plugins.registry import registry
from arena.testing import assert_conforms
from arena_pettingzoo import parallel_env
from tests import toys
from tests.support import TOYS, ask


def started(game, slots=1, **keywords):
    (env := make_env(game, slots, **keywords)).reset(0)
    return env


@pytest.mark.parametrize("interpret", [False, True])
def test_each_part_has_its_own_mask(interpret):
    env = started(toys.lock(), interpret=interpret)
    assert env.masks[0, 0].tolist() == [1, 1, 0, 1, 1, 1]  # two options, and then four
    for action, part in (([1, 0], 1), ([2, 1], 0), ([0, 4], 1), ([-1, 1], 0)):
        with pytest.raises(IllegalActionError, match=f"Part {part} of seat 0's action"):
            env.step(np.array([[action]]))
    env.step(np.array([[[1, 3]]]))
    assert env.rewards.tolist() == [[1]]
    with pytest.raises(ArenaError, match=r"integers of shape \(1, 1, 2\)"):
        env.step(np.zeros((1, 1), int))


def test_a_part_with_no_legal_option_is_the_rules_fault():
    game = toys.lock()
    game = replace(game, spec=replace(game.spec, actions=MultiDiscrete((2, 1, 3))), action_names=())
    with pytest.raises(ArenaError, match=r"Seat 0 must act .* but has no legal action"):
        started(game)


def test_a_stick_is_clipped_and_nan_is_refused():
    env = started(game := load_game("air_hockey"))
    assert game.spec.actions == Continuous(2)
    env.step(np.array([[[0.5, 9.0], [-np.inf, 0.0]]]))
    reach, mallets = 1.4 / 30, env.state(0).mallets
    places = [mallets[0].x, mallets[0].y, mallets[1].x, mallets[1].y]
    assert places == pytest.approx([reach / 2, -0.8 + reach, reach, 0.8])
    with pytest.raises(IllegalActionError, match="Part 1 of seat 1's"):
        env.step(np.array([[[0, 0], [0, np.nan]]]))
    with pytest.raises(ArenaError, match="needs Discrete actions"):
        arena.load_player(game, "mcts")


def test_in_air_hockey_a_goal_wins_and_holding_the_puck_loses():
    game = load_game("air_hockey")
    env, rest = started(game, 8), np.zeros((8, 2, 2))
    on_second_side = env.observations["puck"][:, 0, 1] > 0
    for _ in range(60):
        assert not env.over.any()
        env.step(rest)
    assert env.outcomes[:, 0].tolist() == np.where(on_second_side, 1, -1).tolist()
    puck = env.records["game"]["state"]["puck"]
    puck["x"], puck["y"], puck["vy"] = np.arange(8) / 20, 0.95, 3
    env.step(rest)
    assert env.rewards[:, 0].tolist() == [1] * 6 + [0] * 2  # the goal ends at x = 0.27
    assert arena.match(game, ["scripted", "random"], games=64).players[0].score > 0.9


@pytest.mark.slow
def test_the_default_league_learns_both_parts_and_the_checks_pass():
    assert_conforms(toys.lock())
    settings = {"members.main.steps": 1 << 14, "agent.rollout": 512, "agent.num_envs": 256}
    settings |= {"agent.learning_rate": 0.05, "agent.exploration": 0.1, "threads": 1}
    registry().add_file(TOYS)
    arena_league.run("lock", out="run", rounds=1, settings=settings)
    chosen = ask(arena.load_player("lock", "run"), started(load_game("lock"))).action
    assert chosen.tolist() == [[1, 3]]


def test_a_person_types_each_part_or_the_numbers():
    def play(*words, typed):
        return CliRunner().invoke(main, [*words, "--text", "--seed", "0"], input=typed).stdout

    shown = play("play", "air_hockey", "scripted", typed="1\n2 0\n0.5, -1\nq\n")
    assert shown.count("is not a legal move") == 2
    assert "human played 0.5 -1" in shown
    shown = play("--plugin", str(TOYS), "watch", "lock", "human", typed="right\nnone\nthree\n")
    assert "(left right; q quits)" in shown
    assert "'none' is not a legal move" in shown
    assert "human played right three" in shown


def test_an_export_has_the_matching_spaces():
    for game, shape in (("air_hockey", (2,)), (toys.lock(), (2,))):
        env = parallel_env(game)
        seen = env.reset(seed=0)[0]["player_0"]
        space = env.action_space("player_0")
        assert (space.shape, seen in env.observation_space("player_0")) == (shape, True)
    action = space.sample(mask=seen["action_mask"])
    assert "illegal_action" not in env.step({"player_0": action})[4]["player_0"]
