"""The report's charts, as PNG bytes. Each stays readable however many members there are."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from arena import Array, Palette
from arena_league.leaderboard import Standing

Series = Mapping[str, Sequence[tuple[float, float]]]
Arguments = ParamSpec("Arguments")


def _hex(colour: tuple[int, int, int]) -> str:
    return "#" + bytes(colour).hex()


COLOURS = [_hex(colour) for colour in Palette.SEATS]
PANEL, LINE, DIM, TEXT = map(_hex, (Palette.PANEL, Palette.BOARD, Palette.DIM, Palette.TEXT))
KINDS = {
    "main": COLOURS[0],
    "main_exploiter": COLOURS[1],
    "league_exploiter": COLOURS[2],
    "partner": COLOURS[3],
    "anchor": DIM,
}
MAX_LINES, MAX_LETTERS, MAX_BARS = 12, 22, 60
STYLE: Any = {
    **dict.fromkeys(("figure.facecolor", "axes.facecolor"), PANEL),
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), DIM),
    **dict.fromkeys(("axes.edgecolor", "grid.color"), LINE),
    **dict.fromkeys(
        ("axes.spines.top", "axes.spines.right", "legend.frameon", "text.parse_math"), False
    ),
    **dict.fromkeys(("axes.grid", "axes.axisbelow"), True),
    "text.color": TEXT,
    "font.size": 9,
}


def chart(draw: Callable[Concatenate[Any, Arguments], None]) -> Callable[Arguments, bytes]:
    """Turn a function that draws on axes into one that returns a PNG."""

    @wraps(draw)
    def picture(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> bytes:
        # A name may have letters that the font lacks. The page's own text shows it in full.
        with mpl.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
            figure, file = Figure((5.6, 3.4), layout="constrained"), io.BytesIO()
            draw(figure.subplots(), *arguments, **keywords)
            figure.savefig(file, format="png", dpi=170)
        return file.getvalue()

    return picture


@chart
def lines(
    axes: Any,
    series: Series,
    unit: str,
    *,
    order: Sequence[str] = ("",),
    level: float | None = None,
    log: bool = False,
) -> None:
    """Draw a line over the rounds for each name. Its index in `order` gives its colour."""
    drawn = []
    for name, points in list(series.items())[:MAX_LINES]:
        style = _line_style(order.index(name))
        drawn += axes.plot(*zip(*points, strict=True), marker="." * (len(points) < 30), **style)
    if level is not None:
        axes.axhline(level, color=DIM, lw=0.8)
    if log:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
    elif axes.get_ylim()[1] > 9999:
        axes.yaxis.set_major_formatter(EngFormatter())
    _rounds_across(axes, unit)
    if any(series):
        axes.legend(drawn, map(_short, series), ncols=1 + len(drawn) // 5)


@chart
def bands(axes: Any, curves: Mapping[str, Sequence[Mapping[str, Any]]], unit: str) -> None:
    """Draw each name's `score` over the `steps`, within a band from `low` to `high`."""
    drawn = []
    for index, points in enumerate(list(curves.values())[:MAX_LINES]):
        steps, scores, lows, highs = (
            np.array([point[key] for point in points], float)
            for key in ("steps", "score", "low", "high")
        )
        drawn += axes.plot(steps, scores, **(style := _line_style(index)))
        axes.fill_between(steps, lows, highs, color=style["color"], alpha=0.18, lw=0)
    axes.set(xlabel="steps", ylabel=unit)
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.figure.legend(drawn, [name[:60] for name in curves], loc="outside lower center", ncols=2)


@chart
def histogram(axes: Any, counts: Mapping[str, Sequence[Sequence[int]]], unit: str) -> None:
    """Draw the shares of whole numbers, given each name's pairs of a number and its count."""
    numbers = [number for pairs in counts.values() for number, _ in pairs]
    width = 1 + (max(numbers) - min(numbers)) // MAX_BARS
    edges = np.arange(min(numbers), max(numbers) + width + 1, width) - 0.5
    values, weights = zip(*(np.array(pairs).T for pairs in counts.values()), strict=True)
    shares, colours = [each / each.sum() for each in weights], COLOURS[: len(counts)]
    axes.hist(values, edges, weights=shares, color=colours, rwidth=0.85, label=list(counts))
    axes.set(xlabel=unit)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter("{x:.0%}")
    if any(counts):
        axes.legend()


@chart
def exploiters(
    axes: Any, scores: Series, exploits: Sequence[Mapping[str, Any]], *, order: Sequence[str]
) -> None:
    """Draw each exploiter's score, broken at its snapshots, and what each of those scores now."""
    for name, points in list(scores.items())[:MAX_LINES]:
        style = _line_style(order.index(name))
        own = [each for each in exploits if each["exploiter"].rpartition("-")[0] == name]
        broken = sorted([*points, *((each["round"] + 0.5, np.nan) for each in own)])
        marker = "." * (len(points) < 30)
        axes.plot(*zip(*broken, strict=True), marker=marker, label=_short(name), **style)
        for each in own:
            found, colour = (each["round"], each["score"]), style["color"]
            axes.plot(*found, "o", color=colour, ms=5)
            if each["latest_round"]:
                latest = each["latest_round"], each["latest_score"]
                axes.plot(*zip(found, latest, strict=True), ":", color=colour, lw=1, alpha=0.7)
                axes.plot(*latest, "o", color=colour, mfc=PANEL, ms=5)
    axes.axhline(0.5, color=DIM, lw=0.8)
    _rounds_across(axes, "score")
    axes.figure.legend(loc="outside upper center", ncols=3)


@chart
def ratings(axes: Any, members: Sequence[Standing]) -> None:
    """Draw each member's rating and interval at the round it was frozen, and anchors as lines."""
    by_elo = any(member.elo is not None for member in members)
    for kind, colour in KINDS.items():
        rows: list[Any] = [
            (m.name, m.round, *((m.elo, m.low, m.high) if by_elo else _return_of(m)))
            for m in members
            if m.kind == kind and (m.elo if by_elo else m.mean_return) is not None
        ]
        if rows and kind != "anchor":
            _, rounds, values, lows, highs = zip(*rows, strict=True)
            axes.vlines(rounds, lows, highs, color=colour, alpha=0.35, lw=1)
            axes.plot(
                rounds,
                values,
                "osD"[list(KINDS).index(kind)],
                color=colour,
                ms=4 if len(members) < 100 else 2,
                label=kind,
            )
        for name, _, value, *_ in rows[:MAX_LINES] if kind == "anchor" else ():
            axes.axhline(value, color=DIM, lw=0.8, ls="--")
            axes.annotate(
                _short(name),
                (1, value),
                xycoords=("axes fraction", "data"),
                ha="right",
                va="bottom",
                color=DIM,
            )
    _rounds_across(axes, "Elo" if by_elo else "mean return")
    axes.figure.legend(loc="outside upper center", ncols=3)


@chart
def heat_map(axes: Any, rows: Sequence[str], columns: Sequence[str], table: Array) -> None:
    """Draw each row's expected points against each column."""
    axes.figure.set_size_inches(5.6, 4.9)
    shades = LinearSegmentedColormap.from_list("", [COLOURS[1], LINE, COLOURS[0]])
    half_range = max(float(np.abs(table - 0.5).max()), 1e-3)
    image = axes.imshow(table, cmap=shades, vmin=0.5 - half_range, vmax=0.5 + half_range)
    axes.set_yticks(range(len(rows)), map(_short, rows), fontsize=7)
    axes.set_xticks(range(len(columns)), map(_short, columns), fontsize=7, rotation=90)
    axes.grid(visible=False)
    axes.figure.colorbar(image, shrink=0.7).outline.set_visible(False)


@chart
def lineage(axes: Any, members: Sequence[Standing], copies: Sequence[Mapping[str, Any]]) -> None:
    """Draw a lane for each learner, a dot for each snapshot, and an arrow for each copy."""
    lanes: dict[str, list[Standing]] = {}
    for member in sorted(members, key=lambda each: each.round or 0):
        if member.kind != "anchor":
            lanes.setdefault(member.parent or member.name, []).append(member)
    names = sorted(lanes)[:40]
    for lane, name in enumerate(names):
        rounds, colour = [member.round for member in lanes[name]], KINDS[lanes[name][0].kind]
        axes.plot([0, rounds[-1]], [lane] * 2, color=colour, lw=1, alpha=0.5)
        axes.plot(
            rounds, [lane] * len(rounds), "o", color=colour, ms=5 if len(rounds) < 40 else 1.5
        )
    for step in copies[-200:]:
        if step["donor"] in names and step["learner"] in names:
            start = (step["round"] - 1, names.index(step["donor"]))
            end = (step["round"], names.index(step["learner"]))
            axes.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": TEXT, "lw": 0.8})
    axes.set_yticks(range(len(names)), map(_short, names))
    axes.set_ylim(len(names) - 0.5, -0.5)
    _rounds_across(axes, "")


def _return_of(member: Standing) -> list[float | None]:
    ends = member.mean_return, member.return_low, member.return_high
    return [member.mean_return if end is None else end for end in ends]


def _line_style(index: int) -> dict[str, str]:
    return {"color": COLOURS[index % len(COLOURS)], "ls": "-" if index < len(COLOURS) else "--"}


def _rounds_across(axes: Any, unit: str) -> None:
    axes.set(xlabel="round", ylabel=unit)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _short(name: str) -> str:
    return name if len(name) <= MAX_LETTERS else f"{name[:12]}\N{HORIZONTAL ELLIPSIS}{name[-9:]}"
