"""AlphaZero's settings, with their defaults."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field

from arena import AnyGame, Game, Spec
from arena_agents.config import Count, NetworkConfig, NonNegative, Schedule, Share, Simulations


@dataclass(frozen=True, kw_only=True)
class AlphaZeroConfig(NetworkConfig):
    """Other defaults for the network's settings, and then the settings that AlphaZero adds."""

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
    candidates: Count = 16  # the most moves that a search tries at its root
    min_spread: Annotated[float, Field(gt=0, le=1)] = (
        1.0  # below 1, values are scaled by their spread
    )
    lookahead: bool = True  # a search in training plays every legal move at each new node
    samples: Annotated[int, Field(ge=0, le=1 << 16)] | None = None  # see `GuidedSearch`
    step_rewards: bool = False  # it maximises the sum of the rewards, instead of the final score
    auxiliary_weight: NonNegative = 0.0  # the weight of the loss on the game's auxiliary targets
    max_steps: Annotated[int, Field(ge=0)] = 0  # a training game is cut here, unless this is 0
    oracle: bool = (
        False  # the search sees the whole state, and the network follows with its own view
    )

    @property
    def predicts_scores(self) -> bool:
        return not self.step_rewards

    def value_count(self, spec: Spec) -> int:
        # Rewards need not sum to zero, even where the scores do.
        return 1 if spec.zero_sum and spec.teams == 2 and self.predicts_scores else len(spec.seats)

    def auxiliary_count(self, spec: Spec) -> int:
        return spec.auxiliary_targets if self.auxiliary_weight else 0

    def search_options(self, game: AnyGame) -> dict[str, Any]:
        options = {
            "discount": self.discount if self.step_rewards else None,
            "samples": self.samples,
        }
        return options if isinstance(game, Game) else options | {"lookahead": self.lookahead}
