"""The agent `qmix`, which makes the learner of a game that suits it."""

from dataclasses import dataclass

from arena import AnyGame, ArenaError, Discrete, Learner
from arena_agents.qmix.config import QMIXConfig


@dataclass(frozen=True, kw_only=True)
class QMIX(QMIXConfig):
    """Trains one Q-network for all of a team's seats, through a mixer that sees the global state.

    Each seat plays by its own observation alone. `learning_rate` and `exploration` are each a
    number, or [start, end] over the run.
    """

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.qmix.learner import QMIXLearner  # imports torch, which is slow

        if not isinstance(game.spec.actions, Discrete):
            raise ArenaError("qmix needs a game with discrete actions. Use ppo.")
        return QMIXLearner(self, game, seed)
