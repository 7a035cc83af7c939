"""When a run ends, and how far its schedules have got."""

import math
from collections.abc import Callable

from arena_league.scenario.model import Scenario
from arena_league.state import LeagueState


class Budget:
    """A run's minutes and rounds. The clock stands still while kernels compile."""

    def __init__(self, scenario: Scenario, seconds_used: float, clock: Callable[[], float]) -> None:
        self._scenario, self._clock = scenario, clock
        self._seconds = 60 * (scenario.minutes or math.inf)
        self._origin = clock() - seconds_used
        self.reserve = 0.0  # seconds kept back for the closing evaluation
        self.pace = 0.0  # seconds that the last round trained for

    def seconds_used(self) -> float:
        """Since the run began, breaks aside."""
        return self._clock() - self._origin

    def seconds_to_train(self) -> float:
        """What is left for training."""
        return self._seconds - self.reserve - self.seconds_used()

    def allows_round(self, state: LeagueState) -> bool:
        """Whether to play another. Time runs out only by a closing round, however short."""
        minutes, rounds = self._scenario.minutes, self._scenario.rounds
        closed = minutes is not None and state.minutes_spent == minutes
        return not closed and state.round < (rounds or math.inf)

    def progress(self, rounds_done: int) -> tuple[float, float]:
        """From 0 to 1, as the next round starts and as it is expected to end.

        Where rounds are limited, it follows neither the clock nor the limit itself, so that a run
        is reproducible and a short one is the beginning of a longer one.
        """
        if self._scenario.rounds:
            done, more, whole = float(rounds_done), 1.0, float(self._scenario.schedule_rounds)
        else:
            done, more, whole = self.seconds_used(), self.pace, self._seconds - self.reserve
        whole = max(whole, 1e-9)
        return min(1.0, done / whole), min(1.0, (done + more) / whole)
