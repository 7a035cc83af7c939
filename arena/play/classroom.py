"""Spaces of tasks, and the classroom in which a teacher gives each slot its next one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arena.arrays import Array
from arena.contracts.game import Game
from arena.contracts.learner import Rollout
from arena.contracts.policy import Policy
from arena.contracts.teacher import Lesson, Teacher
from arena.engine.environment import CompiledEnvironment
from arena.errors import ArenaError
from arena.play.lineups import Uniform
from arena.play.rollouts import estimate_advantages
from arena.play.scheduler import Scheduler

LEVEL = "level"  # the option that seeds a generated map
DISCOUNT, GAE_LAMBDA = 0.99, 0.9  # of the advantages by which a task's error is measured
QUANTILES = {"low": 0.1, "median": 0.5, "high": 0.9}


@dataclass(frozen=True)
class TaskSpace:
    """The lowest and the highest value of some tunable options of a game."""

    game: Game
    ranges: Mapping[str, Sequence[float]]

    @property
    def ordered(self) -> Array:
        """Whether near values of each option [dimensions] make similar tasks."""
        return np.array([name != LEVEL for name in self.ranges])

    def tunables(self, tasks: Array) -> dict[str, Array]:
        """Return each option's values [tasks], for points [tasks, dimensions] from 0 to 1."""
        values = {}
        for (name, (low, high)), share in zip(self.ranges.items(), tasks.T, strict=True):
            whole = self.game.state[name].kind != "f"
            value = low + share * (high - low + whole)
            values[name] = np.minimum(np.floor(value), high).astype(int) if whole else value
        return values

    def held_out(self, count: int, seed: int) -> dict[str, Array]:
        """Return evenly drawn tasks, whose levels lie beyond those of training."""
        values = self.tunables(np.random.default_rng(seed).random((count, len(self.ranges))))
        if LEVEL in values:
            values[LEVEL] = int(self.ranges[LEVEL][1]) + 1 + np.arange(count)
        return values


def task_scheduler(
    game: Game, tunables: Mapping[str, Array], player: Policy, others: Policy, games: int
) -> Scheduler:
    """Return a scheduler for `games` games of each task, with `player` as the first team."""
    count = len(next(iter(tunables.values())))
    env = CompiledEnvironment(game, count * games)
    env.set_tunables(tunables)
    lineup = tuple("others" if team else "player" for team in game.spec.team_of_seat)
    return Scheduler(env, {"player": player, "others": others}, [lineup])


def play_tasks(scheduler: Scheduler, games: int, seed: int) -> Array:
    """Play those games, and return the first team's scores [tasks, games], 0 to 1."""
    env = scheduler.env
    scheduler.start_games(seed, np.arange(env.slots), np.zeros(env.slots, int))
    while env.acting.any():
        scheduler.step()
    worst, best = env.spec.score_range
    scores: Array = (env.outcomes[:, env.spec.seat_of_team[0]] - worst) / (best - worst)
    return scores.reshape(games, -1).T


def checked_tasks(teacher: Teacher, lesson: Lesson, count: int) -> Array:
    """Return a teacher's proposals, or refuse them."""
    tasks, shape = np.asarray(teacher.propose(lesson, count), float), (count, len(lesson.ordered))
    if tasks.shape != shape or not ((tasks >= 0) & (tasks <= 1)).all():
        raise ArenaError(f"its teacher must propose an array of shape {shape}, from 0 to 1.")
    return tasks


class Classroom:
    """Tells a teacher how each game ended, and asks it for more tasks, once after each rollout.

    A slot starts its next game by itself, so it always holds the task for that one too.
    """

    def __init__(self, teacher: Teacher, space: TaskSpace, saved: Mapping[str, Any]) -> None:
        self._teacher, self._space = teacher, space
        self._kept: dict[str, Any] = {"memory": {}, "earlier": []} | dict(saved)
        self._finished: list[Array] = []  # the tasks of this job's games

    def open(self, env: CompiledEnvironment, learner: Policy, seed: int, progress: float) -> None:
        """Begin a job. Then either `start` new games, or restore the last job's and `resume`."""
        self._env, self._learner, self._progress = env, learner, progress
        self._generator = np.random.default_rng(seed)

    def start(self, seed: int) -> None:
        """Start new games, each on a task of its own."""
        self._kept["next"] = checked_tasks(self._teacher, self._lesson(), self._env.slots)
        self._kept["playing"] = self._kept["next"].copy()
        self._kept["errors"] = np.zeros((self._env.slots, 2))  # their sum, and the decisions
        self.resume()
        self._env.reset(seed)

    def resume(self) -> None:
        """Give each slot the task for its next game."""
        self._kept |= {key: self._kept[key].copy() for key in ("next", "playing", "errors")}
        self._env.set_tunables(self._space.tunables(self._kept["next"]))

    def review(self, rollout: Rollout, progress: float) -> None:
        """Report the games that ended in a rollout, and replace the tasks that were taken up."""
        self._progress, get, kept = progress, self._env.device.get, self._kept
        rows, outcomes = get(rollout.row), get(rollout.outcomes)
        slots, times = np.nonzero(~np.isnan(outcomes[:, :, 0]).T)
        again = np.diff(slots, prepend=-1) == 0  # not the slot's first game to end
        errors = self._errors(rollout, rows, (times, slots), again)
        if not len(slots):
            return
        tasks: Array = np.where(again[:, None], kept["next"][slots], kept["playing"][slots])
        own: Array = (rows[:, slots] >= 0).max(axis=0)  # [ends, seats]: the learner's
        worst, best = self._env.spec.score_range
        scores = ((outcomes[times, slots] - worst) * own).sum(axis=1) / (best - worst)
        played, lesson = own.any(axis=1), self._lesson()
        scores = scores[played] / own.sum(axis=1)[played]
        self._teacher.observe(lesson, tasks[played], scores, errors[played])
        self._finished.append(tasks)
        slots = slots[~again]
        kept["playing"][slots] = kept["next"][slots]
        kept["next"][slots] = checked_tasks(self._teacher, lesson, len(slots))
        self.resume()

    def save(self) -> dict[str, Any]:
        """Return the teacher's memory and the slots' tasks, as plain data."""
        return self._kept

    def metrics(self) -> dict[str, float]:
        """Return where the tasks of this job's games lay."""
        values = self._space.tunables(np.vstack(self._finished)) if self._finished else {}
        return {
            f"task {name} {word}": float(np.quantile(column, share))
            for name, column in values.items()
            for word, share in QUANTILES.items()
            if name != LEVEL
        }

    def _errors(
        self, rollout: Rollout, rows: Array, ends: tuple[Array, Array], again: Array
    ) -> Array:
        """Return the mean absolute advantage [ends] of each game, over all of its rollouts."""
        if not self._teacher.uses_errors:
            return np.zeros(len(again))
        advantages = estimate_advantages(rollout, DISCOUNT, GAE_LAMBDA).advantages
        sizes = np.append(np.abs(self._env.device.get(advantages)), 0)[rows]
        steps = np.stack([sizes.sum(axis=2), (sizes > 0).sum(axis=2)], axis=2)  # [time, slots, 2]
        running = self._kept["errors"] + steps.cumsum(axis=0)
        totals, self._kept["errors"] = running[ends], running[-1].copy()
        self._kept["errors"][ends[1]] = running[-1, ends[1]] - totals  # a slot's last end stays
        totals -= again[:, None] * np.roll(totals, 1, axis=0)
        errors: Array = totals[:, 0] / np.maximum(totals[:, 1], 1)
        return errors

    def _lesson(self) -> Lesson:
        return Lesson(
            ordered=self._space.ordered,
            memory=self._kept["memory"],
            generator=self._generator,
            progress=self._progress,
            play=self._play,
            earlier=self._kept["earlier"],
        )

    def _play(self, tasks: Array, games: int, untrained: bool) -> Array:
        game, tunables = self._space.game, self._space.tunables(tasks)
        player = Uniform(game.spec.actions) if untrained else self._learner
        scheduler = task_scheduler(game, tunables, player, self._learner, games)
        return play_tasks(scheduler, games, int(self._generator.integers(1 << 62)))
