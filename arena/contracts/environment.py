"""The batched environment: what the scheduler sees of any game."""

from abc import ABC, abstractmethod
from typing import Any

from arena.arrays import CPU, Array, Device
from arena.contracts.spec import Spec


class Environment(ABC):
    """Many games, one a slot, stepped together. The arrays are overwritten by each step."""

    spec: Spec
    slots: int
    device: Device = CPU  # that holds the arrays, and takes those given to `step` and `fork`

    # The games as they stand.
    acting: Array  # [slots, seats] bool
    observations: Array  # [slots, seats, ...], for acting seats
    masks: Array  # [slots, seats, actions] bool, True where legal, for acting seats
    keys: Array  # [slots] uint64: the game's random key, from the seed and the game's number
    steps: Array  # [slots] int64: steps played in this game

    # What the last step did. Where `over`, the arrays above already show the slot's next game.
    rewards: Array  # [slots, seats] float32
    terminated: Array  # [slots, seats] bool: the seat's game ended, or the seat was eliminated
    truncated: Array  # [slots, seats] bool: the step limit cut the seat's game short
    final_observations: Array  # [slots, seats, ...], where truncated
    over: Array  # [slots] bool
    outcomes: Array  # [slots, seats] float32, where over
    terms: Array  # [slots, seats, reward terms] float32, if there are any: what each has gained

    @abstractmethod
    def reset(self, seed: int, numbers: Array | None = None) -> None:
        """Start new games.

        By default slot `s` plays games `s`, `s + slots` and so on without end. Given `numbers`
        ([up to slots] int), the first slots play those games, and a slot with no game left
        stands idle: no seat acts in it.
        """

    @abstractmethod
    def step(self, actions: Array) -> None:
        """Play `actions` ([slots, seats] of `spec.actions.dtype`) for the acting seats."""

    @abstractmethod
    def fork(self, slots: Array, keys: Array, seats: Array | None = None) -> "Environment":
        """Independent copies of the games in `slots`, which stand idle once they end.

        Their future chance comes from `keys` ([copies] uint64). Given `seats` ([copies] int),
        all that the seat cannot see is dealt anew.
        """

    @abstractmethod
    def observe_all(self) -> Array:
        """[slots, seats, ...]: what every seat sees now, acting or not, even in a finished game."""

    def global_state(self, slots: Array, seats: Array) -> Array:
        """[rows, features]: the whole game, from each seat's side.

        Unless the game has a rule for it, that is all the observations, from the seat's own on.
        """
        count = len(self.spec.seats)
        order = (seats[:, None] + self.device.arange(count)) % count
        return self.spec.flatten(self.observe_all()[slots[:, None], order]).reshape(len(slots), -1)

    def state(self, slot: int) -> Any:
        """A copy of a compiled game's state, read as its rules read it. None in a foreign game."""
        return None

    def check(self) -> None:  # noqa: B027
        """On a GPU, wait for the steps so far, and raise any fault that they met."""

    def frame(self, slot: int) -> Array | str | None:
        """A foreign game's own picture ([height, width, 3] uint8) or text, if it has one."""
        return None

    @abstractmethod
    def save(self) -> dict[str, Any]:
        """The unfinished games, as plain data and arrays."""

    @abstractmethod
    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`, with the same number of slots."""
