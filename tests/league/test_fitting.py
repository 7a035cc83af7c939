"""The default league is fitted to its game, and leaves every choice of the user's alone."""

import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import arena
import arena_league
from arena_agents.ppo.agent import PPO
from arena_league.rounds.racing import race
from arena_league.scenario.files import validate
from arena_league.scenario.fitting import Fit, apply_fit, candidate_fits, play_at_random
from arena_league.scenario.overrides import apply_settings, leaves_league_open
from arena_league.scenario.resolution import resolve
from tests import toys
from tests.league.runs import contents
from tests.support import SMALL, flags


def default_league(game="any", **settings):
    return validate(apply_settings({"game": game}, settings, "test"), "test")


def fitted(game, **settings):
    """The learners of a game's default league, by name."""
    stated = default_league(game, **settings)
    fit = candidate_fits(stated, arena.load_game(game))[0]
    return resolve(apply_fit(stated, fit), "test", fit.settings).learners


def test_random_play_measures_a_game():
    endless, quick = play_at_random(toys.endless(6)), play_at_random(toys.hide_and_seek())
    assert (endless.steps, endless.turns, endless.branching, endless.decided) == (6, 6, 2, 0)
    assert (endless.simultaneous, endless.scored, endless.unscaled) == (False, False, True)
    assert (quick.steps, quick.turns, quick.decided) == (1, 1, 1)
    assert (quick.simultaneous, quick.scored, quick.unscaled) == (True, True, False)


def test_a_board_game_is_searched_and_exploited_by_ppo():
    agents = {name: plan.agent["name"] for name, plan in fitted("connect4").items()}
    assert agents == {"main": "value", "main_exploiter": "ppo", "league_exploiter": "ppo"}


def test_three_seats_or_a_gpu_get_alphazero():
    (for_three,) = candidate_fits(default_league(), toys.pile())
    (on_gpu,) = candidate_fits(default_league(), arena.load_game("connect4"), needs_gpu=True)
    assert for_three.agent == on_gpu.agent == "alphazero"


@pytest.mark.parametrize("game", ["kuhn", "rps"])
def test_a_game_that_punishes_predictable_play_gets_mirror_descent(game):
    agent = fitted(game)["main"].agent
    assert (agent["name"], agent["magnet"]) == ("ppo", 0.96)
    assert fitted(game)["main_exploiter"].agent["magnet"] == 0


def test_a_game_that_random_play_does_not_finish_is_also_tried_with_ppo():
    @arena.rule
    def dawdle(state, actions, rewards, rng):
        state.moves += 1
        return False

    favourite, challenger = candidate_fits(default_league(), toys.toy(dawdle))
    agent = PPO(**challenger.settings[challenger.agent])
    assert favourite.agent == "value"
    assert (agent.play_simulations, agent.league_options) == (1000, {"simulations": 0})


@pytest.mark.slow
def test_only_a_game_of_smooth_motion_holds_its_actions():
    physics, turns = fitted("football")["main"].agent, fitted("ipd,rounds=200")["main"].agent
    assert (physics["action_repeat"], physics["exploration"], physics["stagger"]) == (3, 0.06, True)
    assert (turns["action_repeat"], turns["exploration"], turns["stagger"]) == (1, 0, True)


def contender(name, learning_rate):
    ppo = {"width": 32, "num_envs": 256, "rollout": 1024, "learning_rate": learning_rate}
    return Fit(name=name, agent="ppo", settings={"ppo": ppo}, steps=(1 << 15, 1), self_play=0.8)


@pytest.mark.parametrize(
    ("rates", "budget", "winner"),
    [
        ((0.0, 0.2), {"rounds": 1}, "second"),
        ((0.2, 0.0), {"rounds": 1}, "first"),
        ((0.0, 0.2), {"minutes": 0.5}, "first"),  # too short for a race
    ],
)
def test_a_race_is_won_by_the_agent_that_learns(rates, budget, winner):
    fits = list(map(contender, ("first", "second"), rates))
    league = default_league("rps", threads=1, **budget)
    game = toys.highest(players=2)
    game = replace(game, spec=replace(game.spec, actions=arena.Discrete(32), score_range=(0, 31)))
    won = race(league, "test", game, fits)
    assert won.name == winner
    assert ("In a short race it scored " in won.reason) == ("rounds" in budget)


@pytest.mark.parametrize(
    ("key", "value", "agent"),
    [
        ("agent.entropy", 0.5, "ppo"),
        ("agent.width", 48, "ppo"),
        ("agent.slots", 48, "ppo"),
        ("members.main.agent.clip", 0.5, "ppo"),
        ("members.main.agent.name", "ppo", "ppo"),
        ("agent.name", "alphazero", "alphazero"),
        ("members.main.agent.simulations", 48, "value"),
        ("agent.sharpness", 0.5, "alphazero"),
    ],
)
def test_a_key_overrides_the_fit_and_ppos_keys_get_ppo(key, value, agent):
    chosen = fitted("connect4", **{key: value})["main"].agent
    assert (chosen["name"], chosen[key.split(".")[-1]]) == (agent, value)


def test_a_key_that_only_alphazero_has_replaces_a_scenarios_value_learner():
    table = {"game": "chess", "agent": {"name": "value", "width": 64}, "members": {}}
    kept = apply_settings(table | {"agent": dict(table["agent"])}, {"agent.width": 32}, "test")
    assert kept["agent"] == {"name": "value", "width": 32}
    moved = apply_settings(table, {"agent.depth": 3}, "test")
    assert moved["agent"] == {"name": "alphazero", "width": 64, "depth": 3}


def test_a_matchmakers_own_shares_are_not_mixed_with_fitted_ones():
    main = fitted("connect4", **{"members.main.matchmaker.verification": 0.6})["main"]
    assert (main.matchmaker["self_play"], main.matchmaker["verification"]) == (0.35, 0.6)


def test_a_league_that_the_user_laid_out_is_not_fitted():
    assert leaves_league_open({"game": "kuhn"}, {"members.main.steps": 5})
    assert not leaves_league_open({"game": "kuhn", "Members": {}}, {})
    assert not leaves_league_open({"game": "kuhn"}, {"method": "psro"})


@pytest.mark.slow
def test_a_fitted_run_says_why_and_repeats(cli):
    Path("own.toml").write_text('game = "kuhn"')
    settings = {key: value for key, value in SMALL.items() if not key.startswith("members")}
    for name in ("main", "main_exploiter", "league_exploiter"):
        settings[f"members.{name}.steps"] = 512
    shown = cli("league", "run", "own.toml", "--out=a", "--rounds=2", *flags(settings)).stderr
    arena_league.run("own.toml", out="b", rounds=2, settings=settings)
    stored = Path("a/scenario.toml").read_text()
    assert "Agent: ppo with mirror descent" in shown
    assert stored.startswith("# Agent: ppo with mirror descent")
    assert tomllib.loads(stored)["members"]["main"]["agent"]["magnet"] == 0.96
    assert contents("a") == contents("b")
