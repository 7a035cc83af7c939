"""Comparison of groups of runs, each with several seeds, on a common scale.

Ratings from different runs are not comparable, so each run's best plays new games.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import Any, Literal

import numpy as np

from arena import AnyGame, ArenaError, Policy, load_game
from arena.errors import type_checked
from arena.formats.reports import Report
from arena.play.match import check_series
from arena.play.summary import warning
from arena.plugins.loading import build_policy
from arena_league.assessment.scoring import cross_play, score_by_exploitability, score_by_play
from arena_league.assessment.statistics import adastop, improvement_interval, iqm_intervals
from arena_league.leaderboard import Standings
from arena_league.store.folder import RunFolder
from arena_league.store.names import is_run

MAX_RUNS, MAX_GROUPS = 100, 32  # runs in one group
UNEQUAL = 1.25  # the ratio from which two groups count as trained for different lengths

Location = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class RunComparison(Report):
    """The result of `compare`. Higher scores are better.

    An interval is a dict of `value`, `low` and `high`, at 95%. With one run, its ends are None.

    Attributes:
        scale: What a score measures: "cross-play", "anchors", "exploitability" or "return".
        first: The first group: its `name`, `iqm`, the interval of its interquartile mean, and
            `runs`, which are dicts of `folder`, `game`, `score`, and the `steps` and `seconds`
            that the run trained.
        second: The same for the second group.
        probability_of_improvement: The interval of the chance that a run of the first group scores
            more than one of the second.
        adastop: For each game, a dict of `game`, `decision`, `seeds_used` and `seeds_wanted`.
        warnings: Dicts of `kind` (budgets), `members` and `message`.
        groups: Every group, as `first` is.
        pairs: For each two groups, a dict of their names as `first` and `second`, and their
            `probability_of_improvement` and `adastop`.
        cross_play: For each game of one team with several seats, a dict of `game`, `runs`, and
            matrices `returns`, `low` and `high`, in which two runs' bests share the seats.
    """

    scale: Literal["cross-play", "anchors", "exploitability", "return"]
    first: dict[str, Any]
    second: dict[str, Any]
    probability_of_improvement: dict[str, Any]
    adastop: list[dict[str, Any]]
    warnings: list[dict[str, Any]] = field(default_factory=list)
    groups: list[dict[str, Any]] = field(default_factory=list)
    pairs: list[dict[str, Any]] = field(default_factory=list)
    cross_play: list[dict[str, Any]] = field(default_factory=list)


@type_checked
def compare(
    runs: Sequence[Location] | Mapping[str, Sequence[Location]],
    against: Sequence[Location] = (),
    *,
    groups: Sequence[Sequence[Location]] = (),
    anchors: Sequence[str] = (),
    exploitability: bool = False,
    games: int = 200,
    seed: int = 0,
) -> RunComparison:
    """Score groups of runs, and test which of each two is better.

    The groups are `runs`, `against`, and any more in `groups`. Or `runs` is a dict of them by name,
    or a list of folders that each hold one group's runs, as a sweep's do.

    A run's score is the mean points of its best against the bests of all other runs of its game.
    With `anchors` it is the points against those players, and with `exploitability` it is the
    negative of the best's exact exploitability. In a game of one team, or if the leagues choose
    their best by return, the mean return takes the place of the points.
    """
    named = _named_groups(runs, [against] * bool(len(against)) + list(groups))
    sides = list(named.values())
    _check(sides, anchors, exploitability)
    standings = {folder: RunFolder(folder).standings() for side in sides for folder in side}
    scenarios = {folder: RunFolder(folder).scenario() for folder in standings}
    tasks = {}  # by game: each group's runs of it
    for name in dict.fromkeys(scenario.game for scenario in scenarios.values()):
        tasks[name] = [[f for f in side if scenarios[f].game == name] for side in sides]
        if not all(tasks[name]):
            having = "one side has" if len(sides) == 2 else "some groups have"
            raise ArenaError(f"Only {having} runs of '{name}'. Compare runs of the same games.")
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
    scored, matrices = [], []
    for name, task in tasks.items():
        game, folders = loaded[name], [folder for side in task for folder in side]
        check_series(game, games, None)
        bests = {str(folder): best_policy(game, folder) for folder in folders}
        if exploitability:
            scored.append(score_by_exploitability(game, bests))
        else:
            margin = all(scenarios[f].points == "margin" for f in folders)
            by = "return" if by_return else "margin" if margin else "result"
            scored.append(score_by_play(game, bests, anchors, by=by, games=games, seed=seed))
        if matrix := cross_play(game, bests, games=games, seed=seed):
            matrices.append({"game": name} | matrix)

    scores = {folder: score for each in scored for folder, score in each.scores.items()}
    by_group = {  # an array of scores for each game
        name: [np.array([scores[str(folder)] for folder in task[side]]) for task in tasks.values()]
        for side, name in enumerate(named)
    }
    means = iqm_intervals(
        *by_group.values(),
        limits=(min(each.limits[0] for each in scored), max(each.limits[1] for each in scored)),
        resolution=max(each.resolution for each in scored),
        cross_play=not (anchors or exploitability) and len(alone) < len(tasks),
    )

    def describe(folder: Path) -> dict[str, Any]:
        about = {
            "folder": str(folder),
            "game": scenarios[folder].game,
            "score": scores[str(folder)],
        }
        return about | {"steps": standings[folder].steps, "seconds": standings[folder].seconds}

    summaries = [
        {"name": name, "iqm": mean._asdict(), "runs": list(map(describe, side))}
        for (name, side), mean in zip(named.items(), means, strict=True)
    ]
    pairs: list[dict[str, Any]] = [
        {
            "first": first,
            "second": second,
            "probability_of_improvement": improvement_interval(own, other)._asdict(),
            "adastop": [
                {"game": name, **adastop(ours, theirs, seed)._asdict()}
                for name, ours, theirs in zip(tasks, own, other, strict=True)
            ],
        }
        for (first, own), (second, other) in combinations(by_group.items(), 2)
    ]
    played: Literal["return", "anchors", "cross-play"]
    played = "return" if by_return else "anchors" if anchors else "cross-play"
    return RunComparison(
        scale="exploitability" if exploitability else played,
        first=summaries[0],
        second=summaries[1],
        probability_of_improvement=pairs[0]["probability_of_improvement"],
        adastop=pairs[0]["adastop"],
        warnings=[
            warning("budgets", [str(folder) for side in task for folder in side], message)
            for task in tasks.values()
            if (message := _unequal_budgets(named, [[standings[f] for f in s] for s in task]))
        ],
        groups=summaries,
        pairs=pairs,
        cross_play=matrices,
    )


def best_policy(game: AnyGame, folder: Path) -> Policy:
    """Return the policy of a run's best."""
    return build_policy(str(folder), RunFolder(folder).snapshot(None), {}, game)


def _named_groups(
    runs: Sequence[Location] | Mapping[str, Sequence[Location]], others: list[Sequence[Location]]
) -> dict[str, list[Path]]:
    """Return each group's runs by its name."""
    if isinstance(runs, Mapping):
        if others or any(isinstance(side, str | os.PathLike) for side in runs.values()):
            raise ArenaError("A dict holds all the groups, each as a list of runs.")
        return {str(name): list(map(Path, side)) for name, side in runs.items()}
    if others:
        names = ["first", "second", *(f"group {number + 3}" for number in range(len(others) - 1))]
        return {n: list(map(Path, side)) for n, side in zip(names, [runs, *others], strict=True)}
    folders = [Path(each) for each in runs]
    if len(folders) == 1 and not _runs_in(folders[0]):  # a whole sweep
        folders = sorted(filter(_runs_in, folders[0].glob("*"))) or folders
    return {str(folder): _runs_in(folder) for folder in folders if not os.path.isfile(folder)}


def _runs_in(folder: Path) -> list[Path]:
    """Return the runs in a folder, with `seed-10` after `seed-9`."""
    return sorted(filter(is_run, folder.glob("*")), key=lambda run: (len(run.name), run.name))


def _unequal_budgets(names: Mapping[str, Any], sides: list[list[Standings]]) -> str:
    """Return a message if the runs had different budgets, or spent very different amounts."""
    runs = [run for side in sides for run in side]
    timed = all(run.budget["minutes"] for run in runs)
    spent = [median(run.seconds if timed else run.steps for run in side) for side in sides]
    if all(run.budget == runs[0].budget for run in runs) and max(spent) <= UNEQUAL * min(spent):
        return ""

    def describe(name: str, side: list[Standings]) -> str:
        budgets = ", ".join(dict.fromkeys(map(_format_budget, side)))
        steps, seconds = median(run.steps for run in side), median(run.seconds for run in side)
        who = {"first": "the first set had", "second": "the second"}.get(name, f"{name} had")
        return f"{who} {budgets} (a median of {steps:,.0f} steps in {seconds:,.0f} s)"

    return (
        f"The budgets differ on {runs[0].game}: {', and '.join(map(describe, names, sides))}. "
        "A lead may come from more training. Resume the shorter runs to the same budget."
    )


def _format_budget(run: Standings) -> str:
    limits = ((limit, unit) for unit, limit in run.budget.items() if limit)
    return " or ".join(f"{limit:g} {unit[:-1] if limit == 1 else unit}" for limit, unit in limits)


def _check(sides: list[list[Path]], anchors: Sequence[str], exploitability: bool) -> None:
    if not (2 <= len(sides) <= MAX_GROUPS and all(1 <= len(side) <= MAX_RUNS for side in sides)):
        raise ArenaError(
            f"Each side needs 1 to {MAX_RUNS} runs, and there are 2 to {MAX_GROUPS} sides: "
            "DIR... --against DIR... [--group DIR...], or a folder of runs for each."
        )
    if anchors and exploitability:
        raise ArenaError("Choose one scale: anchors or exploitability.")
    paths = [folder.resolve() for side in sides for folder in side]
    for path in paths:
        if paths.count(path) > 1:
            raise ArenaError(f"The run in {path} is given twice, but it is only one sample.")
