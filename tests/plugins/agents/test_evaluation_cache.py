import numpy as np
import pytest

import arena
from arena.play.training import LiveContext
from arena_agents.alphazero.agent import AlphaZero
from arena_agents.alphazero.cache import CachedEvaluator
from tests.support import position

GAME = arena.load_game("tictactoe")


class Counting:
    """Its logits are the first cells of the observation, and its scores are the seat."""

    spec, rows = GAME.spec, 0

    def __call__(self, observations, seats):
        self.rows += len(seats)
        logits = GAME.spec.flatten(observations)[:, :9]
        return logits.astype("f4"), np.stack([seats, -seats], 1).astype("f4")


@pytest.mark.parametrize("places", [1, 16, 1 << 20])
def test_it_answers_as_its_evaluator_does_however_small_it_is(places):
    generator, cached = np.random.default_rng(0), CachedEvaluator(counting := Counting(), places)
    boards = generator.integers(2, size=(40, *GAME.spec.observation.shape))
    boards, met, new = boards.astype(GAME.spec.observation.base), set(), 0
    for _ in range(20):
        chosen, seats = generator.integers(40, size=8), generator.integers(2, size=8)
        np.testing.assert_equal(cached(boards[chosen], seats), Counting()(boards[chosen], seats))
        asked = list(zip(chosen, seats, strict=True))
        new += sum(each not in met for each in asked)
        met.update(asked)
    assert counting.rows == new if places > 16 else counting.rows > new


def test_it_never_answers_for_older_weights():
    agent = AlphaZero(width=16, num_envs=16, rollout=128, minibatch=32, simulations=4)
    learner, start = agent.learner(GAME, 0), position(GAME, [])
    asked = start.observations[:, 0], np.zeros(1, int)
    first, saved = learner.policy.cache(*asked), learner.save()
    learner.train(LiveContext(GAME, "a", learner, {}, {("a", "a"): 1}, steps=128, seed=0))
    trained = learner.policy.cache(*asked)
    np.testing.assert_equal(trained, learner._evaluator(*asked))
    assert not np.allclose(trained[0], first[0])
    learner.restore(saved)
    np.testing.assert_equal(learner.policy.cache(*asked), first)
