"""The sections on how training went, round by round."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from arena import Spec
from arena.play.results import Result
from arena_league.rating.comparisons import bouts_of, mean_points
from arena_league.reporting import charts
from arena_league.reporting.markup import Html, image, section, tag
from arena_league.scenario.model import Scenario
from arena_league.store.folder import RunFolder
from arena_league.table import Standings

MOST_CURVES = 9

Points = dict[str, list[tuple[float, float]]]  # by learner: rounds and values


def training(
    run: RunFolder, scenario: Scenario, spec: Spec, standings: Standings
) -> Iterator[Html]:
    """Those that this run has the figures for."""
    rounds, figures, games = run.database.history()
    order = list(scenario.learners)
    if success := _against_mains(games, scenario, spec, standings):
        note = "Each exploiter's points in training against the mains and their snapshots."
        picture = charts.lines(success, "points", order=order, level=0.5)
        yield section("Exploiters", note, image(picture, note))
    if known := [(number, value) for number, _, _, value in rounds if value is not None]:
        note = "What an exact best response gains against the best."
        picture = charts.lines({"": known}, "exploitability", log=min(v for _, v in known) > 0)
        yield section("Exploitability", note, image(picture, note))
    note = "Each learner's snapshots. An arrow shows one copying another."
    picture = charts.lineage(standings.members, standings.lineage)
    yield section("Lineage", note, image(picture, note))
    steps, seconds = (np.diff([row[column] for row in rounds]) for column in (1, 2))
    if len(steps):
        note = "Training steps over each round's whole time."
        rates = steps / np.maximum(seconds, 1e-9)
        picture = charts.lines({"": list(enumerate(rates, start=1))}, "steps a second", level=0)
        yield section("Throughput", note, image(picture, note))
    yield from _curves(figures, order)


def _against_mains(
    games: Sequence[tuple[int, str, Result]], scenario: Scenario, spec: Spec, standings: Standings
) -> Points:
    learners = {name for name, plan in scenario.learners.items() if plan.kind == "main"}
    mains = learners | {member.name for member in standings.members if member.parent in learners}
    played: dict[tuple[str, int], list[Result]] = defaultdict(list)
    for number, learner, result in games:
        if learner not in learners:
            played[learner, number].append(result)
    success: Points = defaultdict(list)
    for (learner, number), results in sorted(played.items()):
        bouts = bouts_of(learner, results, spec, scenario.points)
        score = mean_points(b for b in bouts if b.opponent.partition("@")[0] in mains)
        if score is not None:
            success[learner].append((number, score))
    return success


def _curves(figures: Sequence[Any], order: Sequence[str]) -> Iterator[Html]:
    curves: dict[str, Points] = defaultdict(lambda: defaultdict(list))
    for number, learner, values in figures:
        for name, value in values.items():
            if math.isfinite(value):
                curves[name][learner].append((number, value))
    terms = {name: curves.pop(name) for name in list(curves) if name.startswith("reward ")}
    for title, note, shown in (
        ("Reward terms", "Unweighted, for one of a learner's seats in 1,000 steps.", terms),
        ("Learning curves", "As each learner reports them.", curves),
    ):
        pictures = [
            image(charts.lines(each, name.replace("_", " "), order=order), name)
            for name, each in list(shown.items())[:MOST_CURVES]
        ]
        if pictures:
            yield section(title, note, tag("div", pictures, class_="curves"), wide=True)
