"""The settings that all the built-in agents share. Reading them does not import torch."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np
from pydantic import AfterValidator, Field

from arena import AnyGame, ArenaError, Continuous, Spec, find_registered, suggest
from arena_agents.boards import ActionLayout

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
NonNegative: TypeAlias = Annotated[float, Field(ge=0)]
Count: TypeAlias = Annotated[int, Field(ge=1, le=1 << 24)]
Schedule: TypeAlias = NonNegative | tuple[NonNegative, NonNegative]  # a constant, or [start, end]
Simulations: TypeAlias = Annotated[int, Field(ge=0, le=1 << 20)]  # 0 means no search

BUILT_IN_NETWORKS = ("mlp", "resnet", "cnn", "mobilenet", "attention")  # cnn is for images
BUILT_IN_LOSSES = ("filtered_cloning", "lucy_skg", "mapo_lso")
# A Gaussian's log standard deviation is INITIAL_LOG_STD + R * tanh(output / R), for R as below.
INITIAL_LOG_STD, LOG_STD_RANGE = -0.7, 2.5


def known_name(kind: str, built_in: tuple[str, ...], name: str) -> str:
    """Return the name of a network or a loss as it is stored, or raise if nothing has it."""
    if (normal := name.strip().lower().replace("-", "_")) in built_in:
        return normal
    try:
        find_registered(kind, name)
    except ArenaError as error:
        if ":" in name:
            raise
        hint = f"{suggest(name, built_in)} " * bool(built_in)
        raise ArenaError(
            f"there is no {kind} '{name}'. {hint}Your own is FILE.py:NAME, or a plugin's name."
        ) from error
    return name if ":" in name else name.lower()


NetworkName: TypeAlias = Annotated[
    str, AfterValidator(partial(known_name, "network", BUILT_IN_NETWORKS))
]
LossName: TypeAlias = Annotated[str, AfterValidator(partial(known_name, "loss", BUILT_IN_LOSSES))]


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    """The settings of a policy-and-value network and of its optimiser.

    Its class says how the outputs are read.
    """

    action_values: ClassVar[bool] = False  # the policy's outputs are Q, or its advantages
    plays_greedily: ClassVar[bool] = False  # it has learnt no mixed strategy, as with Q
    squashes_actions: ClassVar[bool] = False  # a continuous action is the tanh of its sample
    learns_values: ClassVar[bool] = True  # or else its value is taken to be 0

    network: NetworkName = "mlp"
    width: Annotated[int, Field(ge=1, le=4096)] = 128  # units in a layer, or channels
    depth: Annotated[int, Field(ge=1, le=64)] = 2  # hidden layers, or residual blocks
    optimiser: Literal["adam", "soap"] = "adam"
    learning_rate: Schedule = (2e-3, 1e-4)
    weight_decay: Share = 0.0
    max_gradient_norm: NonNegative = 1.0
    play_simulations: Simulations = 0  # the default size of its snapshots' searches
    scale_inputs: bool = False  # an MLP standardises its features, as random play shows them
    action_layout: ActionLayout = "plane"  # how a mobilenet's actions lie on the board

    @property
    def predicts_scores(self) -> bool:
        """Whether its values are final scores, kept in range by a tanh, rather than returns."""
        return False

    @property
    def centres_advantages(self) -> bool:
        """Whether its `action_values` are advantages, to be centred and added to the value."""
        return False

    @property
    def memory_size(self) -> int:
        """The length of the recurrent state that is kept between a seat's turns."""
        return 0

    def value_count(self, spec: Spec) -> int:
        """Return how many value outputs follow the policy's. The first is the observing seat's."""
        return 1

    def auxiliary_count(self, spec: Spec) -> int:
        """Return how many outputs follow the values, to foresee the game's auxiliary targets."""
        return 0

    def search_options(self, game: AnyGame) -> dict[str, Any]:
        """Return the keywords of a `GuidedSearch` that its values suit."""
        return {}


def scheduled(schedule: Schedule, progress: float) -> float:
    """Return a linear schedule's value once `progress` (0 to 1) of the run has passed."""
    start, end = schedule if isinstance(schedule, tuple) else (schedule, schedule)
    return start + (end - start) * progress


def return_scale(spec: Spec) -> float:
    """Return the unit in which a network predicts returns, which keeps them near -1 to 1."""
    return float(max(map(abs, spec.score_range)))


def policy_size(spec: Spec) -> int:
    """Return the number of policy outputs: logits, or means and standard deviations."""
    return spec.actions.count * (2 if isinstance(spec.actions, Continuous) else 1)


def is_image(part: np.dtype[Any]) -> bool:
    """Return whether an array of an observation is an image: bytes, and larger than any board."""
    return part.base == np.uint8 and len(part.shape) in (2, 3) and sorted(part.shape)[-2] >= 24
