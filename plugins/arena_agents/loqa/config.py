"""LOQA's settings, with their defaults."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from arena_agents.config import Count, NonNegative, Schedule, Share
from arena_agents.ppo.config import PPOConfig


@dataclass(frozen=True, kw_only=True)
class LOQAConfig(PPOConfig):
    """Other defaults for PPO's settings, and then the settings that LOQA adds."""

    num_envs: Count = 256
    rollout: Count = 12_800  # best a whole number of games, since shaping stops at its end
    minibatch: Count = 4096
    learning_rate: Schedule = (2e-3, 0.0)
    discount: Share = 0.96
    gae_lambda: Share = 0.5
    entropy: Schedule = 0.0
    barrier: Schedule = (0.02, 0.004)  # retaliation is forgotten unless someone still defects

    shaping: NonNegative = 1.0  # the weight of shaping the opponent, against that of its own return
    shaping_decay: Share = 0.5  # how far back an action is taken to answer the opponent's
    # The temperature of the softmax by which the opponent is taken to choose, in units of return.
    rival_temperature: Annotated[float, Field(gt=0)] = 1.0
