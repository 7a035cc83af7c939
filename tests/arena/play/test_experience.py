"""Transitions and the replay buffer."""

import numpy as np
import pytest

import arena
from arena import ReplayBuffer, transitions
from arena.formats.packing import pack, unpack
from tests.arena.play.test_rollouts import Valuer, context_of


@pytest.mark.parametrize("length", [1, 3])
def test_transitions_give_the_one_step_targets_once_wherever_rollouts_are_cut(length):
    game, policy = arena.load_game("leduc"), Valuer(lambda seen: seen @ np.arange(seen.shape[1]))
    others = {"other": arena.load_player(game, "random")}
    context = context_of(game, policy, ("me", "other"), slots=8, opponents=others)
    decided = linked = 0
    for _ in range(12):
        rollout = context.collect(8 * length)
        steps, expected = transitions(rollout), arena.estimate_advantages(rollout, 0.9, 0.0)
        ahead = np.where(steps.ended, steps.final_values, rollout.extras["v"][steps.next_rows])
        np.testing.assert_array_equal(steps.rows, expected.rows)
        np.testing.assert_allclose(steps.rewards + 0.9 * ahead, expected.returns[steps.rows], 1e-5)
        decided, linked = decided + (rollout.row[1:] >= 0).sum(), linked + len(steps.rows)
    assert 0 < decided - 8 <= linked <= decided


def filled(buffer, *counts, seed=0):
    generator, numbers = np.random.default_rng(seed), np.arange(sum(counts))
    for part in np.split(numbers, np.cumsum(counts)[:-1]):
        buffer.add({"number": part, "pair": np.c_[part, -part]}, generator)
    return buffer


def held(buffer):
    return sorted(buffer.save()["columns"]["number"].tolist())


@pytest.mark.parametrize("counts", [(3,), (3, 4, 0, 2), (2, 17, 1)])
def test_a_buffer_keeps_the_newest_rows_whole(counts):
    buffer = filled(ReplayBuffer(5), *counts)
    assert held(buffer) == list(range(sum(counts)))[-5:]
    drawn = buffer.sample(200, np.random.default_rng(0))
    assert sorted(set(drawn["number"])) == held(buffer)
    np.testing.assert_array_equal(drawn["pair"][:, 1], -drawn["number"])


def test_a_reservoir_keeps_every_row_with_the_same_chance():
    kept = [held(filled(ReplayBuffer(5, reservoir=True), 3, 9, 8, seed=s)) for s in range(2000)]
    assert np.bincount(np.ravel(kept)) / 2000 == pytest.approx([5 / 20] * 20, abs=0.035)


@pytest.mark.parametrize(("capacity", "kept"), [(5, [4, 5, 6, 7, 99]), (3, [6, 7, 99]), (9, None)])
def test_a_restored_buffer_carries_on_at_any_capacity(capacity, kept):
    saved = unpack("check", pack("check", filled(ReplayBuffer(5), 4, 4).save()), "")
    (twin := ReplayBuffer(capacity)).restore(saved)
    twin.add({"number": np.array([99]), "pair": np.zeros((1, 2), int)}, np.random.default_rng(0))
    assert held(twin) == (kept or [3, 4, 5, 6, 7, 99])


def test_a_buffer_refuses_misuse():
    generator = np.random.default_rng(0)
    with pytest.raises(arena.ArenaError, match="is empty"):
        ReplayBuffer(5).sample(1, generator)
    with pytest.raises(arena.ArenaError, match="the same names every time"):
        filled(ReplayBuffer(5), 2).add({"number": np.arange(2)}, generator)
