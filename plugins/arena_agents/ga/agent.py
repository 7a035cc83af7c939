"""The agent `ga`, which makes the learner of a game that suits it."""

from dataclasses import dataclass

from arena import AnyGame, Learner
from arena_agents.ga.config import GAConfig


@dataclass(frozen=True, kw_only=True)
class GA(GAConfig):
    """Mutates the best networks of each generation, and keeps the children that earn most.

    It has no optimiser, and ignores those settings.
    """

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.ga.learner import GALearner  # imports torch, which is slow

        return GALearner(self, game, seed)
