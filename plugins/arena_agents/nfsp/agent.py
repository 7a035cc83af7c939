"""The agent `nfsp`, which fits NFSP's buffers to a game and makes its learner."""

from dataclasses import dataclass
from typing import Any, ClassVar

from arena import AnyGame, ArenaError, Discrete, Learner
from arena_agents.agent import NetworkAgent, batches_that_fit
from arena_agents.nfsp.config import NFSPConfig

BUFFER_BYTES = 1 << 26  # the most that the observations of each default buffer may take


@dataclass(frozen=True, kw_only=True)
class NFSP(NFSPConfig, NetworkAgent):
    """Learns a best response by Q-learning, and the average of its responses by imitation.

    Its snapshots are the average, which in self-play nears an equilibrium. `learning_rate` and
    `exploration` are each a number, or [start, end] over the run.
    """

    tensors: ClassVar[bool] = False
    resizable_settings: ClassVar[tuple[str, ...]] = ("num_envs", "rollout", "minibatch", "buffer")

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        rows = BUFFER_BYTES // (game.spec.observation.itemsize + game.spec.actions.count) + 2
        sizes = {"buffer": min(cls.buffer, rows // 2), "reservoir": min(cls.reservoir, rows)}
        return super().defaults_for(game) | batches_that_fit(cls, game) | sizes

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.nfsp.learner import NFSPLearner  # imports torch, which is slow

        if not isinstance(game.spec.actions, Discrete):
            raise ArenaError("nfsp needs a game with discrete actions. Use ppo.")
        return NFSPLearner(self, game, seed)
