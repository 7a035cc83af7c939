"""Fitting the value network: its gradient, and an optimiser that shares it among related weights.

What a piece is worth on one square says much about its worth on the others. So the optimiser
treats each weight as its own parameter plus some shared ones, as NNUE's factorisers do.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from arena import Array, Kernel, Spec, rule
from arena_agents.networks.simd import add_product, load, store, zeros
from arena_agents.optimisers import CHUNK, AdamFactors, Moments, adam_direction
from arena_agents.value.features import Record
from arena_agents.value.network import (
    MARGIN,
    OFF_BOARD,
    ONE,
    WINDOW,
    Architecture,
    ValueNetwork,
    activated,
    add_to,
    aligned_zeros,
    tanh,
)
from arena_agents.value.vectors import below_one, clipped, lane_sum, times

BLOCK = 16  # weights are shared in runs of this many
SHARDS = 4  # of a minibatch. It is fixed, so that the number of threads changes no result.
BETAS = 0.9, 0.999


class Minibatch(NamedTuple):
    """The positions of one gradient step."""

    views: Array  # [buffer, 2]: the view of the seat to act, and the other's
    targets: Array  # [buffer], from -1 to 1
    picks: Array  # [batch]: the positions to use
    turns: Array  # [batch]: the symmetry to apply to each
    images: Array  # [symmetries, features]: where each takes each feature
    errors: Array  # out, [batch]: the value less its target


class Fitter:
    """Fits a network, in place, by Adam on the cross-entropy between its values and targets."""

    def __init__(self, spec: Spec, network: ValueNetwork) -> None:
        self._network, architecture = network, network.architecture
        self._kernel, self._sharing = _gradient_kernel(architecture), _sharing(architecture)
        self._gathering = self._sharing.T.tocsr()
        self._work = aligned_zeros(SHARDS, architecture.work)
        self._grads = aligned_zeros(SHARDS, architecture.weights)
        orders = [np.arange(spec.features), *(each.features for each in spec.symmetries)]
        self._images = np.argsort(orders, axis=1)
        self._moments, self._steps = np.zeros((2, self._sharing.shape[1] * BLOCK), np.float32), 0

    def step(
        self, views: Array, targets: Array, picks: Array, rate: float, rng: np.random.Generator
    ) -> float:
        """Take one step on the picked positions, and return their mean squared error."""
        turns, errors = rng.integers(len(self._images), size=len(picks)), np.empty(len(picks))
        batch = Minibatch(views, targets, picks, turns, self._images, errors)
        grads = self._grads.view(np.float32).reshape(SHARDS, -1, BLOCK)
        grads[:] = 0
        self._kernel(SHARDS, self._network.record, batch, self._work, self._grads)
        direction = (self._gathering @ grads.sum(axis=0)).ravel()
        self._steps += 1
        corrections = (1 - beta**self._steps for beta in BETAS)
        factors = AdamFactors(*map(np.float32, (1 / len(picks), *BETAS, *corrections)))
        chunks = -(-len(direction) // CHUNK)
        adam_direction(chunks, CHUNK, direction, Moments(*self._moments), factors)
        self._network.vector -= rate * (self._sharing @ direction.reshape(-1, BLOCK)).ravel()
        return float(errors @ errors) / len(errors)

    def save(self) -> dict[str, Any]:
        """Return Adam's moments and its step count."""
        return {"moments": self._moments.copy(), "steps": self._steps}

    def restore(self, saved: dict[str, Any]) -> None:
        """Load what `save` returned, unless it belongs to a network of another size."""
        if saved["moments"].shape == self._moments.shape:
            self._moments[:], self._steps = saved["moments"], saved["steps"]


def initialise(network: ValueNetwork, seed: int) -> None:
    """Give a network random weights, with which most units start between 0 and 1."""
    normal, architecture = np.random.default_rng(seed).normal, network.architecture
    weights, cells = network.record[0], max(1, architecture.board[1])
    weights["table"] = normal(0, 0.05, weights["table"].shape)
    weights["bias"] = 0.4
    weights["output"] = normal(0, 0.05, architecture.width) * np.array([[1], [-1]])
    weights["kernels"] = normal(0, 0.1, weights["kernels"].shape)
    weights["cell_bias"] = 0.1
    weights["cell_output"] = np.tile(np.resize([0.02, -0.02], architecture.channels), cells)


@lru_cache(maxsize=32)
def _sharing(architecture: Architecture) -> Any:
    """Return a sparse matrix [blocks of weights, blocks of parameters] that sums the parameters."""
    features, kernel = architecture.features, architecture.places.kernel
    cells = architecture.weights["cell_bias"].itemsize // 4 // architecture.channels

    def own(count: int, scale: float = 1.0) -> Any:
        return scale * sparse.eye_array(count)

    def shared(groups: Array, scale: Any) -> Any:
        """Return one parameter for each group. Rows whose group is negative have none."""
        (rows,) = np.nonzero(groups >= 0)
        scales = np.broadcast_to(scale, len(groups))[rows]
        shape = len(groups), groups.max(initial=-1) + 1
        return sparse.coo_array((scales, (rows, groups[rows])), shape=shape)

    several_knots = np.where(features.reach > 1, features.feature, -1)
    everywhere = np.zeros(cells, int)
    parts = [  # in the order of the weights' fields: the parameters of a row, and its length
        (
            [
                own(features.rows),
                shared(kernel, 0.3),
                shared(several_knots, 2 * features.knot / features.reach),
            ],
            architecture.width,
        ),
        ([own(1)], architecture.width),
        ([own(2), shared(np.zeros(2, int), np.array([2.0, -2.0]))], architecture.width),
        ([own(architecture.weights["kernels"].shape[0])], WINDOW * architecture.channels),
        ([own(cells), shared(everywhere, 1.0)], architecture.channels),
        ([own(cells, 0.3), shared(everywhere, 0.5)], architecture.channels),
    ]
    blocks = [sparse.kron(sparse.hstack(kinds), own(size // BLOCK), "csr") for kinds, size in parts]
    return sparse.block_diag(blocks, format="csr", dtype=np.float32)


@rule
def slope(sums: Any) -> Any:
    """Return half the derivative of `activated`."""
    return below_one(clipped(sums))


@lru_cache(maxsize=32)
def _gradient_kernel(architecture: Architecture) -> Kernel:
    changes, encode = architecture.features.changes, architecture.features.encode
    add_rows, add_kernels = architecture.add_rows, architecture.add_kernels
    clear_cells, cell_total = architecture.clear_cells, architecture.cell_total
    (rows, columns), width, channels = architecture.board, architecture.width, architecture.channels
    (kernel_of, top_of, left_of), strip = architecture.places, WINDOW * channels

    @rule
    def cell_grads(weights: Record, work: Record, terms: Array, error: Any, grads: Record) -> None:
        """Backpropagate through the cell sums. The margin of `work.change` stays zero."""
        like, cells = zeros(channels), work.cells[0]
        for row in range(rows):
            for column in range(0, columns * channels, channels):
                y, x = row + MARGIN, column + MARGIN * channels
                sums, output = load(cells, y, x, like), load(weights.cell_output, row, column, like)
                add_to(grads.cell_output, row, column, error, activated(sums))
                grad = add_product(like, error + error, times(output, slope(sums)))
                add_to(grads.cell_bias, row, column, ONE, grad)
                store(work.change, y, x, grad)
        for term in terms:
            kernel, row, column = kernel_of[term.row], top_of[term.row], left_of[term.row]
            for line in range(WINDOW if rows and kernel != OFF_BOARD else 0):
                window = load(work.change, row + line, column * channels, zeros(strip))
                add_to(grads.kernels, kernel * WINDOW + line, 0, term.amount, window)

    def gradient(
        shard: int, all_weights: Array, batch: Minibatch, works: Array, all_grads: Array
    ) -> None:
        weights, work, grads = all_weights[0], works[shard], all_grads[shard]
        like, blank, size = zeros(width), work.views[0], len(batch.picks)
        for sample in range(shard * size // SHARDS, (shard + 1) * size // SHARDS):
            pick, image = batch.picks[sample], batch.images[batch.turns[sample]]
            total, own_count, count = like, 0, 0
            for view in range(2):
                seen, terms, own_count, count = batch.views[pick, view], work.terms[view], count, 0
                for index in work.changed[: changes(blank, seen, work)]:
                    count = encode(image[index], 0, seen.numbers[index], terms, count)
                sums = add_rows(weights, load(weights.bias, 0, 0, like), terms[:count])
                store(work.sums, view, 0, sums)
                output = load(weights.output, view, 0, like)
                total = add_product(total, ONE, times(output, activated(sums)))
            clear_cells(weights, work.cells[0])
            add_kernels(weights, work.cells[0], work.terms[0, :own_count])
            value = tanh(lane_sum(total) + cell_total(weights, work.cells[0]))
            batch.errors[sample] = error = value - batch.targets[pick]

            for view in range(2):
                sums, output = load(work.sums, view, 0, like), load(weights.output, view, 0, like)
                add_to(grads.output, view, 0, error, activated(sums))
                grad = add_product(like, error + error, times(output, slope(sums)))
                add_to(grads.bias, 0, 0, ONE, grad)
                for term in work.terms[view, : count if view else own_count]:
                    add_to(grads.table, term.row, 0, term.amount, grad)
            cell_grads(weights, work, work.terms[0, :own_count], error, grads)

    return Kernel(gradient)
