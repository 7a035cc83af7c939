"""A run's records as tidy rows: its metrics by round, and its results by pair and seat."""

import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from statistics import fmean

from arena import Spec
from arena.errors import type_checked
from arena.play.results import Result, points
from arena_league.leaderboard import Standings, TidyRows
from arena_league.rating.results import mean_points, pair_results
from arena_league.rounds.training import mean_return_of
from arena_league.store.folder import RunFolder

HISTORY = ["round", "steps", "seconds", "learner", "metric", "value"]
PAYOFFS = [
    *("player", "opponent", "seat", "opponent_seat"),
    *("games", "wins", "draws", "losses", "score", "mean_return"),
]
BEST = "(best)"  # the learner of a metric that belongs to the run's best

Measurement = tuple[int, str, str, float | None]  # round, learner, metric and value


@type_checked
def history(folder: str | os.PathLike[str]) -> TidyRows:
    """Return `rows` of `round`, `steps`, `seconds`, `learner`, `metric` and `value`.

    `steps` and `seconds` are the whole run's at the round's end. Beside what each learner logged,
    the metrics are `training_score` and `training_return`, the `elo` and `mean_return` of its
    snapshots, and the `exploitability` of the learner "(best)".
    """
    run = RunFolder(Path(folder))
    standings, scenario, spec = run.standings(), run.scenario(), run.spec()
    rounds, metrics, games = run.database.history()
    found: list[Measurement] = [(number, BEST, "exploitability", v) for number, _, _, v in rounds]
    found += [(n, who, key, value) for n, who, values in metrics for key, value in values.items()]
    played: dict[tuple[int, str], list[Result]] = defaultdict(list)
    for number, learner, result in games:
        played[number, learner].append(result)
    for (number, learner), results in played.items():
        score = mean_points(pair_results(learner, results, spec, scenario.points))
        found.append((number, learner, "training_score", score))
        found.append((number, learner, "training_return", mean_return_of(learner, results)))
    found += _ratings(standings)
    totals = {number: (steps, seconds) for number, steps, seconds, _ in rounds}
    rows = [
        dict(zip(HISTORY, (number, *totals[number], learner, metric, value), strict=True))
        for number, learner, metric, value in sorted(found, key=lambda each: each[:3])
        if value is not None and number in totals
    ]
    return TidyRows(columns=HISTORY, rows=rows)


def _ratings(standings: Standings) -> Iterator[Measurement]:
    """Yield each learner's ratings, at the rounds in which it had those weights."""
    seen = set()
    for member in standings.members:
        number, learner = member.round or 0, member.parent or member.name
        values = {"mean_return": member.mean_return}
        for end, value in {"": member.elo, "_low": member.low, "_high": member.high}.items():
            values[f"elo{end}" + f" as {member.role}" * bool(member.role)] = value
        for metric, value in values.items() if member.kind != "anchor" else ():
            if (number, learner, metric) not in seen:
                seen.add((number, learner, metric))
                yield number, learner, metric, value


@type_checked
def payoffs(folder: str | os.PathLike[str]) -> TidyRows:
    """Return `rows` of the evaluation games, for each two members in each two seats.

    They have `player`, `opponent`, `seat`, `opponent_seat`, `games`, `wins`, `draws`, `losses`,
    `score` and `mean_return`. Every game is there from both sides. A team counts as its first seat.
    In a game of one team, only the games and the return are given.
    """
    run = RunFolder(Path(folder))
    run.standings()
    spec = run.spec()
    totals: dict[tuple[str, str, int, int], dict[object, float]] = {}
    for result in run.database.load().evaluation.table.results():
        teams = result.by_team(spec)
        for own, other in list(permutations(range(spec.teams), 2)) or [(0, 0)]:
            seats = spec.seat_of_team[own], spec.seat_of_team[other]
            total = totals.setdefault((teams[own][0], teams[other][0], *seats), defaultdict(int))
            total[points(teams[own][1], teams[other][1])] += result.games
            total["games"] += result.games
            total["return"] += _team_return(spec, result, own)
    rows = []
    for key, total in sorted(totals.items()):
        games, wins, draws = total["games"], total[1], total[0.5]
        record = (
            (wins, draws, total[0], (wins + draws / 2) / games) if spec.teams > 1 else [None] * 4
        )
        rows.append(
            dict(zip(PAYOFFS, (*key, games, *record, total["return"] / games), strict=True))
        )
    return TidyRows(columns=PAYOFFS, rows=rows)


def _team_return(spec: Spec, result: Result, team: int) -> float:
    return fmean(
        each for each, own in zip(result.returns, spec.team_of_seat, strict=True) if own == team
    )
