"""Tables of rated players. A run's standings are such a table, as its last round left it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.formats.reports import Report


@dataclass(frozen=True, kw_only=True)
class Standing(Report):
    """One player or, where roles differ, one player in one role."""

    name: str
    kind: str = "player"
    role: str | None = None  # None if the game has only one
    elo: float | None  # None if it has not played, or if the league goes by returns
    low: float | None  # the 95% interval
    high: float | None
    games: int
    mean_return: float | None = None  # of one of its seats, in a league's evaluation games
    welfare: float | None = None  # the returns of all the seats together, in those games
    bound: str | None  # "lower" or "upper" if it has won or lost every game
    group: int  # ratings compare only within one
    nash: float | None  # its weight in the payoff table's equilibrium; None outside the strongest
    nash_score: float | None  # its points against that equilibrium
    alpha_rank: float | None
    hash: str | None = None  # these five are for the members of a league
    round: int | None = None  # in which it got its weights
    parent: str | None = None  # the learner that a snapshot was taken from
    retired: bool = False  # its weights are no longer kept
    live: bool = False  # still learning, so rated on this round's games alone


@dataclass(frozen=True, kw_only=True)
class Leaderboard(Report):
    """Players, strongest first."""

    members: list[Standing]
    seat_advantage: list[dict[str, Any]]  # team, elo, low and high, against the last team
    warnings: list[dict[str, Any]]  # kind (cycle, sweep, disconnected or skipped), members, message


@dataclass(frozen=True, kw_only=True)
class Standings(Leaderboard):
    """A run. Elo is measured from `random`."""

    folder: Path
    game: str
    rounds: int
    steps: int  # of training games, by all learners
    seconds: float  # compilation aside
    budget: dict[str, Any]  # minutes and rounds; either may be None
    best: list[dict[str, Any]]  # role, name and weight
    exploitability: float | None  # of the best, where the game is small enough
    lineage: list[dict[str, Any]]  # round, learner, donor (or None) and the settings that it got
    stages: dict[str, int]  # of each learner that has a curriculum: from 1, to one past the last
    device: str  # that the last round trained on


def format_elo(member: Standing) -> str:
    """After a clean sweep it is marked as a bound, unless it is the one that is fixed at 0."""
    if member.elo is None:
        return "unrated"
    mark = {"lower": "> ", "upper": "< "}.get(member.bound or "", "")
    return f"{mark if member.low != member.high else ''}{member.elo:z.0f}"


def format_best(standings: Standings) -> str:
    """A run's best, in a few words."""
    names = list(dict.fromkeys(each["name"] for each in standings.best))
    if len(names) > 3:
        return f"a mixture of {len(names)}, led by {names[0]}"
    return ", ".join(names) or "none yet"
