"""The fighter's frame data, its circle of attack, block and throw, and its ladder of bots."""

from itertools import pairwise

import numpy as np
import pytest

import arena
from arena import Scene, load_game, make_env
from arena_games.fighter import rules
from arena_games.fighter.characters import BLOCKING_HIGH, MOVES, STANDING, STARTUP, SWEEP
from arena_games.fighter.physics import ACTION_NAMES
from arena_games.fighter.view import FighterView
from tests.support import random_actions

# Each set of options is compiled anew, so the tests of both options share this one.
FRAME_BY_FRAME = {"frame_skip": 1, "reaction_delay": 2}


def fight(first, second, *, gap=70, steps=None, **options):
    """Return an env in which each seat has played its list of actions, and then stood still."""
    env = make_env(load_game("fighter", **options), 1)
    env.reset(0, numbers=np.zeros(1, int))
    env.records["game"]["state"]["fighters"]["x"] = 400, 400 + gap
    for step in range(steps or max(len(first), len(second))):
        names = [[*plan, *["stand"] * 99][step] for plan in (first, second)]
        env.step(np.array([[ACTION_NAMES.index(name) for name in names]]))
    return env


def health(*arguments, **options):
    return [int(me.health) for me in fight(*arguments, **options).state(0).fighters]


@pytest.mark.parametrize("cast", [{}, {"left": "ranger", "right": "brawler"}])
def test_attack_block_and_throw_beat_each_other_in_a_circle(cast):
    for winner, loser in (
        (["light"], ["throw"]),
        (["throw"], ["block_high"] * 3),
        (["throw"], ["block_low"] * 3),
        (["block_high", "light", "light", "light"], ["light"]),  # it blocks, and then punishes
    ):
        own, other = health(winner, loser, steps=5, **cast)
        assert own == 100 > other


@pytest.mark.parametrize(
    ("attack", "defence", "damage"),
    [
        ("heavy", "block_high", 0),
        ("heavy", "block_low", 18),
        ("sweep", "block_low", 0),
        ("sweep", "block_high", 11),
        ("light", "crouch", 0),
        ("light", "stand", 7),
        ("sweep", "jump", 0),
        ("fireball", "block_low", 0),
        ("fireball", "stand", 9),
    ],
)
def test_what_stops_what(attack, defence, damage):
    assert health([attack], [defence] * 8) == [100, 100 - damage]


def test_a_jump_clears_a_fireball_and_fireballs_cancel():
    assert health(["fireball"], ["stand"] * 7 + ["jump"], gap=200, steps=20) == [100, 100]
    assert health(["fireball"], [], gap=200, steps=20) == [100, 91]
    assert health(["fireball"], ["fireball"], gap=300, steps=20) == [100, 100]


def test_a_move_lands_on_its_first_active_frame_whatever_the_frame_skip():
    startup = MOVES[0, SWEEP, STARTUP]
    assert health(["sweep"], [], steps=startup - 1, **FRAME_BY_FRAME) == [100, 100]
    assert health(["sweep"], [], steps=startup, **FRAME_BY_FRAME) == [100, 89]
    assert health(["sweep"], [], steps=startup // 4) == [100, 89]


def test_a_reaction_delay_shows_the_opponent_late_and_oneself_at_once():
    for steps, pose in ((2, STANDING), (3, BLOCKING_HIGH)):
        seen = fight(*[["block_high"] * steps] * 2, **FRAME_BY_FRAME).observations[0, 0]
        assert seen[BLOCKING_HIGH] == seen[rules.PER_FIGHTER + pose] == 1
    # Seven frames, at four a step, round up to the same delay of two steps.
    rounded, exact = load_game("fighter", reaction_delay=7), load_game("fighter", **FRAME_BY_FRAME)
    assert rounded.state["pictures"] == exact.state["pictures"]


def test_the_clock_gives_a_round_to_the_healthier():
    env = make_env(load_game("fighter"), 1)
    env.reset(0, numbers=np.zeros(1, int))
    returns = 0
    while env.acting.any():
        env.records["game"]["state"]["fighters"]["health"][0, 0] = 99
        env.step(np.zeros((1, 2), int))
        returns += env.rewards[0]
    assert (env.steps[0], env.outcomes[0].tolist(), returns.tolist()) == (901, [-1, 1], [-1, 1])


def test_neither_side_is_favoured_between_like_characters():
    game = load_game("fighter,left=ranger")
    env, mirror = make_env(game, 64), make_env(game, 64)
    generator = np.random.default_rng(0)
    env.reset(0)
    mirror.reset(0)
    for _ in range(300):
        actions = random_actions(env, generator)
        env.step(actions)
        mirror.step(actions[:, ::-1])
        np.testing.assert_array_equal(env.observations, mirror.observations[:, ::-1])
    assert game.spec.roles == ("ranger",)


class Repeats(arena.Policy):
    def __init__(self, action):
        self.action = action

    def act(self, request):
        return arena.Decision(action=np.full(len(request.seat), self.action))


@pytest.mark.parametrize("move", ACTION_NAMES)
def test_no_single_repeated_move_wins(move):
    report = arena.match("fighter", [Repeats(ACTION_NAMES.index(move)), "scripted"], games=40)
    assert report.players[0].score <= 0.25


@pytest.mark.slow
def test_each_level_beats_the_one_below():
    ladder = ["random", *(f"scripted,level={level}" for level in range(2, 6))]
    for weak, strong in pairwise(ladder):
        assert arena.match("fighter", [strong, weak], games=200).players[0].score > 0.6
    assert arena.match("fighter", ["scripted", "random"], games=100).players[0].score >= 0.9


@pytest.mark.parametrize(
    ("seat", "keys", "action"),
    [
        (0, {"right"}, "forward"),
        (1, {"right"}, "back"),
        (1, {"w", "a"}, "jump_forward"),
        (0, {"down", "l"}, "block_low"),
        (0, {"down", "k"}, "sweep"),
        (0, set(), "stand"),
    ],
)
def test_keys(seat, keys, action):
    env = fight([], [], steps=1)
    assert (
        ACTION_NAMES[FighterView(env.game).held(keys, Scene(state=env.state(0), viewer=seat))]
        == action
    )


def test_skipping_busy_fighters_changes_no_fight():
    plain, skipping = (make_env(load_game("fighter", skip_busy=s), 32) for s in (False, True))
    generator, asked = np.random.default_rng(0), []
    for env in (plain, skipping):
        env.reset(0)
    for _ in range(600):
        actions = random_actions(plain, generator)
        asked.append(skipping.acting.mean())
        plain.step(actions)
        skipping.step(actions * (skipping.masks.sum(axis=2) > 1))
        fighters = [env.records["game"]["state"]["fighters"] for env in (plain, skipping)]
        assert np.array_equal(*fighters)
    assert np.mean(asked) < 0.8


def test_the_bot_plays_as_well_when_busy_fighters_are_skipped():
    played = arena.match("fighter,skip_busy=true", ["scripted", "random"], games=64)
    assert played.players[0].score > 0.9
