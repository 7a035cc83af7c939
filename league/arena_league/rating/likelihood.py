"""Maximum likelihood for games between two sides (Bradley-Terry) and more (Plackett-Luce).

Both are linear in the ratings: a sparse `design` has a row for each logit that the games need.
The covariance is the sandwich estimator's, which uses the spread that the results really have.
The binomial formula would overstate it wherever there are draws.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import cg
from scipy.special import expit

from arena import Array

SPARSE = 0.03  # the share of a matrix that is filled, below which sparse methods are faster
BLOCK = 64  # columns of the covariance at a time

MOST_LINKS = 40  # of a row that is eliminated; it links all those to each other
LEAST_SHARE = 0.04  # of the rows that a pass must eliminate


class Likelihood(Protocol):
    """Games of one kind."""

    design: Any

    def derivatives(self, ratings: Array) -> tuple[Array, Any]:
        """The log-likelihood's gradient, and its curvature with the sign turned."""

    def spread(self, ratings: Array) -> Any:
        """The sum over games of each one's gradient times itself."""


@dataclass
class BradleyTerry:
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
class PlackettLuce:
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


class Covariance:
    """Of the ratings. It is never held whole, since its size is the square of their number."""

    def __init__(self, size: int, free: Array, curvature: Any, spread: Any) -> None:
        """The two sparse matrices are [free, free]."""
        self._size, self._free = size, free
        self._solve: Callable[[Array], Array]
        if _is_sparse(curvature):
            self._solve, self._spread = Elimination(curvature).solve, spread
        else:
            self._solve = partial(np.matmul, np.linalg.inv(curvature.toarray()))
            self._spread = spread.toarray()

    def times(self, vectors: Array) -> Array:
        """Its product with [ratings, any]."""
        product = np.zeros(vectors.shape)
        product[self._free] = self._solve(self._spread @ self._solve(vectors[self._free]))
        return product

    def columns(self, places: Sequence[int]) -> Array:
        """[ratings, places]."""
        return self.times(np.equal.outer(np.arange(self._size), places).astype(float))

    def diagonal(self) -> Array:
        """[ratings]: their variances."""
        variances, count = np.zeros(self._size), len(self._free)
        for start in range(0, count, BLOCK):
            solved = self._solve(np.eye(count, min(BLOCK, count - start), -start))
            places = self._free[start : start + BLOCK]
            variances[places] = np.einsum("ij,ij->j", solved, self._spread @ solved)
        return variances


def maximise(evidence: Sequence[Likelihood], free: Array) -> tuple[Array, Covariance]:
    """The ratings by Newton's method, and their covariance. Those not `free` stay at 0."""
    size = evidence[0].design.shape[1]
    ratings, step = np.zeros(size), np.zeros(size)

    def total(matrices: Sequence[Any]) -> Any:
        return sum(matrices[1:], matrices[0]).tocsr()[free][:, free]

    for _ in range(200):
        gradients, curvatures = zip(*(part.derivatives(ratings) for part in evidence), strict=True)
        curvature = total(curvatures)
        step[free] = _newton_step(curvature, np.sum(gradients, axis=0)[free])
        # Far from the optimum, a step that swings any one game by much can overshoot.
        swing = max(np.abs(part.design @ step).max(initial=0) for part in evidence)
        ratings += step / max(1, swing / 2)
        if swing < 1e-5:  # the error left is about its square
            break
    spread = total([part.spread(ratings) for part in evidence])
    return ratings, Covariance(size, free, curvature, spread)


def _is_sparse(matrix: Any) -> bool:
    """So it is in a large league, where each member has met only a few."""
    return bool(matrix.nnz < SPARSE * matrix.shape[0] ** 2)


def _newton_step(curvature: Any, gradient: Array) -> Any:
    if not _is_sparse(curvature):
        return np.linalg.solve(curvature.toarray(), gradient)
    return cg(curvature, gradient, rtol=1e-6, M=sparse.diags_array(1 / curvature.diagonal()))[0]


def _outer(rows: Any, weights: Array) -> Any:
    return rows.T @ (sparse.diags_array(weights, dtype=float) @ rows)


def _sums(groups: Array, weights: Array) -> Any:
    """A matrix that adds up the weighted rows of each group."""
    return sparse.csr_array((weights, (groups, np.arange(len(groups)))))


class Pass(NamedTuple):
    """x[gone] = scale * b[gone] - pull.T @ x[kept], once b[kept] has lost pull @ b[gone]."""

    gone: Array
    kept: Array
    scale: Array  # [gone, 1]
    pull: Any  # sparse, [kept, gone]


class Elimination:
    """Of a symmetric, positive definite matrix in CSR form."""

    def __init__(self, matrix: Any) -> None:
        self._passes: list[Pass] = []
        while (chosen := _strangers(matrix)).sum() > max(1, LEAST_SHARE * len(chosen)):
            gone, kept = np.flatnonzero(chosen), np.flatnonzero(~chosen)
            scale, rows = 1 / matrix.diagonal()[gone], matrix[kept]
            pull = rows[:, gone] @ sparse.diags_array(scale)
            self._passes.append(Pass(gone, kept, scale[:, None], pull))
            matrix = (rows[:, kept] - pull @ rows[:, gone].T).tocsr()
        self._core = cho_factor(matrix.toarray(order="F"), overwrite_a=True, check_finite=False)

    def solve(self, vectors: Array) -> Array:
        """The matrix's inverse times [size, any]."""
        earlier = []
        for gone, kept, _, pull in self._passes:
            earlier.append(own := vectors[gone])
            vectors = vectors[kept] - pull @ own
        solved: Array = cho_solve(self._core, vectors, check_finite=False)
        for (gone, kept, scale, pull), own in zip(self._passes[::-1], earlier[::-1], strict=True):
            whole = np.empty((len(gone) + len(kept), vectors.shape[1]))
            whole[kept], whole[gone] = solved, scale * own - pull.T @ solved
            solved = whole
        return solved


def _strangers(matrix: Any) -> Array:
    """[size] bool: the rows that have fewer links than all that they are linked to."""
    links = np.diff(matrix.indptr)
    ranks = links + np.random.default_rng(0).random(len(links))  # a draw breaks ties
    lowest = np.minimum.reduceat(ranks[matrix.indices], matrix.indptr[:-1])
    chosen: Array = (ranks == lowest) & (links <= MOST_LINKS)
    return chosen
