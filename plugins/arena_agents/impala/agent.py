"""The agent `impala`, which makes the learner of a game that suits it."""

from dataclasses import dataclass

from arena import AnyGame, Learner
from arena_agents.impala.config import IMPALAConfig


@dataclass(frozen=True, kw_only=True)
class IMPALA(IMPALAConfig):
    """Takes policy-gradient steps on each rollout once, with V-trace to correct for its age.

    `learning_rate` and `entropy` are each a number, or [start, end] over the run.
    """

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.impala.learner import IMPALALearner  # imports torch, which is slow

        return IMPALALearner(self, game, seed)
