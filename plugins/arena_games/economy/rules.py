"""Gather, trade and build. Before each period, the planner sets a rate for each bracket in turn."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from arena import ArenaError, Array, Discrete, Game, Rng, Seat, Spec, State, draw, rule, uniform
from arena_games.economy import market
from arena_games.economy.market import ASK, BID, GOODS, PRICES
from arena_games.economy.one_step import one_step_economy
from arena_games.economy.taxes import BRACKETS, RATES, tax_on, utility, welfare
from arena_games.states import nearest_first

WIDTH, SIGHT, SIDE, PERIOD, REGROWTH = 25, 5, 11, 100, 0.01
# A cell. An emptied source is its good plus BARE, and a house is HOUSE plus its owner.
WOOD, STONE, BARE, LAND, WATER, HOUSE = 0, 1, 2, 4, 5, 6
STEPS = np.array([(0, 0), (0, -1), (1, 0), (0, 1), (-1, 0)])  # waiting and the moves, as (x, y)
BUILD, TRADE = 5, 6  # an order is TRADE + PRICES * (2 * good + side) + price
ACTIONS = TRADE + 2 * GOODS * PRICES
MOVING, GATHERING, ORDERING, BUILDING, HOUSE_PAY = 1.0, 1.0, 0.25, 10.0, 10.0  # labour, and coin
SKILLS = 1.13, 1.33, 1.65, 2.22
SPIRAL = nearest_first(SIGHT)

# A worker sees planes of wood, stone, blocked cells and other workers. Coin is in hundreds.
BLOCKED, OTHERS = 2, 3
IS_PLANNER, CLOCK, TAX_RATES, SKILL, COIN, INCOME, MARGINAL_RATE = 0, 1, 2, 9, 10, 11, 12
STOCKS, BEST_PRICES, WAYS, OWN_FEATURES = 13, 15, 19, 27  # WAYS: the moves towards each good
# From SKILL on, the planner has a flag for the bracket to set, and then the last period's incomes.
BRACKET, INCOMES = SKILL, SKILL + len(BRACKETS)
MAX_WORKERS = OWN_FEATURES - INCOMES


@rule
def reset(state: State, rng: Rng) -> None:
    """Cut the land in four by rivers with fords. Wood grows in the west, and stone in the north."""
    for y in range(len(state.cells)):
        for x in range(len(state.cells)):
            across, down = x - SIGHT - WIDTH // 2, y - SIGHT - WIDTH // 2
            cell, luck = LAND, uniform(rng)
            if max(abs(across), abs(down)) > WIDTH // 2:
                cell = WATER
            elif across == 0 or down == 0:
                cell = LAND if abs(across + down) % 4 >= 2 else WATER
            elif luck < 0.15 * (across < 0):
                cell = WOOD
            elif luck > 1 - 0.15 * (down < 0):
                cell = STONE
            state.cells[y, x] = cell
    for worker in range(len(state.coins)):
        x = y = 0
        while state.cells[y, x] != LAND or is_taken(state, x, y):
            x, y = SIGHT + draw(rng, WIDTH), SIGHT + draw(rng, WIDTH)
        state.x[worker], state.y[worker] = x, y


@rule
def is_taken(state: State, x: int, y: int) -> bool:
    taken = False
    for worker in range(len(state.coins)):
        taken |= state.x[worker] == x and state.y[worker] == y
    return taken


@rule
def is_blocked(cell: int, worker: int) -> bool:
    return cell >= WATER and cell != HOUSE + worker


@rule
def acts(state: State, seat: int) -> bool:
    return bool((seat == len(state.coins)) == (state.bracket < len(BRACKETS)))


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    if seat == len(state.coins):
        for rate in range(int(state.cap * (RATES - 1) + 1.5)):
            mask[rate] = True
        return
    x, y, goods = state.x[seat], state.y[seat], state.goods[seat]
    for move in range(len(STEPS)):
        mask[move] = not is_blocked(state.cells[y + STEPS[move, 1], x + STEPS[move, 0]], seat)
    mask[BUILD] = goods[WOOD] > 0 and goods[STONE] > 0 and state.cells[y, x] == LAND
    for good in range(GOODS):
        if market.free_place(state, seat, good) >= 0:
            for price in range(PRICES):
                mask[TRADE + PRICES * (2 * good + BID) + price] = state.coins[seat] >= price
                mask[TRADE + PRICES * (2 * good + ASK) + price] = goods[good] > 0


@rule
def work(state: State, worker: int, action: int) -> None:
    x, y, goods = state.x[worker], state.y[worker], state.goods[worker]
    if action >= TRADE:
        kind, price = divmod(action - TRADE, PRICES)
        state.labour[worker] += ORDERING
        market.place_order(state, worker, kind // 2, kind % 2, price)
    elif action == BUILD:
        goods[WOOD] -= 1
        goods[STONE] -= 1
        state.cells[y, x] = HOUSE + worker
        state.coins[worker] += HOUSE_PAY * state.skills[worker]
        state.labour[worker] += BUILDING
    elif action:
        x, y = x + STEPS[action, 0], y + STEPS[action, 1]
        if not (is_taken(state, x, y) or is_blocked(state.cells[y, x], worker)):
            state.x[worker], state.y[worker] = x, y
            state.labour[worker] += MOVING
            if state.cells[y, x] < BARE:
                goods[state.cells[y, x]] += 1
                state.cells[y, x] += BARE
                state.labour[worker] += GATHERING
                state.gathered[worker] += 1


@rule
def income_of(state: State, worker: int) -> float:
    return float(state.coins[worker] + state.escrow[worker] - state.opening[worker])


@rule
def reckon(state: State) -> None:
    """Work out each worker's `wealth`: its coin if the period's tax and rebate were due now."""
    workers, rebate = len(state.coins), 0.0
    for worker in range(workers):
        tax = tax_on(income_of(state, worker), state.rates)
        state.wealth[worker] = state.coins[worker] + state.escrow[worker] - tax
        rebate += tax / workers
    for worker in range(workers):
        state.wealth[worker] += rebate


@rule
def add_scores(state: State, scores: Array, sign: int) -> None:
    workers = len(state.coins)
    for worker in range(workers):
        scores[worker] += sign * utility(state.wealth[worker], state.labour[worker])
    scores[workers] += sign * welfare(state.wealth)


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    workers = len(state.coins)
    if state.bracket < len(BRACKETS):
        state.rates[state.bracket] = actions[workers] / (RATES - 1)
        state.bracket += 1
        return False
    add_scores(state, rewards, -1)
    first = draw(rng, workers)
    for turn in range(first, first + workers):
        work(state, turn % workers, actions[turn % workers])
    for y in range(SIGHT, SIGHT + WIDTH):
        for x in range(SIGHT, SIGHT + WIDTH):
            if BARE <= state.cells[y, x] < LAND and uniform(rng) < REGROWTH:
                state.cells[y, x] -= BARE
    state.played += 1
    market.age_orders(state, 1 if state.played % PERIOD else market.LIFETIME)
    reckon(state)
    add_scores(state, rewards, 1)
    if state.played % PERIOD == 0:
        state.bracket = 0
        for worker in range(workers):
            state.incomes[worker] = income_of(state, worker)
            state.coins[worker] = state.opening[worker] = state.wealth[worker]
    return bool(state.played == state.periods * PERIOD)


@rule
def outcome(state: State, scores: Array) -> None:
    add_scores(state, scores, 1)


@rule
def terms(state: State, seat: int, totals: Array) -> None:
    if seat < len(state.coins):
        totals[0], totals[1] = state.labour[seat], state.gathered[seat]


@rule
def look_around(state: State, worker: int, out: Any) -> None:
    found = 0
    for place in range(len(SPIRAL)):
        across, down = SPIRAL[place, 0], SPIRAL[place, 1]
        cell = state.cells[state.y[worker] + down, state.x[worker] + across]
        if cell < BARE or is_blocked(cell, worker):
            out.window[min(cell, BLOCKED), SIGHT + down, SIGHT + across] = 1
        if cell < BARE and place and not found >> cell & 1:
            found |= 1 << cell
            for move in range(1, len(STEPS)):
                out.own[WAYS + 4 * cell + move - 1] = (
                    across * STEPS[move, 0] + down * STEPS[move, 1] > 0
                )
    for other in range(len(state.coins)):
        across, down = state.x[other] - state.x[worker], state.y[other] - state.y[worker]
        if other != worker and max(abs(across), abs(down)) <= SIGHT:
            out.window[OTHERS, SIGHT + down, SIGHT + across] = 1


@rule
def observe(state: State, seat: int, out: Any) -> None:
    own = out.own
    own[CLOCK] = state.played / (state.periods * PERIOD)
    for bracket in range(min(state.bracket, len(BRACKETS))):
        own[TAX_RATES + bracket] = state.rates[bracket]
    if seat == len(state.coins):
        own[IS_PLANNER], own[BRACKET + state.bracket % len(BRACKETS)] = 1, 1
        for worker in range(seat):
            own[INCOMES + worker] = state.incomes[worker] / 100
        return
    look_around(state, seat, out)
    income, pay = income_of(state, seat), HOUSE_PAY * state.skills[seat]
    own[SKILL], own[COIN], own[INCOME] = state.skills[seat], state.wealth[seat] / 100, income / 100
    own[MARGINAL_RATE] = (tax_on(income + pay, state.rates) - tax_on(income, state.rates)) / pay
    for good in range(GOODS):
        own[STOCKS + good] = min(state.goods[seat, good], 8) / 2
        for side in range(2):
            owner, place = market.best_order(state, seat, good, side)
            if owner >= 0:
                own[BEST_PRICES + 2 * good + side] = (
                    1 + state.orders[owner, good, place].price
                ) / PRICES


def economy(
    *,
    kind: Literal["full", "one_step"] = "full",
    workers: Annotated[int, Field(ge=2, le=100)] | None = None,
    periods: Annotated[int, Field(ge=1, le=100)] = 10,
    cap: Annotated[float, Field(ge=0, le=1)] = 1.0,
    objective: Literal["welfare", "revenue"] | None = None,
) -> Game:
    """Workers earn utility, and the planner, in the last seat, equality times productivity.

    The full economy has 4 `workers` and `periods` of 100 steps, and no rate may exceed `cap`. The
    one-step economy has 24, and its planner's `objective` is by default its revenue.
    """
    if kind == "one_step":
        return one_step_economy(workers or 24, for_revenue=objective != "welfare")
    if (workers := workers or len(SKILLS)) > MAX_WORKERS or objective == "revenue":
        raise ArenaError(
            f"The full economy has up to {MAX_WORKERS} workers, and welfare as its objective."
        )
    skills = np.interp(np.linspace(0, len(SKILLS) - 1, workers), range(len(SKILLS)), SKILLS)
    orders = [
        f"{side}_{good}_{price}"
        for good in ("wood", "stone")
        for side in ("bid", "ask")
        for price in range(PRICES)
    ]
    rates = tuple(f"{5 * rate}%" if rate < RATES else f"unused_{rate}" for rate in range(ACTIONS))
    money = "skills", "coins", "escrow", "opening", "wealth", "incomes", "labour"
    return Game(
        spec=Spec(
            name="economy",
            seats=(Seat(0, "worker"),) * workers + (Seat(1, "planner"),),
            observation=np.dtype(
                [
                    ("window", np.uint8, (OTHERS + 1, SIDE, SIDE)),
                    ("own", np.float32, (OWN_FEATURES,)),
                ]
            ),
            actions=Discrete(ACTIONS),
            step_limit=periods * (PERIOD + len(BRACKETS)),
            score_range=(-PERIOD * periods, 2 * PERIOD * periods),
            zero_sum=False,
            simultaneous=True,
            hidden_information=True,
            chance=True,
            reward_terms=("labour", "gathered"),
        ),
        state=np.dtype(
            [
                *((name, np.int64) for name in ("periods", "played", "bracket")),  # the next to set
                ("cap", np.float64),
                ("rates", np.float64, (len(BRACKETS),)),
                # `opening` is a worker's coin at the start of the period.
                *((name, np.float64, (workers,)) for name in money),
                *((name, np.int64, (workers,)) for name in ("x", "y", "gathered")),
                ("goods", np.int64, (workers, GOODS)),
                ("orders", market.ORDER, (workers, GOODS, market.MAX_ORDERS)),
                ("cells", np.uint8, (WIDTH + 2 * SIGHT,) * 2),  # with a margin of water
            ]
        ),
        tunables={"periods": periods, "cap": cap, "skills": skills.tolist()},
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        terms=terms,
        action_names=(("wait", "north", "east", "south", "west", "build", *orders),) * workers
        + (rates,),
        view="arena_games.economy.view:Land",
        scripted="arena_games.economy.bot:scripted",
    )
