"""The report's page: its summary, and its sections on strength, training and a sample game."""

import io
import logging
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from arena import ArenaError, Renderer, Spec, load_game
from arena.errors import UnknownNameError, type_checked
from arena.formats.files import read_text
from arena.formats.replay import Replay
from arena.play.replays import step_through
from arena.play.results import Result
from arena.plugins.outputs import check_output
from arena_league.html_report import charts
from arena_league.html_report.markup import Html, image, section, summary, tag, write_page
from arena_league.leaderboard import (
    Standing,
    Standings,
    exploit_columns,
    format_best,
    format_elo,
    format_filled,
    format_return,
    format_weight,
)
from arena_league.rating.metagame import strongest
from arena_league.rating.ratings import fit_games
from arena_league.rating.results import mean_points, name_and_role, pair_results
from arena_league.rounds.exploiters import TARGET_SCORE
from arena_league.scenario.files import MAX_BYTES
from arena_league.scenario.model import RANDOM, Scenario
from arena_league.store.folder import RunFolder
from arena_league.store.names import REPORT
from arena_league.store.plugins import how_to_load

log = logging.getLogger(__name__)

STRIP_FRAMES = 6

HEAT_MAP_PLAYERS = 24

MAX_CURVES = 9

Points = dict[str, list[tuple[float, float]]]  # by learner: rounds and values


@type_checked
def report(folder: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Write a run's page, by default to `report.html` in its folder, and return where."""
    run = RunFolder(Path(folder))
    standings, path = run.standings(), Path(out) if out else run.path / REPORT
    if os.path.realpath(path.parent) != os.path.realpath(run.path) or path.name != REPORT:
        check_output(path)
    scenario, spec = run.scenario(), run.spec()
    title = f"{standings.game}: {run.path.resolve().name}"
    sections = [
        *_ranking_sections(standings),
        *_payoff_sections(run, scenario, spec, standings),
        *_training_sections(run, scenario, spec, standings),
        *_sample_game(run),
        section(
            "Scenario",
            "With every default filled in.",
            tag("div", tag("pre", read_text(run.scenario_file, MAX_BYTES)), class_="scroll"),
            wide=True,
        ),
    ]
    write_page(path, title, _summary(standings), sections)
    return path


def _summary(standings: Standings) -> Html:
    exploitability = standings.exploitability
    facts = {
        "best": format_best(standings),
        "exploitability": "" if exploitability is None else f"{exploitability:.4f}",
        "members": f"{len({member.name for member in standings.members}):,}",
        "rounds": f"{standings.rounds:,}",
        "steps": f"{standings.steps:,}",
        "minutes": f"{standings.seconds / 60:.1f}",
    }
    return summary(facts)


def _sample_game(run: RunFolder) -> Iterator[Html]:
    for path in run.replays()[-1:]:
        try:
            replay = Replay.read(path)
            note = (
                f"Played by {' and '.join(dict.fromkeys(replay.players))}, in replays/{path.name}."
            )
            strip = list(_strip(replay))
        except ArenaError as error:
            note, strip = f"It cannot be drawn here. {error}", []
            if isinstance(error, UnknownNameError):
                advice = how_to_load(run, ["league", "report", str(run.path)])
                log.warning("The page has no sample game. %s", advice or error)
        yield section("A sample game", note, tag("div", strip, class_="strip"), wide=True)


def _strip(replay: Replay) -> Iterator[Html]:
    if replay.names_code:
        raise ArenaError("A report does not run a game that is a module or a file.")
    game = load_game(replay.game)
    renderer, last = Renderer(game), dict[int, int]()
    shown = np.linspace(0, len(replay.actions), STRIP_FRAMES + 1)[1:].round()
    for step, env in enumerate(step_through(game, replay, drawn=True)):
        if step in shown:
            Image.fromarray(renderer.picture(env, last)).save(file := io.BytesIO(), "PNG")
            yield tag(
                "figure", image(file.getvalue(), f"step {step}"), tag("figcaption", f"step {step}")
            )
        last = {seat: replay.actions[step, seat] for seat in np.flatnonzero(env.acting[0]).tolist()}


def _ranking_sections(standings: Standings) -> Iterator[Html]:
    """Yield the leaderboard, and the chart of ratings over time."""
    members = standings.members
    by_elo = any(member.elo is not None for member in members)

    def ends(member: Standing) -> tuple[float | None, float | None]:
        return (member.low, member.high) if by_elo else (member.return_low, member.return_high)

    known = [end for member in members for end in ends(member) if end is not None]
    lowest = min(known, default=0)
    span = max(known, default=0) - lowest or 1

    def row(member: Standing) -> Html:
        name = member.name + f" as {member.role}" * bool(member.role) + " (live)" * member.live
        cells, bar_style = [format_return(member), ""], "display: none"
        low, high = ends(member)
        if low is not None and high is not None:
            reach = f"\N{PLUS-MINUS SIGN}{(high - low) / 2:.{0 if by_elo else 2}f}"
            cells = [format_elo(member) if by_elo else cells[0], reach]
            bar_style = f"left: {(low - lowest) / span:.1%}; width: {(high - low) / span:.1%}"
        return tag(
            "tr",
            tag("td", name, class_=member.kind, title=f"{name}: {member.kind}"),
            (tag("td", cell) for cell in cells),
            _bar(member, bar_style),
            tag("td", f"{member.games:,}"),
        )

    headings = "Elo" if by_elo else "return", "", "95% interval"
    table = tag("table", _headings("member", *headings, "games"), map(row, members))
    yield section(
        "Leaderboard",
        "One fit to all evaluation games, with random play at 0." if by_elo else "By mean return.",
        tag("div", table, class_="scroll", id="leaderboard"),
        (tag("p", warning["message"], class_="warning") for warning in standings.warnings),
    )
    note = "Each member at the round in which it got its weights."
    yield section("Rating over time", note, image(charts.ratings(members), note))


def _payoff_sections(
    run: RunFolder, scenario: Scenario, spec: Spec, standings: Standings
) -> Iterator[Html]:
    """Yield the payoff table and its equilibrium, unless the league ranks by return."""
    if scenario.best != "return":
        yield _heat_map(run, scenario, spec)
        yield _nash_weights(standings)


def _heat_map(run: RunFolder, scenario: Scenario, spec: Spec) -> Html:
    state = run.state(scenario)
    labels = [each for m in state.members.values() if m.rated for each in m.labels(spec)]
    ratings = fit_games(labels, state.evaluation.table, spec, by=scenario.points, anchor=RANDOM)
    sides, teams = list[list[str]](), list[int]()
    for role in spec.roles[:2]:
        eligible = [each for each in labels if name_and_role(each)[1] in (None, role)]
        sides.append(strongest(ratings, eligible)[:HEAT_MAP_PLAYERS])
        teams += [spec.role_of_team.index(role)] * len(sides[-1])
    shown = [each for side in sides for each in side]
    table = ratings.payoffs(shown, teams if len(sides) > 1 else None)
    rows, columns = ([name_and_role(each)[0] for each in side] for side in (sides[0], sides[-1]))
    note = (
        f"The row's points against the column, for up to {HEAT_MAP_PLAYERS} of the strongest. "
        "The ratings fill in for pairs that have not met."
    )
    picture = charts.heat_map(rows, columns, table[: len(rows), -len(columns) :])
    return section("Payoffs", note, image(picture, note))


def _nash_weights(standings: Standings) -> Html:
    def row(member: Standing) -> Html:
        nash = member.nash, member.nash_low, member.nash_high
        alpha_rank = member.alpha_rank, member.alpha_rank_low, member.alpha_rank_high
        cells = (
            format_weight(*nash) or "0%",
            f"{member.nash_score:.3f}",
            "" if member.alpha_rank is None else format_weight(*alpha_rank) or "0%",
        )
        low, high = member.nash_low or 0, member.nash_high or 0
        styles = (
            f"left: {low:.1%}; width: {high - low:.1%}; opacity: 0.3",
            f"left: {member.nash:.1%}; width: 0",
        )
        return tag(
            "tr",
            tag("td", member.name, class_=member.kind),
            _bar(member, *styles),
            (tag("td", each) for each in cells),
        )

    solved = [member for member in standings.members if member.nash is not None]
    solved.sort(key=lambda member: (-(member.nash or 0), -(member.nash_score or 0)))
    head = _headings("member", "", "weight", "score", "alpha-rank")
    return section(
        "Nash weights",
        "The mixture that no member beats, and each member's points against it. "
        + format_filled(standings),
        tag("div", tag("table", head, map(row, solved)), class_="scroll"),
    )


def _headings(*words: str) -> Html:
    return tag("tr", (tag("th", word) for word in words))


def _bar(member: Standing, *styles: str) -> Html:
    return tag("td", (tag("span", style=each) for each in styles), class_=f"track {member.kind}")


def _training_sections(
    run: RunFolder, scenario: Scenario, spec: Spec, standings: Standings
) -> Iterator[Html]:
    """Yield the charts of training, round by round, for which this run has data."""
    rounds, metrics, games = run.database.history()
    order = list(scenario.learners)
    scores: Points = defaultdict(list)
    for number, learner, values in metrics:
        if TARGET_SCORE in values:
            scores[learner].append((number, values.pop(TARGET_SCORE)))
    # Runs of the first release did not log that metric.
    if scores := scores or _against_mains(games, scenario, spec, standings):
        note = (
            "Each exploiter's training score against its target. A dot is a snapshot, and a dotted "
            "line leads to that snapshot's latest score."
        )
        picture = charts.exploiters(scores, standings.exploits, order=order)
        yield section("Exploiters", note, image(picture, note))
    if columns := exploit_columns(standings.exploits):
        note = "What each snapshot of an exploiter found, and whether its target closed the hole."
        rows = (
            tag("tr", (tag("td", c) for c in row)) for row in zip(*columns.values(), strict=True)
        )
        table = tag("table", _headings(*columns), rows)
        yield section("Holes", note, tag("div", table, class_="scroll"), wide=True)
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
    yield from _teacher_section(metrics)
    yield from _curves(metrics, order)


def _teacher_section(metrics: Sequence[Any]) -> Iterator[Html]:
    """Yield a chart of each option of the tasks, and take those metrics out."""
    options: dict[str, Points] = defaultdict(lambda: defaultdict(list))
    for number, _, values in metrics:
        for key in [key for key in values if key.startswith("task ")]:
            option, _, quantile = key.removeprefix("task ").rpartition(" ")
            options[option][quantile].append((number, values.pop(key)))
    pictures = [
        image(charts.lines(each, name, order=list(each)), name) for name, each in options.items()
    ]
    if pictures:
        note = "Each option in a round's training games: its 10th, 50th and 90th percentiles."
        yield section(
            "Where the teacher went", note, tag("div", pictures, class_="curves"), wide=True
        )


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
        pairs = pair_results(learner, results, spec, scenario.points)
        score = mean_points(b for b in pairs if b.opponent.partition("@")[0] in mains)
        if score is not None:
            success[learner].append((number, score))
    return success


def _curves(metrics: Sequence[Any], order: Sequence[str]) -> Iterator[Html]:
    curves: dict[str, Points] = defaultdict(lambda: defaultdict(list))
    for number, learner, values in metrics:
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
            for name, each in list(shown.items())[:MAX_CURVES]
        ]
        if pictures:
            yield section(title, note, tag("div", pictures, class_="curves"), wide=True)
