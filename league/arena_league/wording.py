"""What the terminal and the report both say."""

from arena_league.table import Standing, Standings


def elo_of(member: Standing) -> str:
    """After a clean sweep it is marked as a bound, unless it is the one that is fixed at 0."""
    if member.elo is None:
        return "unrated"
    mark = {"lower": "> ", "upper": "< "}.get(member.bound or "", "")
    return f"{mark if member.low != member.high else ''}{member.elo:z.0f}"


def best_of(standings: Standings) -> str:
    """A run's best, in a few words."""
    names = list(dict.fromkeys(each["name"] for each in standings.best))
    if len(names) > 3:
        return f"a mixture of {len(names)}, led by {names[0]}"
    return ", ".join(names) or "none yet"
