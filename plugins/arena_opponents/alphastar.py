"""The opponent mixes of the AlphaStar league, as exact distributions."""

from dataclasses import dataclass

from arena import ArenaError, LeagueView, Lineup, Matchmaker, Member
from arena_opponents.matchmakers import Share, evenly, mix, pfsp


@dataclass(frozen=True, kw_only=True)
class Main(Matchmaker):
    """Plays a live main for a share of `self_play`, and PFSP over its targets for most of the rest.

    A share of `verification` goes to main exploiters that beat it, or else to snapshots that it
    has forgotten how to beat, or else to more self-play.
    """

    self_play: Share = 0.35
    verification: Share = 0.15

    def __post_init__(self) -> None:
        if self.self_play + self.verification > 1:
            raise ArenaError("`self_play` and `verification` may add up to 1 at most.")

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        mains = evenly(view, [m for m in view.members if m.live and m.kind == "main"])
        parts = [(1 - self.self_play - self.verification, pfsp(view, view.targets, "squared"))]
        for main, share in mains.items():
            sparring = _itself_or_easier(view, main, floor=0.3)
            parts.append((share * self.self_play, sparring))
            parts.append((share * self.verification, _weak_spots(view, main) or sparring))
        return view.against(mix(*parts))


class MainExploiter(Matchmaker):
    """Plays its targets, the live mains. While it scores 0.1 or less, plays their snapshots."""

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        targets = evenly(view, view.targets).items()
        parts = [(share, _itself_or_easier(view, target, floor=0.1)) for target, share in targets]
        return view.against(mix(*parts))


class LeagueExploiter(Matchmaker):
    """Plays its targets, all the snapshots, by capped PFSP."""

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        return view.against(pfsp(view, view.targets, "capped"))


def _itself_or_easier(view: LeagueView, opponent: Member, floor: float) -> dict[Member, float]:
    """The opponent, unless it is too strong to learn from: then its snapshots of equal strength."""
    snapshots = view.snapshots_of(opponent)
    if view.score(opponent) > floor or not snapshots:
        return {opponent: 1.0}
    return pfsp(view, snapshots, "variance")


def _weak_spots(view: LeagueView, main: Member) -> dict[Member, float] | None:
    exploiters = [m for m in view.members if m.parent and m.kind == "main_exploiter"]
    if any(view.score(exploiter) < 0.3 for exploiter in exploiters):
        return pfsp(view, exploiters, "squared")

    # Scores should fall as snapshots get newer. All up to the last rise may have been forgotten.
    snapshots = view.snapshots_of(main)
    scores = [view.score(snapshot) for snapshot in snapshots]
    rises = [place for place in range(1, len(scores)) if scores[place - 1] < scores[place]]
    if rises and min(scores[: rises[-1] + 1]) < 0.7:
        return pfsp(view, snapshots[: rises[-1] + 1], "squared")
    return None
