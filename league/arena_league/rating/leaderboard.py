"""Builds a leaderboard from fitted ratings, with warnings of cycles, sweeps and unlinked groups."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from arena import Spec
from arena_league.leaderboard import Leaderboard, Standing
from arena_league.rating.metagame import find_cycle, solve
from arena_league.rating.ratings import Ratings
from arena_league.rating.results import name_and_role

MAX_NAMES = 5  # in one warning


def build_leaderboard(
    ratings: Ratings,
    spec: Spec | None = None,
    details: Mapping[str, Mapping[str, Any]] | None = None,
) -> Leaderboard:
    """Return the players, strongest first. `details` has more fields of their rows, by name."""
    played = [each for each, index in ratings.players.items() if ratings.games[index]]
    nash, alpha_rank = (solve(ratings, played, spec, solver) for solver in ("nash", "alpha_rank"))
    members = []
    for each, index in ratings.players.items():
        name, role = name_and_role(each)
        elo, low, high = ratings.estimate(each) or (None, None, None)
        members.append(
            Standing(
                name=name,
                role=role,
                elo=elo,
                low=low,
                high=high,
                bound=ratings.bound(each),
                group=0 if elo is None else int(ratings.groups[index]),
                nash=nash[each].weight if each in nash else None,
                nash_score=nash[each].score if each in nash else None,
                alpha_rank=alpha_rank[each].weight if each in alpha_rank else None,
                **{"games": round(ratings.games[index]), **(details or {}).get(name, {})},
            )
        )
    members.sort(
        key=lambda m: (
            m.elo is None,
            m.group,
            m.role or "",
            -(m.mean_return or 0 if m.elo is None else m.elo),
        )
    )
    return Leaderboard(
        members=members,
        seat_advantage=[
            {"team": team, **estimate._asdict()}
            for team, estimate in enumerate(ratings.advantages() if played else [])
        ],
        warnings=_warnings(members, find_cycle(ratings, played)),
    )


def _warnings(members: list[Standing], cycle: list[str]) -> list[dict[str, Any]]:
    warnings = []

    def warn(kind: str, names: list[str], message: str) -> None:
        listed = ", ".join(names[:MAX_NAMES]) + f" and {len(names) - MAX_NAMES} more" * (
            len(names) > MAX_NAMES
        )
        warnings.append({"kind": kind, "members": names, "message": f"{message}: {listed}."})

    if cycle:
        names = [name_and_role(each)[0] for each in cycle]
        warn(
            "cycle", names, "Elo hides a cycle, in which each beats the next and the last the first"
        )
    if swept := [member.name for member in members if member.bound]:
        warn("sweep", swept, "After a clean sweep, won or lost, a rating is only a bound")
    groups = Counter(member.group for member in members if member.elo is not None)
    if len(groups) > 1:
        apart = [m.name for m in members if m.elo is not None and m.group != min(groups)]
        warn(
            "disconnected",
            apart,
            f"No games link these {len(groups)} groups, so ratings compare only within each. "
            "Outside the first are",
        )
    return warnings
