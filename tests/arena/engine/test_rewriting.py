"""Rules in ordinary Python. The oracle is Python itself, which runs each on a real dataclass."""

import random
import re
import sys
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import arena
from arena import ActionTable, ArenaError, BoundedList, Discrete, Game, Spec, make_env, rivals
from arena.engine.interpreter import plain_data
from arena.engine.layout import slot_dtype
from arena.engine.linker import Linked
from arena.engine.rewriting.rewriter import rewrite
from arena.engine.rng import derive
from arena_classes.chance import Chance
from tests import toys


class Colour(IntEnum):
    RED = 1
    GREEN = 2
    BLUE = 5


class Move(NamedTuple):
    colour: Colour
    distance: float


@dataclass(frozen=True)
class Settings:
    size: int = 4


DECK = [3, 1, 4, 1, 5, 9, 2, 6]
WARM = {Colour.RED, Colour.BLUE}
COSTS = {Colour.RED: 1.5, Colour.BLUE: 4}
FAR = {10**9: 1, -7: 2}
WAYS = {0: (0, 1), 1: (-1, 0)}
PAIRS = {(0, 1): 7, (2, 2): 8}
NEIGHBOURS = [[1, 2], [0, 3], [0], [1, 4], [3], []]
MOVES = ActionTable(Move(colour, distance) for colour in Colour for distance in (1, 2.5))
SQUARES = ActionTable((row, column) for row in range(9) for column in range(9))
SETTINGS = Settings()


@dataclass
class Seat:
    hand: BoundedList = field(default_factory=lambda: BoundedList(8, np.int8))
    out: bool = False


@dataclass
class Everything:
    moves: int
    colour: Colour = Colour.GREEN
    speed: float = 2
    flags: list[bool] = field(default_factory=lambda: [False, True, False])
    row: np.ndarray = field(default_factory=lambda: np.arange(8))
    grid: np.ndarray = field(default_factory=lambda: np.arange(12).reshape(3, 4))
    deck: BoundedList = field(default_factory=lambda: BoundedList(12))
    seats: list[Seat] = field(default_factory=lambda: [Seat(), Seat()])
    noted: BoundedList = field(default_factory=lambda: BoundedList(200, float))


def note(state, value):
    state.noted.append(value)


def note_all(state, values):
    for value in values:
        note(state, value)


def constants(state, two):
    colour = Colour(state.colour)
    note_all(state, (DECK[two], len(DECK), colour.value, SETTINGS.size, Colour.BLUE.value))
    note_all(state, (two in WARM, two + 3 in WARM, two not in DECK, two in (1, 2.0)))
    note_all(state, (COSTS[two - 1], COSTS.get(two, 0.5), FAR[-9 + two], PAIRS[two, two]))
    for key, (down, right) in WAYS.items():
        note(state, 100 * key + 10 * down + right)
    note(state, sum(COSTS.values()) + sum(each for each in Colour))
    note_all(state, (MOVES[two + 1].distance, MOVES.index(Move(Colour.BLUE, 1.0 * two / 2))))
    row, column = SQUARES[20 * two]
    note_all(state, (row, column, SQUARES.index((two, 7)), (two, 9) in SQUARES))
    note_all(state, NEIGHBOURS[two + 1])
    note(state, len(NEIGHBOURS[two + 3]))
    match colour:
        case Colour.RED | Colour.BLUE:
            note(state, -1)
        case Colour.GREEN if not state.deck:
            note(state, state.speed / 4)


def reductions(state, two):
    note_all(state, (any(state.flags), all(state.flags), any(x > 8 for x in DECK)))
    note_all(state, (sum(state.row), max(state.row[:3]), min(x * two for x in DECK if x > 1)))
    note(state, max(range(8), key=lambda place: DECK[place] % 5))
    note(state, min((x for x in DECK if x > 20), default=-two))
    note(state, max((DECK[n] - n, n) for n in range(4))[1])
    note(state, next((n for n, x in enumerate(DECK) if x > 2 * two), -1))
    note(state, sum(all(state.grid[r, c] % 4 for r in range(3)) for c in range(4)))
    note_all(state, ((state.grid > two).sum(), np.count_nonzero(state.row), state.grid.argmax()))
    note_all(state, (len([x for x in DECK if x % two]), len(set(DECK[:5])), DECK.count(two - 1)))
    note_all(state, reversed(range(1, 8, two)))
    note(state, max(map(sum, state.grid)))


def slices(state, two):
    state.row[1:] = state.row[:-1]
    state.row[:] = state.row[::-1]
    state.row[:4] += state.grid[two] * two
    note_all(state, state.row)
    state.row[4:] = state.grid.sum(axis=0) - state.grid[0]
    state.row[:3] = state.grid.sum(axis=1)
    note_all(state, state.row)
    kept = state.grid.copy()
    state.grid[:, :] = np.where(state.grid % two == 0, -state.grid, state.row[:4])
    state.grid[state.grid[:, 1] < 20, 1] = 77
    state.grid[state.grid > 70] -= two
    state.row[:] = DECK
    state.flags[:] = [x > 2 for x in DECK[:3]]
    note_all(state, (kept[1, 1], state.flags[0], state.flags[1]))


def lists(state, two):
    state.deck[:] = DECK
    state.deck.sort(reverse=True)
    state.deck.remove(1)
    state.deck.insert(-two, state.deck.pop(0))
    del state.deck[1]
    for seat in state.seats:
        seat.hand.extend([state.deck.pop(), state.deck.pop()])
        seat.out = two in seat.hand
    state.deck[:] = state.deck[1:]
    state.deck += [7]
    note_all(state, (state.deck[-1], len(state.deck), state.seats[0].hand.index(two)))
    while state.seats[1].hand:
        note(state, state.seats[1].hand.pop())
    halves = [x / two for x in DECK if x != 1]
    note_all(state, sorted(halves)[:3])
    for _ in range(2):
        halves = [x - 1 for x in reversed(halves) if x > 1]
    note_all(state, halves)
    queue, seen = [(0, 0)], [False] * 6
    for place, depth in queue:
        seen[place] = True
        for other in NEIGHBOURS[place]:
            if not seen[other]:
                queue.append((other, depth + 1))
    note_all(state, (len(queue), max(queue)[1], (3, two) in queue))
    counts, weights = np.zeros((two, 3), np.int64), []
    counts[1, 2] += 5
    weights.append(counts.sum() / 2)
    note_all(state, weights)


def deal(state, rng):
    state.deck[:] = DECK
    arena.shuffle(rng, state.deck)
    note_all(state, (arena.choice(rng, DECK), arena.choice(rng, [x * x for x in state.deck])))


def step(state, actions, rewards, rng):
    two = actions[0]
    constants(state, two)
    reductions(state, two)
    slices(state, two)
    lists(state, two)
    return False


def observe(state, seat, out):
    out.count[0] = len(state.noted)
    out.grid[:] = state.grid


def game_of(step, reset=toys.no_setup, state=Everything):
    spec = Spec(
        name="everything",
        seats=rivals(1),
        observation=arena.named_parts(count=1, grid=(3, 4)),
        actions=Discrete(3),
        step_limit=9,
    )
    rules = {"acts": toys.everyone, "observe": observe, "outcome": toys.no_winner}
    return Game(spec=spec, state=state, reset=reset, step=step, **rules)


def as_data(value):
    if isinstance(value, list | np.ndarray):
        return list(map(as_data, value))
    return (
        {k: as_data(v) for k, v in vars(value).items()}
        if hasattr(value, "__dataclass_fields__")
        else value
    )


@pytest.mark.slow
@pytest.mark.parametrize("interpret", [False, True])
def test_compiled_and_interpreted_rules_do_what_python_does(interpret):
    step(wanted := Everything(moves=0), [2], None, None)
    env = make_env(game_of(step), 1, interpret=interpret)
    env.reset(0)
    env.step(np.array([[2]]))
    assert plain_data(env.state(0)) == as_data(wanted)
    assert len(wanted.noted) > 80
    assert env.observations["grid"][0, 0].tolist() == wanted.grid.tolist()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs the CUDA compiler's wheels")
def test_all_of_it_compiles_for_cuda():
    from arena.engine.cuda import to_ptx

    def body(index, slots, actions):
        deal(slots[index].game.state, slots[index].rng)
        step(slots[index].game.state, actions, slots[index].rewards, slots[index].rng)

    slots = np.zeros(1, slot_dtype(game_of(step)))
    assert ".entry" in to_ptx(Linked(body), slots, np.zeros(1, np.int64))


def test_shuffle_and_choice_draw_as_the_random_module_does_in_a_class():
    env, chance, deck = make_env(game_of(toys.no_setup, deal), 1), Chance(Seat), list(DECK)
    env.reset(5)
    with chance.installed(), np.errstate(over="ignore"):
        chance.resume(int(derive(5, 0)))
        random.shuffle(deck)
        chosen = [random.choice(DECK), random.choice([x * x for x in deck])]
    assert (list(env.state(0).deck), list(env.state(0).noted)) == (deck, chosen)


def test_a_full_list_raises_and_never_overwrites_its_neighbour():
    def overfill(state, rng):
        state.deck.extend(range(13))

    for interpret in (False, True):
        with pytest.raises(IndexError, match="full, with 12 items"):
            make_env(game_of(toys.no_setup, overfill), 1, interpret=interpret).reset(0)


MISTAKES = """
import random
from itertools import product
from tests.arena.engine.test_rewriting import DECK, Colour, Seat

def depth(n):
    return depth(n - 1) if n else 0  # calls itself

def evens(state):
    return [x for x in state.deck if x % 2 == 0]  # returns a new list

def reset(state, rng):
    random.shuffle(state.deck)  # arena.shuffle(rng, items)
    DECK.pop()  # which every game shares
    state.row.append(1)  # whose length is fixed
    state.muves = 1  # 'muves'

def step(state, actions, rewards, rng):
    seen = {}  # builds a set or a dict
    seen[1] = depth(3)
    name = f"seat {state.moves}"  # builds text
    for a, b in product(DECK, DECK):  # calls `product`
        state.row[a] = b
        state.row[state.moves / 2] = 0  # an index is a float
    if state.colour is Colour.RED:  # Use == or !=
        state.deck.append(0.5)  # another type than it holds
    state.seats[0] = Seat()  # makes a new `Seat`
    state.seats[0], state.seats[1] = state.seats[1], state.seats[0]  # swaps two
    state.grid[0] = state.grid[1] * 2  # to a slice
    state.deck.sort(key=abs)  # sorts by a key
    evens(state)
    return undefined  # 'undefined' is not defined
"""


@pytest.mark.slow
def test_all_that_cannot_compile_is_reported_at_once_with_its_line_and_a_rewrite():
    Path("mistakes.py").write_text(MISTAKES)
    rules = arena.import_file("mistakes.py")
    with pytest.raises(ArenaError) as refusal:
        make_env(game_of(rules.step, rules.reset), 1).reset(0)
    reported = {}
    for paragraph in str(refusal.value).split("\n\n")[1:-1]:
        heading, _, remedy = paragraph.splitlines()
        reported[int(re.search(r"mistakes.py:(\d+)", heading)[1])] = heading + remedy
    lines = enumerate(MISTAKES.splitlines(), 1)
    wanted = {number: line.split("  # ")[1] for number, line in lines if "  # " in line}
    assert reported.keys() == wanted.keys()
    assert [words for number, words in wanted.items() if words not in reported[number]] == []


def test_a_list_that_a_loop_makes_again_cannot_be_kept_under_another_name():
    def search(state, rng):
        frontier = [0]
        while frontier:
            following = [each + 1 for each in frontier if each < 3]
            frontier = following

    (problem,) = rewrite(search).problems
    assert "`following.copy()`" in problem.remedy


def test_every_field_that_no_state_can_hold_is_named():
    @dataclass
    class Natural:
        name: str = "x"
        winner: int | None = None
        hand: list = field(default_factory=list)
        seen: set = field(default_factory=set)
        fine: int = 0

    with pytest.raises(ArenaError) as refusal:
        game_of(step, state=Natural)
    assert re.findall(r"^  `(\w+)`", str(refusal.value), re.M) == ["name", "winner", "hand", "seen"]


def test_an_action_table_names_its_moves_and_refuses_a_repeat():
    assert ActionTable([("wall", 3, (1, 2)), "pass", 7]).names == ("wall,3,(1,2)", "pass", "7")
    assert MOVES.names[:2] == ("Move(RED,1)", "Move(RED,2.5)")
    with pytest.raises(ArenaError, match=r"\(1, 2\) is listed twice"):
        ActionTable([(1, 2), (2, 1), (1, 2)])
