from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from arena import (
    Decision,
    Policy,
    estimate_advantages,
    load_game,
    load_player,
    make_env,
    rivals,
    rule,
)
from arena.play.training import LiveContext, staggered_games
from tests import toys


class Valuer(Policy):
    """Plays its first legal action, with a value that is a function of the observation."""

    def __init__(self, value):
        self.value = value

    def act(self, request):
        values = self.value(request.observation.reshape(len(request.seat), -1)).astype(np.float32)
        return Decision(action=request.mask.argmax(axis=1), value=values, extras={"v": values})


def context_of(game, policy, lineup, slots=1, opponents=None, **more):
    learner = SimpleNamespace(slots=slots, policy=policy)
    return LiveContext(game, "me", learner, opponents or {}, {lineup: 1}, steps=1, seed=0, **more)


def test_truncation_bootstraps_from_the_last_observation_and_termination_does_not():
    @rule
    def ending(state, actions, rewards, rng):
        state.moves += 1
        rewards[0] = 1
        return True

    policy = Valuer(lambda seen: np.where(seen[:, 0] == 1, 10, -99))
    terminating = toys.toy(ending, seats=rivals(1), acts=toys.everyone)
    for game, target in ((toys.endless(step_limit=1), 10), (terminating, 1)):
        estimates = estimate_advantages(context_of(game, policy, ("me",)).collect(4), 0.9, 1.0)
        assert estimates.returns[estimates.rows] == pytest.approx([target] * 4)


def paying_between_turns():
    """Seat 0 moves, earns 1 on each of seat 1's next three moves, and loses 1 on its fourth."""

    @rule
    def acts(state, seat):
        return seat == min(state.moves, 1)

    @rule
    def step(state, actions, rewards, rng):
        state.moves += 1
        if state.moves > 1:
            rewards[0] = 1 if state.moves < 5 else -1
        return state.moves == 5

    return toys.toy(step, acts=acts)


@pytest.mark.parametrize("length", [1, 2, 3, 5, 10])
def test_rewards_between_turns_arrive_once_wherever_the_rollouts_are_cut(length):
    policy, rival = Valuer(lambda seen: seen[:, 0] + 0.5), {"rival": toys.Always()}
    game, unfinished, returns = paying_between_turns(), None, []
    for _ in range(30 // length):  # a new job each time, as in a league
        training = context_of(game, policy, ("me", "rival"), opponents=rival, unfinished=unfinished)
        rollout = training.collect(length)
        estimates = estimate_advantages(rollout, 0.9, 0.5)
        returns += estimates.returns[estimates.rows].tolist()
        assert (rollout.extras["v"] == 0.5).all()
        assert all(r.returns[0] == 2 * r.games for r in training.results())
        unfinished = training.unfinished()
    assert returns == [2] * 6


def reference_advantages(rollout, discount, decay):
    """The textbook sum of discounted TD errors, on trajectories built seat by seat."""
    expected = {}
    for slot, seat in np.ndindex(rollout.row.shape[1:]):
        episodes = [[]]
        for time, row in enumerate(rollout.row[:, slot, seat]):
            if row >= 0:
                episodes[-1].append({"row": row, "value": rollout.values[time, slot, seat], "r": 0})
            if episodes[-1]:
                episodes[-1][-1]["r"] += rollout.rewards[time, slot, seat]
            if rollout.ended[time, slot, seat]:
                episodes[-1].append({"value": 0.0})
                episodes.append([])
        for turns in episodes:
            errors = [a["r"] + discount * b["value"] - a["value"] for a, b in pairwise(turns)]
            for start in range(len(errors)):
                weights = (discount * decay) ** np.arange(len(errors) - start)
                expected[turns[start]["row"]] = weights @ errors[start:]
    return expected


@pytest.mark.parametrize("name", ["leduc", "rps", "connect4"])
def test_advantages_match_the_textbook(name):
    game, policy = load_game(name), Valuer(lambda seen: np.sin(seen @ np.arange(seen.shape[1])))
    training = context_of(game, policy, ("rival", "me"), 16, {"rival": load_player(game, "random")})
    for _ in range(4):
        rollout = training.collect(16 * 7)
        estimates = estimate_advantages(rollout, 0.9, 0.7)
        expected = reference_advantages(rollout, 0.9, 0.7)
        assert estimates.rows.tolist() == sorted(expected)
        assert estimates.advantages[list(expected)] == pytest.approx(
            list(expected.values()), abs=1e-5
        )
        assert (rollout.row[:, :, 0] < 0).all()


def test_slots_are_shared_out_by_weight():
    game = toys.highest(players=2)
    opponents = {"a": toys.Always(), "b": toys.Always()}
    learner = SimpleNamespace(slots=100, policy=toys.Always())
    lineups = {("me", "a"): 0.6, ("b", "me"): 1.4}
    training = LiveContext(game, "me", learner, opponents, lineups, steps=100, seed=0)
    assert training.has_budget()
    training.collect(100)
    assert not training.has_budget()
    assert {r.lineup: r.games for r in training.results()} == {("me", "a"): 30, ("b", "me"): 70}


def falling_and_rising():
    """Seat 0 is out for the second step. Each step pays it 1, and the limit ends the game."""

    @rule
    def alive(state, seat):
        return seat == 1 or state.moves != 1

    @rule
    def step(state, actions, rewards, rng):
        state.moves += 1
        rewards[0] = 1
        return False

    return toys.toy(step, acts=alive, alive=alive, step_limit=3, traits={"simultaneous": True})


def test_a_seat_is_paid_while_it_is_eliminated_and_ends_again_after_coming_back():
    game, policy = falling_and_rising(), Valuer(lambda seen: 100 * seen[:, 0])
    env, others = make_env(game, 1, interpret=True), {"other": toys.FirstLegal()}
    rollout = context_of(game, policy, ("me", "other"), opponents=others, env=env).collect(6)
    estimates = estimate_advantages(rollout, 1.0, 1.0)
    assert estimates.returns[estimates.rows].tolist() == [303, 301] * 2


def test_a_learner_that_plays_by_its_own_means_runs_out_of_budget():
    game = load_game("tictactoe")
    learner = toys.Dunce().learner(game, 0)

    def iterations(play):
        context = LiveContext(game, "a", learner, {}, {("a", "a"): 1}, steps=64, seed=0)
        (env := context.make_env(8)).reset(0)
        count = 0
        while context.has_budget() and count < 99:
            env.step(env.masks.argmax(axis=2))
            play(context)
            count += 1
        return count, context.steps_taken

    assert iterations(lambda context: None) == (8, 64)
    assert iterations(lambda context: context.spend(2)) == (32, 64)
    assert iterations(lambda context: context.collect(16)) == (4, 64)


def test_staggered_games_stand_evenly_at_every_step_of_a_game():
    saved = staggered_games(toys.endless(10), slots=10_000, seed=0)
    assert np.bincount(saved["steps"]) / 10_000 == pytest.approx([0.1] * 10, abs=0.01)
    assert (saved["states"][:, 0] == saved["steps"]).all()
