"""A room with lava, monsters and two items. Reach the goal alive, and before any rival does.

Moving into a monster attacks it. An item adds to your attack and armour, and you may take only one.
Each trial starts the same room afresh. Among several stairs only one is true, and a false one ends
your trial.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Spec, draw, rivals
from arena_games.states import zeros

WIDTH, SIGHT, TRIAL_STEPS, HEALTH, BITE = 13, 3, 40, 12, 3
SIDE, ROW = 2 * SIGHT + 1, WIDTH + 2 * SIGHT  # a place is `ROW * y + x`, with a margin of wall
STEPS = np.array([-ROW, 1, ROW, -1])
WALL, LAVA, MONSTER, ITEM, STAIRS, GEM, FLOOR = range(7)  # the rival is shown in FLOOR's plane
DESCEND, SLAY, FETCH = range(3)  # the goals: the stairs, any monster, or the gem
MAX_MONSTERS, MAX_STAIRS = 12, 3
# The things whose way is shown: the stairs, the gem, the nearest monster, and the two items.
GEM_AT, MONSTER_AT, ITEMS_AT, SIGNS = MAX_STAIRS, MAX_STAIRS + 1, MAX_STAIRS + 2, MAX_STAIRS + 4
GOAL, OWN_HEALTH, ATTACK, ARMOUR, STRENGTH, IS_NEW, HAS_WON, LOOT, OWN = 0, *range(3, 10), 13
MODULUS, MULTIPLIER = (1 << 31) - 1, 48_271  # Lehmer's generator, so that a level is its own seed


@dataclass
class Room:
    """The options of the task, and then the trial under way."""

    level: int = 0
    goal: int = DESCEND
    distance: int = 0
    walls: float = 0.0
    lava: float = 0.0
    monsters: int = 0
    strength: int = 0
    loot: int = 0
    stairs: int = 0
    trials: int = 0
    cells: Array = zeros(ROW * ROW)
    signs: Array = zeros(SIGNS, dtype=np.int16)  # their places, or 0
    lairs: Array = zeros(MAX_MONSTERS, 2, dtype=np.int16)  # each monster's place and health
    items: Array = zeros(2, 2)  # each one's attack and armour
    heroes: Array = zeros(2, 4, dtype=np.int16)  # each one's place, health, attack and armour
    wins: Array = zeros(2)
    players: int = 1
    winner: int = -1  # of the last trial
    true_stairs: int = 0
    dice: int = 0
    trial: int = 0
    clock: int = 0


def roll(room: Room, sides: int) -> int:
    room.dice = room.dice * MULTIPLIER % MODULUS
    return room.dice * sides >> 31


def gap(first: int, second: int) -> int:
    return abs(first // ROW - second // ROW) + abs(first % ROW - second % ROW)


def put(room: Room, thing: int, distance: int) -> int:
    """Put a thing on a free cell about so far from the start, and return its place."""
    row, column = divmod(room.heroes[0, 0], ROW)
    tries = 0
    while True:
        # Where the room is too small, it comes nearer. Where that is too full, it goes further.
        far, tries = 1 + abs(distance - 1 - tries // 8), tries + 1
        across = roll(room, 2 * far + 1) - far
        x, y = column + across, row + (far - abs(across)) * (2 * roll(room, 2) - 1)
        inside = min(x, y) >= SIGHT and max(x, y) < SIGHT + WIDTH
        if inside and room.cells[ROW * y + x] in (WALL, LAVA, FLOOR):
            room.cells[ROW * y + x] = thing
            return int(ROW * y + x)


def build(room: Room) -> None:
    """Generate the room, which follows from the level and the options alone."""
    room.dice, room.clock = 1 + (room.level * 2_654_435_761 >> 7) % (MODULUS - 1), 0
    room.cells[:], room.lairs[:], room.signs[:] = WALL, 0, 0
    for y in range(SIGHT, SIGHT + WIDTH):
        for place in range(ROW * y + SIGHT, ROW * y + SIGHT + WIDTH):
            luck = roll(room, 1024) / 1024
            room.cells[place] = (
                WALL if luck < room.walls else LAVA if luck >= 1 - room.lava else FLOOR
            )
    start = ROW * (SIGHT + roll(room, WIDTH)) + SIGHT + roll(room, WIDTH)
    room.cells[start], room.true_stairs = FLOOR, roll(room, room.stairs)
    for seat in range(room.players):
        hero = room.heroes[seat]
        hero[0], hero[1], hero[2], hero[3] = start, HEALTH, 1, 0
    for stairs in range(room.stairs):
        room.signs[stairs] = put(room, STAIRS, room.distance)
    room.signs[GEM_AT] = put(room, GEM, room.distance)
    for item in range(2 * (room.loot > 0)):
        room.signs[ITEMS_AT + item] = put(room, ITEM, 2)
        room.items[item, 0], room.items[item, 1] = roll(room, room.loot + 1), roll(room, 2)
    for monster in range(max(room.monsters, room.goal == SLAY)):
        far = room.distance if room.goal == SLAY else 2 + roll(room, room.distance)
        room.lairs[monster, 0], room.lairs[monster, 1] = put(room, MONSTER, far), room.strength


def reset(room: Room, rng: Rng) -> None:
    room.level = room.level or 1 + draw(rng, 1 << 30)
    build(room)


def acts(room: Room, seat: int) -> bool:
    return bool(room.heroes[seat, 1] > 0)


def legal(room: Room, seat: int, mask: Array) -> None:
    for move in range(len(STEPS)):
        mask[move] = room.cells[room.heroes[seat, 0] + STEPS[move]] != WALL
    mask[len(STEPS)] = True


def move_hero(room: Room, hero: Array, place: int) -> bool:
    """Move to a place, or attack what is there. Return whether that meets the goal."""
    thing = room.cells[place]
    if thing == MONSTER:
        monster = next(each for each in range(MAX_MONSTERS) if room.lairs[each, 0] == place)
        room.lairs[monster, 1] -= hero[2]
        if room.lairs[monster, 1] > 0:
            hero[1] -= BITE - hero[3]
            return False
        room.cells[place], room.lairs[monster, 0] = FLOOR, 0
        return room.goal == SLAY
    hero[0] = place
    if thing == ITEM and hero[2] + hero[3] == 1:
        item = int(place != room.signs[ITEMS_AT])
        hero[2], hero[3] = 2 + room.items[item, 0], room.items[item, 1]
        room.cells[place], room.signs[ITEMS_AT + item] = FLOOR, 0
    descends = thing == STAIRS and room.goal == DESCEND
    if thing == LAVA or (descends and place != room.signs[room.true_stairs]):
        hero[1] = 0
        return False
    return bool(descends or (thing == GEM and room.goal == FETCH))


def step(room: Room, actions: Array, rewards: Array, rng: Rng) -> bool:
    winner, first = -1, draw(rng, room.players)
    for turn in range(first, first + room.players):
        seat = turn % room.players
        if winner < 0 and acts(room, seat) and actions[seat] < len(STEPS):
            hero = room.heroes[seat]
            winner = seat if move_hero(room, hero, hero[0] + STEPS[actions[seat]]) else -1
    room.clock += 1
    if winner >= 0:
        room.wins[winner] += 1
        rewards[winner] = 1 / room.trials
    elif room.clock < TRIAL_STEPS and (acts(room, 0) or acts(room, 1)):
        return False
    room.trial, room.winner = room.trial + 1, winner
    if room.trial < room.trials:
        build(room)
    return room.trial == room.trials


def outcome(room: Room, scores: Array) -> None:
    for seat in range(room.players):
        scores[seat] = room.wins[seat] / room.trials


def observe(room: Room, seat: int, out: Any) -> None:
    hero, own = room.heroes[seat], out.own
    here, nearest = hero[0], 0
    for row in range(SIDE):
        for column in range(SIDE):
            place = here + ROW * (row - SIGHT) + column - SIGHT
            if room.cells[place] != FLOOR:
                out.window[room.cells[place], row, column] = 1
            out.window[FLOOR, row, column] = place == room.heroes[1 - seat, 0]
    for place in room.lairs[:, 0]:
        nearest = (
            place if place and (not nearest or gap(here, place) < gap(here, nearest)) else nearest
        )
    for sign in range(SIGNS):
        place = nearest if sign == MONSTER_AT else room.signs[sign]
        for move in range(len(STEPS) * (place > 0)):
            out.ways[sign, move] = gap(here + STEPS[move], place) < gap(here, place)
    own[GOAL + room.goal] = 1
    own[OWN_HEALTH] = hero[1] / HEALTH
    own[STRENGTH] = room.strength / HEALTH
    own[ATTACK], own[ARMOUR] = (hero[2] - 1) / 4, hero[3]
    own[IS_NEW], own[HAS_WON] = room.clock == 0, room.winner == seat
    for item in range(2):
        if room.signs[ITEMS_AT + item]:
            own[LOOT + 2 * item] = room.items[item, 0] / 4
            own[LOOT + 2 * item + 1] = room.items[item, 1]


def dungeon(
    *,
    players: Annotated[int, Field(ge=1, le=2)] = 1,
    level: Annotated[int, Field(ge=0, le=1 << 30)] = 0,
    goal: Annotated[int, Field(ge=DESCEND, le=FETCH)] = DESCEND,
    distance: Annotated[int, Field(ge=1, le=2 * WIDTH)] = 6,
    walls: Annotated[float, Field(ge=0, le=0.5)] = 0.1,
    lava: Annotated[float, Field(ge=0, le=0.5)] = 0.05,
    monsters: Annotated[int, Field(ge=0, le=MAX_MONSTERS)] = 2,
    strength: Annotated[int, Field(ge=1, le=1000)] = 6,
    loot: Annotated[int, Field(ge=0, le=100)] = 4,
    stairs: Annotated[int, Field(ge=1, le=MAX_STAIRS)] = 1,
    trials: Annotated[int, Field(ge=1, le=6)] = 1,
) -> Game:
    """A score is the share of the `trials` won. The `goal` is 0 stairs, 1 a monster or 2 the gem.

    It lies `distance` steps away. A `level` fixes the map, and 0 draws a new one for each game.
    """
    window = np.uint8, (FLOOR + 1, SIDE, SIDE)
    task = {"level": level, "goal": goal, "distance": distance, "walls": walls, "lava": lava}
    task |= {"monsters": monsters, "strength": strength, "loot": loot, "stairs": stairs}
    return Game(
        spec=Spec(
            name="dungeon",
            seats=rivals(players),
            observation=np.dtype(
                [
                    ("window", *window),
                    ("ways", np.uint8, (SIGNS, len(STEPS))),
                    ("own", np.float32, (OWN,)),
                ],
                align=True,
            ),
            actions=Discrete(len(STEPS) + 1),
            step_limit=6 * TRIAL_STEPS,
            score_range=(0, 1),
            zero_sum=False,
            simultaneous=True,
            hidden_information=True,
            chance=True,
        ),
        state=Room(players=players),
        tunables=task | {"trials": trials},
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        action_names=("north", "east", "south", "west", "wait"),
        view="arena_games.dungeon.view:Map",
    )
