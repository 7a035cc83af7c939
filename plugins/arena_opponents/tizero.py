"""TiZero's self-play (Lin et al., 2023): challenge, then generalise."""

from dataclasses import dataclass

from arena import LeagueView, Lineup, Matchmaker
from arena_opponents.matchmakers import Share, evenly, mix, pfsp


@dataclass(frozen=True, kw_only=True)
class ChallengeAndGeneralise(Matchmaker):
    """Challenges its newest target until it scores `score` against it, then generalises.

    A challenge gives a share of `newest` to that target, and the rest evenly to the older ones.
    To generalise, it meets all of them by squared PFSP, until a new snapshot starts a challenge.
    A share of `self_play` goes to its own current weights throughout.
    """

    newest: Share = 0.8
    score: Share = 0.6
    self_play: Share = 0.0

    def lineups(self, view: LeagueView) -> dict[Lineup, float]:
        pool = view.targets
        if len(pool) > 1 and view.score(pool[-1]) < self.score:
            met = mix((self.newest, {pool[-1]: 1.0}), (1 - self.newest, evenly(view, pool[:-1])))
        else:
            met = pfsp(view, pool, "squared")
        return view.against(mix((self.self_play, {view.learner: 1.0}), (1 - self.self_play, met)))
