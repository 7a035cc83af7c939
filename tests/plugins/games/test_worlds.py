"""The many-agent games, on exact values."""

import numpy as np
import pytest

import arena
from arena import load_game, load_player, make_env
from arena.play.scheduler import ask
from arena_games.battle import rules as battle
from arena_games.economy import taxes
from arena_games.skirmish import rules as skirmish
from arena_games.survival import terrain
from tests.support import position, random_actions

pytestmark = pytest.mark.slow


def started(game):
    env = position(game, [])
    return env, env.records["game"]["state"][0]


def test_a_lone_attacker_needs_six_hits():
    env, state = started("battle")
    state["cells"][state["y"][81], state["x"][81]] = 0
    state["x"][81], state["y"][81] = state["x"][0] + 1, state["y"][0]
    state["cells"][state["y"][81], state["x"][81]] = 82
    actions, paid = np.full((1, 162), battle.STAY), []
    env.step(actions)
    actions[0, 0] = load_game("battle").action_names.index("attack_E")
    while env.acting[0, 81]:
        env.step(actions)
        paid.append(env.rewards[0, 0])
    assert paid == pytest.approx([0.095] * 5 + [4.895])

    actions[0, 0] = battle.STAY
    while not env.over[0]:
        env.step(actions)
    assert env.outcomes[0].tolist() == [1] * 81 + [-1] * 81
    assert env.rewards[0, 81] == -1  # the result reaches the fallen


def test_a_won_skirmish_returns_two_to_all_of_its_squad():
    game, generator = load_game("skirmish"), np.random.default_rng(0)
    env, bot, returns = position("skirmish", [], copies=8), load_player(game, "scripted"), 0
    assert (game.spec.actions.count, game.spec.global_features) == (8, 72)
    while env.acting.any():
        actions, rows = random_actions(env, generator), np.nonzero(env.acting & (np.arange(6) < 3))
        actions[rows], playing = ask(bot, env, *rows).action, env.acting.any(axis=1)
        env.step(actions)
        returns += env.rewards * playing[:, None]
    won = env.outcomes[:, 0] == 1
    assert won.sum() >= 5
    assert returns[won, :3] == pytest.approx(2)


def test_a_wall_kills():
    env, state = started("skirmish")
    state["units"]["y"][0] = skirmish.WIDTH - 1
    env.step(np.array([[0, *[skirmish.STOP] * 5]]))
    assert env.acting[0].tolist() == [False, *[True] * 5]


def test_an_agent_that_finds_nothing_dies_on_tick_36_and_its_seat_is_born_again():
    env, state = started("survival")
    state["tiles"][np.isin(state["tiles"], [terrain.FOREST, terrain.WATER, terrain.SCRUB])] = (
        terrain.STONE
    )
    seat, ticks = env.acting[0].argmax(), 0
    harmless = np.zeros((1, 128, 2), int)
    while env.acting[0, seat]:
        state["age"], ticks = 0, ticks + 1  # all stay immune
        env.step(harmless)
    assert ticks == 36
    while not env.acting[0, seat]:
        env.step(harmless)
    assert env.born[0, seat]
    assert state["health"][seat] == 10


def test_colorgrid_keeps_its_blocks_changes_its_goal_and_pays_the_blind_a_third_less():
    env, generator = position("colorgrid", [], copies=400), np.random.default_rng(0)
    states, changes, paid = env.records["game"]["state"], 0, []
    while env.acting.any():
        goals = states["goal"].copy()
        env.step(random_actions(env, generator))
        changes += (goals != states["goal"]).sum()
        paid += env.rewards[env.rewards != 0].tolist()
    assert all(((states["cells"] == colour).sum(axis=(1, 2)) == 34).all() for colour in range(3))
    assert 400 * 128 / changes == pytest.approx(48, rel=0.1)
    assert np.mean(paid) == pytest.approx(-1 / 3, abs=0.04)


def test_tax_and_equality():
    assert taxes.tax_on(100, taxes.US_RATES) == pytest.approx(18.1745)
    assert taxes.equality([1, 2, 3, 4]) == pytest.approx(2 / 3)


def test_tax_and_trade_conserve_coin():
    env, generator = position("economy,periods=3", [], copies=8), np.random.default_rng(0)
    states, traded = env.records["game"]["state"], 0
    states["coins"] = states["opening"] = 20
    states["goods"] = 5
    while env.acting.any():
        env.step(random_actions(env, generator))
        houses = np.stack([(states["cells"] == 6 + w).sum(axis=(1, 2)) for w in range(4)], axis=1)
        earned = 80 + 10 * (houses * states["skills"]).sum(axis=1)
        assert (states["coins"] + states["escrow"]).sum(axis=1) == pytest.approx(earned)
        traded += states["escrow"].any()
    assert traded > 100


@pytest.mark.exhaustive
def test_a_flat_tax_raises_most_at_one_half():
    game = load_game("economy,kind=one_step")
    (env := make_env(game, 21)).reset(0, numbers=np.arange(21))
    env.step(np.tile(np.arange(21)[:, None], 25))
    actions, rows = np.zeros((21, 25), int), np.nonzero(env.acting)
    actions[rows] = ask(load_player(game, "scripted"), env, *rows).action
    env.step(actions)
    assert env.outcomes[:, -1].argmax() == 10


@pytest.mark.parametrize(
    "task",
    ["beacon"]
    + [
        pytest.param(task, marks=pytest.mark.exhaustive)
        for task in ("shards", "zerglings", "roaches", "banelings", "mining", "marines")
    ],
)
def test_the_bot_does_better_than_random_in_each_minigame(task):
    bot, random = (
        arena.match(f"minigames,task={task}", [player], games=16).players[0].mean_return
        for player in ("scripted", "random")
    )
    assert bot > 1.2 * random > 0
