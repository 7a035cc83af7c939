"""SAC's settings, with their defaults."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import Field

from arena_agents.config import Share
from arena_agents.off_policy import OffPolicyAgent


@dataclass(frozen=True, kw_only=True)
class SACConfig(OffPolicyAgent):
    """The settings that SAC adds to its network's."""

    squashes_actions: ClassVar[bool] = True

    replay_ratio: Annotated[float, Field(gt=0, le=1000)] = 1.0
    # The weight of the entropy, in units of the largest score. By default it is tuned.
    alpha: Annotated[float, Field(gt=0)] | None = None
    entropy_share: Share = 0.3  # of the most that discrete actions allow: what that tuning aims for
    distributional: bool = False  # each critic gives a Gaussian, as in DSAC-T (Duan et al., 2023)

    @property
    def training_options(self) -> dict[str, Any]:
        return {"temperature": 1.0}
