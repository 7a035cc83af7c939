"""Games as pixels, frames that are resized and stacked, and a foreign game's state."""

import numpy as np
import pytest

import arena
import arena_league
from arena import ArenaError, load_game, make_env
from arena.formats.packing import pack, unpack
from arena.play.match import batch_size_for
from arena.play.training import LiveContext
from arena_agents.ppo.agent import PPO
from arena_pettingzoo.importing.game import _warn_of_shared_reward
from tests.league.runs import contents
from tests.plugins.pettingzoo.test_importing import ZOO
from tests.support import position


def test_frames_are_resized_greyed_and_stacked_within_one_game():
    env = make_env(load_game(f"{ZOO}:Film,resize=32x24,grey=true,stack=3,workers=0"), 1)
    env.reset(0)
    assert env.spec.observation == np.dtype((np.uint8, (24, 32, 3)))
    stacks = [env.observations[0, 0, 5, 5].tolist()]
    for _ in range(5):
        env.step(np.zeros((1, 2), int))
        stacks.append(env.observations[0, 0, 5, 5].tolist())
        if env.over[0]:
            assert env.final_observations[0, 1, 5, 5].tolist() == [9, 12, 15]
    assert stacks == [
        [3, 3, 3],
        [3, 3, 6],
        [3, 6, 9],
        [6, 9, 12],
        [3, 3, 3],
        [3, 3, 6],
    ]  # 0.3 of red
    assert not env.observations[0, 0, :, 16:].any()
    assert load_game(f"{ZOO}:Scripted,stack=4").spec.observation.shape == (4,)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        (f"{ZOO}:Scripted,grey=true", "observes none"),
        (f"{ZOO}:Film,resize=0", "a side such as 84"),
        (f"{ZOO}:Film,stack=65", "less than or equal to 64"),
        ("pixels:rps,resize=9000x9", "each up to 2,048"),
        (f"pixels:{ZOO}:Scripted", "draws no picture"),
    ],
)
def test_options_that_cannot_work_are_refused(name, message):
    with pytest.raises(ArenaError, match=message):
        load_game(name)


def test_pixels_show_the_board_and_bots_play_on_the_state_behind_them():
    seen = position("pixels:connect4,resize=74x69", [3]).observations[0, 1]
    assert seen["seat"].tolist() == [0, 1]
    assert seen["pixels"][57, 35].tolist() == pytest.approx(arena.Palette.seat(0), abs=3)
    assert seen["pixels"][57, 17].tolist() == pytest.approx(arena.Palette.GROUND, abs=3)
    players = ["greedy", "random"]
    plain, drawn = (arena.match(g, players, games=6) for g in ("tictactoe", "pixels:tictactoe"))
    assert drawn.players == plain.players


def test_pixels_hide_what_the_seat_cannot_see():
    pictures, cards = (
        position(game, [], copies=60).observations[:, 0] for game in ("pixels:kuhn", "kuhn")
    )
    pairs = {(p["pixels"].tobytes(), c.tobytes()) for p, c in zip(pictures, cards, strict=True)}
    assert len(pairs) == len(dict(pairs)) == 3  # of six deals


@pytest.mark.slow
def test_a_league_on_pixels_resumes_exactly():
    agent = {"num_envs": 2, "rollout": 14, "width": 8}
    main = {"kind": "main", "agent": agent, "steps": 14}
    scenario = {"game": "pixels:tictactoe,resize=24,stack=2", "members": {"main": main}}
    scenario["evaluation"] = {"games": 2}
    arena_league.run(scenario, out="whole", rounds=2)
    arena_league.run(scenario, out="parts", rounds=1)
    arena_league.resume("parts", rounds=2)
    assert contents("parts") == contents("whole")


def trained(game, learner, steps):
    learner.train(LiveContext(game, "me", learner, {}, {("me", "me"): 1}, steps=steps, seed=0))


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_central_critic_learns_from_the_environments_own_state(workers):
    game = load_game(f"{ZOO}:Secretive,teams=one,stack=7,workers={workers}")
    agent = PPO(critic="central", num_envs=32, rollout=32, width=16, learning_rate=0.003)
    trained(game, learner := agent.learner(game, 0), 12_000)
    states = np.float32([[secret, 7, 1, 0] for secret in range(3)])
    assert learner.policy.critic.predict(states)[:, 0] == pytest.approx([1, 2, 3], abs=0.2)


def test_a_stored_critic_of_the_observations_goes_on_reading_those():
    before, now = (load_game(f"{ZOO}:{name},teams=one") for name in ("Scripted", "Secretive"))
    agent = PPO(critic="central", num_envs=4, rollout=8, width=8)
    saved = unpack("test", pack("test", agent.learner(before, 0).save()), "test")
    (learner := agent.learner(now, 1)).restore(saved)
    assert pack("test", learner.save()) == pack("test", saved)
    trained(now, learner, 16)
    assert learner.save()["critic"]["optimiser"]["steps"] == 2


def test_a_shared_reward_and_a_wrong_count_of_players_point_to_teams(cli, caplog):
    _warn_of_shared_reward.cache_clear()
    for name in ("Secretive,teams=each", "Scripted"):
        load_game(f"{ZOO}:{name}")
    assert not caplog.text
    message = cli.error("match", f"{ZOO}:Secretive", "random")
    assert "If they cooperate, add the option teams=one" in caplog.text
    assert "takes 2 players, one a team, not 1. The game's option `teams`" in message


def test_default_batches_shrink_with_the_observations():
    small, large = (load_game(f"{ZOO}:Film,resize={side}") for side in (32, 512))
    assert [batch_size_for(game) for game in (small, large)] == [64, 10]
    assert [PPO.defaults_for(game)["minibatch"] for game in (small, large)] == [256, 16]
