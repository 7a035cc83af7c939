"""AlphaZero's settings."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from arena import AnyGame, Learner, Spec
from arena_agents.settings import Amount, Count, NetworkAgent, Schedule, Share, Simulations

ROLLOUT_CELLS, BUFFER_BYTES = 1 << 24, 1 << 29


@dataclass(frozen=True, kw_only=True)
class AlphaZero(NetworkAgent):
    """Searches before each move, and trains its network to predict what the searches found.

    `learning_rate` is a number, or [start, end] over the run.
    """

    predicts_scores: ClassVar[bool] = True
    resizable_settings: ClassVar[tuple[str, ...]] = ("num_envs", "rollout", "minibatch", "buffer")

    depth: Annotated[int, Field(ge=1, le=64)] = 3
    optimiser: Literal["adam", "soap"] = "soap"
    learning_rate: Schedule = (8e-3, 0.0)
    weight_decay: Share = 0.05
    play_simulations: Simulations = 200

    simulations: Annotated[int, Field(ge=2, le=1 << 16)] = 16  # for each move in training
    value_scale: Amount = 0.2  # how far the search's values outweigh the network's policy
    league_simulations: Simulations = 0  # when its snapshots spar or are rated
    num_envs: Count = 1024  # games played at once
    rollout: Count = 16_384  # steps between spells of updates, summed over the slots
    buffer: Count = 524_288  # the most positions kept for training
    minibatch: Count = 1024
    replay_ratio: Annotated[float, Field(gt=0, le=1000)] = 5.0  # how often a position is trained on
    exploration: Share = 0.06  # the chance of a random move
    opening: Annotated[int, Field(ge=0)] = 4  # steps over which that chance falls from 1
    td_lambda: Share = 0.9  # how far value targets follow the game, rather than one search
    value_weight: Amount = 2.0

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        # A rollout's masks and policies have a column for every action, and a buffer's do not.
        rollout = min(cls.rollout, ROLLOUT_CELLS // game.spec.actions.count)
        buffer = min(cls.buffer, BUFFER_BYTES // game.spec.observation.itemsize)
        sizes = {"num_envs": max(1, rollout // 16), "rollout": rollout, "buffer": buffer}
        return super().defaults_for(game) | sizes

    @property
    def league_options(self) -> dict[str, Any]:
        return {"simulations": self.league_simulations}

    def value_count(self, spec: Spec) -> int:
        return 1 if spec.zero_sum and spec.teams == 2 else len(spec.seats)

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.alphazero.learner import AlphaZeroLearner

        return AlphaZeroLearner(self, game, seed)
