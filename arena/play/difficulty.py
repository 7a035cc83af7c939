"""Difficulty: a ladder of ever stronger ways to play one set of weights, rated by play.

A rung is a set of the player's own options: a temperature, or a size of search. A weak rung still
prefers what the network prefers, so its mistakes are the moves that looked second best. Between
two rungs, each move is made by one or the other.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from arena.errors import ArenaError

Level = Literal["easy", "medium", "hard"]
LEVELS: dict[Level, float] = {"easy": 0.3, "medium": 0.6, "hard": 1.0}  # of the way up the ratings
BLEND = "blend"  # the option that a level or an Elo is turned into
NEAR_RANDOM = 50  # a lowest rung with less Elo will do for 0


class Blend(NamedTuple):
    """Two sets of a player's options, and the share of its moves that the second one makes."""

    weaker: dict[str, Any]
    stronger: dict[str, Any]
    share: float


@dataclass(frozen=True, kw_only=True)
class Ladder:
    """The rungs, and the ratings of some places on and between them."""

    scale: Literal["elo", "return"]  # with `random` at 0, or the mean return in a game of one team
    rungs: list[dict[str, Any]]
    places: list[float]  # rising; 2.5 is half-way from rung 2 to rung 3
    ratings: list[float]  # of those places; also rising

    def rating_of(self, level: Level) -> float:
        """Return a level's rating. That of `hard` is the highest that was measured."""
        return self.ratings[0] + LEVELS[level] * (self.ratings[-1] - self.ratings[0])

    def at_level(self, level: Level) -> Blend:
        """Return how to play at a level. `hard` is the player as it is."""
        if level == "hard":
            return Blend({}, {}, 0.0)
        return self.at_place(float(np.interp(self.rating_of(level), self.ratings, self.places)))

    def at_elo(self, name: str, elo: float) -> Blend:
        """Return how to play at a rating, or raise if it is out of reach."""
        if self.scale != "elo":
            raise ArenaError("A game of one team has no Elo. Use level=easy, medium or hard.")
        low, high = math.floor(self.ratings[0]), math.ceil(self.ratings[-1])
        low = min(low, 0) if low < NEAR_RANDOM else low
        if not low <= elo <= high:
            raise ArenaError(
                f"'{name}' cannot play at {elo:g} Elo. Its range is {low} to {high}, "
                "where random play is at 0."
            )
        return self.at_place(float(np.interp(elo, self.ratings, self.places)))

    def at_place(self, place: float) -> Blend:
        """Return how to play at a place."""
        return Blend(self.rungs[math.floor(place)], self.rungs[math.ceil(place)], place % 1)
