"""What matches and tournaments both report: results by seat, and warnings about their games."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from arena.contracts.league import Lineup
from arena.contracts.policy import Policy
from arena.contracts.spec import Spec
from arena.play.results import Result, points

MANY_CUT = 0.1  # of the games
FEW_GAMES = 5  # different ones in a lineup
MAX_NAMES = 5  # in one warning


@dataclass(frozen=True, kw_only=True)
class SeatRecord:
    """One player's results as one team.

    Attributes:
        name: The player.
        team: The team that it played.
        seats: That team's seats.
        games: The games that it played there.
        wins: Those in which it finished ahead of every other player.
        draws: Those in which it shared the first place.
        losses: Those in which another player finished ahead.
        score: Its mean points against each other player's team, from 0 to 1.
        mean_return: The mean return of one of the seats in one game.
    """

    name: str
    team: int
    seats: list[int]
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    mean_return: float


def records_by_seat(
    spec: Spec, names: Sequence[str], results: Sequence[Result], weights: dict[Lineup, float]
) -> list[SeatRecord]:
    """Return each player's record in each team that it took. `weights` is for a lineup's games."""
    seats = [[s for s, own in enumerate(spec.team_of_seat) if own == t] for t in range(spec.teams)]
    totals: dict[tuple[str, int], dict[Any, float]] = defaultdict(lambda: defaultdict(float))
    for result in results:
        teams, weight = result.by_team(spec), weights[result.lineup]
        for team, (name, own) in enumerate(teams):
            against = [points(own, score) for other, score in teams if other != name]
            if against or spec.teams == 1:
                total = totals[name, team]
                total[min(against, default=0.5)] += result.games
                total["weight"] += weight * result.games
                total["points"] += weight * result.games * fmean(against or [0.5])
                total["return"] += weight * fmean([result.returns[seat] for seat in seats[team]])
    return [
        SeatRecord(
            name=name,
            team=team,
            seats=seats[team],
            games=int(total[1] + total[0.5] + total[0]),
            wins=int(total[1]),
            draws=int(total[0.5]),
            losses=int(total[0]),
            score=total["points"] / total["weight"],
            mean_return=total["return"] / total["weight"],
        )
        for name in names
        for team in range(spec.teams)
        if (total := totals[name, team])
    ]


def warning(kind: str, members: Sequence[str], message: str) -> dict[str, Any]:
    """Return an entry of a report's `warnings`."""
    return {"kind": kind, "members": list(members), "message": message}


def listed(names: Sequence[str]) -> str:
    """Return the first few names, and the number of the others."""
    more = len(names) - MAX_NAMES
    return ", ".join(names[:MAX_NAMES]) + f" and {more} more" * (more > 0)


def replacement_warnings(policies: Mapping[str, Policy]) -> list[dict[str, Any]]:
    """Return a warning for each player that has had moves replaced."""
    return [
        warning(
            "replaced", [name], f"{name} gave no usable move {count:,} times, and played at random."
        )
        | {"moves": count}
        for name, policy in policies.items()
        if (count := policy.replaced)
    ]


def series_warnings(
    spec: Spec, pairings: Sequence[Sequence[Lineup]], results: Sequence[Result]
) -> list[dict[str, Any]]:
    """Return warnings of many cut games, of repeated games and of seatings that were not played."""
    warnings = []
    games, cut = sum(r.games for r in results), sum(r.cut for r in results)
    if cut >= MANY_CUT * games:
        message = (
            f"{'Most' if 2 * cut > games else 'Many'} games were cut at the step limit of "
            f"{spec.step_limit:,} and scored as they stood: {cut:,} of {games:,}. "
            "If they should have ended, raise the game's `step_limit` or check how its rules end."
        )
        warnings.append(warning("cut", [], message))
    if names := _repeating_players(spec, pairings, results):
        message = (
            f"These players kept repeating a few games, so the results say little about their "
            f"strength: {listed(names)}. Vary the games with more random steps in --opening."
        )
        warnings.append(warning("repeats", names, message))
    if spec.teams > 2 and games < sum(map(len, pairings)):
        count = max(map(len, pairings))
        message = (
            f"There were fewer games than the {count:,} seatings, so a seat or a neighbour may "
            f"have favoured a player. Play --games {count} or more."
        )
        warnings.append(warning("seatings", [], message))
    return warnings


def _repeating_players(
    spec: Spec, pairings: Sequence[Sequence[Lineup]], results: Sequence[Result]
) -> list[str]:
    """Return the players of the pairings that have few different games, if openings could help."""
    games, different = Counter[Lineup](), Counter[Lineup]()
    for result in results:
        games[result.lineup] += result.games
        different[result.lineup] += result.different or result.games
    fixed = {result.lineup for result in results if result.distinct}
    names: list[str] = []
    for pairing in pairings if spec.step_limit > 1 else ():
        lineups = set(pairing)
        played, kinds = (sum(each[lineup] for lineup in lineups) for each in (games, different))
        # Players that use chance repeat a small game by luck, which is no cause for a warning.
        often = kinds < played if lineups & fixed else 20 * kinds < played and not spec.chance
        if often and kinds <= FEW_GAMES * len(lineups):
            names += pairing[0]
    return list(dict.fromkeys(names))
