from pathlib import Path

import numpy as np
import pettingzoo
import pytest

import arena
import arena_league
from arena import ArenaError, load_game, make_env
from arena.checks.traces import first_difference, play_randomly, record_step
from arena.formats.packing import pack, unpack
from arena.play.training import LiveContext
from arena_agents.ppo.agent import PPO
from tests import toys, zoo
from tests.support import essence

ZOO = f"pettingzoo:{zoo.__file__}"
CONNECT4 = "pettingzoo:classic/connect_four-v3"


def one_game(name, action=1, **options):
    """Return the environment and the trace of a game in which everyone always plays `action`."""
    env = make_env(load_game(f"{ZOO}:{name}", **options), 1)
    env.reset(0, numbers=np.arange(1))
    trace = [record_step(env)]
    while env.acting.any():
        env.step(np.full(env.acting.shape, action))
        trace.append(record_step(env))
    return env, trace


def test_pettingzoos_connect_four_is_arenas():
    theirs, ours = (
        list(play_randomly(make_env(load_game(g), 20), 50)) for g in (CONNECT4, "connect4")
    )
    for traced, own in zip(theirs, ours, strict=True):
        np.testing.assert_array_equal(np.moveaxis(traced.observations, -1, 2), own.observations)
        for name in ("acting", "masks", "rewards", "terminated", "outcomes"):
            np.testing.assert_array_equal(getattr(traced, name), getattr(own, name))
    assert not load_game(CONNECT4).spec.chance


def test_rewards_between_turns_count_once():
    env, trace = one_game("Rally")
    assert sum(traced.rewards[0] for traced in trace).tolist() == env.outcomes[0].tolist() == [2, 1]
    assert [traced.terminated[0, 0] for traced in trace] == [False] * 8 + [True]
    assert one_game("Rally", step_limit=4)[0].outcomes.tolist() == [[2, 0]]


@pytest.mark.slow
@pytest.mark.parametrize(("game", "kind"), [("tictactoe", "aec"), ("rps", "parallel")])
def test_a_round_trip_changes_no_game(game, kind):
    wrapped = load_game(f"{ZOO}:round_trip", game=game, kind=kind)
    there_and_back, native = (
        arena.match(each, ["random", "random"], games=60) for each in (wrapped, game)
    )
    assert there_and_back == native


def test_agents_leave_join_and_are_truncated():
    env, trace = one_game("JoinAndLeave")
    acting = ["".join(np.array([*"abc"])[traced.acting[0]]) for traced in trace]
    assert acting == ["ab", "ab", "a", "ac", "ac", ""]
    assert [np.argwhere([m.terminated[0] for m in trace]).tolist(), env.truncated.tolist()] == [
        [[2, 1]],
        [[True, False, True]],
    ]
    assert (env.outcomes.tolist(), env.final_observations[0, 0]) == ([[5, 2, 2]], 5)
    with pytest.raises(ArenaError, match="Agent 'ghost' takes part"):
        one_game("JoinAndLeave", joiner="ghost")


@pytest.mark.parametrize(("away", "acting"), [(0, [1, 1, 1, 1, 0]), (1, [1, 0, 1, 1, 0])])
def test_an_agent_respawns_in_a_parallel_environment(away, acting):
    env, trace = one_game("Respawn", away=away)
    assert [traced.acting[0, 1] for traced in trace] == acting
    assert [traced.terminated[0, 1] for traced in trace] == [0, 1, 0, 0, 1]
    assert env.outcomes.tolist() == [[4, 4 - away]]


def test_an_agent_respawns_in_a_turn_based_environment():
    env, trace = one_game("RespawningRally")
    assert [step for step, traced in enumerate(trace) if traced.terminated[0, 1]] == [3, 8]
    assert env.outcomes.tolist() == [[2, 1]]
    with pytest.raises(ArenaError, match="Agent 'b' has finished, but keeps its turn"):
        one_game("RespawningRally", stuck=True)


def test_each_life_of_a_respawned_agent_is_learnt_on_its_own():
    game = load_game(f"{ZOO}:Respawn")
    learner = PPO(num_envs=1).learner(game, 0)
    rollout = LiveContext(game, "me", learner, {}, {("me",) * 2: 1}, steps=8, seed=0).collect(8)
    returns = arena.estimate_advantages(rollout, 1.0, 1.0).returns
    np.testing.assert_allclose(returns[rollout.row[1:5, 0].T], [[4, 3, 2, 1], [1, 3, 2, 1]], 1e-5)


@pytest.mark.parametrize(
    ("options", "scores"),
    [
        ("", [-3, -1, -1]),
        (",winner=a", [1, -1, -1]),
        (",winner=a,teams=x x y", [1, 1, -1]),
        (",winner=[a c]", [1, -1, 1]),
        (",each_winner=[false true false]", [-1, 1, -1]),
        (",winner=none", [0, 0, 0]),
        (",winner=7", [-3, -1, -1]),
        (",winner=a,scored_by=return", [-3, -1, -1]),
        (",scored_by=winner", [0, 0, 0]),
        (",scored_by=last_reward", [0, -1, -1]),
        (",scored_by=score,each_score=[5 2.5 0]", [5, 2.5, 0]),
    ],
)
def test_an_environment_names_its_winner(options, scores):
    env, trace = one_game(f"Costly{options}")
    assert env.outcomes.tolist() == [scores]
    assert sum(traced.rewards[0] for traced in trace).tolist() == [-3, -1, -1]


@pytest.mark.slow
def test_every_environment_is_closed_in_every_process(python):
    python(
        "import arena, pathlib\n"
        f"arena.make_env(arena.load_game('{ZOO}:Logged,workers=0'), 2)\n"
        "assert pathlib.Path('log').read_text().count('closed') == 4\n"
        f"kept = arena.make_env(arena.load_game('{ZOO}:Logged,workers=2'), 2)"
    )
    events = [line.split() for line in Path("log").read_text().splitlines()]
    opened, closed = (sorted(pid for e, pid in events if e == own) for own in ("opened", "closed"))
    assert (opened, len(set(opened))) == (closed, 3)


def test_truncation_bootstraps_and_the_dead_are_not_recorded():
    game = load_game(f"{ZOO}:JoinAndLeave")
    learner = PPO(num_envs=1).learner(game, 0)
    rollout = LiveContext(game, "me", learner, {}, {("me",) * 3: 1}, steps=5, seed=0).collect(5)
    assert (rollout.row[1:, 0] >= 0).sum(axis=0).tolist() == [5, 2, 2]
    assert (rollout.final_values[:, 0] != 0).sum(axis=0).tolist() == [1, 0, 1]


def test_masks_are_read_from_the_observation_or_the_info():
    masks = [
        one_game(f"Masked,where={w}", 0)[1][0].masks[0, 0].tolist()
        for w in ("observation", "info", "no")
    ]
    assert masks == [[True, False, True], [True, False, True], [True] * 3]
    with pytest.raises(ArenaError, match=r"Agent 'a' must act at step 0 .* allows nothing"):
        load_game(f"{ZOO}:Masked,where=info,mask=[0 0 0]")
    with pytest.raises(ArenaError, match="Player 'Always' made an illegal move"):
        arena.match(f"{ZOO}:Masked,where=info", [toys.Always(action=1), "random"], games=1)


def test_nested_and_unequal_spaces_are_flattened_padded_and_masked():
    env, (first, *_) = one_game("Unequal", action=0)
    assert env.spec.observation.names == ("inner/pair/0", "inner/z", "size", "(role)")
    assert env.spec.flatten(first.observations[0]).tolist() == [
        [0, 1, 1, 0, 0, 1, 0, 7, 0, 1, 0],
        [0, 1, 1, 0, 0, 1, 0, 7, 7, 0, 1],
    ]
    assert (env.spec.roles, first.masks[0].sum(axis=1).tolist()) == (("a", "b"), [3, 5])
    assert env.outcomes.tolist() == [[-4, 0]]


def test_teams_and_options():
    def teams(option):
        return load_game(
            f"pettingzoo:mpe/simple_tag_v4,num_good=2,max_cycles=2{option}"
        ).spec.team_of_seat

    assert teams("") == (0, 1, 2, 3, 4)
    assert teams(",teams=Role") == teams(",teams=name") == (0, 0, 0, 1, 1)
    assert teams(",teams=x y x y y") == (0, 1, 0, 1, 1)
    assert len(load_game("pettingzoo:mpe2.simple_spread_v4:env,N=2,max_cycles=2").spec.seats) == 2


def test_games_do_not_depend_on_batch_or_workers_and_survive_a_save(capfd):
    def played(slots, workers):
        return list(play_randomly(make_env(load_game(f"{ZOO}:Noisy", workers=workers), slots), 70))

    assert not first_difference(played(5, 0), played(3, 2), slots=3)
    game = load_game(f"{ZOO}:Noisy", workers=2)
    env, twin = make_env(game, 4), make_env(game, 4)
    env.reset(1)
    for _ in range(64):
        env.step(record_step(env).actions)
    assert len(set(env.steps)) > 1
    twin.restore(unpack("test", pack("test", env.save()), "test"))
    for _ in range(10):
        for each in (env, twin):
            each.step(record_step(each).actions)
        assert not first_difference([record_step(env)], [record_step(twin)], 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "workers", "message"),
    [
        ("raise", 0, r"KeyError: 'lost the ball' \(.*zoo.py:\d+\)"),
        ("raise", 2, r"KeyError: 'lost the ball' \(.*zoo.py:\d+\)"),
        ("die", 2, "died with status 7"),
    ],
)
def test_a_failing_environment_gives_a_clear_error(fault, workers, message):
    with pytest.raises(ArenaError, match=message):
        arena.match(f"{ZOO}:Noisy,fault={fault},workers={workers}", ["random", "random"], games=4)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (f"{ZOO}:OwnSpace,part=observation", "Agent 'a' observes a Colours space"),
        (f"{ZOO}:OwnSpace,part=action", "Agent 'a' acts in a Colours space"),
        (f"{ZOO}:OldStyle,part=result", "its `reset` is in the old style of Gym"),
        (f"{ZOO}:OldStyle,part=seed", "it must take `seed=None"),
        (f"{ZOO}:OldStyle,part=step", "its `step` is in the old style of Gym"),
        (f"{ZOO}:Costly,scored_by=winner,winner=z", "'z' under 'winner' that names none"),
        (f"{ZOO}:Costly,scored_by=score", "must have a number under 'score'"),
        (f"{ZOO}:Raly", "Did you mean 'Rally'?"),
        (f"{ZOO}:Rally,size=3", "unexpected keyword argument 'size'"),
        (f"{ZOO}:Rally,teams=a b c", "`teams` is each, one"),
        ("pettingzoo:classic/conect_four-v3", "Did you mean 'classic/connect_four-v3'?"),
        ("pettingzoo:pettingzoo.mpe.simple_tag_v3:env", "mpe2"),
        ("pettingzoo:nowhere.py:env", "there is no file"),
        ("pettingzoo:pathlib:Path", "a part of Python"),
        ("openspiel:kuhn_pokre", "Did you mean 'kuhn_poker'?"),
        ("openspiel:kuhn_poker,player=3", "Did you mean 'players'?"),
    ],
    ids=range(16),
)
def test_refusals_at_load(cli, game, message):
    assert message in cli.error("match", game, "random", "random")


@pytest.mark.parametrize("player", ["greedy", "mcts", "minimax", "cfr"])
def test_a_player_that_needs_the_rules_is_refused_before_play(cli, player):
    assert "compiled game" in cli.error("match", f"{ZOO}:Rally", player, "random")


def test_openspiel_games_match_the_compiled_ones():
    theirs, ours = (
        arena.match(g, ["random", "random"], games=100)
        for g in ("openspiel:tic_tac_toe", "tictactoe")
    )
    assert theirs == ours
    bettor = arena.match(
        "openspiel:kuhn_poker", [toys.Always(action=1), toys.Always(action=0)], games=50
    )
    assert bettor.players[0].mean_return == 1
    spec = load_game("openspiel:goofspiel,num_cards=4,players=3").spec
    assert (len(spec.seats), spec.simultaneous, spec.chance) == (3, True, True)


def test_each_seat_of_a_simultaneous_openspiel_game_plays_its_own_action():
    class HighestCard(arena.Policy):
        def act(self, request):
            return arena.Decision(action=(request.mask * np.arange(4)).argmax(axis=1))

    # The prizes are 4, 3, 2 and 1, so bidding from the top wins 7 points to 3 in either seat.
    game = "openspiel:goofspiel,num_cards=4,points_order=descending,returns_type=total_points"
    high, low = arena.match(game, [HighestCard(), toys.FirstLegal()], games=9, opening=0).players
    assert (high.wins, high.mean_return, low.mean_return) == (9, 7, 3)


@pytest.mark.slow
def test_works_wherever_a_game_does(cli):
    game = "pettingzoo:classic/tictactoe-v3"
    short = ["--set", "members.main.steps=1024", "--set", "method=self_play"]
    cli("league", "run", game, "--out", "whole", "--rounds", 2, *short)
    cli(
        "league", "run", game, "--out", "run", "--rounds", 1, "--set", "schedule_rounds=100", *short
    )
    assert essence(cli.json("league", "resume", "run", "--rounds", 2)) == essence(
        arena_league.standings("whole")
    )
    Path("lines").write_text("0 1 2")
    assert cli.json("analyze", game, "run", "lines")["positions"][0]["probabilities"][:3] == [
        0,
        0,
        0,
    ]
    assert len(cli.json("tournament", game, "run", "random", "--games", 8)["members"]) == 2
    assert cli.json("exploit", game, "run", "--minutes", 0.001)["method"] == "trained"
    assert cli.json("bench", game, "--batch", 4, "--seconds", 0.01)["steps_per_second"] > 0
    assert cli.json("info", game)["environment"]["spec"]["actions"] == 9
    assert cli.json("plugin", "check", game)["passed"]

    import arena_pettingzoo

    env = pettingzoo.make("aec", "classic/tictactoe-v3")
    player, moves = arena_pettingzoo.load_player(env, "run", temperature=0), []
    env.reset()
    for agent in env.agent_iter(3):
        observation, *_, info = env.last()
        moves.append(player.act(agent, observation, info))
        env.step(moves[-1])
    found = arena.analyze(game, "run,temperature=0", [moves[:n] for n in range(3)])
    assert moves == [each.action for each in found]


def learnt_return(needs, seed, rounds=2, **agent):
    settings = {
        f"agent.{key}": value
        for key, value in ({"width": 32, "learning_rate": 3e-3} | agent).items()
    }
    table = arena_league.run(
        f"{ZOO}:Task,needs={needs},workers=0",
        rounds=rounds,
        seed=seed,
        settings=settings | {"schedule_rounds": rounds, "threads": 1, "evaluation.games": 200},
    )
    assert {member.elo for member in table.members} == {None}
    assert table.best[0]["name"] == next(m.name for m in table.members if m.kind == "main")
    return max(member.mean_return for member in table.members if member.round)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(seed, marks=pytest.mark.learning if seed else pytest.mark.slow)
        for seed in range(4)
    ],
)
@pytest.mark.parametrize("needs", ["continuous", "multi_discrete", "image"])
def test_ppo_learns_continuous_and_multi_discrete_actions_and_from_images(needs, seed):
    assert learnt_return(needs, seed) > 0.9


@pytest.mark.learning
@pytest.mark.parametrize("seed", range(3))
def test_only_a_recurrent_network_remembers(seed):
    assert learnt_return("memory", seed, rounds=3) < 0.45
    assert learnt_return("memory", seed, rounds=3, recurrent=True) > 0.9
