import numpy as np
import pytest
from open_spiel.python.egt import alpharank

from arena_league.rating.metagame import alpha_rank, nash

RPS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / 2


def test_copies_share_their_weight_and_the_dominated_get_none():
    copied = RPS[np.ix_([0, 1, 2, 2], [0, 1, 2, 2])]
    table = np.block([[copied, np.full((4, 1), 0.1)], [np.full((1, 4), -0.1), np.zeros((1, 1))]])
    assert nash(table)[0] == pytest.approx([1 / 3, 1 / 3, 1 / 6, 1 / 6, 0], abs=1e-6)
    assert nash(np.zeros((4, 4)))[0] == pytest.approx([0.25] * 4)


def test_entropy_gives_way_to_not_losing():
    # The first two draw, and the third beats any mix with more than a quarter of the second.
    table = np.array([[0, 0, 1], [0, 0, -3], [-1, 3, 0]]) / 10
    assert nash(table)[0] == pytest.approx([0.75, 0.25, 0], abs=1e-6)


def test_unequal_sides():
    rows, columns = nash(np.array([[-2, 1, 1], [1, -1, -1]]))
    assert np.r_[rows, columns] == pytest.approx([0.4, 0.6, 0.4, 0.3, 0.3], abs=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_nobody_gains_against_the_equilibrium(seed):
    generator = np.random.default_rng(seed)
    noise = generator.normal(size=(40, 40)).round(seed % 3)  # rounding makes ties
    for table in (noise - noise.T, noise[:25]):
        rows, columns = nash(table)
        assert (table @ columns).max() - (rows @ table).min() < 1e-4


def test_alpha_rank_matches_openspiel_and_does_not_overflow():
    noise = np.random.default_rng(0).normal(size=(6, 6)) / 300
    table = noise - noise.T
    theirs = alpharank.compute([table], m=50, alpha=100)[2]
    assert alpha_rank(table) == pytest.approx(theirs, abs=1e-8)
    assert alpha_rank(RPS) == pytest.approx([1 / 3] * 3)
    assert alpha_rank(np.array([[0, 0.5], [-0.5, 0]])) == pytest.approx([1, 0])
