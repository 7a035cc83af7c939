"""The contract of a player: a batch of decisions at a time."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from arena.aliases import aliased_extras
from arena.arrays import Array, Device
from arena.contracts.environment import Environment


@dataclass(frozen=True, kw_only=True)
class Request:
    """The seats that one policy must act for, a row each. Borrowed until the next step."""

    observation: Array  # [rows, ...]
    mask: Array  # [rows, actions] bool, True where legal
    seat: Array  # [rows] int
    start: Array  # [rows] bool: the seat's first decision of this game
    key: Array  # [rows] uint64: the only source of randomness, so that play is reproducible
    memory: Array  # [rows, memory_size] float32, zero at the start
    training: bool = False  # in training games, varied play is worth more than the best play
    simulator: Environment | None = None  # a copy of each row's game, if the policy `searches`
    global_state: Array | None = None  # [rows, features], in training, if the policy uses it


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A policy's answer, row for row."""

    action: Array  # [rows] of `spec.actions.dtype`
    memory: Array | None = None  # [rows, memory_size] float32
    # [rows, actions] float32: what the action was drawn from or, if the policy searches or is
    # deterministic, how much it likes each one.
    probabilities: Array | None = None
    value: Array | None = None  # [rows] float32: the return that the seat expects
    extras: Mapping[str, Array] = field(default_factory=dict)  # [rows, ...], kept in rollouts

    def __post_init__(self) -> None:
        object.__setattr__(self, "extras", aliased_extras(self.extras))


class Policy(ABC):
    """Anything that plays: a bot, a network, a search."""

    memory_size: int = 0
    """How many numbers the scheduler keeps for each seat between its turns."""
    deterministic: bool = False
    """Whether it ignores its keys outside training. Such policies get random openings."""
    searches: bool = False
    """Whether it needs `Request.simulator`."""
    uses_global_state: bool = False
    """Whether it needs `Request.global_state` while it trains, as a centralised critic does."""
    starts_program: ClassVar[bool] = False
    """Whether it runs another program. A scenario may name it only if the user allows that."""
    tensors: bool = False
    """Whether it also takes torch tensors on a GPU, and then answers in them without waiting.

    Others get NumPy copies there. On a GPU, the answers to some rows are dropped.
    """

    @abstractmethod
    def act(self, request: Request) -> Decision:
        """Choose a legal action for each row."""

    def evaluate(self, request: Request) -> Array:
        """[rows] values of positions that a step limit cut short. There is no simulator."""
        value = None if self.searches else self.act(request).value
        return (
            Device.of(request.seat).zeros(len(request.seat), np.float32) if value is None else value
        )
