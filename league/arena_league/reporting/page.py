"""What the report shows, section by section."""

import io
import math
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from arena import ArenaError, Renderer, Spec, load_game
from arena.formats.files import read_text, write_atomically
from arena.formats.replay import Replay
from arena.play.replays import follow
from arena_league.rating.comparisons import compare, name_and_role
from arena_league.rating.fitting import fit_results
from arena_league.rating.metagame import strongest
from arena_league.reporting import charts
from arena_league.reporting.markup import Html, image, section, tag
from arena_league.scenario.model import RANDOM, Scenario
from arena_league.scenario.reading import MAX_BYTES
from arena_league.store.folder import RunFolder
from arena_league.table import Standing, Standings

IN_HEAT_MAP, IN_STRIP, MOST_CURVES = 24, 6, 9
# Even if a name slipped through unescaped, the page could neither run nor fetch anything.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

Points = dict[str, list[tuple[float, float]]]


def report(folder: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Write a run's page, by default to `report.html` in its folder, and return where."""
    run = RunFolder(Path(folder))
    standings, path = run.standings(), Path(out) if out else run.path / "report.html"
    scenario = run.scenario()
    spec = run.snapshot(next(iter(scenario.learners))).spec()
    title = f"{standings.game}: {run.path.resolve().name}"
    sections = [
        *_ranking(standings),
        *_payoffs(run, scenario, spec, standings),
        *_training(run, scenario, spec, standings),
        *_sample_game(run),
        section(
            "Scenario",
            "With every default spelt out.",
            tag("div", tag("pre", read_text(run.scenario_file, MAX_BYTES)), class_="scroll"),
            wide=True,
        ),
    ]
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": POLICY}),
        tag("title", title),
        tag("style", Html(Path(__file__).with_name("style.css").read_text(encoding="utf-8"))),
    )
    body = tag("body", tag("h1", title), _summary(standings), tag("main", sections))
    page = "<!doctype html>" + tag("html", head, body, lang="en")
    write_atomically(path, page.encode("utf-8", "replace"))
    return path


def _summary(standings: Standings) -> Html:
    best = list(dict.fromkeys(each["name"] for each in standings.best))
    facts = {
        "best": ", ".join(best) if len(best) <= 3 else f"a mixture of {len(best)}",
        "exploitability": ""
        if standings.exploitability is None
        else f"{standings.exploitability:.4f}",
        "members": f"{len({member.name for member in standings.members}):,}",
        "rounds": f"{standings.rounds:,}",
        "steps": f"{standings.steps:,}",
        "minutes": f"{standings.seconds / 60:.1f}",
    }
    return tag(
        "dl", (tag("div", tag("dt", key), tag("dd", text)) for key, text in facts.items() if text)
    )


def _ranking(standings: Standings) -> Iterator[Html]:
    members = standings.members
    lowest = min((m.low for m in members if m.low is not None), default=0)
    span = max((m.high for m in members if m.high is not None), default=0) - lowest or 1

    def row(member: Standing) -> Html:
        name = member.name + f" as {member.role}" * bool(member.role) + " (live)" * member.live
        cells, place = [f"{member.mean_return or 0:.2f}", ""], "display: none"
        if member.low is not None and member.high is not None:
            mark = {"lower": "> ", "upper": "< "}.get(member.bound or "", "") * (
                member.name != RANDOM
            )
            cells = [
                f"{mark}{member.elo:.0f}",
                f"\N{PLUS-MINUS SIGN}{(member.high - member.low) / 2:.0f}",
            ]
            left, width = (member.low - lowest) / span, (member.high - member.low) / span
            place = f"left: {left:.1%}; width: {width:.1%}"
        return tag(
            "tr",
            tag("td", name, class_=member.kind, title=f"{name}: {member.kind}"),
            (tag("td", cell) for cell in cells),
            tag("td", tag("span", style=place), class_=f"track {member.kind}"),
            tag("td", f"{member.games:,}"),
        )

    by_elo = any(member.elo is not None for member in members)
    headings = (
        ("member", "Elo", "", "95% interval", "games")
        if by_elo
        else ("member", "return", "", "", "games")
    )
    table = tag("table", tag("tr", (tag("th", each) for each in headings)), map(row, members))
    yield section(
        "Leaderboard",
        "One fit to all evaluation games, with random play at 0." if by_elo else "By mean return.",
        tag("div", table, class_="scroll", id="leaderboard"),
        (tag("p", warning["message"], class_="warning") for warning in standings.warnings),
    )
    note = "Each member at the round in which it got its weights."
    yield section("Rating over time", note, image(charts.ratings(members), note))


def _payoffs(
    run: RunFolder, scenario: Scenario, spec: Spec, standings: Standings
) -> Iterator[Html]:
    if scenario.best == "return":
        return
    state = run.database.load()
    labels = [
        each for entry in state.members.values() if entry.rated for each in entry.labels(spec)
    ]
    ratings = fit_results(labels, state.ledger, spec, scenario.points, RANDOM)
    sides = [
        strongest(ratings, [each for each in labels if name_and_role(each)[1] in (None, role)])[
            :IN_HEAT_MAP
        ]
        for role in spec.roles[:2]
    ]
    teams = [
        spec.role_of_team.index(r) for r, side in zip(spec.roles, sides, strict=False) for _ in side
    ]
    table = ratings.payoffs(
        [each for side in sides for each in side], teams if len(sides) > 1 else None
    )
    rows, columns = ([name_and_role(each)[0] for each in side] for side in (sides[0], sides[-1]))
    note = (
        f"The row's points against the column, for up to {IN_HEAT_MAP} of the strongest. "
        "The ratings fill in for pairs that have not met."
    )
    picture = charts.heat_map(rows, columns, table[: len(rows), -len(columns) :])
    yield section("Payoffs", note, image(picture, note))

    def row(member: Standing) -> Html:
        bar = tag(
            "td",
            tag("span", style=f"width: {member.nash:.1%}; left: 0"),
            class_=f"track {member.kind}",
        )
        figures = (
            f"{member.nash:.1%}",
            f"{member.nash_score:.3f}",
            "" if member.alpha_rank is None else f"{member.alpha_rank:.1%}",
        )
        return tag(
            "tr",
            tag("td", member.name, class_=member.kind),
            bar,
            (tag("td", each) for each in figures),
        )

    solved = [member for member in standings.members if member.nash is not None]
    solved.sort(key=lambda member: (-(member.nash or 0), -(member.nash_score or 0)))
    head = tag("tr", (tag("th", each) for each in ("member", "", "weight", "score", "alpha-rank")))
    yield section(
        "Nash weights",
        "The mixture that no member beats, and each member's points against it.",
        tag("div", tag("table", head, map(row, solved)), class_="scroll"),
    )


def _training(
    run: RunFolder, scenario: Scenario, spec: Spec, standings: Standings
) -> Iterator[Html]:
    rounds, figures, games = run.database.history()
    order = list(scenario.learners)
    mains = {name for name, plan in scenario.learners.items() if plan.kind == "main"}
    parents = {member.name: member.parent for member in standings.members}
    totals: dict[tuple[str, int], list[tuple[float, float]]] = defaultdict(list)
    for number, learner, result in games:
        for met in compare([result], spec, scenario.points) if learner not in mains else ():
            first, second = (name_and_role(each)[0].partition("@")[0] for each in met[:2])
            other, own = (second, met.points) if first == learner else (first, 1 - met.points)
            if other in mains or parents.get(other) in mains:
                totals[learner, number].append((own, met.games))
    success: Points = defaultdict(list)
    for (learner, number), counts in sorted(totals.items()):
        points, weights = np.array(counts).T
        success[learner].append((number, points @ weights / weights.sum()))
    if success:
        note = "Each exploiter's points in training against the mains and their snapshots."
        yield section(
            "Exploiters", note, image(charts.lines(success, "points", order=order, level=0.5), note)
        )
    if known := [(number, value) for number, _, _, value in rounds if value is not None]:
        note = "What an exact best response gains against the best."
        picture = charts.lines({"": known}, "exploitability", log=min(v for _, v in known) > 0)
        yield section("Exploitability", note, image(picture, note))
    note = "Each learner's snapshots. An arrow shows one copying another."
    yield section(
        "Lineage", note, image(charts.lineage(standings.members, standings.lineage), note)
    )
    steps, seconds = (np.diff([row[column] for row in rounds]) for column in (1, 2))
    if len(steps):
        note, rates = (
            "Training steps over each round's whole time.",
            steps / np.maximum(seconds, 1e-9),
        )
        picture = charts.lines({"": list(enumerate(rates, start=1))}, "steps a second", level=0)
        yield section("Throughput", note, image(picture, note))
    curves: dict[str, Points] = defaultdict(lambda: defaultdict(list))
    for number, learner, values in figures:
        for name, value in values.items():
            curves[name][learner] += [(number, value)] * math.isfinite(value)
    terms = {name: curves.pop(name) for name in list(curves) if name.startswith("reward ")}
    for title, note, shown in (
        ("Reward terms", "Unweighted, for one of a learner's seats in 1,000 steps.", terms),
        ("Learning curves", "As each learner reports them.", curves),
    ):
        pictures = [
            image(
                charts.lines(
                    {k: v for k, v in each.items() if v}, name.replace("_", " "), order=order
                ),
                name,
            )
            for name, each in list(shown.items())[:MOST_CURVES]
        ]
        if pictures:
            yield section(title, note, tag("div", pictures, class_="curves"), wide=True)


def _sample_game(run: RunFolder) -> Iterator[Html]:
    for path in run.replays()[-1:]:
        try:
            replay = Replay.read(path)
            note, strip = (
                f"Played by {' and '.join(dict.fromkeys(replay.players))}, in replays/{path.name}.",
                list(_strip(replay)),
            )
        except ArenaError as error:
            note, strip = f"It cannot be drawn here. {error}", []
        yield section("A sample game", note, tag("div", strip, class_="strip"), wide=True)


def _strip(replay: Replay) -> Iterator[Html]:
    if replay.names_code:
        raise ArenaError("A report does not run a game that is a module or a file.")
    game = load_game(replay.game)
    renderer, last = Renderer(game), dict[int, int]()
    shown = np.linspace(0, len(replay.actions), IN_STRIP + 1)[1:].round()
    for step, env in enumerate(follow(game, replay, drawn=True)):
        if step in shown:
            Image.fromarray(renderer.picture(env, last)).save(file := io.BytesIO(), "PNG")
            yield tag(
                "figure", image(file.getvalue(), f"step {step}"), tag("figcaption", f"step {step}")
            )
        last = {seat: replay.actions[step, seat] for seat in np.flatnonzero(env.acting[0]).tolist()}
