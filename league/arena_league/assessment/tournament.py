"""Tournaments among any players: a round robin or a gauntlet."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from arena import AnyGame, ArenaError, Array, Lineup, Spec, load_game
from arena.errors import suggest, type_checked
from arena.play.deals import MIN_DEALS, DealLog
from arena.play.match import check_series, play_series
from arena.play.results import Result
from arena.play.seatings import seating_weights, seatings
from arena.play.summary import records_by_seat, replacement_warnings, series_warnings
from arena.plugins.loading import Players, load_players
from arena_league.leaderboard import TournamentTable
from arena_league.rating.leaderboard import build_leaderboard
from arena_league.rating.ratings import fit_games
from arena_league.rating.results import ROLE_MARK, ResultTable, label

MAX_PLAYERS, MAX_TABLES = 256, 1 << 15


@type_checked
def tournament(
    game: str | AnyGame,
    players: Players,
    *,
    games: int = 200,
    gauntlet: bool = False,
    margin: bool = False,
    anchor: str | None = None,
    seed: int = 0,
    opening: int | None = None,
) -> TournamentTable:
    """Play `games` games at every table of players, and return their ratings.

    A gauntlet plays only the tables that include the first player. The `anchor` is at 0 Elo: by
    default `random` if it takes part, or else the last player.
    """
    game = load_game(game)
    spec = game.spec
    if spec.teams < 2 or not 2 <= len(players) <= MAX_PLAYERS:
        raise ArenaError(
            f"A tournament needs a game of two teams or more, and 2 to {MAX_PLAYERS} players."
        )
    size = min(spec.teams, len(players))
    if math.comb(len(players), size) > MAX_TABLES:
        raise ArenaError(f"These players would fill over {MAX_TABLES:,} tables. Enter fewer.")
    check_series(game, games, opening)
    policies = {name.replace(ROLE_MARK, " "): p for name, p in load_players(game, players).items()}
    names = list(policies)
    anchor = anchor or ("random" if "random" in names else names[-1])
    if anchor not in names:
        raise ArenaError(f"The anchor '{anchor}' is not a player. {suggest(anchor, names)}")

    tables = [table for table in combinations(names, size) if not gauntlet or names[0] in table]
    pairings = [seatings(spec, table, games, seed) for table in tables]
    if len(spec.roles) > 1:  # a player's roles are rated apart, so it has itself to meet too
        pairings += [[(name,) * len(spec.seats)] for name in names[: 1 if gauntlet else None]]
    log = DealLog()
    results = play_series(
        game, policies, pairings, games, seed, opening=opening, same_deals=True, log=log
    )
    labels = [label(spec, name, role) for name in names for role in spec.roles]
    evidence, clusters = _evidence(spec, pairings, results, log)
    by = "margin" if margin else "result"
    ratings = fit_games(labels, evidence, spec, by=by, anchor=anchor, clusters=clusters)
    board = build_leaderboard(ratings, spec)
    board.warnings.extend(series_warnings(spec, pairings, results) + replacement_warnings(policies))
    ranked = list(dict.fromkeys(member.name for member in board.members))
    return TournamentTable(
        **vars(board),
        by_seat=records_by_seat(spec, ranked, results, seating_weights(pairings, results)),
        cut=sum(result.cut for result in results),
    )


def _evidence(
    spec: Spec, pairings: Sequence[Sequence[Lineup]], results: Sequence[Result], log: DealLog
) -> tuple[ResultTable, Array | None]:
    """Return the games to fit the ratings to, and their clusters.

    A cluster is one deal at all the tables, since a deal that suits a player does so at each.
    Seatings weigh alike, and the repeats of deterministic players add no weight.
    """
    games, samples = Counter[Lineup](), Counter[Lineup]()
    for result in results:
        games[result.lineup] += result.games
        samples[result.lineup] += result.samples
    weights, varied = seating_weights(pairings, results), list[bool]()
    for pairing in pairings:
        played = games.keys() & set(pairing)
        total, fresh = (sum(counts[lineup] for lineup in played) for counts in (games, samples))
        weights |= {lineup: weights[lineup] * fresh / total for lineup in played}
        varied += [fresh >= max(MIN_DEALS * spec.teams, total / 2)] * len(pairing)

    table = ResultTable.of(results)
    if not log.complete:
        shares = np.array([weights[result.lineup] for result in results])
        return table._replace(games=table.games * shares, distinct=0 * table.distinct), None
    lineups, (deals, rows, scores) = [each for pairing in pairings for each in pairing], log.games()
    index, none = {name: i for i, name in enumerate(table.names)}, np.zeros(len(rows), int)
    by_game = ResultTable(
        names=table.names,
        seated=np.array([[index[name] for name in lineup] for lineup in lineups])[rows],
        scores=scores,
        returns=np.zeros_like(scores),
        games=np.array([weights.get(lineup, 0.0) for lineup in lineups])[rows],
        distinct=none,
        cut=none,
        squares=np.zeros_like(scores),
    )
    return by_game, np.where(np.array(varied)[rows], deals, -1)
