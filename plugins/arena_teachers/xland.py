"""XLand's dynamic task generation (Open-Ended Learning Team, 2021)."""

from dataclasses import dataclass

import numpy as np

from arena import Array, Lesson, Teacher
from arena_teachers.fixed import Count, Share


@dataclass(frozen=True, kw_only=True)
class TaskFilter(Teacher):
    """After `every` games, tries `candidates` tasks `games` times, and teaches those that pass.

    A task passes if the learner's mean score is below `solved`; if random play's is below `easy`;
    and if the learner leads random play by `margin` in a share of `often` of the games. Where
    none passes, and for a share of `exploration`, tasks are drawn evenly.
    """

    every: Count = 30_000
    candidates: Count = 384
    games: Count = 4
    solved: Share = 0.9
    easy: Share = 0.7
    margin: Share = 0.1
    often: Share = 0.2
    exploration: Share = 0.1

    def propose(self, lesson: Lesson, count: int) -> Array:
        memory, tasks = lesson.memory, lesson.uniform(count)
        if memory.get("due", 0) <= 0:
            candidates = lesson.uniform(self.candidates)
            own, control = (lesson.play(candidates, self.games, each) for each in (False, True))
            leads = (own - control >= self.margin).mean(axis=1) >= self.often
            is_open = (own.mean(axis=1) < self.solved) & (control.mean(axis=1) < self.easy)
            memory |= {"passed": candidates[leads & is_open], "due": self.every}
        memory["due"] -= count
        if len(memory["passed"]):
            # A new level of a task that passed is as useful, and cannot be learnt by heart.
            chosen = (lesson.generator.random((count, 1)) >= self.exploration) & lesson.ordered
            tasks = np.where(chosen, lesson.generator.choice(memory["passed"], count), tasks)
        return tasks
