"""Teachers that take no notice of the learner."""

from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from arena import Array, Lesson, Teacher

Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Count: TypeAlias = Annotated[int, Field(ge=1, le=1_000_000)]


class Uniform(Teacher):
    """Draws every task evenly from the whole space, which is domain randomisation."""

    def propose(self, lesson: Lesson, count: int) -> Array:
        return lesson.uniform(count)


@dataclass(frozen=True, kw_only=True)
class Sequence(Teacher):
    """Cuts the first option's range into `parts`, and teaches each for an equal share of the run.

    A share of `replay` of the games goes to the parts before, as a remedy for forgetting.
    """

    parts: Annotated[int, Field(ge=2, le=64)] = 2
    replay: Share = 0.0

    def propose(self, lesson: Lesson, count: int) -> Array:
        tasks, now = lesson.uniform(count), min(int(lesson.progress * self.parts), self.parts - 1)
        past = lesson.generator.integers(max(now, 1), size=count)
        part = np.where(lesson.generator.random(count) < self.replay, past, now)
        tasks[:, 0] = (part + tasks[:, 0]) / self.parts
        return tasks
