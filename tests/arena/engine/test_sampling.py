import numpy as np
import pytest
from scipy import special, stats

from arena import child_keys, load_game, sample
from arena.engine.bench import choose_at_random
from tests.support import position

ROWS = 40_000
KEYS = child_keys(0, np.arange(ROWS))


@pytest.mark.parametrize("temperature", [1.0, 0.5])
def test_frequencies_follow_the_masked_softmax(temperature):
    logits, mask = np.array([0.5, 90.0, -1.0, 0.0, 1.0]), np.array([1, 0, 1, 1, 1], bool)
    drawn = sample(np.tile(logits, (ROWS, 1)), np.tile(mask, (ROWS, 1)), KEYS, temperature)
    expected = special.softmax(np.where(mask, logits / temperature, -np.inf))
    counts = np.bincount(drawn.action, minlength=5)
    np.testing.assert_allclose(drawn.probabilities[0], expected, rtol=1e-5)
    assert counts[1] == 0
    assert stats.chisquare(counts[mask], expected[mask] * ROWS).pvalue > 0.001


@pytest.mark.parametrize("temperature", [0.0, 1.0])
def test_extreme_logits_still_give_a_legal_action(temperature):
    logits = np.array([[1e30, -1e30, 0], [-np.inf] * 3, [np.nan] * 3, [0, 500, 100]])
    mask = np.array([[0, 1, 0], [0, 0, 1], [0, 1, 0], [1, 1, 1]], bool)
    assert sample(logits, mask, KEYS[:4], temperature).action.tolist() == [1, 2, 1, 1]


def test_the_benchmark_plays_uniformly_among_legal_actions():
    env, actions = position(load_game("tictactoe"), [0, 4, 8], ROWS), np.zeros((ROWS, 2), int)
    choose_at_random(ROWS, env.records, actions)
    legal, counts = np.unique(actions[:, 1], return_counts=True)
    assert legal.tolist() == [1, 2, 3, 5, 6, 7]
    assert stats.chisquare(counts).pvalue > 0.001
