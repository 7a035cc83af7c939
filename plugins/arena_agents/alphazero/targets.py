"""The targets of AlphaZero's values, which are revised for as long as their games go on.

A rollout holds only a few steps of each game. Its positions enter the buffer at once, but what
their targets need is kept here, so that each later rollout can correct them, up to the result:

    target(t) = scores(t) + td_lambda * (next(t) - action_scores(t))

`scores` is the search's value of the position, and `action_scores` that of the move it chose. This
is a TD(lambda) return whose trace is cut at a random move, as in Watkins's Q(lambda), so exploring
does not count against the positions before it. The newest position has no correction yet.

`next(t)` is the next position's target, or the outcome after the last move, and each target then
moves towards a draw by the discount. With step rewards it is `reward + discount * target(t + 1)`.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from arena import Array, Device, Kernel, Rollout, Spec
from arena_agents.alphazero.config import AlphaZeroConfig

NONE, WANTED = -1, -2  # in place of the row of a game's last decision
MAX_STEPS, NEGLIGIBLE = 1024, 1e-3  # how far back a correction goes, in steps and in weight


class Segment(NamedTuple):
    """What the targets need of one rollout. Its rows are the rollout's."""

    first: int  # the number in the buffer of its first position
    stored: Array  # [positions]: the row of each
    row: Array  # [time, slots, seats]: the decision there, or NONE
    ends: Array  # [time, slots, seats]: NaN as a game goes on, its last value, or inf if it was cut
    rewards: Array  # [time, slots, seats]
    scores: Array  # [rows, seats]
    action_scores: Array  # [rows, seats]
    lambdas: Array  # [rows]: `td_lambda`, or 0 for a random move
    seats: Array  # [rows]
    keys: Array  # [rows], which tell decisions apart


class Revision(NamedTuple):
    """New targets for the positions of one segment."""

    first: int
    scores: Array  # [positions, seats]
    seats: Array  # [positions]
    endings: Array  # [positions]: the newest rollout's last row of that game if it ended, or NONE


class Discounting(NamedTuple):
    """How values shrink with each step."""

    factor: float
    draw: float  # what a score fades towards
    step_rewards: bool


class OpenGames:
    """Keeps the segments that hold games which have not ended.

    Collectors' rollouts come mixed, so there is a history for each batch of games. A rollout
    belongs to the one that made the decisions which it carries over.
    """

    def __init__(self, spec: Spec, config: AlphaZeroConfig) -> None:
        self._config, self._histories = config, list[list[Segment]]()
        self._capped = 0 < config.max_steps < spec.step_limit
        draw = sum(spec.score_range) / 2
        self._discounting = Discounting(float(config.discount), draw, config.step_rewards)
        decay = 1.0 if config.auxiliary_count(spec) else max(config.td_lambda, NEGLIGIBLE)
        reach = math.log(NEGLIGIBLE, decay) * len(spec.seats) / 2 if decay < 1 else MAX_STEPS
        self._reach = min(reach, MAX_STEPS)

    def add(self, rollout: Rollout, *, first: int, oldest: int) -> list[Revision]:
        """Return the targets of a rollout's positions, and then of those that it corrects.

        Its positions are numbered from `first`. Those before `oldest` are no longer trained on.
        """
        newest = self._segment(rollout, first)
        carried, history = newest.keys[newest.row[0][newest.row[0] != NONE]], [newest]
        for index, older in enumerate(self._histories):
            if np.isin(carried, older[0].keys).any():
                history += self._histories.pop(index)
                break
        self._histories = [each for each in self._histories if each[0].first >= oldest]
        self._histories.append(list(self._still_open(history, oldest)))
        return list(revise(history, self._discounting))

    def save(self) -> list[list[dict[str, Any]]]:
        """Return the segments as plain data."""
        return [[segment._asdict() for segment in history] for history in self._histories]

    def restore(self, saved: list[list[dict[str, Any]]]) -> None:
        """Load what `save` returned."""
        self._histories = [[Segment(**segment) for segment in history] for history in saved]

    def _segment(self, rollout: Rollout, first: int) -> Segment:
        get, extras = Device.of(rollout.row).get, rollout.extras
        row, ends = get(rollout.row), get(rollout.outcomes)
        if self._config.step_rewards:
            ends *= 0
        if self._capped:  # only a truncated game has final values
            ends[get(rollout.final_values).any(axis=2)] = np.inf
        return Segment(
            first=first,
            stored=row[1:][row[1:] != NONE],  # those at time 0 came in the last rollout
            row=row,
            ends=ends,
            rewards=get(rollout.rewards),
            scores=get(extras["scores"]),
            action_scores=get(extras["action_scores"]),
            lambdas=get(extras["followed"]) * np.float32(self._config.td_lambda),
            seats=get(extras["seat"]),
            keys=get(extras["key"]),
        )

    def _still_open(self, history: list[Segment], oldest: int) -> Iterator[Segment]:
        """Yield the segments, newest first, that a later rollout may yet correct."""
        going_on, steps = np.ones(history[0].row.shape[1], bool), 0
        for segment in history:
            if not going_on.any() or steps > self._reach or segment.first < oldest:
                return
            yield segment
            going_on &= np.isnan(segment.ends[..., 0]).all(axis=0)
            steps += len(segment.row) - 1


class Carry(NamedTuple):
    """What each slot's game passes back to the step before."""

    values: Array  # [slots, seats]: NaN if nothing is known
    endings: Array  # [slots]: the row of its last decision, WANTED, or NONE


def revise(history: list[Segment], discounting: Discounting) -> Iterator[Revision]:
    """Yield the targets of each of some consecutive segments, newest first."""
    slots, seats = history[0].row.shape[1:]
    carry = Carry(np.full((slots, seats), np.nan, np.float32), np.full(slots, NONE))
    for age, segment in enumerate(history):
        targets, endings = segment.scores.copy(), np.full(len(segment.scores), NONE)
        correct_targets(slots, segment, age == 0, discounting, carry, Carry(targets, endings))
        # A game that another player has just ended was last seen in a decision carried over.
        np.copyto(carry.endings, segment.row[0].max(axis=1), where=carry.endings == WANTED)
        rows = segment.stored
        yield Revision(segment.first, targets[rows], segment.seats[rows], endings[rows])


@Kernel
def correct_targets(
    slot: int,
    segment: Segment,
    newest: bool,
    discounting: Discounting,
    carry: Carry,
    out: Carry,  # for each row. Its values are at first the searches' scores
) -> None:
    """Apply the formula to one slot, backwards in time."""
    seats, after = segment.row.shape[2], carry.values[slot]
    for time in range(len(segment.row) - 1, 0, -1):
        ends, rows = segment.ends[time, slot], segment.row[time, slot]
        if not math.isnan(ends[0]):
            carry.endings[slot] = WANTED if newest and math.isfinite(ends[0]) else NONE
            for seat in range(seats):
                after[seat] = ends[seat] if math.isfinite(ends[0]) else math.nan
        for seat in range(seats):
            if discounting.step_rewards:
                after[seat] = segment.rewards[time, slot, seat] + discounting.factor * after[seat]
            next_value = after[seat]
            for row in rows:
                if row != NONE:
                    target = out.values[row, seat]
                    if not math.isnan(next_value):
                        target += segment.lambdas[row] * (
                            next_value - segment.action_scores[row, seat]
                        )
                    if not discounting.step_rewards:
                        target -= (1 - discounting.factor) * (target - discounting.draw)
                    out.values[row, seat] = after[seat] = target
        for row in rows:
            if row != NONE:
                carry.endings[slot] = row if carry.endings[slot] == WANTED else carry.endings[slot]
                out.endings[row] = carry.endings[slot]
