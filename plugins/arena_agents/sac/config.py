"""SAC's settings, with their defaults."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import Field

from arena import AnyGame, Continuous
from arena_agents.config import Share
from arena_agents.off_policy import OffPolicyAgent

# Such games take many small steps, and their critics cost several times as much.
FOR_CONTINUOUS = {"width": 64, "discount": 0.98, "replay_ratio": 2.0}


@dataclass(frozen=True, kw_only=True)
class SACConfig(OffPolicyAgent):
    """The settings that SAC adds to its network's."""

    squashes_actions: ClassVar[bool] = True

    replay_ratio: Annotated[float, Field(gt=0, le=1000)] = 1.0
    # The weight of the entropy, in units of the largest score. By default it is tuned.
    alpha: Annotated[float, Field(gt=0)] | None = None
    entropy_share: Share = 0.3  # of the most that discrete actions allow: what that tuning aims for
    distributional: bool = False  # each critic gives a Gaussian, as in DSAC-T (Duan et al., 2023)

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        by_stick = isinstance(game.spec.actions, Continuous)
        return (FOR_CONTINUOUS if by_stick else {}) | super().defaults_for(game)

    @property
    def training_options(self) -> dict[str, Any]:
        return {"temperature": 1.0}
