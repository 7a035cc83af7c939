"""The agent `dqn`, which makes the learner of a game that suits it."""

from dataclasses import dataclass

from arena import AnyGame, ArenaError, Discrete, Learner
from arena_agents.dqn.config import DQNConfig


@dataclass(frozen=True, kw_only=True)
class DQN(DQNConfig):
    """Learns each action's value from a replay buffer, and plays the best.

    `learning_rate` and `exploration` are each a number, or [start, end] over the run.
    """

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.dqn.learner import DQNLearner  # imports torch, which is slow

        if not isinstance(game.spec.actions, Discrete):
            raise ArenaError("dqn needs a game with discrete actions. Use ppo or sac.")
        return DQNLearner(self, game, seed)
