"""What the learners with a replay buffer share: their settings, and how they fit a game."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import Field

from arena import AnyGame, ForeignGame
from arena_agents.agent import NetworkAgent, rows_that_fit
from arena_agents.config import Count, Schedule, Share

BUFFER_BYTES = 1 << 26  # the most that a default buffer's observations may take


@dataclass(frozen=True, kw_only=True)
class OffPolicyAgent(NetworkAgent):
    """An agent that keeps its newest transitions, and trains on random ones after each rollout."""

    tensors: ClassVar[bool] = False
    off_policy: ClassVar[bool] = True
    resizable_settings: ClassVar[tuple[str, ...]] = ("num_envs", "rollout", "minibatch", "buffer")

    learning_rate: Schedule = (1e-3, 1e-4)
    num_envs: Count = 256  # games played at once
    rollout: Count = 2048  # steps between updates, summed over the games
    minibatch: Count = 256  # transitions in one gradient step
    buffer: Count = 131_072  # the most transitions kept
    replay_ratio: Annotated[float, Field(gt=0, le=1000)] = 2.0  # times that each is trained on
    discount: Share = 0.97
    target_rate: Annotated[float, Field(gt=0, le=1)] = 0.02  # how far targets follow at each step

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        spec = game.spec
        row_bytes = 2 * (spec.observation.itemsize + spec.actions.count) * cls.seats_in_a_row(game)
        sizes: dict[str, Any] = {
            "buffer": max(256, min(cls.buffer, BUFFER_BYTES // row_bytes)),
            "scale_inputs": True,
            "minibatch": rows_that_fit(game, cls.minibatch),
        }
        if isinstance(game, ForeignGame):  # its steps are slow, so each is trained on more often
            slots = max(2, rows_that_fit(game, 256) // 8)
            sizes |= {"num_envs": slots, "rollout": 8 * slots, "replay_ratio": 8.0}
        elif spec.crowding > 1:
            slots = max(2, 64 // spec.crowding)
            sizes |= {"num_envs": slots, "rollout": 8 * slots}
        return super().defaults_for(game) | sizes

    @classmethod
    def seats_in_a_row(cls, game: AnyGame) -> int:
        """Return how many observations one transition starts from."""
        return 1
