"""The choice of the most informative evaluation games. Their number does not grow with the pool."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.special import expit

from arena_league.rating.ratings import Ratings
from arena_league.rating.results import Pair

CANDIDATES = 128  # for rematches


def choose_opponents(
    name: str,
    pool: Sequence[str],
    ratings: Ratings,
    *,
    guess: float,
    count: int,
    generator: np.random.Generator,
) -> list[Pair]:
    """Pair a newcomer with the `count` rivals nearest to a `guess` at its logit.

    Even games are the most informative. But if there are several opponents, one is drawn at random,
    so that a member who beats only its neighbours is found out.
    """
    by_distance = sorted(pool, key=lambda rival: abs(ratings.logit(rival) - guess))
    near = max(1, count - 1)
    rivals, others = by_distance[:near], by_distance[near:]
    if others and count > 1:
        rivals.append(others[generator.integers(len(others))])
    return [(name, rival) for rival in rivals]


def rematch_candidates(
    pool: Sequence[str], ratings: Ratings, generator: np.random.Generator
) -> list[str]:
    """Return the pool or, if it is large, its least certain members and as many at random."""
    if len(pool) <= CANDIDATES:
        return list(pool)
    order = np.argsort([-ratings.variances[ratings.players[name]] for name in pool], kind="stable")
    generator.shuffle(order[CANDIDATES // 2 :])
    return [pool[index] for index in order[:CANDIDATES]]


def choose_rematches(
    pool: Sequence[str], ratings: Ratings, *, count: int, games: int, exhausted: Collection[Pair]
) -> list[Pair]:
    """Return the disjoint pairs whose next games would most shrink the sum of all variances.

    `exhausted` pairs would only repeat their games, so they are left out.
    """
    indices = [ratings.players[name] for name in pool]
    logits, with_all = ratings.logits[indices], ratings.covariance.columns(indices)
    with_players = with_all[: len(ratings.players)]

    def of_differences(matrix: np.ndarray) -> np.ndarray:
        """Return (e_i - e_j)' M (e_i - e_j) for all i and j."""
        forms: np.ndarray = np.add.outer(matrix.diagonal(), matrix.diagonal()) - 2 * matrix
        return forms

    expected = expit(np.subtract.outer(logits, logits))
    information = games * expected * (1 - expected)
    gains = information * of_differences(with_players.T @ with_players)
    gains = np.triu(gains / (1 + information * of_differences(with_all[indices])), k=1)
    index = {name: i for i, name in enumerate(pool)}
    for first, second in exhausted:
        if first in index and second in index:
            gains[index[first], index[second]] = gains[index[second], index[first]] = 0

    pairs: list[Pair] = []
    while len(pairs) < count and gains.max(initial=0) > 0:
        chosen = list(np.unravel_index(gains.argmax(), gains.shape))
        pairs.append((pool[chosen[0]], pool[chosen[1]]))
        gains[chosen, :] = gains[:, chosen] = 0
    return pairs
