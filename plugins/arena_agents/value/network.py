"""The value network, as rules that update its sums from a position to each of its children.

    own, other = act(sums of the mover's view), act(sums of the other's)
    pooled = sum over the cells of cell_output * act(cell sums of the mover's view)
    hidden = hidden_bias + [own, other, pooled] @ mixing
    value = tanh(output[0] . own + output[1] . other + sum(pooled) + hidden_output . act(hidden))

`act(x)` is `clip(x, 0, 1) ** 2`. A view's sums are a bias plus the table's rows for its features.
The cell sums are a convolution over the board, so they learn a shape once for all places. A move
changes few features, so a child's sums are its parent's plus a few rows. Only the small hidden
layer is computed anew; it weighs one thing against another, such as two threats against one.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from arena import ArenaError, Array, BestFirstSearch, Game, State, rule
from arena_agents.networks.simd import add_product, load, store, zeros
from arena_agents.value.config import ValueConfig
from arena_agents.value.features import TERM, Features, Record
from arena_agents.value.vectors import clipped, lane_sum, times

CACHE_LINE = 64
WINDOW = 5  # the side of the square that a cell's units see
MARGIN = WINDOW // 2  # of cells round the board, so that a window never needs cutting
HIDDEN = 16  # the units of the hidden layer
OFF_BOARD = -1
ONE = np.float32(1)


def aligned_zeros(count: int, dtype: np.dtype[Any]) -> Array:
    """Return records [count] that start on a cache line, so that no vector straddles two."""
    block = np.zeros(count * dtype.itemsize + CACHE_LINE, np.uint8)
    start = -block.ctypes.data % CACHE_LINE
    return block[start : start + count * dtype.itemsize].view(dtype)


@rule
def add_to(matrix: Array, row: int, column: int, amount: Any, vector: Any) -> None:
    """Add `amount * vector` to `matrix[row, column:]`."""
    store(matrix, row, column, add_product(load(matrix, row, column, vector), amount, vector))


@rule
def activated(sums: Any) -> Any:
    return times(clipped(sums), clipped(sums))


class Places(NamedTuple):
    """Where each of the features' rows acts on the board."""

    kernel: Array  # [rows]: its kernel, which a plane's cells share, or OFF_BOARD
    top: Array  # [rows]: its cell's row, which is also its window's first in the margined board
    left: Array  # [rows]: likewise, its column


class Architecture:
    """The shapes of a network for one game, and its rules.

    Attributes:
        features: The game's `Features`.
        places: Their `Places`.
        board: The rows and columns of the cell sums; (0, 0) if there are none.
        width: The units that see a whole view.
        channels: The units at each cell.
        weights: The record of the weights. Each field is a float32 matrix.
        work: The record of a search's or a fit's work space.
    """

    def __init__(self, game: Game, knots: Array, width: int, channels: int) -> None:
        self.features = features = Features(game, knots)
        self.board = rows, columns = features.board.shape if channels else (0, 0)
        self.width, self.channels = width, channels = width, channels if rows else 16
        plane, cell = (each[features.feature] for each in features.board[1:])
        kernel = np.full(features.rows, OFF_BOARD)
        kinds = np.stack([plane, features.knot], axis=1)[plane >= 0]
        kernel[plane >= 0] = np.unique(kinds, axis=0, return_inverse=True)[1].ravel()
        places = kernel, *np.divmod(cell, features.board.shape[1] or 1)
        self.places = Places(*(each.astype(np.int16) for each in places))

        matrices = {
            "table": (features.rows, width),
            "bias": (1, width),
            "output": (2, width),
            "kernels": (max(1, (kernel.max() + 1) * WINDOW), WINDOW * channels),
            "cell_bias": (max(1, rows), max(1, columns) * channels),
            "cell_output": (max(1, rows), max(1, columns) * channels),
            "mixing": (2 * width + channels, HIDDEN),
            "hidden_bias": (1, HIDDEN),
            "hidden_output": (1, HIDDEN),
        }
        self.weights = np.dtype([(name, np.float32, shape) for name, shape in matrices.items()])
        margined = rows + 2 * MARGIN, (columns + 2 * MARGIN) * channels
        work = [
            ("sums", np.float32, (2, width)),  # for each seat's view of the parent
            ("cells", np.float32, (2, *margined)),
            ("change", np.float32, margined),  # from the parent's cell sums to a child's
            ("pooled", np.float32, (2, channels)),
            ("units", np.float32, (2, 2 * width + channels)),  # a child's, and their gradient
            ("hidden", np.float32, (1, HIDDEN)),
            ("views", features.view, (3,)),  # each seat's of the parent, then a child's
            ("terms", TERM, (2, features.most_terms)),
            *features.work_fields,
        ]
        size = np.dtype(work, align=True).itemsize
        self.work = np.dtype([*work, ("padding", np.uint8, (64 - size % 64,))], align=True)
        self._define_rules()

    def _define_rules(self) -> None:
        look, changes, encode = self.features.look, self.features.changes, self.features.encode
        (rows, columns), width, channels = self.board, self.width, self.channels
        (kernel_of, top_of, left_of), strip = self.places, WINDOW * channels

        @rule
        def list_terms(work: Record, state: State, seat: int) -> int:
            """List the terms that lead to a position from the parent's view, and count them."""
            old, new, count = work.views[seat], work.views[2], 0
            look(state, seat, new)
            for index in work.changed[: changes(old, new, work)]:
                count = encode(index, old.numbers[index], new.numbers[index], work.terms[0], count)
            return count

        @rule
        def add_rows(weights: Record, sums: Any, terms: Array) -> Any:
            for term in terms:
                sums = add_product(sums, term.amount, load(weights.table, term.row, 0, sums))
            return sums

        @rule
        def add_kernels(weights: Record, cells: Array, terms: Array) -> tuple[int, int, int, int]:
            """Add to the cell sums, and return the rows and the columns that changed, as ranges."""
            top, bottom, left, right = rows, 0, columns, 0
            for term in terms:
                kernel, row, column = kernel_of[term.row], top_of[term.row], left_of[term.row]
                if rows and kernel != OFF_BOARD:
                    for line in range(WINDOW):
                        added = load(weights.kernels, kernel * WINDOW + line, 0, zeros(strip))
                        add_to(cells, row + line, column * channels, term.amount, added)
                    top, bottom = min(top, row - MARGIN), max(bottom, row + MARGIN + 1)
                    left, right = min(left, column - MARGIN), max(right, column + MARGIN + 1)
            return max(top, 0), min(bottom, rows), max(left, 0), min(right, columns)

        @rule
        def clear_cells(weights: Record, cells: Array) -> None:
            """Set the cell sums to their biases."""
            for row in range(rows):
                for column in range(0, columns * channels, channels):
                    bias = load(weights.cell_bias, row, column, zeros(channels))
                    store(cells, row + MARGIN, column + MARGIN * channels, bias)

        @rule
        def pool(weights: Record, cells: Array) -> Any:
            total = zeros(channels)
            for row in range(rows):
                for column in range(0, columns * channels, channels):
                    units = activated(load(cells, row + MARGIN, column + MARGIN * channels, total))
                    output = load(weights.cell_output, row, column, total)
                    total = add_product(total, ONE, times(output, units))
            return total

        @rule
        def cell_gain(weights: Record, work: Record, seat: int, terms: Array) -> Any:
            """Return what these terms add to the parent's pooled units."""
            top, bottom, left, right = add_kernels(weights, work.change, terms)
            total, cells = zeros(channels), work.cells[seat]
            for row in range(top, bottom):
                for column in range(left * channels, right * channels, channels):
                    y, x = row + MARGIN, column + MARGIN * channels
                    before = load(cells, y, x, total)
                    after = add_product(before, ONE, load(work.change, y, x, total))
                    store(work.change, y, x, zeros(channels))
                    gain = add_product(activated(after), -ONE, activated(before))
                    output = load(weights.cell_output, row, column, total)
                    total = add_product(total, ONE, times(output, gain))
            return total

        @rule
        def head(weights: Record, work: Record) -> Any:
            """Return the value of `work.units[0]`, and leave the hidden sums in `work.hidden`."""
            units, direct = work.units, zeros(width)
            for view in range(2):
                output = load(weights.output, view, 0, direct)
                direct = add_product(
                    direct, ONE, times(output, load(units, 0, view * width, direct))
                )
            # Two sums at once, since each addition must wait for the last.
            even, odd = load(weights.hidden_bias, 0, 0, zeros(HIDDEN)), zeros(HIDDEN)
            for unit in range(0, 2 * width + channels, 2):
                even = add_product(even, units[0, unit], load(weights.mixing, unit, 0, even))
                odd = add_product(odd, units[0, unit + 1], load(weights.mixing, unit + 1, 0, odd))
            hidden = add_product(even, ONE, odd)
            store(work.hidden, 0, 0, hidden)
            mixed = times(load(weights.hidden_output, 0, 0, hidden), activated(hidden))
            pooled = load(units, 0, 2 * width, zeros(channels))
            return tanh(lane_sum(direct) + lane_sum(pooled) + lane_sum(mixed))

        @rule
        def prepare(weights: Record, work: Record, state: State, is_root: bool) -> None:
            """Bring both seats' sums from the last expanded position to this one."""
            for seat in range(2):
                parent = work.views[seat].words
                if is_root:
                    parent[:] = 0
                    store(work.sums, seat, 0, load(weights.bias, 0, 0, zeros(width)))
                    clear_cells(weights, work.cells[seat])
                terms = work.terms[0, : list_terms(work, state, seat)]
                sums = add_rows(weights, load(work.sums, seat, 0, zeros(width)), terms)
                store(work.sums, seat, 0, sums)
                add_kernels(weights, work.cells[seat], terms)
                store(work.pooled, seat, 0, pool(weights, work.cells[seat]))
                for word in range(len(parent)):
                    parent[word] = work.views[2].words[word]

        @rule
        def estimate(weights: Record, work: Record, state: State, mover: int) -> Any:
            """Return the value of a child of the prepared position, for the seat to act in it."""
            pooled = load(work.pooled, mover, 0, zeros(channels))
            for view in range(2):
                terms = work.terms[0, : list_terms(work, state, mover ^ view)]
                sums = add_rows(weights, load(work.sums, mover ^ view, 0, zeros(width)), terms)
                store(work.units, 0, view * width, activated(sums))
                if rows and view == 0:
                    pooled = add_product(pooled, ONE, cell_gain(weights, work, mover, terms))
            store(work.units, 0, 2 * width, pooled)
            return head(weights, work)

        self.prepare, self.estimate = prepare, estimate
        self.add_rows, self.add_kernels = add_rows, add_kernels
        self.clear_cells, self.pool, self.head = clear_cells, pool, head


@rule
def tanh(x: Any) -> Any:
    """Return the hyperbolic tangent of a float32, quicker than the C library's."""
    return ONE - np.float32(2) / (ONE + math.exp(x + x))


@lru_cache(maxsize=32)
def _architecture(game: Game, knots: bytes, width: int, channels: int) -> Architecture:
    return Architecture(game, np.frombuffer(knots, np.float32).reshape(3, -1), width, channels)


class ValueNetwork:
    """Holds the weights of one network.

    Attributes:
        architecture: Its `Architecture`.
        record: [1] of `architecture.weights`.
        vector: The same memory, as flat float32.
    """

    def __init__(self, game: Game, config: ValueConfig, knots: Array) -> None:
        """Make a network whose weights are zero."""
        self._game, self._knots = game, knots
        self.architecture = _architecture(game, knots.tobytes(), config.width, config.channels)
        self.record = aligned_zeros(1, self.architecture.weights)
        self.vector = self.record.view(np.float32)

    @classmethod
    def from_weights(cls, game: Game, config: ValueConfig, weights: dict[str, Any]) -> Self:
        """Return the network that `weights` described."""
        knots, vector = (
            np.asarray(weights.get(key, ()), np.float32) for key in ("knots", "vector")
        )
        # Kernels check no bounds, so a damaged file must not reach them.
        if knots.shape == (3, game.spec.features):
            spacing, lowest, highest = knots
            sound = (spacing > 0) & (lowest <= 0) & (highest >= 1) & (highest - lowest <= 64)
            if sound.all() and (network := cls(game, config, knots)).vector.shape == vector.shape:
                network.vector[:] = vector
                return network
        raise ArenaError(f"These weights do not fit a value network for '{game.spec.name}'.")

    def weights(self) -> dict[str, Any]:
        """Return a copy of the weights, as plain data."""
        return {"knots": self._knots, "vector": self.vector.copy()}

    def search(self, simulations: int, **options: Any) -> BestFirstSearch:
        """Return a search that always uses the current weights."""
        return BestFirstSearch(
            self._game,
            simulations,
            prepare=self.architecture.prepare,
            estimate=self.architecture.estimate,
            weights=self.record,
            work_space=self.architecture.work,
            **options,
        )
