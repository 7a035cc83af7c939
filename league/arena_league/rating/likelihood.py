"""Maximum likelihood for games between two sides (Bradley-Terry) and more (Plackett-Luce).

In both models the logits are linear in the ratings: a sparse `design` matrix has a row for each
logit that the games need. The ratings' covariance is the sandwich estimator H^-1 G H^-1, where H is
the information (the negative Hessian) and G is the sum over games of each game's gradient times its
transpose. The binomial formula H^-1 would overstate it wherever there are draws. Games that
are not independent, such as an opening played from both sides, add their gradients up first.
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

MAX_LINKS = 40  # of a row that is eliminated, since that links all its neighbours to each other
MIN_SHARE = 0.04  # of the rows that a pass must eliminate


class Likelihood(Protocol):
    """The log-likelihood of some games under one model."""

    design: Any

    def derivatives(self, ratings: Array) -> tuple[Array, Any]:
        """Return the gradient [ratings] and the information H [ratings, ratings], sparse."""

    def gradient_covariance(self, ratings: Array) -> Any:
        """Return G [ratings, ratings], sparse: the sum of each game's gradient times itself."""


@dataclass
class BradleyTerry:
    """The model of Bradley and Terry (1952): expected points = logistic(design @ ratings)."""

    design: Any
    points: Array
    games: Array

    def derivatives(self, ratings: Array) -> tuple[Array, Any]:
        expected = expit(self.design @ ratings)
        gradient = self.design.T @ (self.games * (self.points - expected))
        return gradient, _outer(self.design, self.games * expected * (1 - expected))

    def gradients(self, ratings: Array) -> Any:
        """Return [rows, ratings], sparse: the gradient of one game of each row."""
        return sparse.diags_array(self.points - expit(self.design @ ratings)) @ self.design

    def gradient_covariance(self, ratings: Array) -> Any:
        return _outer(self.design, self.games * (self.points - expit(self.design @ ratings)) ** 2)


@dataclass
class PlackettLuce:
    """The model of Luce (1959) and Plackett (1975) for a finishing order.

    A ranking is a chain of choices, in each of which a softmax picks the best of the teams left.
    """

    design: Any  # a row for each team that is left in each choice
    choice: Array  # [rows], ascending: the choice that each row belongs to
    won: Array  # [rows] bool: whether this team was the one chosen
    ranking: Array  # [choices]: the ranking that each choice belongs to
    share: Array  # [choices]: less than 1 where a tie leaves several orders
    games: Array  # [rankings]

    def derivatives(self, ratings: Array) -> tuple[Array, Any]:
        probs, weights = self._probs(ratings), self.share * self.games[self.ranking]
        gradient = self.design.T @ (weights[self.choice] * (self.won - probs))
        means = _group_sums(self.choice, probs) @ self.design
        return gradient, _outer(self.design, weights[self.choice] * probs) - _outer(means, weights)

    def gradients(self, ratings: Array) -> Any:
        """Return [rankings, ratings], sparse: the gradient of one game of each ranking."""
        residuals = self.share[self.choice] * (self.won - self._probs(ratings))
        return _group_sums(self.ranking[self.choice], residuals) @ self.design

    def gradient_covariance(self, ratings: Array) -> Any:
        return _outer(self.gradients(ratings), self.games)

    def _probs(self, ratings: Array) -> Array:
        strengths = np.exp(self.design @ ratings)
        probs: Array = strengths / np.bincount(self.choice, strengths)[self.choice]
        return probs


class Clustered:
    """A model of games that come in clusters. Only the clusters are independent of each other."""

    def __init__(
        self, model: BradleyTerry | PlackettLuce, rows: Array, games: Array, clusters: Array
    ) -> None:
        """Each entry of the arrays is some `games` of one of the model's `rows`, in a cluster.

        The games of cluster -1 are independent.
        """
        self.design, self._model, inside = model.design, model, clusters >= 0
        numbers, index = np.unique(clusters[inside], return_inverse=True)
        shape = len(numbers), len(model.games)
        self._members = sparse.csr_array((games[inside], (index, rows[inside])), shape=shape)
        self._alone = np.bincount(rows, games * ~inside, len(model.games))

    def derivatives(self, ratings: Array) -> tuple[Array, Any]:
        return self._model.derivatives(ratings)

    def gradient_covariance(self, ratings: Array) -> Any:
        gradients, count = self._model.gradients(ratings), self._members.shape[0]
        weights = np.full(count, count / max(count - 1, 1))  # Bessel's correction
        return _outer(self._members @ gradients, weights) + _outer(gradients, self._alone)


class Covariance:
    """The ratings' covariance matrix. It is never held whole, since it grows as their square."""

    def __init__(self, size: int, free: Array, information: Any, gradient_covariance: Any) -> None:
        """Factor the information. Both sparse matrices are [free, free]."""
        self._size, self._free = size, free
        self._solve: Callable[[Array], Array]
        if _is_sparse(information):
            self._solve, self._gradient_covariance = (
                Elimination(information).solve,
                gradient_covariance,
            )
        else:
            self._solve = partial(np.matmul, np.linalg.inv(information.toarray()))
            self._gradient_covariance = gradient_covariance.toarray()

    def times(self, vectors: Array) -> Array:
        """Return its product with `vectors` [ratings, any]."""
        product = np.zeros(vectors.shape)
        product[self._free] = self._solve(
            self._gradient_covariance @ self._solve(vectors[self._free])
        )
        return product

    def columns(self, indices: Sequence[int]) -> Array:
        """Return these of its columns, as [ratings, indices]."""
        return self.times(np.equal.outer(np.arange(self._size), indices).astype(float))

    def diagonal(self) -> Array:
        """Return the variances [ratings]."""
        variances, count = np.zeros(self._size), len(self._free)
        for start in range(0, count, BLOCK):
            solved = self._solve(np.eye(count, min(BLOCK, count - start), -start))
            indices = self._free[start : start + BLOCK]
            variances[indices] = np.einsum("ij,ij->j", solved, self._gradient_covariance @ solved)
        return variances


def maximise(likelihoods: Sequence[Likelihood], free: Array) -> tuple[Array, Covariance]:
    """Return the likeliest ratings, by Newton's method, and their covariance.

    Ratings whose indices are not in `free` stay at 0.
    """
    size = likelihoods[0].design.shape[1]
    ratings, step = np.zeros(size), np.zeros(size)

    def total(matrices: Sequence[Any]) -> Any:
        return sum(matrices[1:], matrices[0]).tocsr()[free][:, free]

    for _ in range(200):
        gradients, informations = zip(
            *(part.derivatives(ratings) for part in likelihoods), strict=True
        )
        information = total(informations)
        step[free] = _newton_step(information, np.sum(gradients, axis=0)[free])
        # Far from the optimum, a step that changes any one game's logit by much can overshoot.
        largest_change = max(np.abs(part.design @ step).max(initial=0) for part in likelihoods)
        ratings += step / max(1, largest_change / 2)
        if largest_change < 1e-5:  # the error left is about its square
            break
    gradient_covariance = total([part.gradient_covariance(ratings) for part in likelihoods])
    return ratings, Covariance(
        size, free, information=information, gradient_covariance=gradient_covariance
    )


def _is_sparse(matrix: Any) -> bool:
    """Return whether sparse methods suit it, as in a large league where each member met few."""
    return bool(matrix.nnz < SPARSE * matrix.shape[0] ** 2)


def _newton_step(information: Any, gradient: Array) -> Any:
    if not _is_sparse(information):
        return np.linalg.solve(information.toarray(), gradient)
    return cg(information, gradient, rtol=1e-6, M=sparse.diags_array(1 / information.diagonal()))[0]


def _outer(rows: Any, weights: Array) -> Any:
    return rows.T @ (sparse.diags_array(weights, dtype=float) @ rows)


def _group_sums(groups: Array, weights: Array) -> Any:
    """Return a sparse matrix that adds up the weighted rows of each group."""
    return sparse.csr_array((weights, (groups, np.arange(len(groups)))))


class EliminationPass(NamedTuple):
    """One step of block Gaussian elimination, which removes rows that are not linked.

    Going forward, b[kept] -= multipliers @ b[eliminated]. Going back, x[eliminated] = scale *
    b[eliminated] - multipliers.T @ x[kept].
    """

    eliminated: Array
    kept: Array
    scale: Array  # [eliminated, 1]
    multipliers: Any  # sparse, [kept, eliminated]


class Elimination:
    """Solves a sparse, symmetric, positive definite system (CSR) for many vectors at once.

    Most members have met only a few others. Those who have not met each other can be eliminated
    together, by two sparse products, and what is left at the end is small enough to factor.
    """

    def __init__(self, matrix: Any) -> None:
        self._passes: list[EliminationPass] = []
        while (chosen := _independent_rows(matrix)).sum() > max(1, MIN_SHARE * len(chosen)):
            eliminated, kept = np.flatnonzero(chosen), np.flatnonzero(~chosen)
            scale, rows = 1 / matrix.diagonal()[eliminated], matrix[kept]
            multipliers = rows[:, eliminated] @ sparse.diags_array(scale)
            self._passes.append(EliminationPass(eliminated, kept, scale[:, None], multipliers))
            matrix = (rows[:, kept] - multipliers @ rows[:, eliminated].T).tocsr()
        self._core = cho_factor(matrix.toarray(order="F"), overwrite_a=True, check_finite=False)

    def solve(self, vectors: Array) -> Array:
        """Return the matrix's inverse times `vectors` [size, any]."""
        earlier = []
        for eliminated, kept, _, multipliers in self._passes:
            earlier.append(own := vectors[eliminated])
            vectors = vectors[kept] - multipliers @ own
        solved: Array = cho_solve(self._core, vectors, check_finite=False)
        for (eliminated, kept, scale, multipliers), own in zip(
            self._passes[::-1], earlier[::-1], strict=True
        ):
            whole = np.empty((len(eliminated) + len(kept), vectors.shape[1]))
            whole[kept], whole[eliminated] = solved, scale * own - multipliers.T @ solved
            solved = whole
        return solved


def _independent_rows(matrix: Any) -> Array:
    """Return a mask [size] of the rows that have fewer links than all those they are linked to."""
    links = np.diff(matrix.indptr)
    ranks = links + np.random.default_rng(0).random(len(links))  # a draw breaks ties
    lowest = np.minimum.reduceat(ranks[matrix.indices], matrix.indptr[:-1])
    chosen: Array = (ranks == lowest) & (links <= MAX_LINKS)
    return chosen
