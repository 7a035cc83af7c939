"""Prioritised level replay (Jiang et al., 2021), with generated levels as in DRED (2024)."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from arena import Array, Lesson, Teacher
from arena_teachers.fixed import Count, Share


def priorities(errors: Array, ages: Array, temperature: float, staleness: float) -> Array:
    """Return the chance of each level: mostly by the rank of its error, and partly by its age."""
    by_rank = np.empty(len(errors))
    by_rank[np.argsort(-errors)] = np.arange(1.0, 1 + len(errors)) ** (-1 / temperature)
    by_age = ages / ages.sum() if ages.any() else 1 / len(ages)
    chances: Array = (1 - staleness) * by_rank / by_rank.sum() + staleness * by_age
    return chances


@dataclass(frozen=True, kw_only=True)
class LevelReplay(Teacher):
    """Keeps the `buffer` tasks with the largest errors, and plays them for a share of `replay`.

    The other games are new tasks or, given a number of `levels`, come from so many fixed ones.
    With `generated`, a share of those that grows to this is made by interpolating between two fixed
    ones, and is kept only if the learner scores on it.
    """

    uses_errors: ClassVar[bool] = True

    buffer: Count = 4000
    replay: Share = 0.8
    # Hundreds of games are drawn at once, so the paper's 0.1 would fill them all with one level.
    temperature: Annotated[float, Field(ge=0.05)] = 1.5
    staleness: Share = 0.3
    levels: Count | None = None
    generated: Share = 0.0

    def propose(self, lesson: Lesson, count: int) -> Array:
        memory, generator, tasks = lesson.memory, lesson.generator, lesson.uniform(count)
        if self.levels:
            if "originals" not in memory:
                memory["originals"] = lesson.uniform(self.levels)
            first, second = generator.choice(memory["originals"], (2, count))
            between = first + generator.random((count, 1)) * (second - first)
            made = generator.random((count, 1)) < self.generated * lesson.progress
            tasks = np.where(made, between, first)
        if len(memory.get("tasks", ())):
            ages = memory["games"] - memory["played"]
            chances = priorities(memory["errors"], ages, self.temperature, self.staleness)
            again = generator.random(count) < self.replay
            tasks[again] = generator.choice(memory["tasks"], again.sum(), p=chances)
        return tasks

    def observe(self, lesson: Lesson, tasks: Array, scores: Array, errors: Array) -> None:
        memory = lesson.memory
        memory["games"] = memory.get("games", 0) + len(tasks)
        admitted = np.ones(len(tasks), bool)
        if self.levels and self.generated:
            known = np.vstack([memory["originals"], memory.get("tasks", tasks[:0])])
            admitted = (scores > 0) | np.isin(tasks.sum(axis=1), known.sum(axis=1))
        new = {"tasks": tasks, "errors": errors, "played": np.full(len(tasks), memory["games"])}
        rows = {k: np.concatenate([v[admitted], memory.get(k, v[:0])]) for k, v in new.items()}
        _, newest = np.unique(rows["tasks"].sum(axis=1), return_index=True)  # a sum names a task
        kept = newest[np.argsort(-rows["errors"][newest])[: self.buffer]]
        memory |= {key: column[kept] for key, column in rows.items()}
