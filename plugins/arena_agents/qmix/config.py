"""QMIX's settings, with their defaults, and how they fit a game."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from arena import AnyGame
from arena_agents.config import Count
from arena_agents.dqn.config import DQNConfig


@dataclass(frozen=True, kw_only=True)
class QMIXConfig(DQNConfig):
    """The settings that QMIX adds to its network's."""

    network_settings: ClassVar[tuple[str, ...]] = (*DQNConfig.network_settings, "subgoals")

    rollout: Count = 4096
    mixer: Literal["qmix", "vdn"] = "qmix"  # vdn is the plain sum of the seats' values
    mixer_width: Annotated[int, Field(ge=1, le=1024)] = 32
    subgoals: tuple[str, ...] = ()  # reward terms, among which it chooses instead of actions
    subgoal_steps: Annotated[int, Field(ge=1, le=1000)] = 3  # for which each is held

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        """An MLP even for entities: a team's seats are as many as the mixer's inputs anyway."""
        fitted = super().defaults_for(game)
        return fitted | {"network": "mlp"} if game.spec.entities else fitted

    @classmethod
    def seats_in_a_row(cls, game: AnyGame) -> int:
        spec = game.spec
        state = 4 * spec.global_features // spec.observation.itemsize or len(spec.seats)
        return max(map(spec.team_of_seat.count, range(spec.teams))) + state
