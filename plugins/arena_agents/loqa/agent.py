"""The agent `loqa`, which checks that a game suits LOQA and makes its learner."""

from dataclasses import dataclass

from arena import AnyGame, ArenaError, Discrete, Learner
from arena_agents.loqa.config import LOQAConfig
from arena_agents.ppo.agent import PPO


@dataclass(frozen=True, kw_only=True)
class LOQA(LOQAConfig, PPO):
    """PPO that also steers its opponent, who is taken to choose by a softmax of its action values.

    It makes the opponent's actions that are good for itself good for the opponent too. That finds
    reciprocity in social dilemmas. It needs two seats that act at once; elsewhere it is plain PPO.
    """

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.loqa.learner import LOQALearner  # imports torch, which is slow

        if len(game.spec.seats) != 2 or not isinstance(game.spec.actions, Discrete):
            raise ArenaError("loqa needs a game of two seats with discrete actions. Use ppo.")
        return LOQALearner(self, game, seed)
