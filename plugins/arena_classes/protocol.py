"""The protocol of a plain class: what it must have, and how Arena calls it."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence, Sized
from operator import attrgetter, methodcaller
from typing import Any

from arena import ArenaError

Getter = Callable[[Any], Any]

RESULTS = "winners", "winner", "scores"  # the first that a class has decides its games
SEAT_COUNTS = "seats", "players", "num_players", "n_players"
EXAMPLES = {
    "current": "self.current = 0  # the seat to move",
    "legal_moves": "def legal_moves(self): return [n for n in range(9) if not self.board[n]]",
    "play": "def play(self, move): ...  # or, if all seats act at once, update(self, actions)",
    "is_over": "def is_over(self): return self.winner is not None",
    "winner": "self.winner = None  # a seat once one has won; or else `winners`, or `scores()`",
    "actions": 'actions = ["left", "right"]  # or a stick: {"x": (-1.0, 1.0), "y": (-1.0, 1.0)}',
}


class Protocol:
    """How to call the games of one class. Most parts may be attributes, properties or methods.

    Attributes:
        simultaneous: Whether it has `update(actions)` in place of `play(move)`.
        lists_moves: Whether it has `legal_moves`. In a simultaneous game, that takes a seat.
        declared: Its `all_moves` or, if it is simultaneous, its `actions`; or else None.
        source: What a seat sees: "observation", "view" or "fields".
    """

    def __init__(self, game: Any) -> None:
        """Read the protocol from a new game, or raise an error that names all that is missing."""
        self.name = type(game).__name__
        turns = hasattr(game, "play") and (hasattr(game, "current") or not hasattr(game, "update"))
        self.simultaneous = hasattr(game, "update") and not turns
        self.lists_moves = hasattr(game, "legal_moves")
        needed = ["is_over"] + ["current", "legal_moves", "play"] * (not self.simultaneous)
        needed += ["actions"] * (self.simultaneous and not self.lists_moves)
        missing = [name for name in needed if not hasattr(game, name)]
        self._require(missing + ["winner"] * (bool(missing) and not _result_of(game)))

        self.is_over = _getter(game, "is_over")
        self.current = _getter(game, "current")
        self.legal_moves = _getter(game, "legal_moves")
        declaration = "actions" if self.simultaneous else "all_moves"
        self.declared = read(game, declaration) if hasattr(game, declaration) else None
        self.source = next((n for n in ("observation", "view") if _takes_seat(game, n)), "fields")
        if hasattr(game, "view") and callable(game.view) and self.source == "fields":
            raise ArenaError(f"`view` of {self.name} must take a seat: def view(self, seat): ...")
        if self.simultaneous and self.lists_moves and not _takes_seat(game, "legal_moves"):
            raise ArenaError(
                f"{self.name} is simultaneous, so `legal_moves` must take a seat: "
                "def legal_moves(self, seat): ..."
            )

    def seat_count(self, game: Any) -> int | None:
        """Return how many seats a game says that it has, if it does."""
        for value in (getattr(game, name, None) for name in SEAT_COUNTS):
            if type(value) is int or (isinstance(value, Sized) and not isinstance(value, str)):
                return value if type(value) is int else len(value)  # type: ignore[arg-type]
        return None

    def result_of(self, finished: Any) -> str:
        """Return which of RESULTS a finished game has."""
        result = _result_of(finished)
        self._require(["winner"] * (not result))
        return result

    def _require(self, missing: list[str]) -> None:
        if missing:
            lacks = "".join(f"\n  `{name}`, as in: {EXAMPLES[name]}" for name in missing)
            raise ArenaError(f"The class {self.name} is not yet a game. It lacks:{lacks}")


class Scoring:
    """Turns a game's `winner`, `winners` or `scores` into a score for each seat."""

    def __init__(self, game: Any, result: str, labels: Sequence[Any], teams: Sequence[int]) -> None:
        """`labels` are what the class calls its seats. A team wins if one of its seats does."""
        self._name, self.result, self._get = type(game).__name__, result, _getter(game, result)
        self._labels, self.teams = list(labels), teams

    def __call__(self, game: Any) -> list[float]:
        value = self._get(game)
        if self.result == "scores":
            return self._scores(value)
        named = [value] if self.result == "winner" and value is not None else value or ()
        for label in named:
            if label not in self._labels:
                raise ArenaError(
                    f"`{self.result}` of {self._name} names {label!r:.80}, but its seats are "
                    f"{self._labels}. For a draw, name nobody: None, or an empty list."
                )
        winners = {self.teams[self._labels.index(label)] for label in named}
        count = len(set(self.teams))
        if count == 1 or not winners:
            return [float(2 * bool(winners) - 1) * (count == 1)] * len(self.teams)
        # The losers each pay an equal stake, and the winners share it.
        share = count / len(winners)
        return [((team in winners) * share - 1) / (count - 1) for team in self.teams]

    def _scores(self, value: Any) -> list[float]:
        try:
            listed = map(value.__getitem__, self._labels) if isinstance(value, Mapping) else value
            scores = list(map(float, listed))
        except (LookupError, TypeError, ValueError):
            scores = []
        if len(scores) != len(self._labels) or not math.isfinite(sum(scores)):
            raise ArenaError(
                f"`scores` of {self._name} must give a finite number for each of its "
                f"{len(self._labels)} seats, not {value!r:.80}."
            )
        return scores


def read(game: Any, name: str) -> Any:
    """Return the value of an attribute, a property or a method."""
    return _getter(game, name)(game)


def _getter(game: Any, name: str) -> Getter:
    return methodcaller(name) if inspect.ismethod(getattr(game, name, None)) else attrgetter(name)


def _result_of(game: Any) -> str:
    return next((name for name in RESULTS if hasattr(type(game), name) or hasattr(game, name)), "")


def _takes_seat(game: Any, name: str) -> bool:
    method = getattr(game, name, None)
    return inspect.ismethod(method) and len(inspect.signature(method).parameters) > 0
