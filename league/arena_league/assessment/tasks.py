"""Judging runs on held-out tasks: mastery, normalised percentiles, forgetting and transfer."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linprog

from arena import ArenaError, Array, Policy, load_game, load_player
from arena.contracts.game import compiled
from arena.errors import type_checked
from arena.formats.replay import ReplayWriter
from arena.formats.reports import Report
from arena.play.classroom import TaskSpace, play_tasks, task_scheduler
from arena.play.replays import ReplayRecorder
from arena_league.assessment.comparison import best_policy
from arena_league.scenario.model import Tasks
from arena_league.store.folder import RunFolder

PERCENTILES, RESAMPLES, MAX_GAMES = (0, 10, 20, 30, 40, 50), 2000, 1 << 18


@dataclass(frozen=True, kw_only=True)
class TaskReport(Report):
    """How runs do on tasks that they never trained on.

    Attributes:
        tasks: Each option's value in each task.
        teachers: For each teacher with its options: `teacher`, `runs`, the share `mastered` with
            its interval's `low` and `high`, the normalised `percentiles` 0 to 50, and `scores`
            [runs][tasks]. One that teaches a sequence also has `lifelong`.
    """

    tasks: dict[str, list[float]]
    teachers: list[dict[str, Any]]


@type_checked
def tasks(
    runs: Sequence[str | os.PathLike[str]],
    *,
    count: int = 500,
    games: int = 8,
    mastery: float = 0.75,
    seed: int = 0,
    save: str | os.PathLike[str] | None = None,
) -> TaskReport:
    """Play each run's best `games` times on each of `count` held-out tasks.

    A mean score of `mastery`, from 0 to 1, masters a task, beside the co-player that suits the
    run least. With `save`, that folder gets a replay of the first run on each task.
    """
    if not (runs and count > 0 and 0 < count * games <= MAX_GAMES and 0 <= mastery <= 1):
        raise ArenaError(f"Give runs, 1 to {MAX_GAMES:,} games in all, and a mastery from 0 to 1.")
    folders = [RunFolder(Path(run)) for run in runs]
    scenarios = [folder.scenario() for folder in folders]
    plans = [each.tasks for each in scenarios if each.tasks and each.game == scenarios[0].game]
    if len(plans) < len(runs) or any(plan.space != plans[0].space for plan in plans):
        raise ArenaError("Every run must have `tasks` in its scenario, of one game and one space.")
    game = compiled(load_game(scenarios[0].game), "A space of tasks")
    space = TaskSpace(game, plans[0].space)
    held_out, policies = space.held_out(count, seed), [best_policy(game, f.path) for f in folders]
    others = [load_player(game, "random"), *policies[: len(runs) * (game.spec.teams > 1)]]

    def mean_scores(policy: Policy, other: Policy = others[0]) -> Array:
        scheduler = task_scheduler(game, held_out, policy, other, games)
        means: Array = play_tasks(scheduler, games, seed).mean(axis=1)
        return means

    def by_part(run: RunFolder, plan: Tasks) -> list[Array]:
        part, names = _part_of_each(plan, held_out), _after_each_part(run, plan.teacher["parts"])
        members = np.equal.outer(part, range(plan.teacher["parts"]))  # [tasks, parts]
        return [
            mean_scores(load_player(game, name)) @ members / members.sum(axis=0).clip(1)
            for name in names
        ]

    table = np.array([[mean_scores(policy, other) for other in others] for policy in policies])
    scores, relative, teachers = table.min(axis=1), normalised(table), []
    names = [",".join(f"{k}={v}" for k, v in plan.teacher.items()) for plan in plans]
    for teacher in dict.fromkeys(names):
        own = [index for index, name in enumerate(names) if name == teacher]
        low, high = interval(mastered := scores[own] >= mastery, seed)
        row: dict[str, Any] = {
            "teacher": teacher.removeprefix("name="),
            "runs": [os.fspath(runs[index]) for index in own],
            "mastered": float(mastered.mean()),
            "low": low,
            "high": high,
            "percentiles": np.percentile(relative[own], PERCENTILES, axis=1).mean(axis=1).tolist(),
            "scores": scores[own].tolist(),
        }
        if plans[own[0]].teacher["name"] == "sequence":
            row["lifelong"] = lifelong(
                np.mean([by_part(folders[n], plans[n]) for n in own], axis=0)
            )
        teachers.append(row)
    if save:
        scheduler = task_scheduler(game, held_out, policies[0], others[-1], 1)
        recorder = ReplayRecorder(scheduler, seed, np.arange(count), np.zeros(count, int))
        while scheduler.env.acting.any():
            recorder.step()
        writer = ReplayWriter(f"{os.fspath(save)}/")
        for slot in range(count):
            writer.keep(recorder.replay(slot, scenarios[0].game, game, {}))
    return TaskReport(tasks={k: v.tolist() for k, v in held_out.items()}, teachers=teachers)


def normalised(table: Array) -> Array:
    """Return each run's worst scores [runs, tasks], over what the best mixture of runs is sure of.

    `table` is [runs, co-players, tasks]. A task on which no mixture is sure to score is left out.
    """
    sure = table[:, 0].max(axis=0) if table.shape[1] == 1 else np.array([*map(_maximin, table.T)])
    solved = sure > 1e-9
    return table.min(axis=1)[:, solved] / sure[solved] if solved.any() else 0 * table[:, 0]


def _maximin(scores: Array) -> float:
    """Return the value of the game [co-players, runs] to whoever mixes the runs."""
    rows, runs = scores.shape
    guarantee, shares = np.c_[np.ones(rows), -scores], np.r_[0, np.ones(runs)]
    return -float(linprog(shares - 1, guarantee, np.zeros(rows), [shares], [1]).fun)


def interval(scores: Array, seed: int) -> tuple[float, float]:
    """Return a 95% interval for the mean of [runs, tasks], by resampling both."""
    generator = np.random.default_rng(seed)
    runs, tasks = (generator.multinomial(n, [1 / n] * n, RESAMPLES) / n for n in scores.shape)
    low, high = np.quantile((runs @ scores * tasks).sum(axis=1), [0.025, 0.975]).tolist()
    return low, high


def lifelong(scores: Array) -> dict[str, Any]:
    """Return L2RLCF's measures, from the scores [1 + parts, parts] at first and after each part.

    Transfer is a part's score after another is taught, over its score before.
    """
    before, after = scores[:-1], scores[1:]

    def transfer(where: Array) -> float | None:
        total = before[where].sum()
        return float(after[where].sum() / total) if total else None

    taught = np.tri(len(after), k=-1, dtype=bool)
    return {
        "scores": scores.tolist(),
        "maintenance": float((after - after.diagonal())[taught].mean()),
        "forward_transfer": transfer(taught.T),
        "backward_transfer": transfer(taught),
    }


def _part_of_each(plan: Tasks, held_out: Mapping[str, Array]) -> Array:
    """Return the part of a sequence that each task lies in."""
    name, (low, high) = next(iter(plan.space.items()))
    whole, parts = held_out[name].dtype.kind != "f", plan.teacher["parts"]
    share = (held_out[name] - low + whole / 2) / max(high - low + whole, 1e-9)
    return np.minimum(share * parts, parts - 1).astype(int)  # type: ignore[no-any-return]


def _after_each_part(run: RunFolder, parts: int) -> list[str]:
    """Return the main's first snapshot, and its last from each of a sequence's parts."""
    scenario, rounds = run.scenario(), run.database.history()[0]
    mains = [m for m in run.state(scenario).active() if m.kind == "main" and m.parent]
    spent = {row[0]: row[2 if scenario.minutes else 1] for row in rounds}
    ends = np.linspace(0, 1.001 * max(spent.values()), parts + 1)
    return [
        f"{run.path}@{[m for m in mains if not m.round or spent[m.round] <= end][-1].name}"
        for end in ends
    ]
