"""The agent `rnad`, which checks that a game suits R-NaD and makes its learner."""

from dataclasses import dataclass
from typing import Any, ClassVar

from arena import AnyGame, ArenaError, Discrete, Learner
from arena_agents.agent import NetworkAgent, batches_that_fit
from arena_agents.rnad.config import RNaDConfig


@dataclass(frozen=True, kw_only=True)
class RNaD(RNaDConfig, NetworkAgent):
    """Solves a game whose rewards pull towards an earlier policy, and then moves that policy on.

    In self-play its last policy nears an equilibrium, with no average over its past.
    `learning_rate` is a number, or [start, end] over the run.
    """

    tensors: ClassVar[bool] = False
    resizable_settings: ClassVar[tuple[str, ...]] = ("num_envs", "rollout", "minibatch")

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        return super().defaults_for(game) | batches_that_fit(cls, game)

    @property
    def training_options(self) -> dict[str, Any]:
        return {"temperature": 1.0}

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.rnad.learner import RNaDLearner  # imports torch, which is slow

        if not isinstance(game.spec.actions, Discrete):
            raise ArenaError("rnad needs a game with discrete actions. Use ppo.")
        return RNaDLearner(self, game, seed)
