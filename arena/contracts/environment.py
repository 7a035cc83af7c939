"""The batched environment: what the scheduler sees of any game."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from arena.arrays import CPU, Array, Device
from arena.contracts.spec import Spec
from arena.errors import ArenaError

# A compiled game takes this for an action, and ends. No slip of a player's comes near it.
RESIGN = -2_000_000_011


class Environment(ABC):
    """Steps a batch of games together. Each game has a slot, which is its index in the batch.

    Each step overwrites the arrays. Where a game is `over`, the arrays from `acting` to `steps`
    already show the slot's next game, and those from `rewards` on describe the step that ended it.

    Attributes:
        spec: The game's `Spec`.
        slots: The number of games in the batch.
        device: The `Device` that holds the arrays, and those given to `step` and `fork`.
        action_repeat: How often a compiled game's `step` plays the same actions, summing their
            rewards. It stops early if the game ends, or if an acting seat's action is not legal.
        acting: [slots, seats] bool: the seats that must act now.
        observations: [slots, seats, ...], valid for acting seats.
        masks: [slots, seats, actions] bool, True where legal, valid for acting seats.
        keys: [slots] uint64: each game's random key, from the seed and the game's number.
        steps: [slots] int64: the steps played in each game.
        rewards: [slots, seats] float32: the rewards of the last step.
        terminated: [slots, seats] bool: the seat's game ended, or the seat was eliminated.
        truncated: [slots, seats] bool: the step limit cut the seat's game short.
        final_observations: [slots, seats, ...]: the last observation, valid where truncated.
        over: [slots] bool: the last step finished the game.
        outcomes: [slots, seats] float32: the final scores, valid where over.
        terms: [slots, seats, reward terms] float32: what the last step added to each reward term.
        born: [slots, seats] bool: the last step began a new life. Only if the spec `respawns`.
    """

    spec: Spec
    slots: int
    device: Device = CPU
    action_repeat: int = 1
    acting: Array
    observations: Array
    masks: Array
    keys: Array
    steps: Array
    rewards: Array
    terminated: Array
    truncated: Array
    final_observations: Array
    over: Array
    outcomes: Array
    terms: Array
    born: Array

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
        """Return independent copies of the games in `slots`, which stand idle once they end.

        Their future chance comes from `keys` ([copies] uint64). Given `seats` ([copies] int),
        all that the seat cannot see is dealt anew.
        """

    @abstractmethod
    def observe_all(self) -> Array:
        """Return every seat's observation [slots, seats, ...], acting or not, over or not."""

    def global_state(self, slots: Array, seats: Array) -> Array:
        """Return the whole game [rows, features] from the side of each of `seats` [rows].

        Unless the game has a rule for it, that is all the observations, from the seat's own on.
        """
        count = len(self.spec.seats)
        order = (seats[:, None] + self.device.arange(count)) % count
        return self.spec.flatten(self.observe_all()[slots[:, None], order]).reshape(len(slots), -1)

    def term_totals(self) -> Array:
        """Return a compiled game's running totals [slots, seats, reward terms]."""
        raise ArenaError(f"'{self.spec.name}' is not compiled, so it has no totals of its terms.")

    def set_tunables(self, values: Mapping[str, Any]) -> None:
        """Give games that start from now on their own values [tasks, ...] of some tunables.

        Game number `n` gets those of task `n % tasks`. The values must be ones that the game's
        options allow.
        """
        raise ArenaError(f"'{self.spec.name}' is not compiled, so it has no tunables.")

    def state(self, slot: int) -> Any:
        """Return a copy of a slot's state as its rules read it. A foreign game may give None."""
        return None

    def check(self) -> None:  # noqa: B027
        """On a GPU, wait for the steps so far, and raise any fault that they met."""

    def frame(self, slot: int) -> Array | str | None:
        """Return a foreign game's own picture ([height, width, 3] uint8) or text, if any."""
        return None

    def frame_for(self, slot: int, seat: int) -> Array | str | None:
        """Return the `frame` that a person in this seat may see. By default it is the same."""
        return self.frame(slot)

    @abstractmethod
    def save(self) -> dict[str, Any]:
        """Return the unfinished games, as plain data and arrays."""

    @abstractmethod
    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`, with the same number of slots."""
