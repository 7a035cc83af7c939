"""Finding the openings that two players played from both sides."""

import numpy as np

from arena import Array
from arena_league.result_files.games import UNKNOWN, Games

MIN_PAIRS = 5  # for each player: fewer are a coincidence, and too few to show their spread


def find_pairs(games: Games) -> Array:
    """Return [pairs, 2]: the indices of two games of the same players, with the seats swapped.

    They were given the same opening. Where the file does not say, they share a round, or else their
    first moves.
    """
    given = games.opening != UNKNOWN
    pairs = _pair_up(games, games.opening, given)
    for labels in (games.round, games.start):
        free = ~given & (labels != UNKNOWN)
        free[pairs] = False
        pairs = np.concatenate([pairs, _pair_up(games, labels, free)])
    players = games.first[pairs]
    often: Array = pairs[(np.bincount(players.ravel())[players] >= MIN_PAIRS).all(axis=1)]
    return often


def _pair_up(games: Games, labels: Array, free: Array) -> Array:
    """Pair the `free` games that share players and a label: the k-th of one seating with the k-th
    of the other.
    """
    rows = np.flatnonzero(free)
    if not len(rows) or (labels[rows] == labels[rows[0]]).all():  # one label for all says nothing
        return np.zeros((0, 2), int)
    players = np.minimum(games.first, games.second) << 32 | np.maximum(games.first, games.second)
    rows = rows[np.lexsort((labels[rows], players[rows]))]
    changes = (np.diff(players[rows]) != 0) | (np.diff(labels[rows]) != 0)
    groups = np.append(0, changes.cumsum())
    swapped = games.first[rows] > games.second[rows]
    counts = [np.bincount(groups[side], minlength=groups[-1] + 1) for side in (~swapped, swapped)]
    columns = []
    for side, count in zip((~swapped, swapped), counts, strict=True):
        turn = np.arange(count.sum()) - (count.cumsum() - count)[groups[side]]
        columns.append(rows[side][turn < np.minimum(*counts)[groups[side]]])
    return np.stack(columns, axis=1)
