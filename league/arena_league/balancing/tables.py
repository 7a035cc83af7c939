"""A balance report as tables, for the terminal and the page. Each rule set has its own columns."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

Side = dict[str, Any]  # a `Balance` as JSON


class Figure(NamedTuple):
    """A cell with an interval. A `share` is from 0 to 1."""

    value: float
    low: float | None
    high: float | None
    share: bool = True

    def __str__(self) -> str:
        digits = 3 if abs(self.value) < 10 else 1
        ends = (
            f" ({self.low:z.{digits}f} to {self.high:z.{digits}f})" if self.low is not None else ""
        )
        return f"{self.value:z.{digits}f}{ends}"


class Table(NamedTuple):
    """A table whose first column names its rows."""

    title: str
    note: str
    headings: list[str]
    rows: list[list[Any]]


def sides_of(report: Side) -> list[Side]:
    """Return the one or two rule sets of a report."""
    return [report, report["against"]] if report["against"] else [report]


def labels_of(report: Side) -> list[str]:
    """Return a short name for each rule set, or one empty name if there is no other."""
    return ["A", "B"] if report["against"] else [""]


def notes_of(report: Side) -> Iterator[str]:
    """Yield what was played, and what a reader should know of its variety."""
    for label, side in zip(labels_of(report), sides_of(report), strict=True):
        yield f"{label}: " * bool(label) + (
            f"{side['player']} played itself at {side['game']}, in {side['games']:,} games, of "
            f"which {side['distinct_games']:,} differ."
        )
        if side["opening"]:
            scores = ", ".join(f"{score:g}" for score in side["unopened"])
            yield (
                f"The first {side['opening']} steps of each were random, which can give either "
                f"side a won game. Without them, one game gave the seats {scores}."
            )


def tables_of(report: Side, most_actions: int) -> Iterator[Table]:
    """Yield the tables that have rows. Only the most played actions are listed."""

    def table(title: str, note: str, headings: Sequence[str], rows_of: Callable[..., Any]) -> Table:
        first, *columns = headings
        sides = [dict(rows_of(side)) for side in sides_of(report)]
        keys, blank = dict.fromkeys(key for rows in sides for key in rows), [""] * len(columns)
        named = [f"{each} {label}".strip() for label in labels_of(report) for each in columns]
        rows = [[key, *(cell for own in sides for cell in own.get(key, blank))] for key in keys]
        return Table(title, note, [first, *named], rows)

    by, count = report["by"] or {"field": "", "at": ""}, len(report["actions"])
    tables = [
        table(
            "Seats",
            "A win scores 1 and a draw 0.5, so a fair seat scores 0.5. Intervals are of 95%.",
            ["seat", "score", "return"],
            _seat_rows,
        ),
        table(
            "Games",
            "Skill is the player's lead over random play. Luck is the share of the variance of the "
            "returns that the game's chance decides, between equals.",
            ["", "value"],
            _game_rows,
        ),
        table(
            f"By {by['field']}",
            f"As it stood at the {by['at']} of each game.",
            [by["field"], "games", "score", "return"],
            _field_rows,
        ),
        table(
            "Actions",
            "Use is of the turns on which it was legal. Score is that of the seats that played it."
            + f" These are the {most_actions} most played of {count:,}." * (count > most_actions),
            ["action", "use", "score"],
            lambda side: _action_rows(side, most_actions),
        ),
        table(
            "Shapley credit",
            "What each member adds to its team's return, over one that "
            + ("idles." if report["absent"] == "idle" else "plays at random."),
            ["member", "credit"],
            _credit_rows,
        ),
    ]
    return (each for each in tables if each.rows)


def _score_and_return(row: Side) -> list[Figure]:
    earned = Figure(row["mean_return"], row["return_low"], row["return_high"], share=False)
    return [Figure(row["score"], row["low"], row["high"]), earned]


def _seat_rows(side: Side) -> Iterator[tuple[str, list[Any]]]:
    seats = side["seats"]
    has_teams = len({seat["team"] for seat in seats}) < len(seats)
    for row in seats:
        details = [f"team {row['team']}"] * has_teams + [row["role"]] * (row["role"] != "player")
        yield ", ".join([str(row["seat"]), *details]), _score_and_return(row)


def _game_rows(side: Side) -> Iterator[tuple[str, list[Any]]]:
    lengths, rivals = side["lengths"], any(seat["team"] for seat in side["seats"])
    if rivals:
        yield "drawn", [Figure(**side["draw_rate"])]
    yield "cut at the step limit", [Figure(**side["cut_rate"])]
    yield "mean length", [Figure(lengths["mean"], lengths["low"], lengths["high"], share=False)]
    yield "shortest, median, longest", ["{shortest}, {median:g}, {longest}".format(**lengths)]
    if rivals:
        yield "skill: score against random", [Figure(**side["skill"])]
    yield "skill: margin over random", [Figure(**side["margin"], share=False)]
    yield "luck", [Figure(**side["luck"])]


def _field_rows(side: Side) -> Iterator[tuple[str, list[Any]]]:
    for row in side["by"]["rows"] if side["by"] else ():
        yield f"{_text(row['value'])}, seat {row['seat']}", [row["games"], *_score_and_return(row)]


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _action_rows(side: Side, most: int) -> Iterator[tuple[str, list[Any]]]:
    actions = side["actions"]
    shown = actions if len(actions) <= most else sorted(actions, key=lambda a: -a["played"])[:most]
    for row in shown:
        yield row["name"], [Figure(**row["use"]), Figure(**row["score"]) if row["score"] else ""]


def _credit_rows(side: Side) -> Iterator[tuple[str, list[Any]]]:
    for row in side["credit"]:
        credit = Figure(row["value"], row["low"], row["high"], share=False)
        yield f"seat {row['seat']}, team {row['team']}", [credit]
