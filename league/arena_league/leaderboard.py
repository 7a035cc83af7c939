"""Tables of rated players, as the commands return them. A run's standings are one such table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from arena.formats.reports import Report
from arena.play.summary import SeatRecord


@dataclass(frozen=True, kw_only=True)
class Standing(Report):
    """One row of a table: a player or, where roles differ, a player in one role.

    Attributes:
        name: The player's name.
        kind: Its kind as a member of a league, or "player" elsewhere.
        role: The role that is rated, or None if the game has only one.
        elo: Its rating. None if it has not played, or if the league ranks by return.
        low: The lower end of the rating's 95% interval.
        high: The upper end of that interval.
        games: The games that it is rated on.
        mean_return: The mean return of one of its seats, in a league's evaluation games.
        welfare: The mean return of all the seats together, in those games.
        bound: "lower" or "upper" if it has won or lost every game, so that `elo` is only a bound.
        group: The players that games link it to. Ratings compare only within a group.
        nash: Its weight in the payoff table's Nash equilibrium. None outside the 64 strongest.
        nash_score: Its expected points against that equilibrium.
        alpha_rank: Its weight in the alpha-rank distribution.
        hash: In a league, the hash of its snapshot, or of a bot's name and options.
        round: In a league, the round in which it got its weights.
        parent: In a league, the learner that a snapshot was taken from.
        retired: Whether its weights are no longer kept.
        live: Whether it is still learning, and so rated on the last round's games alone.
        nash_low: The lower end of the 95% interval of `nash`, from resampling the payoff table.
        nash_high: The upper end.
        alpha_rank_low: The lower end of the same interval of `alpha_rank`.
        alpha_rank_high: The upper end.
        filled_pairs: How many rivals in that table it never met, so that the ratings filled in.
        return_low: The lower end of the 95% interval of `mean_return`.
        return_high: The upper end.
    """

    name: str
    kind: str = "player"
    role: str | None = None
    elo: float | None
    low: float | None
    high: float | None
    games: int
    mean_return: float | None = None
    welfare: float | None = None
    bound: str | None
    group: int
    nash: float | None
    nash_score: float | None
    alpha_rank: float | None
    hash: str | None = None
    round: int | None = None
    parent: str | None = None
    retired: bool = False
    live: bool = False
    nash_low: float | None = None
    nash_high: float | None = None
    alpha_rank_low: float | None = None
    alpha_rank_high: float | None = None
    filled_pairs: int | None = None
    return_low: float | None = None
    return_high: float | None = None


@dataclass(frozen=True, kw_only=True)
class Leaderboard(Report):
    """A table of rated players.

    Attributes:
        members: A `Standing` for each player, strongest first: its `name`, `kind`, `role`, `elo`,
            `low`, `high`, `games` and more.
        seat_advantage: For each team but the last, the Elo that its seats add, against the last
            team's: dicts of `team`, `elo`, `low` and `high`.
        warnings: Dicts of `kind` (such as cycle, misfit or sweep), `members` and `message`.
        pairs: How many pairs of players the payoff table behind `nash` has.
        filled_pairs: How many of those never met, so that the ratings filled them in.
    """

    members: list[Standing]
    seat_advantage: list[dict[str, Any]]
    warnings: list[dict[str, Any]]
    pairs: int | None = None
    filled_pairs: int | None = None


@dataclass(frozen=True, kw_only=True)
class TournamentTable(Leaderboard):
    """The table of a tournament. Its `warnings` include those of a match.

    Attributes:
        by_seat: A `SeatRecord` for each player in each team.
        cut: How many games were stopped at the step limit.
    """

    by_seat: list[SeatRecord]
    cut: int


@dataclass(frozen=True, kw_only=True)
class Standings(Leaderboard):
    """The table of a run after its last whole round. Elo is measured from `random`.

    Attributes:
        members: A `Standing` for each player, strongest first: its `name`, `kind`, `role`, `elo`,
            `low`, `high`, `games` and more.
        seat_advantage: For each team but the last, the Elo that its seats add, against the last
            team's: dicts of `team`, `elo`, `low` and `high`.
        warnings: Dicts of `kind` (such as cycle, misfit or sweep), `members` and `message`.
        pairs: How many pairs of players the payoff table behind `nash` has.
        filled_pairs: How many of those never met, so that the ratings filled them in.
        folder: The run's folder.
        game: The game, with its options.
        rounds: The rounds played so far.
        steps: The steps of training games, summed over all learners.
        seconds: The time used so far, not counting compilation.
        budget: A dict of `minutes` and `rounds`. Either may be None. It has `steps` too, if
            those are a limit.
        best: The best mixture for each role: dicts of `role`, `name` and `weight`.
        exploitability: That of the best, or None if it is not measured or the game is too large.
        lineage: The steps of population-based training: dicts of `round`, `learner`, `donor` (None
            if it only mutated) and the `settings` that it got.
        stages: The stage of each learner that has a curriculum, from 1 to one past its last.
        device: The device that the last round trained on.
        exploits: What each snapshot of an exploiter found, oldest first. Dicts of the `exploiter`,
            the `source` of its first weights, its `target`, the `round`, its `score` with `low` and
            `high`, and the `par` at which it would have found nothing. Its `hole` is "none", "open"
            or "closed", as of its `latest_score` in `latest_round`, and since `closed_round`.
    """

    folder: Path
    game: str
    rounds: int
    steps: int
    seconds: float
    budget: dict[str, Any]
    best: list[dict[str, Any]]
    exploitability: float | None
    lineage: list[dict[str, Any]]
    stages: dict[str, int]
    device: str
    exploits: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class TidyRows(Report):
    """A table with one observation a row, as `pandas.DataFrame(table.rows)` takes it.

    Attributes:
        columns: The keys of each row.
        rows: A dict for each row.
    """

    columns: list[str]
    rows: list[dict[str, Any]]


def format_elo(member: Standing) -> str:
    """Return a rating as text. After a clean sweep it is marked as a bound, unless fixed at 0."""
    if member.elo is None:
        return "unrated"
    mark = {"lower": "> ", "upper": "< "}.get(member.bound or "", "")
    return f"{mark if member.low != member.high else ''}{member.elo:z.0f}"


def format_return(member: Standing) -> str:
    """Return a mean return as text."""
    return "unrated" if member.mean_return is None else f"{member.mean_return:.2f}"


def format_weight(weight: float | None, low: float | None, high: float | None) -> str:
    """Return a weight in a mixture with its interval, or nothing if it is surely about 0."""
    if weight is None or max(weight, high or 0) < 0.005:
        return ""
    if low is None or high is None:
        return f"{weight:.0%}"
    return f"{weight:.0%} ({100 * low:.0f} to {100 * high:.0f})"


def format_filled(board: Leaderboard) -> str:
    """Return a sentence on what the mixtures rest on, or nothing if there are none."""
    if not board.pairs:
        return ""
    solved = "Nash" + " and alpha-rank" * any(m.alpha_rank is not None for m in board.members)
    return (
        f"{solved} weights have 95% intervals. Pairs that never met, filled in from the ratings: "
        f"{board.filled_pairs:,} of {board.pairs:,}."
    )


def format_best(standings: Standings) -> str:
    """Return the names of a run's best, or a few words on it if it mixes many."""
    names = list(dict.fromkeys(each["name"] for each in standings.best))
    if len(names) > 3:
        return f"a mixture of {len(names)}, led by {names[0]}"
    return ", ".join(names) or "none yet"


def exploit_columns(exploits: Sequence[dict[str, Any]]) -> dict[str, list[str]]:
    """Return a run's exploits as columns of text, by heading, without those that say nothing."""

    def hole(each: dict[str, Any]) -> str:
        closed = f"closed in round {each['closed_round']}"
        return {"none": "none found", "open": "open", "closed": closed}[each["hole"]]

    def latest(each: dict[str, Any]) -> str:
        score = each["latest_score"]
        return "" if score is None else f"{score:.3f} in round {each['latest_round']}"

    uneven = any(each["par"] != 0.5 for each in exploits)
    columns = {
        "exploiter": [each["exploiter"] for each in exploits],
        "copied from": [each["source"] or "" for each in exploits],
        "target": [each["target"] for each in exploits],
        "score": ["{score:.3f} ({low:.3f} to {high:.3f})".format(**each) for each in exploits],
        "par": [f"{each['par']:.3f}" * uneven for each in exploits],
        "latest score": list(map(latest, exploits)),
        "hole": list(map(hole, exploits)),
    }
    return {heading: cells for heading, cells in columns.items() if any(cells)}
