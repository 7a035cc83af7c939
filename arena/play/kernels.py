"""The scheduler's kernels. On the CPU most are one pass over all slots, run as a single index."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arena.arrays import Array, Device
from arena.contracts.game import rule
from arena.engine.kernel import Kernel
from arena.engine.layout import Record
from arena.engine.rng import derive

OPENING_POLICY = 0  # the policy that plays random openings
DROPPED = -1  # the seat index of a row whose answer is not used
TEAM_TURNS = 1 << 62  # the first of the turns whose keys are the teams'

# What the scheduler knows of the game in a slot.
SLOT_SEATING = np.dtype(
    [
        ("last_lineup", np.int64),
        ("lineup", np.int64),
        ("next_lineup", np.int64),
        ("trace", np.uint64),  # a hash of the actions so far
        ("last_trace", np.uint64),
        ("opening_trace", np.uint64),  # a hash of the actions of its random opening
        ("opening", np.int64),  # the steps of that opening
        ("steps", np.int64),
    ],
    align=True,
)


@rule
def policy_at(lineups: Array, openings: Array, lineup: int, seat: int, step: int) -> int:
    return OPENING_POLICY if step < openings[lineup] else int(lineups[lineup, seat])


@rule
def key_of_turn(game_key: np.uint64, policy: int, lineup: int, turn: int) -> np.uint64:
    """Return a turn's key. Seat-swapped games share their opening, but not their play."""
    return derive(derive(~game_key, 0 if policy == OPENING_POLICY else 1 + lineup), turn)


class Turns(NamedTuple):
    """Whose turn it is in each slot."""

    acting: Array  # [slots, seats]
    steps: Array  # [slots]
    game_keys: Array  # [slots]
    seating: Array  # [slots] SLOT_SEATING
    lineups: Array  # [lineups, seats]: the index of each seat's policy


class Queue(NamedTuple):
    """The acting seats, a row each, sorted by policy."""

    ends: Array  # [policies]: where each policy's rows end
    indices: Array  # [2, rows]: the slot and the seat
    row_keys: Array  # [rows]


class Step(NamedTuple):
    """The step that was just played."""

    over: Array  # [slots]
    rewards: Array  # [slots, seats]
    outcomes: Array  # [slots, seats]
    actions: Array  # [slots, words]: as integers, whatever their kind
    truncated: Array  # [slots, seats]
    step_limit: int  # from which a truncated game was cut; 0 if only the limit truncates


class Games(NamedTuple):
    """What the scheduler keeps of the games in progress."""

    seating: Array  # [slots] SLOT_SEATING
    returns: Array  # [slots, seats]
    first_turn: Array  # [slots, seats]: the seat has not acted in this game


@Kernel
def group_by_policy(_: int, turns: Turns, openings: Array, queue: Queue) -> None:
    """Sort the acting seats by policy, by counting, and give each a random key.

    `openings` [lineups] is the number of steps that each lineup plays at random.
    """
    acting, steps, game_keys, seating, lineups = turns
    ends, indices, keys = queue
    slots, seats = acting.shape
    for policy in range(len(ends)):
        ends[policy] = 0
    for slot in range(slots):
        for seat in range(seats):
            policy = policy_at(lineups, openings, seating[slot].lineup, seat, steps[slot])
            ends[policy] += acting[slot, seat]
    rows = 0
    for policy in range(len(ends)):
        ends[policy], rows = rows, rows + ends[policy]
    for slot in range(slots):
        lineup = seating[slot].lineup
        for seat in range(seats):
            if acting[slot, seat]:
                policy = policy_at(lineups, openings, lineup, seat, steps[slot])
                row = ends[policy]
                ends[policy] += 1
                indices[0, row], indices[1, row] = slot, seat
                keys[row] = key_of_turn(game_keys[slot], policy, lineup, steps[slot] * seats + seat)


@Kernel
def find_team_key(row: int, turns: Turns, slots: Array, teams: Array, keys: Array) -> None:
    """Write the key of each row's team: that of a turn which no game reaches."""
    slot = slots[row]
    lineup, turn = turns.seating[slot].lineup, TEAM_TURNS + teams[row]
    keys[row] = key_of_turn(turns.game_keys[slot], 1 + OPENING_POLICY, lineup, turn)


@rule
def record_step(step: Step, games: Games, slot: int) -> None:
    """Add a step to one slot's returns and to its hash of actions, and clear the actions."""
    seating = games.seating[slot]
    for seat in range(step.rewards.shape[1]):
        games.returns[slot, seat] += step.rewards[slot, seat]
    for word in range(step.actions.shape[1]):
        seating.trace = derive(seating.trace, step.actions[slot, word])
        step.actions[slot, word] = -1
    seating.steps += 1
    if seating.steps <= seating.opening:
        seating.opening_trace = seating.trace


@rule
def record_game(step: Step, games: Games, slot: int, out: Record) -> None:
    """Write one slot's finished game to `out`, and seat the slot's next lineup."""
    seating = games.seating[slot]
    out.lineup, out.trace, seating.last_trace = seating.lineup, seating.trace, seating.trace
    seating.last_lineup, seating.lineup, seating.trace = seating.lineup, seating.next_lineup, 0
    out.opening_trace, out.cut = seating.opening_trace, 0
    # A foreign game may truncate itself sooner, which is its own way to end.
    at_limit, seating.steps = seating.steps >= step.step_limit, 0
    for seat in range(step.outcomes.shape[1]):
        if at_limit and step.truncated[slot, seat]:
            out.cut = 1
        out.scores[seat], out.returns[seat] = step.outcomes[slot, seat], games.returns[slot, seat]
        games.returns[slot, seat], games.first_turn[slot, seat] = 0, True


@Kernel
def finish_step(_: int, step: Step, games: Games, finished: Array, filled: Array) -> None:
    """Record a step, and append the games that it ended to `finished[: filled[0]]`."""
    for slot in range(len(step.over)):
        record_step(step, games, slot)
        if step.over[slot]:
            record_game(step, games, slot, finished[filled[0]])
            filled[0] += 1


class RewardTerms(NamedTuple):
    """The reward terms of the step that was just played."""

    gains: Array  # [slots, seats, terms]: what the step added to each
    weights: Array  # [terms]
    rewards: Array  # [slots, seats]: the weighted gains are added to these
    totals: Array  # [slots, terms + 1]: sums over one policy's seats, and last a count of steps


@Kernel
def add_reward_terms(
    slot: int, shaping: RewardTerms, over: Array, turns: Turns, policy: int
) -> None:
    terms, weights, rewards, totals = shaping
    seating, lineups = turns.seating, turns.lineups
    lineup = seating[slot].last_lineup if over[slot] else seating[slot].lineup
    for seat in range(terms.shape[1]):
        own = lineups[lineup, seat] == policy
        totals[slot, len(weights)] += own
        for term in range(len(weights)):
            rewards[slot, seat] += weights[term] * terms[slot, seat, term]
            totals[slot, term] += terms[slot, seat, term] * own


class Blocks(NamedTuple):
    """Where the seats' observations or masks lie among the bytes of a batch's records."""

    memory: Array  # [bytes] uint8
    start: int
    slot_stride: int
    seat_stride: int


@Kernel
def gather_block(row: int, blocks: Blocks, slots: Array, seats: Array, out: Array) -> None:
    """Copy one seat's block to `out` [rows, bytes]."""
    start = blocks.start + slots[row] * blocks.slot_stride + seats[row] * blocks.seat_stride
    source, target = blocks.memory[start:], out[row]
    for byte in range(len(target)):
        target[byte] = source[byte]


def scatter(target: Array, indices: Array, values: Array) -> None:
    """Set `target[indices] = values`, except where a GPU left an index at DROPPED."""
    if isinstance(target, np.ndarray):
        target[indices] = values
    else:
        rows = len(indices)
        scatter_row(rows, target.reshape(len(target), -1), indices, values.reshape(rows, -1))


def scatter_all(target: Array, parts: Sequence[tuple[Array, Array]]) -> None:
    """Scatter each pair of indices and values. On a GPU that is one launch, for any number."""
    device = Device.of(target)
    if device.is_gpu and len(parts) > 1:
        indices, values = zip(*parts, strict=True)
        parts = [(device.concatenate(indices), device.concatenate(values))]
    for part in parts:
        scatter(target, *part)


@Kernel
def scatter_row(row: int, target: Array, indices: Array, values: Array) -> None:
    if indices[row] != DROPPED:
        for column in range(values.shape[1]):
            target[indices[row], column] = values[row, column]
