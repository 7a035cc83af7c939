"""Comparison of two sets of runs, each with several seeds, on a common scale.

Ratings from different runs are not comparable, so each run's best plays new games.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path
from typing import Any, Literal

import numpy as np

from arena import AnyGame, ArenaError, Policy, load_game, load_player
from arena.errors import type_checked
from arena.formats.reports import Report
from arena.play.lineups import rotations
from arena.play.match import check_series, play_series
from arena.plugins.loading import build_policy
from arena_league.assessment.exploitability import exploit
from arena_league.assessment.statistics import adastop, bootstrap, improvement, interquartile_mean
from arena_league.rating.results import mean_points, pair_results
from arena_league.store.folder import RunFolder

MAX_RUNS = 100  # of one side

Location = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class RunComparison(Report):
    """The result of `compare`. Higher scores are better.

    An interval is a dict of `value`, `low` and `high`, at 95%. With one run, its ends are None.

    Attributes:
        scale: What a score measures: "cross-play", "anchors" or "exploitability".
        first: The first set: `iqm`, the interval of its interquartile mean, and `runs`, which are
            dicts of `folder`, `game` and `score`.
        second: The same for the second set.
        probability_of_improvement: The interval of the chance that a run of the first set scores
            more than one of the second.
        adastop: For each game, a dict of `game`, `decision`, `seeds_used` and `seeds_wanted`.
    """

    scale: Literal["cross-play", "anchors", "exploitability"]
    first: dict[str, Any]
    second: dict[str, Any]
    probability_of_improvement: dict[str, Any]
    adastop: list[dict[str, Any]]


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
    negative of the best's exact exploitability.
    """
    sides = [[Path(folder) for folder in side] for side in (runs, against)]
    _check(sides, anchors, exploitability)
    scenarios = {}
    for folder in (*sides[0], *sides[1]):
        RunFolder(folder).standings()
        scenarios[folder] = RunFolder(folder).scenario()
    tasks, scores = {}, dict[Path, float]()
    for name in dict.fromkeys(scenario.game for scenario in scenarios.values()):
        tasks[name] = [[f for f in side if scenarios[f].game == name] for side in sides]
        if not all(tasks[name]):
            raise ArenaError(f"Only one side has runs of '{name}'. Compare runs of the same games.")
    for name, (own, other) in tasks.items():
        game, folders = load_game(name), own + other
        check_series(game, games, None)
        if exploitability:
            scores |= {
                f: -exploit(game, _best_policy(game, f), method="exact").exploitability
                for f in folders
            }
        else:
            by = "margin" if all(scenarios[f].points == "margin" for f in folders) else "result"
            scores |= _play_for_scores(game, folders, anchors, by=by, games=games, seed=seed)

    first, second = (
        [np.array([scores[folder] for folder in task[side]]) for task in tasks.values()]
        for side in (0, 1)
    )
    summaries = [
        {
            "iqm": bootstrap(interquartile_mean, by_task, seed=seed)._asdict(),
            "runs": [
                {"folder": str(f), "game": scenarios[f].game, "score": scores[f]} for f in side
            ],
        }
        for side, by_task in zip(sides, (first, second), strict=True)
    ]
    return RunComparison(
        scale="exploitability" if exploitability else "anchors" if anchors else "cross-play",
        first=summaries[0],
        second=summaries[1],
        probability_of_improvement=bootstrap(improvement, first, second, seed=seed)._asdict(),
        adastop=[
            {"game": name, **adastop(own, other, seed)._asdict()}
            for name, own, other in zip(tasks, first, second, strict=True)
        ],
    )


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


def _play_for_scores(
    game: AnyGame, folders: list[Path], anchors: Sequence[str], *, by: str, games: int, seed: int
) -> dict[Path, float]:
    runs = {f"run {index}": folder for index, folder in enumerate(folders)}
    others = {f"anchor {index}": load_player(game, each) for index, each in enumerate(anchors)}
    policies = {name: _best_policy(game, folder) for name, folder in runs.items()} | others
    pairs = product(runs, others) if others else combinations(runs, 2)
    pairings = [rotations(game.spec, pair) for pair in pairs]
    # Counted by the game, repeats too, so that every opponent and seat weighs the same.
    results = [
        replace(r, distinct=None) for r in play_series(game, policies, pairings, games, seed)
    ]
    scores = {
        folder: mean_points(pair_results(name, results, game.spec, by))
        for name, folder in runs.items()
    }
    return {folder: 0.5 if score is None else score for folder, score in scores.items()}
