"""Backgammon, one checker at a time. Each seat counts its points from its own home, 1 to 24.

Rolling is a step of its own, so that a search can value a position before the dice blur it.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arena import Array, Discrete, Game, Rng, Spec, draw, rivals
from arena_games.bits import ONE, count_bits
from arena_games.states import zeros

OFF, HOME, BAR, CHECKERS = 0, 6, 25, 15  # a point p is the opponent's BAR - p
START = [{24: 2, 13: 5, 8: 3, 6: 5}.get(point, 0) for point in range(BAR + 1)]
ROLL = 6 * BAR  # a move is 6 * (point - 1) + die - 1
ON_BAR, BORNE_OFF, DICE, IS_TO_MOVE, FLAGS = 0, 2, 4, 10, 16  # the counts beside the board


@dataclass
class Position:
    """The checkers, and the dice that are left to play."""

    checkers: Array = field(default_factory=lambda: np.array([START, START], np.int8))
    dice: Array = zeros(2)  # as they were last rolled
    left: Array = zeros(7)  # by die: how often it is still to be played
    mover: int = 0
    gammons: int = 0


def rearmost(own: Array) -> int:
    point = BAR
    while point > OFF and not own[point]:
        point -= 1
    return point


def points_of(position: Position, seat: int) -> tuple[Any, Any]:
    """Return two sets of points, as bits: where a seat has checkers, and where it may land."""
    held, free = np.int64(position.checkers[seat, BAR] > 0) << BAR, np.int64(0)
    for point in range(1, BAR):
        held |= np.int64(position.checkers[seat, point] > 0) << point
        free |= np.int64(position.checkers[1 - seat, BAR - point] < 2) << point
    return held, free


def origins(held: Any, free: Any, die: int) -> Any:
    """Return the set of points from which a die can be played."""
    if held >> BAR:
        return free << die & ONE << BAR
    if held >> HOME + 1:
        return free << die & held
    while die and not held >> die:  # a die that is too large bears off the rearmost checker
        die -= 1
    return (free | 1) << die & held


def lowest(points: Any) -> int:
    """Return the lowest point of a set that is not empty."""
    return count_bits(~points & points - 1)


def has_dice_left(position: Position) -> bool:
    return bool(position.left[position.dice[0]] or position.left[position.dice[1]])


def any_move(position: Position) -> bool:
    if not has_dice_left(position):
        return False
    held, free = points_of(position, position.mover)
    return any(position.left[die] and origins(held, free, die) for die in position.dice)


def leaving_a_move(own: Array, held: Any, free: Any, die: int, next_die: int) -> Any:
    """Return the origins of a die after which the next can be played. A hit frees no point."""
    untried, kept = origins(held, free, die), np.int64(0)
    while untried:
        bit = untried & -untried
        after = held ^ bit * (own[lowest(untried)] == 1) | bit >> die & ~1
        kept, untried = kept | bit * (origins(after, free, next_die) != 0), untried ^ bit
    return kept


def roll(position: Position, first: int, second: int) -> None:
    position.dice[0], position.dice[1] = first, second
    position.left[first] = position.left[second] = 4 if first == second else 1


def reset(position: Position, rng: Rng) -> None:
    """Each throws one die until they differ, and the higher plays both."""
    first, second = 1 + draw(rng, 6), 1 + draw(rng, 5)
    second += second >= first
    position.mover = int(second > first)
    roll(position, first, second)


def acts(position: Position, seat: int) -> bool:
    return position.mover == seat


def legal(position: Position, seat: int, mask: Array) -> None:
    """Both dice must be played if any order allows that, and otherwise the larger if it can be."""
    own, high, low = position.checkers[seat], max(position.dice), min(position.dice)
    if not has_dice_left(position):
        mask[ROLL] = True
        return
    held, free = points_of(position, seat)
    highs = origins(held, free, high) * (position.left[high] > 0)
    lows = origins(held, free, low) * (position.left[low] > 0 and not highs)
    if high != low and position.left[high] and position.left[low]:
        high_first = leaving_a_move(own, held, free, high, low)
        low_first = leaving_a_move(own, held, free, low, high)
        if high_first or low_first:
            highs, lows = high_first, low_first
    for die, points in ((high, highs), (low, lows)):
        while points:
            mask[6 * (lowest(points) - 1) + die - 1] = True
            points &= points - 1


def step(position: Position, actions: Array, rewards: Array, rng: Rng) -> bool:
    seat = position.mover
    own, other = position.checkers[seat], position.checkers[1 - seat]
    if actions[seat] == ROLL:
        roll(position, 1 + draw(rng, 6), 1 + draw(rng, 6))
    else:
        point, die = 1 + actions[seat] // 6, 1 + actions[seat] % 6
        goal = max(point - die, OFF)
        own[point] -= 1
        own[goal] += 1
        position.left[die] -= 1
        if goal != OFF and other[BAR - goal]:
            other[BAR - goal] = 0
            other[BAR] += 1
    if not any_move(position):
        position.left[:], position.mover = 0, 1 - seat
    outcome(position, rewards)
    return bool(own[OFF] == CHECKERS)


def outcome(position: Position, scores: Array) -> None:
    for seat in range(2):
        if position.checkers[seat, OFF] == CHECKERS:
            other = position.checkers[1 - seat]
            gammon = position.gammons * (other[OFF] == 0)
            scores[seat] = 1 + gammon * (1 + (rearmost(other) >= BAR - HOME))
            scores[1 - seat] = -scores[seat]


def observe(position: Position, seat: int, out: Any) -> None:
    """Write TD-Gammon's four numbers a point: flags for 1, 2 and 3 checkers, and the rest."""
    for side in range(2):
        checkers = position.checkers[seat ^ side]
        for point in range(1, BAR):
            count, units = checkers[point], out.points[side, BAR - 1 - point if side else point - 1]
            units[0] = count > 0
            units[1] = count > 1
            units[2] = count > 2
            units[3] = max(count - 3, 0)
        out.flags[ON_BAR + side], out.flags[BORNE_OFF + side] = checkers[BAR], checkers[OFF]
    for die in range(6):
        out.flags[DICE + die] = position.left[1 + die]
    out.flags[IS_TO_MOVE] = position.mover == seat


def pips(checkers: Array) -> int:
    """Return how far a seat's checkers have yet to go."""
    return int(sum(point * checkers[point] for point in range(BAR + 1)))


def heuristic(position: Position, seat: int) -> float:
    """Return the seat's lead in the race, scaled."""
    return (pips(position.checkers[1 - seat]) - pips(position.checkers[seat])) / (CHECKERS * BAR)


def backgammon(*, gammons: bool = False) -> Game:
    """The first to bear off wins 1 or, with `gammons`, 2 for a gammon and 3 for a backgammon."""
    moves = [f"{'bar' if p == BAR else p}:{die}" for p in range(1, BAR + 1) for die in range(1, 7)]
    return Game(
        spec=Spec(
            name="backgammon",
            seats=rivals(2),
            observation=np.dtype([("points", np.uint8, (2, 24, 4)), ("flags", np.uint8, (FLAGS,))]),
            observation_range=(0, CHECKERS),
            actions=Discrete(ROLL + 1),
            step_limit=5000,
            score_range=(-3, 3) if gammons else (-1, 1),
            chance=True,
        ),
        state=Position,
        tunables={"gammons": int(gammons)},
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        heuristic=heuristic,
        action_names=(*moves, "roll"),
        view="arena_games.backgammon.view:Board",
    )
