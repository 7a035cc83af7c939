"""IMPALA's settings, with their defaults, and how they fit a game."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import Field

from arena import AnyGame, ForeignGame
from arena_agents.agent import NetworkAgent, rows_that_fit
from arena_agents.config import Count, NonNegative, Schedule, Share


@dataclass(frozen=True, kw_only=True)
class IMPALAConfig(NetworkAgent):
    """The settings that IMPALA adds to its network's."""

    tensors: ClassVar[bool] = False
    off_policy: ClassVar[bool] = True
    resizable_settings: ClassVar[tuple[str, ...]] = ("num_envs", "rollout", "minibatch")

    num_envs: Count = 512  # games played at once
    rollout: Count = 8192  # steps between updates, summed over the games
    minibatch: Count = 1024  # decisions in one gradient step
    entropy: Schedule = (0.15, 0.05)  # the weight of its bonus; with less, self-play collapses
    discount: Share = 0.99
    td_lambda: Share = 0.75
    rho_bar: Annotated[float, Field(gt=0)] = 1.0  # the cap on the ratios that weight each error
    c_bar: Annotated[float, Field(gt=0)] = 1.0  # and on those that pass it back in time
    value_weight: NonNegative = 1.0  # the weight of the value loss

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        defaults = super().defaults_for(game) | {"scale_inputs": True}
        if not isinstance(game, ForeignGame):
            return defaults
        rows = rows_that_fit(game, 256)
        sizes = {"num_envs": max(2, rows // 8), "rollout": 2 * rows, "minibatch": rows // 2}
        return defaults | sizes

    @property
    def training_options(self) -> dict[str, Any]:
        return {"temperature": 1.0}
