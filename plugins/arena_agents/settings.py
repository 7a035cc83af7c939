"""Settings that the agents share. Reading them does not import torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np
from pydantic import Field

from arena import Agent, AnyGame, Continuous, Policy, Spec

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Amount: TypeAlias = Annotated[float, Field(ge=0)]
Count: TypeAlias = Annotated[int, Field(ge=1, le=1 << 24)]
Schedule: TypeAlias = Amount | tuple[Amount, Amount]  # a constant, or [start, end] of the run
Simulations: TypeAlias = Annotated[int, Field(ge=0, le=1 << 20)]  # 0: the bare network


def scheduled(schedule: Schedule, progress: float) -> float:
    """A schedule's value once `progress` (0 to 1) of the run has passed."""
    start, end = schedule if isinstance(schedule, tuple) else (schedule, schedule)
    return start + (end - start) * progress


def return_scale(spec: Spec) -> float:
    """A network's values are returns in this unit, which keeps them near -1 to 1."""
    return float(max(map(abs, spec.score_range)))


def policy_outputs(spec: Spec) -> int:
    """A logit for each option or, for continuous actions, the means and then the log spreads."""
    return spec.actions.count * (2 if isinstance(spec.actions, Continuous) else 1)


def is_image(part: np.dtype[Any]) -> bool:
    """Whether an array of an observation is a picture: bytes, and larger than any board."""
    return part.base == np.uint8 and len(part.shape) in (2, 3) and sorted(part.shape)[-2] >= 24


@dataclass(frozen=True, kw_only=True)
class NetworkAgent(Agent):
    """An agent whose snapshots are a policy-and-value network."""

    tensors: ClassVar[bool] = True
    predicts_scores: ClassVar[bool] = False
    """Whether its values are scores, kept in their range by a tanh, rather than returns."""

    network: Literal["mlp", "resnet", "cnn"] = "mlp"  # cnn: strided convolutions, for images
    width: Annotated[int, Field(ge=1, le=4096)] = 128  # units a layer, or a resnet's channels
    depth: Annotated[int, Field(ge=1, le=64)] = 2  # hidden layers, or residual blocks
    optimiser: Literal["adam", "soap"] = "adam"
    learning_rate: Schedule = (2e-3, 1e-4)
    weight_decay: Share = 0.0
    max_gradient_norm: Amount = 1.0
    play_simulations: Simulations = 0  # what its snapshots search with, unless told otherwise

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        return (
            {"network": "cnn", "depth": 1}
            if any(map(is_image, game.spec.observed.values()))
            else {}
        )

    @property
    def memory_size(self) -> int:
        """How many numbers its network keeps between a seat's turns."""
        return 0

    def value_count(self, spec: Spec) -> int:
        """How many values follow the logits. The first is that of the seat that observes."""
        return 1

    def player(self, weights: dict[str, Any]) -> Callable[..., Policy]:
        from arena_agents.policies import frozen_player

        return frozen_player(self, weights)

    def to_onnx(self, spec: Spec, weights: dict[str, Any]) -> bytes:
        from arena_agents.exporting import to_onnx

        return to_onnx(spec, self, weights)
