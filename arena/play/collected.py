"""Rollouts that were played elsewhere, served to a learner as if it were playing them."""

from collections.abc import Sequence
from typing import Any

from arena.arrays.device import Device
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame
from arena.contracts.learner import Context, Rollout
from arena.engine.cpu import working_clock
from arena.engine.environment import make_env
from arena.errors import ArenaError
from arena.formats.packing import pack, unpack
from arena.play.recorder import moved


def pack_rollout(rollout: Rollout) -> bytes:
    """From either device."""
    return pack("rollout", moved(vars(rollout), Device.of(rollout.row).get))


class Rerun(Context):
    """Its budget is the rollouts that it was given, unless its `seconds` run out first."""

    def __init__(
        self,
        game: AnyGame,
        rollouts: Sequence[bytes],
        seed: int,
        progress: tuple[float, float],
        seconds: float,
        device: Device,
    ) -> None:
        self.seed, self.device, self.opponents = seed, device, {}
        self._game, self._rollouts, self._progress = game, rollouts, progress
        self._served, self._deadline = 0, working_clock() + seconds

    @property
    def progress(self) -> float:
        start, end = self._progress
        return start + (end - start) * self._served / len(self._rollouts)

    def has_budget(self) -> bool:
        return self._served < len(self._rollouts) and working_clock() < self._deadline

    def collect(self, steps: int) -> Rollout:
        if self._served == len(self._rollouts):
            raise ArenaError(
                "with collectors, a learner must check its budget before each rollout."
            )
        arrays: dict[str, Any] = unpack("rollout", self._rollouts[self._served], "A rollout")
        arrays["observation"] = arrays["observation"].astype(self._game.spec.observation.base)
        self._served += 1
        return Rollout(**moved(arrays, self.device.put))

    def make_env(self, slots: int) -> Environment:
        return make_env(self._game, slots, device=self.device)
