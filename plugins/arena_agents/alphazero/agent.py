"""The agent `alphazero`, which fits AlphaZero's defaults to a game and makes its learner."""

from dataclasses import dataclass
from typing import Any, ClassVar

from arena import AnyGame, Learner
from arena_agents.agent import NetworkAgent
from arena_agents.alphazero.config import AlphaZeroConfig

ROLLOUT_CELLS = 1 << 24  # the most steps times actions in a default rollout
BUFFER_BYTES = 1 << 29  # the most that a default buffer's observations may take


@dataclass(frozen=True, kw_only=True)
class AlphaZero(AlphaZeroConfig, NetworkAgent):
    """Searches before each move, and trains its network to predict what the searches found.

    `learning_rate` is a number, or [start, end] over the run.
    """

    resizable_settings: ClassVar[tuple[str, ...]] = ("num_envs", "rollout", "minibatch", "buffer")

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        # A rollout's masks and policies have a column for every action, and a buffer's do not.
        rollout = min(cls.rollout, ROLLOUT_CELLS // game.spec.actions.count)
        buffer = min(cls.buffer, BUFFER_BYTES // game.spec.observation.itemsize)
        sizes = {"num_envs": max(1, rollout // 16), "rollout": rollout, "buffer": buffer}
        return super().defaults_for(game) | sizes

    @property
    def league_options(self) -> dict[str, Any]:
        return {"simulations": self.league_simulations}

    @property
    def training_options(self) -> dict[str, Any]:
        return {"simulations": self.simulations, "temperature": 1.0}

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.alphazero.learner import AlphaZeroLearner  # imports torch, which is slow

        return AlphaZeroLearner(self, game, seed)
