"""The contract of a teacher, which chooses the tasks that a learner trains on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from arena.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """Gives a teacher all that it works with. A task is a point [dimensions] from 0 to 1.

    Attributes:
        ordered: [dimensions] bool: False for the `level`, a seed, whose near values are not alike.
        memory: What the teacher keeps, as plain data and arrays. It is stored with the learner.
        generator: The teacher's only source of randomness.
        progress: How much of the run has passed, from 0 to 1.
        play: `(tasks, games, untrained)` returns scores [tasks, games] from 0 to 1, without
            training: the learner's or, if `untrained`, those of random play.
        earlier: The last `memory` of the teacher of each run in the scenario's `tasks.earlier`.
    """

    ordered: Array
    memory: dict[str, Any]
    generator: np.random.Generator
    progress: float
    play: Callable[[Array, int, bool], Array]
    earlier: Sequence[Mapping[str, Any]] = ()

    def uniform(self, count: int) -> Array:
        """Return tasks [count, dimensions] drawn evenly from the whole space."""
        return self.generator.random((count, len(self.ordered)))


class Teacher(ABC):
    """Chooses the tasks that a learner trains on. Its constructor's keywords are its options.

    Attributes:
        uses_errors: Whether `observe` needs the errors of the learner's values.
    """

    uses_errors: ClassVar[bool] = False

    @abstractmethod
    def propose(self, lesson: Lesson, count: int) -> Array:
        """Return the next tasks [count, dimensions]."""

    def observe(self, lesson: Lesson, tasks: Array, scores: Array, errors: Array) -> None:  # noqa: B027
        """Take note of finished games: the learner's scores [games] from 0 to 1 on their tasks.

        `errors` [games] has each game's mean absolute advantage, or zeros unless it `uses_errors`.
        """
