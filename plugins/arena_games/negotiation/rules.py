"""Two players divide books, hats and balls. Each has secret values for them, which add up to 10.

They take turns at saying what they want, twice each. That binds nobody. Then both claim a share at
once. If the two claims add up to exactly the pool, each earns its share's value, and otherwise 0.
A move such as 1-0-2 stands for one book, no hat and two balls for yourself.
"""

from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Spec, draw, rivals
from arena_games.states import zeros

KINDS, MOST, TOTAL, OFFERS = 3, 4, 10, 4  # MOST of one kind, and the OFFERS of both players
SHARES = np.array(list(product(range(MOST + 1), repeat=KINDS)), np.int8)  # [actions, kinds]


def _all_deals() -> Array:
    """Return [deals, counts and both seats' values, kinds]. All matter, and some to both."""
    values = np.array(list(product(range(TOTAL + 1), repeat=KINDS)))
    return np.array(
        [
            (counts, first, second)
            for counts in SHARES[SHARES.all(axis=1) & np.isin(SHARES.sum(axis=1), (5, 6, 7))]
            for first, second in product(values[values @ counts == TOTAL], repeat=2)
            if all(first + second) and any(first * second)
        ],
        np.int8,
    )


DEALS = _all_deals()


@dataclass
class Table:
    """The deal, and what has been said and claimed."""

    sharing: float = 0.0
    counts: Array = zeros(KINDS)
    values: Array = zeros(2, KINDS)
    said: Array = zeros(OFFERS + 2)  # the actions: the offers in turn, and then both claims
    turn: int = 0


def reset(table: Table, rng: Rng) -> None:
    deal = draw(rng, len(DEALS))
    for kind in range(KINDS):
        table.counts[kind] = DEALS[deal, 0, kind]
        table.values[0, kind], table.values[1, kind] = DEALS[deal, 1, kind], DEALS[deal, 2, kind]


def acts(table: Table, seat: int) -> bool:
    return table.turn == OFFERS or table.turn % 2 == seat


def fits(table: Table, action: int) -> bool:
    return all(SHARES[action, kind] <= table.counts[kind] for kind in range(KINDS))


def legal(table: Table, seat: int, mask: Array) -> None:
    for action in range(len(SHARES)):
        mask[action] = fits(table, action)


def worth(table: Table, seat: int, action: int) -> int:
    return int(sum(SHARES[action, kind] * table.values[seat, kind] for kind in range(KINDS)))


def agreed(table: Table) -> bool:
    first, second = table.said[OFFERS], table.said[OFFERS + 1]
    return all(
        SHARES[first, kind] + SHARES[second, kind] == table.counts[kind] for kind in range(KINDS)
    )


def step(table: Table, actions: Array, rewards: Array, rng: Rng) -> bool:
    table.said[table.turn] = actions[table.turn % 2]
    table.turn += 1
    if table.turn > OFFERS:
        table.said[table.turn] = actions[1]
        outcome(table, rewards)
    return table.turn > OFFERS


def outcome(table: Table, scores: Array) -> None:
    for seat in range(2 * agreed(table)):
        own = worth(table, seat, table.said[OFFERS + seat])
        other = worth(table, 1 - seat, table.said[OFFERS + 1 - seat])
        scores[seat] = own + table.sharing * other


def terms(table: Table, seat: int, totals: Array) -> None:
    """Flag an agreement, and one that cannot be bettered for one without harming the other."""
    if agreed(table):
        first, second = worth(table, 0, table.said[OFFERS]), worth(table, 1, table.said[OFFERS + 1])
        totals[0] = totals[1] = 1
        for action in range(len(SHARES)):
            gains = worth(table, 0, action) - first, TOTAL - worth(table, 1, action) - second
            if fits(table, action) and min(gains[0], gains[1]) >= 0 and gains[0] + gains[1] > 0:
                totals[1] = 0


def observe(table: Table, seat: int, out: Any) -> None:
    """Show the pool, its own values, and the last two offers as what each would leave this seat."""
    for kind in range(KINDS):
        out.amounts[0, kind, table.counts[kind]], out.values[kind] = 1, table.values[seat, kind] / 4
        for turn in range(max(table.turn - 2, 0), min(table.turn, OFFERS)):
            wanted, is_own = SHARES[table.said[turn], kind], turn % 2 == seat
            out.amounts[2 - is_own, kind, wanted if is_own else table.counts[kind] - wanted] = 1
    out.turn[min(table.turn, OFFERS) + (table.turn >= OFFERS) * seat] = 1


def negotiation(*, sharing: Annotated[float, Field(ge=-1, le=1)] = 0.0) -> Game:
    """A score is one's share's value, plus `sharing` times the other's, from -1 to 1."""
    amounts = np.float32, (3, KINDS, MOST + 1)
    return Game(
        spec=Spec(
            name="negotiation",
            seats=rivals(2),
            observation=np.dtype(
                [
                    ("amounts", *amounts),
                    ("values", np.float32, (KINDS,)),
                    ("turn", np.float32, (OFFERS + 2,)),
                ]
            ),
            actions=Discrete(len(SHARES)),
            step_limit=OFFERS + 1,
            score_range=(-TOTAL, 2 * TOTAL),
            zero_sum=False,
            simultaneous=True,
            hidden_information=True,
            chance=True,
            reward_terms=("agreement", "pareto_optimal"),
        ),
        state=Table,
        tunables={"sharing": sharing},
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        terms=terms,
        action_names=tuple("-".join(map(str, share)) for share in SHARES),
        view="arena_games.negotiation.view:Ledger",
    )
