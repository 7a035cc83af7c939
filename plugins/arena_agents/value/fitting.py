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
    HIDDEN,
    MARGIN,
    OFF_BOARD,
    ONE,
    WINDOW,
    Architecture,
    ValueNetwork,
    activated,
    add_to,
    aligned_zeros,
)
from arena_agents.value.vectors import below_one, clipped, times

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
    unmixing: Array  # [HIDDEN, units]: the weights `mixing`, transposed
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
        unmixing = self._network.record[0]["mixing"].T.copy()
        batch = Minibatch(views, targets, picks, turns, self._images, unmixing, errors)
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
    weights["mixing"] = normal(0, 0.1, weights["mixing"].shape)
    weights["hidden_bias"] = 0.4
    weights["hidden_output"] = np.resize([0.1, -0.1], HIDDEN)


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
    _, top, left = architecture.places
    side = 1 + max(top.max(), left.max())
    lines = [np.where(kernel < 0, -1, kernel.astype(int) * side + place) for place in (top, left)]
    everywhere = np.zeros(cells, int)
    parts = [  # in the order of the weights' fields: the parameters of a row, and its length
        (
            [
                own(features.rows),
                shared(kernel, 0.3),
                *(shared(line, 0.3) for line in lines),
                shared(several_knots, 2 * features.knot / features.reach),
            ],
            architecture.width,
        ),
        ([own(1)], architecture.width),
        ([own(2), shared(np.zeros(2, int), np.array([2.0, -2.0]))], architecture.width),
        ([own(architecture.weights["kernels"].shape[0])], WINDOW * architecture.channels),
        ([own(cells), shared(everywhere, 1.0)], architecture.channels),
        ([own(cells, 0.3), shared(everywhere, 0.5)], architecture.channels),
        ([own(architecture.weights["mixing"].shape[0])], HIDDEN),
        ([own(1)], HIDDEN),
        ([own(1, 2.0)], HIDDEN),
    ]
    blocks = [sparse.kron(sparse.hstack(kinds), own(size // BLOCK), "csr") for kinds, size in parts]
    return sparse.block_diag(blocks, format="csr", dtype=np.float32)


@rule
def through_units(grad: Any, sums: Any) -> Any:
    """Return the gradient at some sums, given that at their `activated` units."""
    return times(add_product(grad, ONE, grad), below_one(clipped(sums)))


@lru_cache(maxsize=32)
def _gradient_kernel(architecture: Architecture) -> Kernel:
    changes, encode = architecture.features.changes, architecture.features.encode
    add_rows, add_kernels = architecture.add_rows, architecture.add_kernels
    clear_cells, pool, head = architecture.clear_cells, architecture.pool, architecture.head
    (rows, columns), width, channels = architecture.board, architecture.width, architecture.channels
    (kernel_of, top_of, left_of), strip = architecture.places, WINDOW * channels
    unit_count = 2 * width + channels

    @rule
    def head_grads(
        weights: Record, work: Record, unmixing: Array, error: Any, grads: Record
    ) -> None:
        """Backpropagate through the head, and leave the units' gradient in `work.units[1]`."""
        units, hidden = work.units, load(work.hidden, 0, 0, zeros(HIDDEN))
        output = load(weights.hidden_output, 0, 0, hidden)
        grad = through_units(add_product(zeros(HIDDEN), error, output), hidden)
        add_to(grads.hidden_output, 0, 0, error, activated(hidden))
        add_to(grads.hidden_bias, 0, 0, ONE, grad)
        for unit in range(unit_count):
            add_to(grads.mixing, unit, 0, units[0, unit], grad)
        store(work.hidden, 0, 0, grad)
        back = zeros(unit_count)
        for unit in range(HIDDEN):
            back = add_product(back, work.hidden[0, unit], load(unmixing, unit, 0, back))
        store(units, 1, 0, back)
        for view in range(2):
            add_to(grads.output, view, 0, error, load(units, 0, view * width, zeros(width)))
            add_to(units, 1, view * width, error, load(weights.output, view, 0, zeros(width)))
        for unit in range(2 * width, unit_count):
            units[1, unit] += error

    @rule
    def cell_grads(weights: Record, work: Record, terms: Array, grads: Record) -> None:
        """Backpropagate through the cell sums. The margin of `work.change` stays zero."""
        like, cells = zeros(channels), work.cells[0]
        back = load(work.units, 1, 2 * width, like)
        for row in range(rows):
            for column in range(0, columns * channels, channels):
                y, x = row + MARGIN, column + MARGIN * channels
                sums, output = load(cells, y, x, like), load(weights.cell_output, row, column, like)
                add_to(grads.cell_output, row, column, ONE, times(back, activated(sums)))
                grad = through_units(times(back, output), sums)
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
            own_count = count = 0
            for view in range(2):
                seen, terms, own_count, count = batch.views[pick, view], work.terms[view], count, 0
                for index in work.changed[: changes(blank, seen, work)]:
                    count = encode(image[index], 0, seen.numbers[index], terms, count)
                sums = add_rows(weights, load(weights.bias, 0, 0, like), terms[:count])
                store(work.sums, view, 0, sums)
                store(work.units, 0, view * width, activated(sums))
            clear_cells(weights, work.cells[0])
            add_kernels(weights, work.cells[0], work.terms[0, :own_count])
            store(work.units, 0, 2 * width, pool(weights, work.cells[0]))
            batch.errors[sample] = error = head(weights, work) - batch.targets[pick]

            head_grads(weights, work, batch.unmixing, error, grads)
            for view in range(2):
                back = load(work.units, 1, view * width, like)
                grad = through_units(back, load(work.sums, view, 0, like))
                add_to(grads.bias, 0, 0, ONE, grad)
                for term in work.terms[view, : count if view else own_count]:
                    add_to(grads.table, term.row, 0, term.amount, grad)
            cell_grads(weights, work, work.terms[0, :own_count], grads)

    return Kernel(gradient)
