"""The sections on who is strong: the leaderboard, the payoffs and their equilibrium."""

from collections.abc import Iterator

from arena import Spec
from arena_league.rating.comparisons import name_and_role
from arena_league.rating.fitting import fit_games
from arena_league.rating.metagame import strongest
from arena_league.reporting import charts
from arena_league.reporting.markup import Html, image, section, tag
from arena_league.scenario.model import RANDOM, Scenario
from arena_league.store.folder import RunFolder
from arena_league.table import Standing, Standings
from arena_league.wording import elo_of

IN_HEAT_MAP = 24


def ranking(standings: Standings) -> Iterator[Html]:
    """The table, and the ratings over time."""
    members = standings.members
    lowest = min((m.low for m in members if m.low is not None), default=0)
    span = max((m.high for m in members if m.high is not None), default=0) - lowest or 1

    def row(member: Standing) -> Html:
        name = member.name + f" as {member.role}" * bool(member.role) + " (live)" * member.live
        cells, place = [f"{member.mean_return or 0:.2f}", ""], "display: none"
        if member.low is not None and member.high is not None:
            width = member.high - member.low
            cells = [elo_of(member), f"\N{PLUS-MINUS SIGN}{width / 2:.0f}"]
            place = f"left: {(member.low - lowest) / span:.1%}; width: {width / span:.1%}"
        return tag(
            "tr",
            tag("td", name, class_=member.kind, title=f"{name}: {member.kind}"),
            (tag("td", cell) for cell in cells),
            _bar(member, place),
            tag("td", f"{member.games:,}"),
        )

    by_elo = any(member.elo is not None for member in members)
    figures = ("Elo", "", "95% interval") if by_elo else ("return", "", "")
    table = tag("table", _headings("member", *figures, "games"), map(row, members))
    yield section(
        "Leaderboard",
        "One fit to all evaluation games, with random play at 0." if by_elo else "By mean return.",
        tag("div", table, class_="scroll", id="leaderboard"),
        (tag("p", warning["message"], class_="warning") for warning in standings.warnings),
    )
    note = "Each member at the round in which it got its weights."
    yield section("Rating over time", note, image(charts.ratings(members), note))


def payoffs(run: RunFolder, scenario: Scenario, spec: Spec, standings: Standings) -> Iterator[Html]:
    """A league that goes by returns has none."""
    if scenario.best != "return":
        yield _heat_map(run, scenario, spec)
        yield _nash_weights(standings)


def _heat_map(run: RunFolder, scenario: Scenario, spec: Spec) -> Html:
    state = run.state(scenario)
    labels = [each for e in state.members.values() if e.rated for each in e.labels(spec)]
    ratings = fit_games(labels, state.ledger.sheet, spec, scenario.points, RANDOM)
    sides, teams = list[list[str]](), list[int]()
    for role in spec.roles[:2]:
        able = [each for each in labels if name_and_role(each)[1] in (None, role)]
        sides.append(strongest(ratings, able)[:IN_HEAT_MAP])
        teams += [spec.role_of_team.index(role)] * len(sides[-1])
    shown = [each for side in sides for each in side]
    table = ratings.payoffs(shown, teams if len(sides) > 1 else None)
    rows, columns = ([name_and_role(each)[0] for each in side] for side in (sides[0], sides[-1]))
    note = (
        f"The row's points against the column, for up to {IN_HEAT_MAP} of the strongest. "
        "The ratings fill in for pairs that have not met."
    )
    picture = charts.heat_map(rows, columns, table[: len(rows), -len(columns) :])
    return section("Payoffs", note, image(picture, note))


def _nash_weights(standings: Standings) -> Html:
    def row(member: Standing) -> Html:
        alpha_rank = "" if member.alpha_rank is None else f"{member.alpha_rank:.1%}"
        figures = f"{member.nash:.1%}", f"{member.nash_score:.3f}", alpha_rank
        return tag(
            "tr",
            tag("td", member.name, class_=member.kind),
            _bar(member, f"width: {member.nash:.1%}; left: 0"),
            (tag("td", each) for each in figures),
        )

    solved = [member for member in standings.members if member.nash is not None]
    solved.sort(key=lambda member: (-(member.nash or 0), -(member.nash_score or 0)))
    head = _headings("member", "", "weight", "score", "alpha-rank")
    return section(
        "Nash weights",
        "The mixture that no member beats, and each member's points against it.",
        tag("div", tag("table", head, map(row, solved)), class_="scroll"),
    )


def _headings(*words: str) -> Html:
    return tag("tr", (tag("th", word) for word in words))


def _bar(member: Standing, style: str) -> Html:
    return tag("td", tag("span", style=style), class_=f"track {member.kind}")
