"""Builds a leaderboard from fitted ratings, with warnings of what they hide or cannot tell."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from arena import Array, Spec
from arena.play.summary import listed, warning
from arena_league.leaderboard import Leaderboard, Standing
from arena_league.rating.metagame import find_cycle, metagame, solve
from arena_league.rating.misfit import Upset, find_upsets
from arena_league.rating.ratings import ELO_PER_LOGIT, Ratings
from arena_league.rating.resampling import uncertainty
from arena_league.rating.results import name_and_role


def build_leaderboard(
    ratings: Ratings,
    spec: Spec | None = None,
    details: Mapping[str, Mapping[str, Any]] | None = None,
) -> Leaderboard:
    """Return the players, strongest first. `details` has more fields of their rows, by name."""
    played = [each for each, index in ratings.players.items() if ratings.games[index]]
    weights, pairs = _weights(ratings, played, spec)
    unsolved: dict[str, Any] = dict.fromkeys(("nash", "nash_score", "alpha_rank"))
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
                **unsolved | weights.get(each, {}),
                **{"games": round(ratings.games[index]), **(details or {}).get(name, {})},
            )
        )
    members.sort(
        key=lambda m: (
            m.elo is None,
            m.elo is None and m.mean_return is None,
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
        warnings=_warnings(members, find_cycle(ratings, played))
        + _misfit_warnings(ratings, find_upsets(ratings)),
        pairs=pairs,
        filled_pairs=sum(member.filled_pairs or 0 for member in members) // 2,
    )


def _weights(
    ratings: Ratings, labels: list[str], spec: Spec | None
) -> tuple[dict[str, dict[str, Any]], int]:
    """Return the fields on Nash and alpha-rank for each label, and the payoff table's pairs."""
    if not (game := metagame(ratings, labels, spec)):
        return {}, 0
    nash, alpha_rank = (solve(ratings, labels, spec, solver) for solver in ("nash", "alpha_rank"))
    doubt, fields = uncertainty(ratings, game), {}

    def with_interval(key: str, weight: float, ends: Array) -> dict[str, Any]:
        low, high = ends.tolist()
        return {key: weight, f"{key}_low": min(low, weight), f"{key}_high": max(high, weight)}

    for index, each in enumerate(game.players):
        row = fields[each] = with_interval("nash", nash[each].weight, doubt.nash[index])
        row |= {"nash_score": nash[each].score, "filled_pairs": int(doubt.filled[index])}
        if doubt.alpha_rank is not None:
            row |= with_interval("alpha_rank", alpha_rank[each].weight, doubt.alpha_rank[index])
    return fields, doubt.pairs


def _misfit_warnings(ratings: Ratings, upsets: list[Upset]) -> list[dict[str, Any]]:
    """Return a warning that tells of the worst upset and counts the others, if there are any."""
    if not upsets:
        return []

    def rated(each: str) -> str:
        name, role = name_and_role(each)
        return f"{name}{f' as {role}' * bool(role)} ({ratings.logit(each) * ELO_PER_LOGIT:+z.0f})"

    worst = upsets[0]
    message = (
        f"One Elo scale fits these results badly: {rated(worst.favourite)} scored "
        f"{worst.score:.2f} against {rated(worst.winner)}, where the ratings expect "
        f"{worst.expected:.2f}{f' (the worst of {len(upsets)} such pairs)' * (len(upsets) > 1)}. "
        "Who wins depends on the opponent, or a player changed between games. "
        "Go by the Nash weights and by direct matches rather than by Elo."
    )
    names = (name_and_role(each)[0] for upset in upsets for each in (upset.favourite, upset.winner))
    return [warning("misfit", list(dict.fromkeys(names)), message)]


def _warnings(members: list[Standing], cycle: list[str]) -> list[dict[str, Any]]:
    warnings = []

    def warn(kind: str, names: list[str], message: str) -> None:
        warnings.append(warning(kind, names, f"{message}: {listed(names)}."))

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
