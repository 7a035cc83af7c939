"""The memory of a batch of search trees.

A node is one seat's decision. Its edges, one for each legal action, lie side by side. Nodes are
found by a hash of the position, so lines that meet share a node and chance needs no nodes.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from arena.arrays.device import CPU, Array, Device
from arena.contracts.game import Game
from arena.engine.chance import STREAM
from arena.engine.layout import CACHE_LINE, Record, observation_dtype, on_words
from arena.errors import ArenaError
from arena.search.positions import position_dtype

NONE, ROOT = -1, 0
# An edge's status. Only one whose step draws no chance, and hides nothing, can become proven.
OPEN, CERTAIN, PROVEN = 0, 1, 2

MAX_SIMULATIONS = 1 << 20
MAX_BYTES = 1 << 32
# Trees are searched in batches that fit the CPU's cache, unless that starves the evaluator.
CACHE_BYTES, FEWEST_TREES = 1 << 24, 256
# A game of very many actions has few legal at a time. A tree that fills up stops growing.
MANY_ACTIONS, USUAL_BRANCHING = 512, 128

NODE = np.dtype(
    [
        ("key", np.uint64),
        ("first", np.int32),  # its edges are first to end - 1
        ("end", np.int32),
        ("seat", np.int32),
        ("visits", np.int32),
        ("proof", np.int32),  # the edge that settles it, or NONE
        ("estimate", np.float32),  # the evaluator's value for its seat
        ("parent", np.int32),  # these two chain the path of the simulation under way
        ("taken", np.int32),
    ],
    align=True,
)


# How a guided search weighs things.
TERMS = np.dtype(
    [
        ("simulations", np.int64),
        ("noise", np.float32),  # the scale of the Gumbel draws
        ("sharpness", np.float32),  # logits for each visit and each point of score
        ("worst_score", np.float32),
        ("exploration", np.float32),  # PUCT's constant, in points of score
    ],
    align=True,
)


def edge_dtype(seats: int) -> np.dtype[Any]:
    """`values` holds every seat's mean score after the action, or its exact one once proven."""
    counts = [(name, np.int32) for name in ("action", "visits", "status", "child")]
    priors = [(name, np.float32) for name in ("logit", "prior")]
    return np.dtype([*counts, *priors, ("values", np.float32, (seats,))], align=True)


def head_dtype(game: Game) -> np.dtype[Any]:
    """All else that one search keeps."""
    position = position_dtype(game)
    counters = ("seat", "simulations", "nodes", "edges", "tail", "leaf", "candidates", "exact")
    return on_words(
        dict.fromkeys(counters, np.int64)
        | {
            "rng": STREAM,
            "terms": TERMS,
            "root": position,
            "now": position,  # where the simulation has got to; its `scores` are backed up
            "trials": (position, (2,)),  # for looking ahead from there
            "observation": observation_dtype(game),
        },
        CACHE_LINE,
    )


class Tree(NamedTuple):
    """One search."""

    head: Record
    nodes: Array  # NODE
    edges: Array
    table: Array  # nodes by key, with open addressing; NONE where empty


class Forest:
    """Room for as many trees as are searched at once. It is reused from move to move."""

    def __init__(self, game: Game, simulations: int) -> None:
        if not 1 <= simulations <= MAX_SIMULATIONS:
            raise ArenaError(
                f"A search has 1 to {MAX_SIMULATIONS:,} simulations, not {simulations:,}."
            )
        actions = game.spec.actions.count
        nodes = 8 + simulations * 3 // 2  # forced moves add nodes of their own
        edges = 2 * actions + nodes * (actions if actions <= MANY_ACTIONS else USUAL_BRANCHING)
        self._parts = [
            (head_dtype(game), ()),
            (NODE, (nodes,)),
            (edge_dtype(len(game.spec.seats)), (edges,)),
            (np.dtype(np.int32), (1 << nodes.bit_length(),)),
        ]
        size = sum(dtype.itemsize * int(np.prod(shape)) for dtype, shape in self._parts)
        if size > MAX_BYTES:
            raise ArenaError(
                f"A tree of {simulations:,} simulations of '{game.spec.name}' would need more "
                f"than {MAX_BYTES >> 30} GiB. Use fewer."
            )
        self._size = size
        self.arrays = self._allocate(0, CPU)  # heads, nodes, edges and tables: [trees, ...]

    def batches(self, rows: int, device: Device) -> Iterator[slice]:
        """Cut rows into even batches, and make room for one."""
        most = max(CACHE_BYTES // self._size, min(FEWEST_TREES, MAX_BYTES // 8 // self._size), 1)
        most = MAX_BYTES // self._size if device.is_gpu else most
        size = -(-rows // -(-rows // most))
        if len(self.arrays[0]) < size or Device.of(self.arrays[0]) is not device:
            self.arrays = self._allocate(size, device)
        return (slice(start, min(start + size, rows)) for start in range(0, rows, size))

    def _allocate(self, trees: int, device: Device) -> list[Array]:
        return [device.zeros((trees, *shape), dtype) for dtype, shape in self._parts]
