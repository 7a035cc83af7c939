"""The scheduler's kernels. Each is one pass over all slots, run as a single index."""

import numpy as np

from arena.contracts.game import rule
from arena.contracts.spec import Array
from arena.engine.chance import derive
from arena.engine.kernel import Kernel

OPENER = 0  # the policy that plays random openings

# What the scheduler knows of the game in a slot.
TABLE = np.dtype(
    [
        ("last_lineup", np.int64),
        ("lineup", np.int64),
        ("next_lineup", np.int64),
        ("trace", np.uint64),  # a hash of the actions so far
        ("last_trace", np.uint64),
    ]
)


@rule
def policy_at(lineups: Array, openings: Array, lineup: int, seat: int, step: int) -> int:
    return OPENER if step < openings[lineup] else int(lineups[lineup, seat])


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
                # Seat-swapped games share their chance and their opening, but not their play.
                stream = derive(~game_keys[slot], 0 if policy == OPENER else 1 + lineup)
                keys[row] = derive(stream, steps[slot] * seats + seat)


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
    """Add the step to each game's record; file finished games, and seat their next lineups."""
    slots, seats = rewards.shape
    for slot in range(slots):
        table = tables[slot]
        for seat in range(seats):
            returns[slot, seat] += rewards[slot, seat]
        for word in range(actions.shape[1]):
            table.trace = derive(table.trace, actions[slot, word])
            actions[slot, word] = -1
        if over[slot]:
            game = finished[filled[0]]
            filled[0] += 1
            game.lineup, game.trace, table.last_trace = table.lineup, table.trace, table.trace
            table.last_lineup, table.lineup, table.trace = table.lineup, table.next_lineup, 0
            for seat in range(seats):
                game.scores[seat], game.returns[seat] = outcomes[slot, seat], returns[slot, seat]
                returns[slot, seat], fresh[slot, seat] = 0, True
