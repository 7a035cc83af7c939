"""Overcooked, by JaxMARL's rules. Three onions cook for 20 steps, and a soup pays both 20."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Seat, Spec, draw
from arena_games.overcooked.kitchens import (
    COUNTER,
    DISHES,
    FLOOR,
    ONIONS,
    POT,
    SERVING,
    read_kitchen,
)
from arena_games.states import zeros

STEPS = np.array([(0, -1), (0, 1), (1, 0), (-1, 0)])  # the moves, as (x, y)
STAY, INTERACT = 4, 5
NOTHING, ONION, DISH, SOUP = range(4)
FULL, READY, PRICE = 3, 23, 20  # a pot counts its onions up to FULL, and then its steps up to READY
TERMS = "potting", "dishes", "soups"  # a dish counts only if a pot is in need of it
POTTING, USEFUL_DISHES, SOUPS = range(len(TERMS))

# The planes: each cook's way of facing; an item of each kind; each kind of tile; a pot's stage.
ITEMS, TILES, POT_STAGES, PLANES = 7, 10, 16, 22
HELD, FACED, FACES_ITEM, IS_LATE, FLAGS = 0, 8, 14, 15, 16


@dataclass
class Kitchen:
    """The cooks, and what lies on the counters and in the pots."""

    tiles: Array  # [rows, columns]
    contents: Array  # [rows, columns]: a counter's item, or a pot's count
    places: Array  # [2, 2]: each cook's x and y
    facing: Array = zeros(2)
    held: Array = zeros(2)
    totals: Array = zeros(2, len(TERMS), dtype=np.int32)
    steps: int = 0
    played: int = 0
    score: int = 0


def reset(kitchen: Kitchen, rng: Rng) -> None:
    for seat in range(2):
        kitchen.facing[seat] = draw(rng, len(STEPS))


def acts(kitchen: Kitchen, seat: int) -> bool:
    return True


def ahead(kitchen: Kitchen, seat: int) -> tuple[int, int]:
    """Return the row and the column that a cook faces."""
    way, place = STEPS[kitchen.facing[seat]], kitchen.places[seat]
    return place[1] + way[1], place[0] + way[0]


def needs_dish(kitchen: Kitchen) -> bool:
    """Return whether more pots have been started than dishes are held, and none lies about."""
    started = lying = 0
    for y in range(kitchen.tiles.shape[0]):
        for x in range(kitchen.tiles.shape[1]):
            started += kitchen.tiles[y, x] == POT and kitchen.contents[y, x] > 0
            lying += kitchen.tiles[y, x] == COUNTER and kitchen.contents[y, x] == DISH
    return not lying and bool(started > sum(item == DISH for item in kitchen.held))


def interact(kitchen: Kitchen, seat: int) -> None:
    y, x = ahead(kitchen, seat)
    tile, there, held = kitchen.tiles[y, x], kitchen.contents[y, x], kitchen.held[seat]
    if tile == COUNTER and NOTHING in (held, there):
        held, there = there, held
    elif tile == ONIONS and held == NOTHING:
        held = ONION
    elif tile == DISHES and held == NOTHING:
        held = DISH
        kitchen.totals[seat, USEFUL_DISHES] += needs_dish(kitchen)
    elif tile == POT and held == ONION and there < FULL:
        held, there = NOTHING, there + 1
        kitchen.totals[seat, POTTING] += 1
    elif tile == POT and held == DISH and there == READY:
        held, there = SOUP, 0
        kitchen.totals[seat, SOUPS] += 1
    elif tile == SERVING and held == SOUP:
        held = NOTHING
        kitchen.score += PRICE
    kitchen.contents[y, x], kitchen.held[seat] = there, held


def destination(kitchen: Kitchen, seat: int, action: int) -> tuple[int, int]:
    """Turn a cook by its action, and return the x and the y that it would then move to."""
    if action < STAY:
        kitchen.facing[seat] = action
        y, x = ahead(kitchen, seat)
        if kitchen.tiles[y, x] == FLOOR:
            return x, y
    return int(kitchen.places[seat, 0]), int(kitchen.places[seat, 1])


def step(kitchen: Kitchen, actions: Array, rewards: Array, rng: Rng) -> bool:
    places, before = kitchen.places, kitchen.score
    for seat in range(2):
        if actions[seat] == INTERACT:
            interact(kitchen, seat)
    first, second = destination(kitchen, 0, actions[0]), destination(kitchen, 1, actions[1])
    swap = first == (places[1, 0], places[1, 1]) and second == (places[0, 0], places[0, 1])
    if first != second and not swap:
        places[0, 0], places[0, 1] = first
        places[1, 0], places[1, 1] = second
    for y in range(kitchen.tiles.shape[0]):
        for x in range(kitchen.tiles.shape[1]):
            kitchen.contents[y, x] += (
                kitchen.tiles[y, x] == POT and FULL <= kitchen.contents[y, x] < READY
            )
    rewards[0] = rewards[1] = kitchen.score - before
    kitchen.played += 1
    return kitchen.played == kitchen.steps


def outcome(kitchen: Kitchen, scores: Array) -> None:
    scores[0] = scores[1] = kitchen.score


def terms(kitchen: Kitchen, seat: int, totals: Array) -> None:
    """Count the work of both cooks, since they share every reward."""
    for term in range(len(TERMS)):
        totals[term] = kitchen.totals[0, term] + kitchen.totals[1, term]


def observe(kitchen: Kitchen, seat: int, out: Any) -> None:
    for y in range(kitchen.tiles.shape[0]):
        for x in range(kitchen.tiles.shape[1]):
            tile, there = kitchen.tiles[y, x], kitchen.contents[y, x]
            out.planes[TILES + tile, y, x] = tile != FLOOR
            if there and tile == POT:  # one or two onions, three stages of cooking, or ready
                out.planes[
                    POT_STAGES + (there - 1 if there < FULL else (there + 12) // 7), y, x
                ] = 1
            elif there:
                out.planes[ITEMS + there, y, x] = 1
    for side in range(2):
        cook = seat ^ side
        out.planes[
            len(STEPS) * side + kitchen.facing[cook],
            kitchen.places[cook, 1],
            kitchen.places[cook, 0],
        ] = 1
        out.flags[HELD + (SOUP + 1) * side + kitchen.held[cook]] = 1
    y, x = ahead(kitchen, seat)
    out.flags[FACED + kitchen.tiles[y, x]], out.flags[FACES_ITEM] = 1, kitchen.contents[y, x] > 0
    out.flags[IS_LATE] = kitchen.steps - kitchen.played < 40


def overcooked(
    *, kitchen: str = "cramped_room", steps: Annotated[int, Field(ge=1, le=100_000)] = 400
) -> Game:
    """Two cooks serve as many soups as they can in `steps`.

    The `kitchen` is cramped_room, asymmetric_advantages, coordination_ring, forced_coordination or
    counter_circuit; or a layout's rows, such as XXPXX/O1.2O/X...X/XDXSX.
    """
    tiles, places = read_kitchen(kitchen)
    pots = int((tiles == POT).sum())
    return Game(
        spec=Spec(
            name="overcooked",
            seats=(Seat(0), Seat(0)),
            observation=np.dtype(
                [("planes", np.uint8, (PLANES, *tiles.shape)), ("flags", np.uint8, (FLAGS,))]
            ),
            observation_range=(0, 1),
            actions=Discrete(INTERACT + 1),
            step_limit=steps,
            score_range=(0, PRICE * pots * (1 + steps // READY)),
            zero_sum=False,
            simultaneous=True,
            chance=True,
            reward_terms=TERMS,
        ),
        state=Kitchen(0 * tiles, 0 * tiles, 0 * places),
        tunables={"tiles": tiles.tolist(), "places": places.tolist(), "steps": steps},
        reset=reset,
        step=step,
        acts=acts,
        observe=observe,
        outcome=outcome,
        terms=terms,
        action_names=("up", "down", "right", "left", "stay", "interact"),
        view="arena_games.overcooked.view:Room",
    )
