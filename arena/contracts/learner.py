"""The contract of an agent plugin: something that trains, and the policies that it leaves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from arena.aliases import aliased_extras
from arena.arrays import Array, Device
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame
from arena.contracts.policy import Policy
from arena.contracts.spec import Spec
from arena.errors import ArenaError

NO_ROW = -1


@dataclass(frozen=True, kw_only=True)
class Rollout:
    """A stretch of play in every slot, aligned in time across all seats.

    Time 0 is not a step. It holds each seat's last decision of the rollout before, if its game
    went on, with the rewards since. So every decision meets its sequel in exactly one rollout.
    A learner may shape `rewards` in place; what is carried over is then shaped too.
    """

    # The learner's decisions, a row each. On a GPU there are also rows that `row` never names.
    observation: Array  # [rows, ...]
    mask: Array  # [rows, actions] bool
    action: Array  # [rows] of `spec.actions.dtype`
    extras: Mapping[str, Array]  # [rows, ...], as its policy gave them

    # Every seat, the opponents' too.
    row: Array  # [time, slots, seats] int32: the learner's decision there, or NO_ROW
    played: Array  # [time, slots, seats, ...]: the action, or -1 if there was none
    values: Array  # [time, slots, seats] float32: the actor's estimate; NaN if there is none
    rewards: Array  # [time, slots, seats] float32
    ended: Array  # [time, slots, seats] bool: the seat's game terminated or was truncated
    final_values: Array  # [time, slots, seats] float32: what truncation cost the learner
    outcomes: Array  # [time, slots, seats] float32: the scores where a game ended, else NaN

    def __post_init__(self) -> None:
        object.__setattr__(self, "extras", aliased_extras(self.extras))


@dataclass(frozen=True, kw_only=True)
class Demonstrations:
    """Decisions from recorded games, a row each."""

    observation: Array  # [rows, ...]
    mask: Array  # [rows, actions] bool
    action: Array  # [rows] of `spec.actions.dtype`
    seat: Array  # [rows] int
    scores: Array  # [rows, seats]: how that game ended


class Context(ABC):
    """What a learner may use during one spell of training."""

    seed: int
    device: Device  # that holds the rollouts; a GPU only if the agent takes `tensors`
    opponents: Mapping[str, Policy]

    @property
    @abstractmethod
    def progress(self) -> float:
        """How much of the whole run has passed, from 0 to 1. Schedules follow it."""

    @abstractmethod
    def has_budget(self) -> bool:
        """Whether to go on training."""

    @abstractmethod
    def collect(self, steps: int) -> Rollout:
        """Play about `steps` steps, summed over slots, with the learner's current policy."""

    @abstractmethod
    def make_env(self, slots: int) -> Environment:
        """An environment of the learner's own. Its steps are not counted."""


class Learner(ABC):
    """A policy in training. What it saves is plain data: dicts, lists, numbers, text, arrays."""

    slots: int
    """How many games it plays at once."""
    rollout: int = 0
    """Optional: the steps that it asks `collect` for. Collectors can then play for it elsewhere."""
    policy: Policy
    """How it plays while it trains, always with its current weights."""

    @abstractmethod
    def train(self, context: Context) -> Mapping[str, float]:
        """Learn while the context has budget, and return figures worth logging."""

    @abstractmethod
    def weights(self) -> dict[str, Any]:
        """What `Agent.player` needs to play as the learner now stands."""

    @abstractmethod
    def save(self) -> dict[str, Any]:
        """Everything that `restore` needs to carry on as if there had been no break."""

    @abstractmethod
    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`."""

    def save_for_play(self) -> dict[str, Any]:
        """Optional: a smaller `save` for collectors, who restore it only to use the `policy`."""
        return self.save()

    def imitate(self, shown: Demonstrations, seed: int) -> None:
        """Optional: before any training, learn to play like these decisions."""
        raise ArenaError("this agent cannot start from replays.")


class Agent(ABC):
    """A training method. The keyword arguments of its constructor are its settings."""

    tensors: ClassVar[bool] = False
    """Whether its learners can train on a GPU, where rollouts are torch tensors."""
    resizable_settings: ClassVar[tuple[str, ...]] = ()
    """The settings that decide how much memory it takes. They may change in the middle of a run."""

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        """Settings that suit this game better than the usual defaults do."""
        return {}

    @property
    def league_options(self) -> dict[str, Any]:
        """The options of its players when a league rates them or trains against them."""
        return {}

    @abstractmethod
    def learner(self, game: AnyGame, seed: int) -> Learner:
        """A new learner, whose first weights depend on the seed alone."""

    @abstractmethod
    def player(self, weights: dict[str, Any]) -> Callable[..., Policy]:
        """A factory `(game, *, options...)` of policies with frozen weights, like an opponent's."""

    def to_onnx(self, spec: Spec, weights: dict[str, Any]) -> bytes:
        """Optional: the policy as an ONNX model."""
        raise ArenaError("This player's agent cannot be exported to ONNX.")
