"""ALP-GMM (Portelas et al., 2019), and Meta-ACL's reuse of earlier curricula (AGAIN, 2020)."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from arena import Array, Lesson, Teacher
from arena_teachers.fixed import Count, Share

WINDOW, HISTORY, SIZES = 500, 4000, (2, 4, 7, 10)  # games in a fit and before it; Gaussians
EXAM_TASKS, EXAM_GAMES, NEIGHBOURS = 64, 4, 3
STAGES = 20  # of a run. A curriculum keeps one mixture for each, and an exam follows each


@dataclass(frozen=True, kw_only=True)
class AlpGmm(Teacher):
    """Fits Gaussians to the tasks and their learning progress, and draws from those with most.

    It fits anew after `every` games, and a share of `exploration` is drawn evenly. Given earlier
    runs, it finds those whose learners began most like this one, and draws a share of `reuse` as
    the teacher of the best of them did.
    """

    every: Count = 8000
    exploration: Share = 0.2
    reuse: Share = 0.5

    def propose(self, lesson: Lesson, count: int) -> Array:
        memory, tasks, luck = lesson.memory, lesson.uniform(count), lesson.generator.random(count)
        mixtures = [(memory.get("curriculum", [None])[-1], luck >= self.exploration)]
        if "model" in memory:
            theirs = lesson.earlier[memory["model"]]["curriculum"]
            mixtures.append((theirs[min(_stage(lesson), len(theirs) - 1)], luck > 1 - self.reuse))
        for mixture, chosen in mixtures:
            if mixture:
                tasks[np.ix_(chosen, lesson.ordered)] = draw(
                    mixture, chosen.sum(), lesson.generator
                )
        return tasks

    def observe(self, lesson: Lesson, tasks: Array, scores: Array, errors: Array) -> None:
        memory, games = lesson.memory, np.c_[tasks[:, lesson.ordered], scores]
        memory["games"] = np.vstack([memory.get("games", games[:0]), games])[-HISTORY - WINDOW :]
        memory["new"] = memory.get("new", 0) + len(games)
        if memory["new"] < self.every or len(memory["games"]) < 2 * WINDOW or games.shape[1] < 2:
            return
        mixture, stage = fit(memory["games"], lesson.generator), _stage(lesson)
        curriculum, memory["new"] = memory.setdefault("curriculum", []), 0
        if 0 < len(curriculum) <= stage:
            self._examine(lesson)
        curriculum[stage:] = [mixture] * max(1, stage + 1 - len(curriculum))

    def _examine(self, lesson: Lesson) -> None:
        """Test the learner on fixed tasks. By its first exam, choose whose curriculum to follow."""
        tasks = np.random.default_rng(0).random((EXAM_TASKS, len(lesson.ordered)))
        lesson.memory["last_exam"] = scores = lesson.play(tasks, EXAM_GAMES, False).mean(axis=1)
        first = lesson.memory.setdefault("first_exam", scores)
        gaps = {
            n: np.linalg.norm(each["first_exam"] - first)
            for n, each in enumerate(lesson.earlier)
            if "first_exam" in each
        }
        if alike := sorted(gaps, key=gaps.__getitem__)[: min(NEIGHBOURS, (len(gaps) + 1) // 2)]:
            lesson.memory["model"] = max(alike, key=lambda n: lesson.earlier[n]["last_exam"].mean())


def _stage(lesson: Lesson) -> int:
    return min(int(lesson.progress * STAGES), STAGES - 1)


def fit(games: Array, generator: np.random.Generator) -> dict[str, Array]:
    """Return the mixture with the lowest AIC, for the newest of `games` [rows, task and score].

    A game's learning progress is how far its score is from that of the nearest earlier task.
    """
    earlier, recent = games[:-WINDOW], games[-WINDOW:]
    _, nearest = KDTree(earlier[:, :-1]).query(recent[:, :-1])
    points = np.c_[recent[:, :-1], np.abs(recent[:, -1] - earlier[nearest, -1])]
    settings = {"reg_covar": 1e-3, "max_iter": 20, "init_params": "random_from_data"}
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        threadpool_limits(1),
    ):
        fitted = [
            GaussianMixture(size, random_state=generator.integers(1 << 31), **settings).fit(points)
            for size in SIZES
        ]
    best = min(fitted, key=lambda each: each.aic(points))
    progress = best.means_[:, -1].clip(1e-9)
    roots = np.linalg.cholesky(best.covariances_[:, :-1, :-1])
    return {"weights": progress / progress.sum(), "means": best.means_[:, :-1], "roots": roots}


def draw(mixture: dict[str, Any], count: int, generator: np.random.Generator) -> Array:
    """Return points [count, dimensions] from a mixture, held within the space."""
    chosen = generator.choice(len(mixture["weights"]), count, p=mixture["weights"])
    noise = generator.normal(size=(count, mixture["means"].shape[1], 1))
    points: Array = mixture["means"][chosen] + (mixture["roots"][chosen] @ noise)[..., 0]
    return points.clip(0, 1)
