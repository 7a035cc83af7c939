"""Comparison of two sets of runs, each with several seeds, on a common scale.

Ratings from different runs are not comparable, so each run's best plays new games.
"""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from pathlib import Path
from statistics import median
from typing import Any, Literal, NamedTuple

import numpy as np

from arena import AnyGame, ArenaError, ForeignGame, Policy, load_game, load_player
from arena.errors import type_checked
from arena.formats.reports import Report
from arena.play.match import check_series, play_series
from arena.play.seatings import seating_weights, seatings
from arena.play.summary import warning
from arena.plugins.loading import build_policy
from arena_league.assessment.exploitability import exploit
from arena_league.assessment.statistics import adastop, improvement_interval, iqm_intervals
from arena_league.leaderboard import Standings
from arena_league.rating.results import ResultTable, mean_returns, to_comparisons
from arena_league.store.folder import RunFolder

MAX_RUNS = 100  # of one side
UNEQUAL = 1.25  # the ratio from which two sides count as trained for different lengths

Location = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class RunComparison(Report):
    """The result of `compare`. Higher scores are better.

    An interval is a dict of `value`, `low` and `high`, at 95%. With one run, its ends are None.

    Attributes:
        scale: What a score measures: "cross-play", "anchors", "exploitability" or "return".
        first: The first set: `iqm`, the interval of its interquartile mean, and `runs`, which are
            dicts of `folder`, `game`, `score`, and the `steps` and `seconds` that the run trained.
        second: The same for the second set.
        probability_of_improvement: The interval of the chance that a run of the first set scores
            more than one of the second.
        adastop: For each game, a dict of `game`, `decision`, `seeds_used` and `seeds_wanted`.
        warnings: Dicts of `kind` (budgets), `members` and `message`.
    """

    scale: Literal["cross-play", "anchors", "exploitability", "return"]
    first: dict[str, Any]
    second: dict[str, Any]
    probability_of_improvement: dict[str, Any]
    adastop: list[dict[str, Any]]
    warnings: list[dict[str, Any]] = field(default_factory=list)


class _Scored(NamedTuple):
    """The scores of one game's runs."""

    scores: dict[Path, float]
    limits: tuple[float, float]  # the least and the most that a score can be
    resolution: float = 0.0  # a difference that the games could have missed


@type_checked
def compare(
    runs: Sequence[Location],
    against: Sequence[Location],
    *,
    anchors: Sequence[str] = (),
    exploitability: bool = False,
    games: int = 200,
    seed: int = 0,
) -> RunComparison:
    """Score two sets of runs, and test whether one set is better.

    A run's score is the mean points of its best against the bests of all other runs of its game.
    With `anchors` it is the points against those players, and with `exploitability` it is the
    negative of the best's exact exploitability. In a game of one team, or if the leagues choose
    their best by return, the mean return takes the place of the points.
    """
    sides = [[Path(folder) for folder in side] for side in (runs, against)]
    _check(sides, anchors, exploitability)
    scenarios, standings = {}, {}
    for folder in (*sides[0], *sides[1]):
        standings[folder] = RunFolder(folder).standings()
        scenarios[folder] = RunFolder(folder).scenario()
    tasks = {}
    for name in dict.fromkeys(scenario.game for scenario in scenarios.values()):
        tasks[name] = [[f for f in side if scenarios[f].game == name] for side in sides]
        if not all(tasks[name]):
            raise ArenaError(f"Only one side has runs of '{name}'. Compare runs of the same games.")
    loaded = {name: load_game(name) for name in tasks}
    alone = [name for name, game in loaded.items() if game.spec.teams == 1]
    by_return = all(each.best == "return" or each.game in alone for each in scenarios.values())
    if alone and anchors:
        raise ArenaError(f"'{alone[0]}' has one team, so there is no anchor to meet. Leave it out.")
    if alone and not (by_return or exploitability):
        raise ArenaError(
            f"'{alone[0]}' has one team and is scored by return, but other runs are scored by "
            "points. Compare them apart."
        )
    scored = []
    for name, (own, other) in tasks.items():
        game, folders = loaded[name], own + other
        check_series(game, games, None)
        if exploitability:
            scored.append(_score_by_exploitability(game, folders))
        else:
            margin = all(scenarios[f].points == "margin" for f in folders)
            by = "return" if by_return else "margin" if margin else "result"
            scored.append(_play_for_scores(game, folders, anchors, by=by, games=games, seed=seed))

    scores = {folder: score for each in scored for folder, score in each.scores.items()}
    first, second = (
        [np.array([scores[folder] for folder in task[side]]) for task in tasks.values()]
        for side in (0, 1)
    )
    means = iqm_intervals(
        first,
        second,
        limits=(min(each.limits[0] for each in scored), max(each.limits[1] for each in scored)),
        resolution=max(each.resolution for each in scored),
        cross_play=not (anchors or exploitability) and len(alone) < len(tasks),
    )

    def describe(folder: Path) -> dict[str, Any]:
        spent = {"steps": standings[folder].steps, "seconds": standings[folder].seconds}
        return {
            "folder": str(folder),
            "game": scenarios[folder].game,
            "score": scores[folder],
        } | spent

    summaries = [
        {"iqm": mean._asdict(), "runs": list(map(describe, side))}
        for side, mean in zip(sides, means, strict=True)
    ]
    played: Literal["return", "anchors", "cross-play"]
    played = "return" if by_return else "anchors" if anchors else "cross-play"
    return RunComparison(
        scale="exploitability" if exploitability else played,
        first=summaries[0],
        second=summaries[1],
        probability_of_improvement=improvement_interval(first, second)._asdict(),
        adastop=[
            {"game": name, **adastop(own, other, seed)._asdict()}
            for name, own, other in zip(tasks, first, second, strict=True)
        ],
        warnings=[
            warning("budgets", [str(folder) for side in task for folder in side], message)
            for task in tasks.values()
            if (message := _unequal_budgets(*([standings[f] for f in side] for side in task)))
        ],
    )


def _unequal_budgets(first: list[Standings], second: list[Standings]) -> str:
    """Return a message if the runs had different budgets, or spent very different amounts."""
    runs = first + second
    timed = all(run.budget["minutes"] for run in runs)
    spent = [
        median(run.seconds if timed else run.steps for run in side) for side in (first, second)
    ]
    if all(run.budget == runs[0].budget for run in runs) and max(spent) <= UNEQUAL * min(spent):
        return ""

    def describe(side: list[Standings]) -> str:
        budgets = ", ".join(dict.fromkeys(map(_format_budget, side)))
        steps, seconds = median(run.steps for run in side), median(run.seconds for run in side)
        return f"{budgets} (a median of {steps:,.0f} steps in {seconds:,.0f} s)"

    return (
        f"The budgets differ on {runs[0].game}: the first set had {describe(first)}, and the "
        f"second {describe(second)}. A lead may come from more training. "
        "Resume the shorter runs to the same budget."
    )


def _format_budget(run: Standings) -> str:
    limits = ((limit, unit) for unit, limit in run.budget.items() if limit)
    return " or ".join(f"{limit:g} {unit[:-1] if limit == 1 else unit}" for limit, unit in limits)


def _check(sides: list[list[Path]], anchors: Sequence[str], exploitability: bool) -> None:
    if not all(1 <= len(side) <= MAX_RUNS for side in sides):
        raise ArenaError(f"Each side needs 1 to {MAX_RUNS} runs: DIR... --against DIR...")
    if anchors and exploitability:
        raise ArenaError("Choose one scale: anchors or exploitability.")
    paths = [folder.resolve() for side in sides for folder in side]
    for path in paths:
        if paths.count(path) > 1:
            raise ArenaError(f"The run in {path} is given twice, but it is only one sample.")


def _best_policy(game: AnyGame, folder: Path) -> Policy:
    return build_policy(str(folder), RunFolder(folder).snapshot(None), {}, game)


def _score_by_exploitability(game: AnyGame, folders: list[Path]) -> _Scored:
    scores = {
        f: -exploit(game, _best_policy(game, f), method="exact").exploitability for f in folders
    }
    worst, best = game.spec.score_range
    return _Scored(scores, (min(worst - best, *scores.values()), 0.0))


def _play_for_scores(
    game: AnyGame, folders: list[Path], anchors: Sequence[str], *, by: str, games: int, seed: int
) -> _Scored:
    """Score each run's best `by` "result", "margin" or "return"."""
    spec, runs = game.spec, {f"run {index}": folder for index, folder in enumerate(folders)}
    others = {f"anchor {index}": load_player(game, each) for index, each in enumerate(anchors)}
    policies = {name: _best_policy(game, folder) for name, folder in runs.items()} | others
    pairs = product(runs, others) if others else combinations(runs, 2)
    pairings = [seatings(spec, pair, games, seed) for pair in pairs if spec.teams > 1]
    if by == "return" and not others:  # as in a league, it meets itself too
        pairings += [[(name,) * len(spec.seats)] for name in runs]
    results = play_series(game, policies, pairings, games, seed, same_deals=spec.teams == 1)

    # Counted by the game, repeats too, so that every opponent and seating weighs the same.
    table, weights = ResultTable.of(results, runs), seating_weights(pairings, results)
    shares = np.array([weights[result.lineup] for result in results])
    weighted = table._replace(
        games=table.games * shares,
        returns=table.returns * shares[:, None],
        distinct=0 * table.games,
    )
    unseen = 3 / games  # the rule of three: an event this common may not have come up
    if by == "return":
        returns = mean_returns(weighted)
        scores = {folder: returns[name].own for name, folder in runs.items()}
        return _Scored(
            scores,
            _return_limits(game, table),
            unseen * float(np.ptp(table.returns / table.games[:, None])),
        )
    first, second, points, counts, *_ = to_comparisons(weighted, spec, by)
    players, counts = np.r_[first, second] // len(spec.roles), np.tile(counts, 2)
    means = np.bincount(players, counts * np.r_[points, 1 - points]) / np.bincount(players, counts)
    return _Scored(
        dict(zip(folders, means[: len(folders)].tolist(), strict=True)), (0.0, 1.0), unseen
    )


def _return_limits(game: AnyGame, table: ResultTable) -> tuple[float, float]:
    """Return the range of a return. It is known only where a return is the game's score."""
    worst, best = game.spec.score_range
    same = np.allclose(table.returns / table.games[:, None], table.scores, atol=1e-4)
    within = worst <= table.scores.min() and table.scores.max() <= best
    known = same and within and not isinstance(game, ForeignGame)  # whose range is an estimate
    return (worst, best) if known else (-math.inf, math.inf)
