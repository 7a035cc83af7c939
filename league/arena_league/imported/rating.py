"""Ratings from a file of results."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from arena import ArenaError
from arena.errors import suggest
from arena.formats.files import open_text
from arena_league.imported.games import Games
from arena_league.imported.pgn import looks_like_pgn, read_pgn
from arena_league.imported.tables import read_table
from arena_league.rating.comparisons import Record
from arena_league.rating.fitting import fit
from arena_league.rating.leaderboard import leaderboard
from arena_league.table import Leaderboard

MAX_BYTES = 1 << 33


def rate(file: str | os.PathLike[str], *, anchor: str | None = None) -> Leaderboard:
    """Rate the players of a PGN file or a table. The `anchor`, or else their mean, is at 0."""
    games, source = Games(), os.fspath(file)
    with open_text(Path(file), MAX_BYTES) as text:
        read = read_pgn if looks_like_pgn(text.read(1 << 16)) else read_table
        text.seek(0)
        read(text, games, source)
    if not games.names or not len((record := games.record()).games):
        raise ArenaError(f"{source} holds no finished game.")
    origin = _in_largest_group(record, len(games.names)) if anchor is None else games.find(anchor)
    if origin is None:
        raise ArenaError(f"{source} has no player '{anchor}'. {suggest(str(anchor), games.names)}")
    ratings = fit(games.names, record, anchors=[games.names[origin]])
    board = leaderboard(ratings.centred() if anchor is None else ratings)
    if games.skipped:
        message = f"Left out as unfinished or anonymous: {games.skipped:,} of the games."
        skipped = {"kind": "skipped", "members": [], "message": message}
        return replace(board, warnings=[*board.warnings, skipped])
    return board


def _in_largest_group(record: Record, count: int) -> int:
    links = sparse.coo_array((record.games, (record.first, record.second)), shape=(count, count))
    groups = connected_components(links, directed=False)[1]
    return int(np.argmax(groups == np.bincount(groups).argmax()))
