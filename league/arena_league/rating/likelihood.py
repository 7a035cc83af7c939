"""Maximum likelihood for games between two sides (Bradley-Terry) and more (Plackett-Luce).

Both are linear in the ratings: a sparse `design` has a row for each logit that the games need.
The covariance is the sandwich estimator's, which uses the spread that the results really have.
The binomial formula would overstate it wherever there are draws.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.special import expit

from arena import Array

SPARSE = 0.03  # the share of a matrix that is filled, below which sparse methods are faster


class Evidence(Protocol):
    """Games of one kind."""

    design: Any

    def derivatives(self, ratings: Array) -> tuple[Array, Any]:
        """The log-likelihood's gradient, and its curvature with the sign turned."""

    def spread(self, ratings: Array) -> Any:
        """The sum over games of each one's gradient times itself."""


@dataclass
class Duels:
    """expected points = logistic(design @ ratings), a row each."""

    design: Any
    points: Array
    games: Array

    def derivatives(self, ratings: Array) -> tuple[Array, Any]:
        expected = expit(self.design @ ratings)
        gradient = self.design.T @ (self.games * (self.points - expected))
        return gradient, _outer(self.design, self.games * expected * (1 - expected))

    def spread(self, ratings: Array) -> Any:
        return _outer(self.design, self.games * (self.points - expit(self.design @ ratings)) ** 2)


@dataclass
class Races:
    """A finishing order is a chain of stages: a softmax picks the best of those who are left."""

    design: Any  # a row for each runner in each stage
    stage: Array  # [rows], ascending
    won: Array  # [rows] bool
    race: Array  # [stages]
    share: Array  # [stages]: less than 1 where a tie leaves several orders
    games: Array  # [races]

    def derivatives(self, ratings: Array) -> tuple[Array, Any]:
        chances, weights = self._chances(ratings), self.share * self.games[self.race]
        gradient = self.design.T @ (weights[self.stage] * (self.won - chances))
        means = _sums(self.stage, chances) @ self.design
        return gradient, _outer(self.design, weights[self.stage] * chances) - _outer(means, weights)

    def spread(self, ratings: Array) -> Any:
        surprises = self.share[self.stage] * (self.won - self._chances(ratings))
        return _outer(_sums(self.race[self.stage], surprises) @ self.design, self.games)

    def _chances(self, ratings: Array) -> Array:
        strengths = np.exp(self.design @ ratings)
        chances: Array = strengths / np.bincount(self.stage, strengths)[self.stage]
        return chances


def maximise(evidence: Sequence[Evidence], free: Array) -> tuple[Array, Array]:
    """The ratings by Newton's method, and their covariance. Those not `free` stay at 0."""
    size = evidence[0].design.shape[1]
    ratings, step, covariance = np.zeros(size), np.zeros(size), np.zeros((size, size))

    def total(matrices: Sequence[Any]) -> Any:
        return sum(matrices[1:], matrices[0]).tocsr()[free][:, free]

    for _ in range(200):
        gradients, curvatures = zip(*(part.derivatives(ratings) for part in evidence), strict=True)
        curvature = total(curvatures)
        step[free] = _solve(curvature, np.sum(gradients, axis=0)[free])
        # Far from the optimum, a step that swings any one game by much can overshoot.
        swing = max(np.abs(part.design @ step).max(initial=0) for part in evidence)
        ratings += step / max(1, swing / 2)
        if swing < 1e-5:  # the error left is about its square
            break
    inverse = np.linalg.inv(curvature.toarray())
    spread = total([part.spread(ratings) for part in evidence])
    spread = spread if _is_sparse(spread) else spread.toarray()
    covariance[np.ix_(free, free)] = inverse @ (spread @ inverse)
    return ratings, covariance


def _is_sparse(matrix: Any) -> bool:
    """So it is in a large league, where each member has met only a few."""
    return bool(matrix.nnz < SPARSE * matrix.shape[0] ** 2)


def _solve(matrix: Any, vector: Array) -> Any:
    if _is_sparse(matrix):
        return spsolve(matrix, vector, permc_spec="MMD_AT_PLUS_A")
    return np.linalg.solve(matrix.toarray(), vector)


def _outer(rows: Any, weights: Array) -> Any:
    return rows.T @ (sparse.diags_array(weights, dtype=float) @ rows)


def _sums(groups: Array, weights: Array) -> Any:
    """A matrix that adds up the weighted rows of each group."""
    return sparse.csr_array((weights, (groups, np.arange(len(groups)))))
