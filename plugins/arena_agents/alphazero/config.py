"""AlphaZero's settings, with their defaults."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from arena import Spec
from arena_agents.config import Count, NetworkConfig, NonNegative, Schedule, Share, Simulations


@dataclass(frozen=True, kw_only=True)
class AlphaZeroConfig(NetworkConfig):
    """Other defaults for the network's settings, and then the settings that AlphaZero adds."""

    predicts_scores: ClassVar[bool] = True

    depth: Annotated[int, Field(ge=1, le=64)] = 3
    optimiser: Literal["adam", "soap"] = "soap"
    learning_rate: Schedule = (8e-3, 0.0)
    weight_decay: Share = 0.05
    play_simulations: Simulations = 200

    simulations: Annotated[int, Field(ge=2, le=1 << 16)] = 16  # for each move in training
    value_scale: NonNegative = 0.2  # how far the search's values outweigh the network's policy
    league_simulations: Simulations = 0  # when its snapshots are rated or trained against
    num_envs: Count = 1024  # games played at once
    rollout: Count = 16_384  # steps between updates, summed over the games
    buffer: Count = 524_288  # the most positions kept for training
    minibatch: Count = 1024  # positions in one gradient step
    replay_ratio: Annotated[float, Field(gt=0, le=1000)] = 5.0  # times a position is trained on
    exploration: Share = 0.06  # the chance of a random move
    opening: Annotated[int, Field(ge=0)] = 4  # a game's first steps, as that chance falls from 1
    td_lambda: Share = 0.9  # how far value targets follow the game, rather than one search
    value_weight: NonNegative = 2.0  # the weight of the value loss
    discount: Share = 1.0  # below 1, a result counts for less with each step, so it hurries to win

    def value_count(self, spec: Spec) -> int:
        return 1 if spec.zero_sum and spec.teams == 2 else len(spec.seats)
