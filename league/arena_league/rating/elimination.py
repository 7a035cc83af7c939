"""Solving with a league's sparse curvature, for many vectors at once.

Most members have met only a few others. Those who have not met each other can be eliminated
together, by two sparse products, and what is left at the end is small enough to factor.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from arena import Array

MOST_LINKS = 40  # of a row that is eliminated; it links all those to each other
LEAST_SHARE = 0.04  # of the rows that a pass must eliminate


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
