"""A continuous double auction in wood and stone. What an order offers is held in escrow."""

import numpy as np

from arena import State, rule

GOODS, PRICES, MAX_ORDERS, LIFETIME = 2, 11, 5, 50  # orders are for each worker and good
BID, ASK = range(2)
# An order is open while it has steps left.
ORDER = np.dtype([(name, np.int8) for name in ("side", "price", "left")])


@rule
def free_place(state: State, worker: int, good: int) -> int:
    """Return where a worker can keep a new order, or -1."""
    for place in range(MAX_ORDERS):
        if not state.orders[worker, good, place].left:
            return place
    return -1


@rule
def hold(state: State, worker: int, good: int, order: State, sign: int) -> None:
    """Move what an order offers into escrow or, with a `sign` of -1, back out."""
    if order.side == BID:
        state.coins[worker] -= sign * order.price
        state.escrow[worker] += sign * order.price
    else:
        state.goods[worker, good] -= sign


@rule
def best_order(state: State, worker: int, good: int, side: int) -> tuple[int, int]:
    """Return the owner and the place of the others' best order, and of equals the oldest, or -1."""
    owner = place = -1
    best = -1 << 20
    for other in range(len(state.coins)):
        for index in range(MAX_ORDERS):
            order = state.orders[other, good, index]
            rank = (1 - 2 * side) * order.price * 2 * LIFETIME - order.left
            if other != worker and order.left and order.side == side and rank > best:
                owner, place, best = other, index, rank
    return owner, place


@rule
def place_order(state: State, worker: int, good: int, side: int, price: int) -> None:
    """Trade at the price of the best order that this one crosses, or else leave it open."""
    owner, place = best_order(state, worker, good, 1 - side)
    match = state.orders[max(owner, 0), good, max(place, 0)]
    if owner >= 0 and (match.price <= price if side == BID else match.price >= price):
        hold(state, owner, good, match, -1)
        buyer, seller = (worker, owner) if side == BID else (owner, worker)
        state.coins[buyer] -= match.price
        state.coins[seller] += match.price
        state.goods[buyer, good] += 1
        state.goods[seller, good] -= 1
        match.left = 0
    else:
        order = state.orders[worker, good, free_place(state, worker, good)]
        order.side, order.price, order.left = side, price, LIFETIME
        hold(state, worker, good, order, 1)


@rule
def age_orders(state: State, steps: int) -> None:
    """Let some steps pass for every open order, and give back what the lapsed ones held."""
    for worker in range(len(state.coins)):
        for good in range(GOODS):
            for place in range(MAX_ORDERS):
                order = state.orders[worker, good, place]
                if 0 < order.left <= steps:
                    hold(state, worker, good, order, -1)
                order.left = max(order.left - steps, 0)
