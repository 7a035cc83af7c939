"""What a study is, and how its seeds become a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import arena
import arena_league

Figures = Mapping[str, float]  # by method


@dataclass(frozen=True)
class Trial:
    """One seed of a study, with its share of the time."""

    name: str
    seed: int
    minutes: float
    folder: Path
    _numbers: "count[int]" = field(default_factory=count)

    def train(self, share: float, settings: Mapping[str, Any] | None = None) -> str:
        """Run the study's scenario for a share of the time, and return the run as a player."""
        out, minutes = self.folder / f"{self.seed}-{next(self._numbers)}", share * self.minutes
        arena_league.run(self.name, out=out, seed=self.seed, minutes=minutes, settings=settings)
        return str(out)

    def play(self, game: str, *players: Any, games: int) -> Any:
        """Return the first player's record in a match."""
        return arena.match(game, players, games=games, seed=self.seed).players[0]


@dataclass(frozen=True, kw_only=True)
class Study:
    """A paper's claim, and an experiment that gives one figure for each method.

    Each of the `claims` names two methods, of which the first should have the higher figure.
    """

    paper: str
    scaled_down: str
    measure: str
    claims: Sequence[tuple[str, str]]
    run: Callable[[Trial], Figures]

    def summarise(self, trials: Sequence[Figures]) -> dict[str, Any]:
        """Return each method's mean and each claim's lead, with 95% intervals over the seeds."""
        figures = {name: np.array([each[name] for each in trials]) for name in trials[0]}
        claims: list[dict[str, Any]] = [
            {"higher": higher, "lower": lower} | estimate(figures[higher] - figures[lower])
            for higher, lower in self.claims
        ]
        return {
            "paper": self.paper,
            "scaled_down": self.scaled_down,
            "measure": self.measure,
            "methods": [
                {"name": name, "seeds": own.tolist()} | estimate(own)
                for name, own in figures.items()
            ],
            "claims": [each | {"verdict": _verdict(each["low"], each["high"])} for each in claims],
        }


def estimate(values: arena.Array) -> dict[str, Any]:
    """Return the mean and Student's interval, which one value does not have."""
    mean = float(values.mean())
    if len(values) < 2:
        return {"mean": mean, "low": None, "high": None}
    reach = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
    return {"mean": mean, "low": mean - reach, "high": mean + reach}


def _verdict(low: float | None, high: float | None) -> str:
    if low is None or high is None or low <= 0 <= high:
        return "undecided"
    return "reproduced" if low > 0 else "contradicted"
