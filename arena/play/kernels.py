"""The scheduler's kernels. On the CPU each is one pass over all slots, run as a single index."""

import numpy as np

from arena.arrays import Array
from arena.contracts.game import rule
from arena.engine.kernel import Kernel
from arena.engine.layout import Record
from arena.engine.rng import derive

OPENER = 0  # the policy that plays random openings
NOWHERE = -1  # the place of a row whose answer is dropped

# What the scheduler knows of the game in a slot.
TABLE = np.dtype(
    [
        ("last_lineup", np.int64),
        ("lineup", np.int64),
        ("next_lineup", np.int64),
        ("trace", np.uint64),  # a hash of the actions so far
        ("last_trace", np.uint64),
    ],
    align=True,
)


@rule
def policy_at(lineups: Array, openings: Array, lineup: int, seat: int, step: int) -> int:
    return OPENER if step < openings[lineup] else int(lineups[lineup, seat])


@rule
def key_of_turn(game_key: np.uint64, policy: int, lineup: int, turn: int) -> np.uint64:
    """Seat-swapped games share their chance and their opening, but not their play."""
    return derive(derive(~game_key, 0 if policy == OPENER else 1 + lineup), turn)


@Kernel
def queue_turns(
    _: int,
    acting: Array,  # [slots, seats]
    steps: Array,  # [slots]
    game_keys: Array,  # [slots]
    tables: Array,  # [slots] TABLE
    lineups: Array,  # [lineups, seats]: policies
    openings: Array,  # [lineups]: steps played at random
    ends: Array,  # out, [policies]: where each policy's rows end
    places: Array,  # out, [2, rows]: the slot and the seat
    keys: Array,  # out, [rows]
) -> None:
    """Sort the acting seats by policy, by counting, and give each a random key."""
    slots, seats = acting.shape
    for policy in range(len(ends)):
        ends[policy] = 0
    for slot in range(slots):
        for seat in range(seats):
            policy = policy_at(lineups, openings, tables[slot].lineup, seat, steps[slot])
            ends[policy] += acting[slot, seat]
    rows = 0
    for policy in range(len(ends)):
        ends[policy], rows = rows, rows + ends[policy]
    for slot in range(slots):
        lineup = tables[slot].lineup
        for seat in range(seats):
            if acting[slot, seat]:
                policy = policy_at(lineups, openings, lineup, seat, steps[slot])
                row = ends[policy]
                ends[policy] += 1
                places[0, row], places[1, row] = slot, seat
                keys[row] = key_of_turn(game_keys[slot], policy, lineup, steps[slot] * seats + seat)


@rule
def note_play(table: Record, rewards: Array, actions: Array, returns: Array) -> None:
    """Add a step to one slot's record."""
    for seat in range(len(rewards)):
        returns[seat] += rewards[seat]
    for word in range(len(actions)):
        table.trace = derive(table.trace, actions[word])
        actions[word] = -1


@rule
def file_game(game: Record, table: Record, outcomes: Array, returns: Array, fresh: Array) -> None:
    """Write one slot's finished game down, and seat its next lineup."""
    game.lineup, game.trace, table.last_trace = table.lineup, table.trace, table.trace
    table.last_lineup, table.lineup, table.trace = table.lineup, table.next_lineup, 0
    for seat in range(len(outcomes)):
        game.scores[seat], game.returns[seat] = outcomes[seat], returns[seat]
        returns[seat], fresh[seat] = 0, True


@Kernel
def close_step(
    _: int,
    over: Array,  # [slots]
    rewards: Array,  # [slots, seats]
    outcomes: Array,  # [slots, seats]
    actions: Array,  # [slots, words]: as integers, whatever their kind
    tables: Array,  # [slots] TABLE
    returns: Array,  # [slots, seats]
    fresh: Array,  # [slots, seats]: the seat has not acted in this game
    finished: Array,  # out: the tally's buffer
    filled: Array,  # [1]: how much of it is in use
) -> None:
    for slot in range(len(over)):
        note_play(tables[slot], rewards[slot], actions[slot], returns[slot])
        if over[slot]:
            file_game(finished[filled[0]], tables[slot], outcomes[slot], returns[slot], fresh[slot])
            filled[0] += 1


@Kernel
def pay_terms(
    slot: int,
    terms: Array,  # [slots, seats, terms]: what the last step added to each
    weights: Array,  # [terms]
    over: Array,  # [slots]
    tables: Array,  # [slots] TABLE
    lineups: Array,  # [lineups, seats]: policies
    policy: int,
    rewards: Array,  # [slots, seats], added to
    totals: Array,  # [slots, terms + 1], added to: over the policy's seats, and then their steps
) -> None:
    lineup = tables[slot].last_lineup if over[slot] else tables[slot].lineup
    for seat in range(terms.shape[1]):
        own = lineups[lineup, seat] == policy
        totals[slot, len(weights)] += own
        for term in range(len(weights)):
            rewards[slot, seat] += weights[term] * terms[slot, seat, term]
            totals[slot, term] += terms[slot, seat, term] * own


def scatter(target: Array, places: Array, values: Array) -> None:
    """`target[places] = values`, but for the places that a GPU leaves at NOWHERE."""
    if isinstance(target, np.ndarray):
        target[places] = values
    else:
        rows = len(places)
        scatter_row(rows, target.reshape(len(target), -1), places, values.reshape(rows, -1))


@Kernel
def scatter_row(row: int, target: Array, places: Array, values: Array) -> None:
    if places[row] != NOWHERE:
        for column in range(values.shape[1]):
            target[places[row], column] = values[row, column]
