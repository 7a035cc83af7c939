"""Chooses the evaluation games that tell most. Their number does not depend on the pool's size."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.special import expit

from arena_league.rating.ratings import Ratings
from arena_league.rating.results import Pair

CANDIDATES = 128  # for rematches


def choose_opponents(
    name: str,
    guess: float,
    pool: Sequence[str],
    ratings: Ratings,
    opponents: int,
    generator: np.random.Generator,
) -> list[Pair]:
    """Its nearest rivals by a guess at its logit, since even games tell most.

    Of several opponents one is drawn at random, so that a member who only beats its neighbours
    is found out.
    """
    by_distance = sorted(pool, key=lambda rival: abs(ratings.logit(rival) - guess))
    near = max(1, opponents - 1)
    rivals, others = by_distance[:near], by_distance[near:]
    if others and opponents > 1:
        rivals.append(others[generator.integers(len(others))])
    return [(name, rival) for rival in rivals]


def rematch_candidates(
    pool: Sequence[str], ratings: Ratings, generator: np.random.Generator
) -> list[str]:
    """Of a large pool, half are those with the widest intervals, and half are drawn at random."""
    if len(pool) <= CANDIDATES:
        return list(pool)
    order = np.argsort([-ratings.variances[ratings.players[name]] for name in pool], kind="stable")
    generator.shuffle(order[CANDIDATES // 2 :])
    return [pool[place] for place in order[:CANDIDATES]]


def choose_rematches(
    pool: Sequence[str], ratings: Ratings, count: int, games: int, spent: Collection[Pair]
) -> list[Pair]:
    """The disjoint pairs whose next games would most shrink the sum of the ratings' variances.

    `spent` pairs have nothing more to tell.
    """
    places = [ratings.players[name] for name in pool]
    logits, with_all = ratings.logits[places], ratings.covariance.columns(places)
    with_players = with_all[: len(ratings.players)]

    def of_differences(matrix: np.ndarray) -> np.ndarray:
        """(e_i - e_j)' M (e_i - e_j) for all i and j."""
        forms: np.ndarray = np.add.outer(matrix.diagonal(), matrix.diagonal()) - 2 * matrix
        return forms

    expected = expit(np.subtract.outer(logits, logits))
    information = games * expected * (1 - expected)
    gains = information * of_differences(with_players.T @ with_players)
    gains = np.triu(gains / (1 + information * of_differences(with_all[places])), k=1)
    index = {name: place for place, name in enumerate(pool)}
    for first, second in spent:
        if first in index and second in index:
            gains[index[first], index[second]] = gains[index[second], index[first]] = 0

    pairs: list[Pair] = []
    while len(pairs) < count and gains.max(initial=0) > 0:
        chosen = list(np.unravel_index(gains.argmax(), gains.shape))
        pairs.append((pool[chosen[0]], pool[chosen[1]]))
        gains[chosen, :] = gains[:, chosen] = 0
    return pairs
