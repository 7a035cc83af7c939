"""`rate`, which reads files of results and fits ratings to them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from arena import ArenaError, Array
from arena.errors import suggest, type_checked
from arena.formats.files import STDIN, read_blocks
from arena.play.summary import warning
from arena_league.leaderboard import Leaderboard
from arena_league.rating.leaderboard import build_leaderboard
from arena_league.rating.ratings import fit
from arena_league.rating.results import Comparisons
from arena_league.result_files.games import GameCounter, Games
from arena_league.result_files.pairs import find_pairs
from arena_league.result_files.pgn import read_pgn
from arena_league.result_files.pgn_syntax import FIRST_TAG
from arena_league.result_files.tables import BLANK, has_header, read_table

MAX_BYTES = 1 << 33


@type_checked
def rate(
    file: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    anchor: str | None = None,
    pairs: bool = True,
) -> Leaderboard:
    """Rate the players of PGN files or tables. Games that cannot be rated are named in `warnings`.

    Args:
        file: one file, or a list of them. "-" is the standard input.
        anchor: the player at 0 Elo. By default their mean is.
        pairs: whether an opening that was played from both sides is one sample for the intervals.
    """
    sources, games = _sources(file), GameCounter()
    for source in sources:
        _read(source, games)
    title = _name(sources[0]) if len(sources) == 1 else f"The set of {len(sources):,} files"
    if not games:
        raise ArenaError("\n  ".join([f"{title} holds no finished game.", *games.left_out.lines()]))
    columns = games.columns()
    paired = find_pairs(columns) if pairs else np.zeros((0, 2), int)
    comparisons, clusters = _comparisons(columns, paired, len(games.names))
    origin = (
        _in_largest_group(comparisons, len(games.names)) if anchor is None else games.find(anchor)
    )
    if origin is None:
        raise ArenaError(f"{title} has no player '{anchor}'. {suggest(str(anchor), games.names)}")
    ratings = fit(games.names, comparisons, anchors=[games.names[origin]], clusters=clusters)
    board = build_leaderboard(ratings.centred() if anchor is None else ratings)
    return replace(board, warnings=[*board.warnings, *_warnings(games, len(paired))])


def _sources(file: Any) -> list[str]:
    if not (files := [file] if isinstance(file, str | os.PathLike) else list(file)):
        raise ArenaError("There is no file to rate. Give one or more.")
    by_path: dict[str, str] = {}
    for source in (os.fsdecode(each) for each in files):
        if (path := os.path.realpath(source)) in by_path:
            raise ArenaError(f"{source} is given twice, so its games would count twice.")
        by_path[path] = source
    return list(by_path.values())


def _name(source: str) -> str:
    return "stdin" if source == STDIN else source


def _read(source: str, games: GameCounter) -> None:
    blocks = read_blocks(Path(source), MAX_BYTES)
    start, before = next(blocks, ""), len(games) + len(games.left_out)
    tag = FIRST_TAG.search(start)
    if tag and not has_header(start[: tag.start()]):  # a table may have PGN in its cells
        read_pgn(chain([start], blocks), games, _name(source))
    elif start.strip(f"{BLANK}\n") or (start := start + next(blocks, "")).strip(f"{BLANK}\n"):
        read_table(chain([start], blocks), games, _name(source))
    games.check_size()
    if len(games) + len(games.left_out) == before:
        games.oddities.add("A file holds no game", _name(source))


def _comparisons(games: Games, pairs: Array, players: int) -> tuple[Comparisons, Array | None]:
    """Return the games and their clusters for `fit`. Equal games outside `pairs` share a row."""
    shape = players, players, 3
    cells = np.ravel_multi_index((games.first, games.second, games.halves), shape)
    singles, counts = np.unique(np.delete(cells, pairs.ravel()), return_counts=True)
    cells, counts = np.append(singles, cells[pairs]), np.append(counts, np.ones(pairs.size))
    clusters = np.append(np.full(len(singles), -1), np.arange(len(pairs)).repeat(2))
    first, second, halves = np.unravel_index(cells, shape)
    comparisons = Comparisons(
        first=first,
        second=second,
        points=halves / 2,
        games=counts,
        first_team=np.zeros_like(first),
        second_team=np.ones_like(first),
    )
    return comparisons, clusters if len(pairs) else None


def _in_largest_group(comparisons: Comparisons, count: int) -> int:
    links = sparse.coo_array(
        (comparisons.games, (comparisons.first, comparisons.second)), shape=(count, count)
    )
    groups = connected_components(links, directed=False)[1]
    return int(np.argmax(groups == np.bincount(groups).argmax()))


def _warnings(games: GameCounter, pairs: int) -> list[dict[str, Any]]:
    warnings = [warning("irregular", [], line) for line in games.oddities.lines()]
    if pairs:
        message = (
            f"{2 * pairs:,} games are {pairs:,} openings played from both sides, and the intervals "
            "count each pair as one sample. If they are not, give --no-pairs."
        )
        warnings.append(warning("paired", [], message))
    if games.left_out:
        lines = [f"Left out: {len(games.left_out):,} of the games.", *games.left_out.lines()]
        warnings.append(warning("skipped", [], "\n  ".join(lines)))
    return warnings
