"""NFSP's settings, with their defaults."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from arena_agents.config import Count, NetworkConfig, Schedule, Share


@dataclass(frozen=True, kw_only=True)
class NFSPConfig(NetworkConfig):
    """The settings that NFSP adds to those of its two networks."""

    num_envs: Count = 1024  # games played at once
    rollout: Count = 4096  # steps between updates, summed over the games
    minibatch: Count = 512  # rows in one gradient step
    replay_ratio: Annotated[float, Field(gt=0, le=1000)] = 1.0  # rows trained on, for each played
    anticipation: Annotated[float, Field(gt=0, le=1)] = 0.1  # the share of best-response games
    exploration: Schedule = (0.06, 0.001)  # the best response's chance of a random action
    discount: Share = 1.0
    buffer: Count = 65_536  # the newest transitions, from which the best response learns
    reservoir: Count = 524_288  # an even sample of its actions, from which the average learns
    target_every: Count = 4  # rollouts between copies of the Q-network
