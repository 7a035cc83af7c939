"""Games written as ordinary classes, each in another style. None of them imports Arena."""

import random
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

LINES = [[(r, c) for c in range(3)] for r in range(3)]
LINES += [[(r, c) for r in range(3)] for c in range(3)]
LINES += [[(n, n) for n in range(3)], [(n, 2 - n) for n in range(3)]]


class Noughts:
    """Tic-tac-toe, with seats called X and O."""

    def __init__(self):
        self.board = [["."] * 3 for _ in range(3)]
        self.current, self.winner = "X", None

    def legal_moves(self):
        return [(r, c) for r in range(3) for c in range(3) if self.board[r][c] == "."]

    def play(self, move):
        self.board[move[0]][move[1]] = self.current
        if any(all(self.board[r][c] == self.current for r, c in line) for line in LINES):
            self.winner = self.current
        self.current = "O" if self.current == "X" else "X"

    def is_over(self):
        return self.winner is not None or not self.legal_moves()

    def __str__(self):
        return "\n".join(map("".join, self.board))


class Drop:
    """Connect Four, on stacks that grow."""

    def __init__(self):
        self.board = [[0] * 7 for _ in range(6)]
        self.heights, self.current, self.winner = [0] * 7, 0, None

    def legal_moves(self):
        return [column for column in range(7) if self.heights[column] < 6]

    def play(self, column):
        row, mark = self.heights[column], self.current + 1
        self.board[row][column] = mark
        self.heights[column] += 1
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            run = 1
            for way in (1, -1):
                r, c = row + way * down, column + way * right
                while 0 <= r < 6 and 0 <= c < 7 and self.board[r][c] == mark:
                    run, r, c = run + 1, r + way * down, c + way * right
            if run >= 4:
                self.winner = self.current
        self.current = 1 - self.current

    def is_over(self):
        return self.winner is not None or sum(self.heights) == 42


class Step(NamedTuple):
    row: int
    column: int


class Block(NamedTuple):
    row: int
    column: int


class Crossing:
    """Two pawns race across a board, and may block three squares each instead of stepping."""

    def __init__(self, size: int = 5):
        self.size, self.current, self.winner = size, 0, None
        self.pawns = [(0, size // 2), (size - 1, size // 2)]
        self.blocked, self.stones = set(), [3, 3]

    def legal_moves(self):
        cells = {(r, c) for r in range(self.size) for c in range(self.size)}
        free = cells - self.blocked - set(self.pawns)
        row, column = self.pawns[self.current]
        moves = [Step(r, c) for r, c in free if max(abs(r - row), abs(c - column)) == 1]
        if self.stones[self.current]:
            moves += [Block(r, c) for r, c in free if 0 < r < self.size - 1 and c % 2]
        return moves or ["pass"]

    def play(self, move):
        if isinstance(move, Block):
            self.blocked.add(tuple(move))
            self.stones[self.current] -= 1
        elif isinstance(move, Step):
            self.pawns[self.current] = tuple(move)
            if move.row == (self.size - 1, 0)[self.current]:
                self.winner = self.current
        self.current = 1 - self.current

    def is_over(self):
        return self.winner is not None


class Suit(Enum):
    RED = "red"
    BLACK = "black"


@dataclass(frozen=True)
class Card:
    suit: Suit
    rank: int


class Tricks:
    """Three cards each. The highest card of the suit that was led takes a trick."""

    def __init__(self, players=2):
        self.deck = [Card(suit, rank) for suit in Suit for rank in range(1, 7)]
        random.shuffle(self.deck)
        self.hands = [[self.deck.pop() for _ in range(3)] for _ in range(players)]
        self.table, self.gone, self.taken, self.current = [], [], [0] * players, 0

    def legal_moves(self):
        return self.hands[self.current]

    def play(self, card):
        self.hands[self.current].remove(card)
        self.table.append(card)
        self.current = (self.current + 1) % len(self.hands)
        if len(self.table) == len(self.hands):
            best = max(self.table, key=lambda c: (c.suit == self.table[0].suit, c.rank))
            self.current = (self.current + self.table.index(best)) % len(self.hands)
            self.taken[self.current] += 1
            self.gone, self.table = self.gone + self.table, []

    def is_over(self):
        return not any(self.hands)

    def scores(self):
        return self.taken

    def view(self, seat):
        return {"hand": set(self.hands[seat]), "table": self.table, "taken": self.taken}

    def __str__(self):
        return f"all hands: {self.hands}"


class FairTricks(Tricks):
    def resample(self, seat):
        others = [hand for other, hand in enumerate(self.hands) if other != seat]
        unseen = sorted(self.deck + [c for hand in others for c in hand], key=repr)
        random.shuffle(unseen)
        for hand in others:
            hand[:] = [unseen.pop() for _ in hand]
        self.deck = unseen


class Call:
    """Call a coin that the game's own generator tosses, or settle for a fifth of the stake."""

    def __init__(self, seed=0):
        self.rng, self.current, self.won = random.Random(seed), 0, None

    def legal_moves(self):
        return ["heads", "tails", "settle"]

    def play(self, move):
        toss = self.rng.choice(["heads", "tails"])
        self.won = 0.2 if move == "settle" else 1 if move == toss else -1

    def is_over(self):
        return self.won is not None

    def scores(self):
        return [self.won]


class Darts:
    """Both throw at once, at a target that they can see. The nearer wins."""

    actions = {"x": (-2.0, 2.0), "y": (0.0, 1.0)}  # noqa: RUF012

    def __init__(self):
        self.target, self.throws = complex(random.uniform(-2, 2), random.random()), None

    def update(self, actions):
        self.throws = actions
        gaps = [abs(complex(*throw) - self.target) for throw in actions]
        self.winner = None if gaps[0] == gaps[1] else gaps.index(min(gaps))

    def is_over(self):
        return self.throws is not None

    def view(self, seat):
        return self.target.real, self.target.imag
