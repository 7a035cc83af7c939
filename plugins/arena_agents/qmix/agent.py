"""The agent `qmix`, which makes the learner of a game that suits it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from arena import AnyGame, ArenaError, Discrete, Learner, Policy, Spec
from arena_agents.qmix.config import QMIXConfig


@dataclass(frozen=True, kw_only=True)
class QMIX(QMIXConfig):
    """Trains one Q-network for all of a team's seats, through a mixer that sees the global state.

    Each seat plays by its own observation alone. `learning_rate` and `exploration` are each a
    number, or [start, end] over the run.
    """

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.qmix.learner import QMIXLearner  # imports torch, which is slow
        from arena_agents.qmix.subgoals import SubgoalLearner

        if not isinstance(game.spec.actions, Discrete):
            raise ArenaError("qmix needs a game with discrete actions. Use ppo.")
        return (SubgoalLearner if self.subgoals else QMIXLearner)(self, game, seed)

    def player(self, weights: dict[str, Any]) -> Callable[..., Policy]:
        from arena_agents.qmix.subgoals import subgoal_player

        return subgoal_player(self, weights) if self.subgoals else super().player(weights)

    def to_onnx(self, spec: Spec, weights: dict[str, Any]) -> bytes:
        if self.subgoals:
            raise ArenaError("A player with `subgoals` is two networks, and has no ONNX form.")
        return super().to_onnx(spec, weights)
