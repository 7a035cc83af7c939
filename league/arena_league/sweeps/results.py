"""A sweep's results: each setting's score and learning curve, with intervals over its seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from arena.formats.reports import Report
from arena.formats.spreadsheets import write_csv
from arena.formats.writing import write_atomically
from arena_league.assessment.statistics import iqm_intervals
from arena_league.sweeps.grid import Setting, label_of
from arena_league.sweeps.runs import RunScores

CURVE_POINTS = 25
CURVES, RESULTS = "curves.png", "results.csv"
UNITS = {
    "anchors": "points against the anchors",
    "exploitability": "exploitability, negated",
    "return": "mean return",
}


@dataclass(frozen=True, kw_only=True)
class SweepResult(Report):
    """The result of `sweep`. Higher scores are better, and intervals are 95%.

    Attributes:
        folder: The sweep's folder, which also holds `curves.png` and `results.csv`.
        scale: What a score measures: "anchors", "exploitability" or "return".
        settings: For each setting, the best first: its `name`, its `values` by key, its `score`,
            which is the interquartile mean over its seeds, with `low` and `high`, its `runs`, each
            with `seed`, `folder`, `score`, `steps` and `seconds`, and its `curve`, whose points
            have `steps`, `score`, `low` and `high`.
        rows: The runs' curves as tidy rows of `setting`, `seed`, `steps`, `score` and the values.
        trials: What a search tried, in order: each one's `values`, and `score` on tuning seeds.
        cross_play: In a game of one team, the `runs`, and matrices of their `returns` as partners,
            with `low` and `high`.
    """

    folder: Path
    scale: str
    settings: list[dict[str, Any]]
    rows: list[dict[str, Any]]
    trials: list[dict[str, Any]] = field(default_factory=list)
    cross_play: dict[str, Any] | None = None


Runs = Mapping[int, tuple[Path, RunScores]]  # by seed


def summarise(folder: Path, finished: Sequence[tuple[Setting, Runs]]) -> SweepResult:
    """Return the table and the curves of some settings' runs, and write them to the folder."""
    from arena_league.html_report import charts  # matplotlib is slow to import

    rows = [
        {"setting": label_of(setting), "seed": seed, "steps": steps, "score": score} | setting
        for setting, runs in finished
        for seed, (_, scores) in runs.items()
        for steps, score in scores.curve
    ]
    table = [_summary(setting, runs) for setting, runs in finished]
    table.sort(key=lambda each: -each["score"])
    unit = next(iter(finished[0][1].values()))[1].unit
    curves = {each["name"]: each["curve"] for each in table}
    write_atomically(folder / CURVES, charts.bands(curves, UNITS[unit]))
    columns = ["seed", "score", "steps", "seconds", "folder"]
    write_csv(
        folder / RESULTS,
        ["setting", *finished[0][0], *columns],
        (
            [each["name"], *each["values"].values(), *(run[key] for key in columns)]
            for each in table
            for run in each["runs"]
        ),
    )
    return SweepResult(folder=folder, scale=unit, settings=table, rows=rows)


def _summary(setting: Setting, runs: Runs) -> dict[str, Any]:
    scored = [scores for _, scores in runs.values()]
    limits = min(each.limits[0] for each in scored), max(each.limits[1] for each in scored)

    def interval(scores: Sequence[float]) -> dict[str, Any]:
        resolution = max(each.resolution for each in scored)
        (found,) = iqm_intervals([np.array(scores)], limits=limits, resolution=resolution)
        return {"score": found.value, "low": found.low, "high": found.high}

    curves = [np.array(each.curve).T for each in scored if each.curve]  # [steps and scores, points]
    end = min((curve[0, -1] for curve in curves), default=None)
    marks = [] if end is None else np.unique(np.linspace(0, end, CURVE_POINTS).round()).tolist()
    return {
        "name": label_of(setting),
        "values": setting,
        **interval([each.score for each in scored]),
        "runs": [
            {
                "seed": seed,
                "folder": str(path),
                "score": s.score,
                "steps": s.steps,
                "seconds": s.seconds,
            }
            for seed, (path, s) in runs.items()
        ],
        "curve": [
            {"steps": int(mark)} | interval([np.interp(mark, *curve) for curve in curves])
            for mark in marks
        ],
    }
