"""Plays a compiled game beside the game that it was written from, and names the first difference.

Both get the same seeds, and so the same random numbers as long as they draw in the same order.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array
from arena.checks.findings import require
from arena.contracts.game import AnyGame, ForeignGame, Game, action_names
from arena.contracts.spec import Discrete
from arena.engine.environment import make_env
from arena.engine.sampling import random_step
from arena.viewer.views import action_name

GAMES, MAX_STEPS, SHOWN = 200, 20_000, 12


class _Step(NamedTuple):
    moves: list[str]  # that led here
    difference: str


def check_against(fast: AnyGame, slow: AnyGame) -> str:
    """Compare who acts, the legal moves, when games end and who wins. Raise at a difference."""
    seats = len(fast.spec.seats), len(slow.spec.seats)
    require(seats[0] == seats[1], "It has {} seats, and the other has {}.".format(*seats))
    kinds = fast.spec.actions, slow.spec.actions
    discrete = all(isinstance(kind, Discrete) for kind in kinds)
    require(discrete or kinds[0] == kinds[1], "It has {}, and the other has {}.".format(*kinds))
    pair, steps, games = _Pair(fast, slow), 0, 0
    while games < GAMES and steps < MAX_STEPS:
        for step in pair.play(games):
            require(not step.difference, step.difference and pair.explain(games, step))
            steps += 1
        games += 1
    return f"{games} games play alike, with moves paired {pair.pairing}"


class _Pair:
    """Two games that should play alike."""

    def __init__(self, fast: AnyGame, slow: AnyGame) -> None:
        self._games = fast, slow
        self._envs = make_env(fast, 1), make_env(slow, 1)
        seats = range(len(fast.spec.seats))
        self._keys = [[_keys(action_names(game, seat)) for seat in seats] for game in self._games]
        own, other = (set(keys[0]) for keys in self._keys)
        self._named = bool(fast.action_names) and 2 * len(own & other) > min(len(own), len(other))
        self.pairing = "by name" if self._named else "by their order"

    def play(self, number: int) -> Iterator[_Step]:
        """Yield each step of one random game, up to its end or the first difference."""
        (fast, slow), moves = self._envs, list[str]()
        for env in self._envs:
            env.reset(0, numbers=np.array([number]))
        while True:
            yield _Step(moves, difference := self._difference())
            if difference or not (fast.acting.any() and slow.acting.any()):
                return
            actions = random_step(fast)
            paired = actions.copy()
            for seat in np.flatnonzero(fast.acting[0]).tolist():
                if actions.ndim == 2:
                    own, other = self._legal(0, seat), self._legal(1, seat)
                    paired[0, seat] = other[next(k for k in own if own[k] == actions[0, seat])]
                moves.append(action_name(self._games[1], seat, paired[0, seat]))
            fast.step(actions)
            slow.step(paired)

    def explain(self, number: int, step: _Step) -> str:
        """Say what differs, after which moves, and how the other game stands there."""
        fast, slow = self._envs
        moves = " ".join(["..."] * (len(step.moves) > SHOWN) + step.moves[-SHOWN:])
        where = f"after {fast.steps[0]} steps" + f" ({moves})" * bool(moves)
        lines = [f"In game {number}, {where}, {step.difference}."]
        frame = slow.frame(0)
        lines += filter(None, [self._first_stray_field(number)])
        if not self._named:
            lines.append("Moves are paired by their order, since the actions' names differ.")
        if self._games[1].spec.chance:
            lines.append("The two must also draw the same random numbers, in the same order.")
        if isinstance(frame, str):
            lines += ["The other game shows:", frame]
        return "\n".join(lines)

    def _legal(self, side: int, seat: int) -> dict[Any, int]:
        """Return one game's legal actions by what pairs them: a name, or else a rank."""
        actions = np.flatnonzero(self._envs[side].masks[0, seat]).tolist()
        if not self._named:
            return dict(enumerate(actions))
        return {self._keys[side][seat][action]: action for action in actions}

    def _difference(self) -> str:
        fast, slow = self._envs
        if fast.truncated.any() or slow.truncated.any():
            return ""  # their step limits may differ
        if fast.over[0] != slow.over[0]:
            return f"it {'has' if fast.over[0] else 'has not'} ended, unlike the other"
        if fast.over[0]:
            scores = fast.outcomes[0].round(4), slow.outcomes[0].round(4)
            alike = np.array_equal(_standing(scores[0]), _standing(scores[1]))
            return "" if alike else "its scores are {}, and the other's {}".format(*scores)
        acting = [np.flatnonzero(env.acting[0]).tolist() for env in self._envs]
        if acting[0] != acting[1]:
            return "the seats {} act, but in the other {}".format(*acting)
        return next(filter(None, map(self._moves_differ, acting[0])), "")

    def _moves_differ(self, seat: int) -> str:
        legal = self._legal(0, seat), self._legal(1, seat)
        if legal[0].keys() == legal[1].keys():
            return ""
        own, other = (
            " ".join(
                action_name(self._games[side], seat, action)
                for key, action in legal[side].items()
                if not self._named or key not in legal[1 - side]
            )
            for side in range(2)
        )
        only = "only " * self._named
        offers = [f"{only}it offers {own:.300}"] * bool(own)
        offers += [f"{only}the other offers {other:.300}"] * bool(other)
        return f"seat {seat}'s legal moves differ: {', and '.join(offers)}"

    def _first_stray_field(self, number: int) -> str:
        """Play a game again, and name the first field that both have and that comes to differ."""
        fast, slow = self._games
        if not (isinstance(fast, Game) and isinstance(slow, ForeignGame)):
            return ""
        names = list(fast.state.names)
        for count, _ in enumerate(self.play(number)):
            states = [env.state(0) for env in self._envs]
            for name in list(names):
                values = _numbers(states[0], name), _numbers(states[1], name)
                comparable = None not in values and np.shape(values[0]) == np.shape(values[1])
                if comparable and np.allclose(*values, atol=1e-6):
                    continue
                if count and comparable:
                    return "`{}` first differs after {} steps: {} against {}.".format(
                        name, count, *(f"{value!s:.200}" for value in values)
                    )
                names.remove(name)  # it does not mean the same in both
        return ""


def _keys(names: Sequence[str]) -> list[Any]:
    """Return what is left of names without their case, punctuation and classes."""
    bare = (re.sub(r"^\w+\(", "", name).lower() for name in names)
    keys = [tuple(re.findall(r"-?\w+", name)) for name in bare]
    return keys if len(set(keys)) == len(keys) else [name.lower() for name in names]


def _standing(scores: Array) -> Array:
    """Return who is ahead of whom or, for a lone seat, its score."""
    return np.sign(scores[:, None] - scores) if len(scores) > 1 else scores


def _numbers(state: Any, name: str) -> Any:
    """Return a field as a number or as lists of numbers, or None."""
    with suppress(AttributeError, TypeError, ValueError):
        if (array := np.asarray(getattr(state, name))).dtype.kind in "biuf":
            return array.tolist()
    return None
