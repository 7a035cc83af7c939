"""A run's budget of minutes, rounds or steps, and how it is shared among the parts of a round.

With no budget of minutes every allowance is infinite, so nothing depends on the clock.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from arena_league.jobs import TrainJob
from arena_league.scenario.model import Scenario
from arena_league.state import LeagueState

# Shares of the whole budget.
ROUND_SHARE = 1 / 8  # the most that one round trains for, so that a slow game still gets rounds
EVALUATION_SHARE = 0.025  # the most that one round's evaluation takes
CLOSING_SHARE = 0.15  # the most that is kept back to rate the last members
REPLAY_SHARE = 0.03  # the most that all the replays take
MIN_SECONDS = 1.0  # no allowance is less, since a job has costs of its own
# The closing round's evaluation, final and commit take about this many usual evaluations' time.
CLOSING_COST = 4


class Budget:
    """Tracks a run's minutes and rounds. The clock stands still while kernels compile."""

    def __init__(self, scenario: Scenario, seconds_used: float, clock: Callable[[], float]) -> None:
        self._scenario, self._clock = scenario, clock
        self._seconds = 60 * (scenario.minutes or math.inf)
        self._origin, self._earlier_seconds = clock() - seconds_used, seconds_used
        self._span = self._seconds - seconds_used  # what this start has, which the shares are of
        self._reserve = 0.0  # seconds kept back for the closing evaluation
        self._round_seconds = 0.0  # that the last round trained for
        self._overrun = 1.0  # its time over its allowance, since a learner finishes its update
        self.replay_seconds = 0.0  # spent on replays in this start

    def seconds_used(self) -> float:
        """Return the seconds since the run began, not counting the time that it was stopped."""
        return self._clock() - self._origin

    def seconds_left(self) -> float:
        """Return the seconds until the budget ends."""
        return self._seconds - self.seconds_used()

    def allows_round(self, state: LeagueState) -> bool:
        """Return whether to play another round. A time budget ends only with a closing round."""
        minutes, rounds, steps = self._scenario.minutes, self._scenario.rounds, self._scenario.steps
        closed = minutes is not None and state.minutes_spent == minutes
        within = state.round < (rounds or math.inf) and state.steps < (steps or math.inf)
        return within and not closed

    def within_steps(self, jobs: list[TrainJob], state: LeagueState) -> list[TrainJob]:
        """Shrink a round's jobs alike to fit a budget of steps. Only its end cuts a rollout."""
        if not (total := self._scenario.steps):
            return jobs
        planned, left = sum(job.steps for job in jobs), total - state.steps
        scale = min(planned, left, ROUND_SHARE * total) / planned
        return [
            replace(job, steps=math.ceil(scale * job.steps), max_steps=left * job.steps / planned)
            for job in jobs
        ]

    def seconds_to_train(self) -> float:
        """Return how long the next round may train for."""
        left = (self.seconds_left() - self._reserve) / self._overrun
        return max(0.0, min(left, self._share(ROUND_SHARE)))

    def note_training(self, *, allowed: float, taken: float) -> bool:
        """Record how long a round trained for, and return whether it must be the closing one."""
        self._round_seconds = taken
        self._overrun = max(1.0, taken / max(allowed, MIN_SECONDS))
        return self.seconds_left() - self._reserve < taken / 8

    def seconds_to_evaluate(self, *, closing: bool) -> float:
        """Return how long a round's evaluation may take."""
        return max(self.seconds_left(), MIN_SECONDS) if closing else self._share(EVALUATION_SHARE)

    def note_evaluation(self, *, taken: float, complete: bool) -> None:
        """Keep time back for the closing round, and the most allowed if games were left out."""
        wanted = CLOSING_COST * taken if complete else math.inf
        self._reserve = min(wanted, CLOSING_SHARE * self._span)

    def seconds_to_record(self) -> float:
        """Return how long this round's replays may take. At 0 or less, it records none."""
        if self._seconds == math.inf:
            return math.inf
        earned = MIN_SECONDS + REPLAY_SHARE * (self.seconds_used() - self._earlier_seconds)
        return earned - self.replay_seconds

    def progress(self, state: LeagueState) -> tuple[float, float]:
        """Return the schedules' progress, from 0 to 1, at the next round's start and end.

        With a budget of rounds, progress follows `schedule_rounds`, and neither the clock nor the
        limit. So such a run is reproducible, and a short one is the beginning of a longer one.
        With a budget of steps, it follows those.
        """
        if steps := self._scenario.steps:
            usual = sum(plan.steps for plan in self._scenario.learners.values())
            done, step, total = float(state.steps), min(usual, ROUND_SHARE * steps), float(steps)
        elif self._scenario.rounds:
            done, step, total = float(state.round), 1.0, float(self._scenario.schedule_rounds)
        else:
            done, step = self.seconds_used(), self._round_seconds
            total = max(self._seconds - self._reserve, 1e-9)
        return min(1.0, done / total), min(1.0, (done + step) / total)

    def _share(self, share: float) -> float:
        return max(share * self._span, MIN_SECONDS)
