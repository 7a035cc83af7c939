import numpy as np
import pytest
from scipy import stats

from arena import Kernel, child_keys, draw, uniform
from arena.engine.rng import STREAM, derive

EDGES = [0, 1, 2**53 + 1, 2**63, 2**64 - 1]


def splitmix64(state, count):
    """The reference generator's `count`-th output, in Python's own integers."""
    bits = (state + 0x9E3779B97F4A7C15 * (count + 1)) % 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> shift) * factor % 2**64
    return bits ^ bits >> 31


@Kernel
def use_stream(index, streams, bits, draws, fractions):
    bits[index] = derive(streams[index].key, streams[index].key)
    draws[index] = draw(streams[index], 52)
    fractions[index] = uniform(streams[index])


def run(launch, keys):
    streams = np.zeros(len(keys), STREAM)
    streams["key"] = keys
    outputs = [np.zeros(len(keys), dtype) for dtype in (np.uint64, np.int64, np.float64)]
    launch(len(keys), streams, *outputs)
    return outputs


def test_first_output_is_the_published_one():
    assert child_keys(0, 0) == 0xE220A8397B1DCDAF


@pytest.mark.parametrize("launch", [use_stream, use_stream.interpret])
def test_large_keys_stay_exact(launch):
    bits, draws, fractions = run(launch, np.array(EDGES, np.uint64))
    assert bits.tolist() == [splitmix64(key, key) for key in EDGES]
    assert draws.tolist() == [(splitmix64(key, 0) >> 32) * 52 >> 32 for key in EDGES]
    assert fractions.tolist() == [((splitmix64(key, 1) >> 12) + 0.5) / 2**52 for key in EDGES]


def test_draws_are_uniform():
    _, draws, fractions = run(use_stream, child_keys(3, np.arange(50_000)))
    assert stats.chisquare(np.bincount(draws, minlength=52)).pvalue > 0.001
    assert stats.kstest(fractions, "uniform").pvalue > 0.001
