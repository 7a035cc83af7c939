"""How much a search may do for one move, and the clock that holds it to that.

A kernel cannot read the time. So a timed search runs in slices of a few milliseconds, each of
which carries on where the last one stopped.
"""

import math
import time
from threading import Event
from typing import Literal, NamedTuple

from arena.contracts.policy import Default, Limits
from arena.errors import ArenaError

MAX_SECONDS = 86_400
SLICE_SECONDS = 0.005


class Budget(NamedTuple):
    """The limits of one move. The first that is reached ends the search."""

    size: int  # simulations, or depth
    seconds: float
    stop: Event | None


def check_seconds(seconds: float | None) -> None:
    """Refuse a time for each move that no search could keep to."""
    if seconds is not None and not 0 < seconds <= MAX_SECONDS:
        raise ArenaError(f"`seconds` is above 0 and at most {MAX_SECONDS:,}, not {seconds:g}.")


def budget_of(
    size: int,
    seconds: float | None,
    limits: Limits | None,
    *,
    unit: Literal["nodes", "depth"],
    most: int,
) -> Budget:
    """Join a player's own size and seconds with a request's limits, of which `unit` is a size.

    A `Default` size holds only if nothing else limits the search. No size exceeds `most`.
    """
    limits = limits or Limits()
    times = [each for each in (seconds, limits.seconds) if each is not None]
    sizes = [each for each in (getattr(limits, unit),) if each is not None]
    if not (isinstance(size, Default) and (times or sizes or limits.nodes is not None)):
        sizes.append(int(size))
    return Budget(max(min([most, *sizes]), 1), min(times, default=math.inf), limits.stop)


class Clock:
    """Times one move. It starts after the first slice, in which the kernels are compiled."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self._start = budget, math.nan

    def elapsed(self) -> float:
        """Return the seconds since the clock was first read."""
        now = time.perf_counter()
        self._start = now if math.isnan(self._start) else self._start
        return now - self._start

    def left(self) -> float:
        """Return the seconds that remain, which are none once the search is told to stop."""
        left, stop = self._budget.seconds - self.elapsed(), self._budget.stop
        return 0.0 if stop and stop.is_set() else max(left, 0.0)

    def next_slice(self, done: int) -> int:
        """Return how much more work to do, given how much has been done. It is 0 at the end."""
        if not (left := self.left()):
            return 0
        pace = done / max(self.elapsed(), 1e-9)
        return max(min(int(pace * min(left, SLICE_SECONDS)), done), 1)
