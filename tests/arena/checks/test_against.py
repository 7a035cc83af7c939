"""`arena plugin check FAST --against SLOW`, on a dice game and its class."""

from pathlib import Path

import pytest

from tests.support import ROOT

SLOW = """
import random

class Race:
    def __init__(self):
        self.places, self.current, self.winner = [0, 0], 0, None

    def legal_moves(self):
        return ["walk", "leap"] if self.places[self.current] < 6 else ["walk"]

    def play(self, move):
        self.places[self.current] += 1 if move == "walk" else random.choice([0, 0, 4])
        self.winner = self.current if self.places[self.current] >= 9 else None
        self.current = 1 - self.current

    def is_over(self):
        return self.winner is not None
"""
FAST = """
from dataclasses import dataclass, field
import arena

@dataclass
class State:
    places: list[int] = field(default_factory=lambda: [0, 0])
    current: int = 0

def reset(state, rng):
    pass

def acts(state, seat):
    return state.current == seat

def legal(state, seat, mask):
    mask[:] = [True, state.places[seat] < 6]

def step(state, actions, rewards, rng):
    seat = state.current
    state.places[seat] += arena.choice(rng, [0, 0, 4]) if actions[seat] else 1
    state.current = 1 - seat
    outcome(state, rewards)
    return max(state.places) >= 9

def observe(state, seat, out):
    out.places[:] = state.places

def outcome(state, scores):
    scores[:] = [int(state.places[n] >= 9) - (state.places[1 - n] >= 9) for n in range(2)]

@arena.hookimpl
def register_environments(register):
    spec = arena.Spec(name="race", seats=arena.rivals(2), observation=arena.named_parts(places=2),
                      actions=arena.Discrete(2), step_limit=99, chance=True)
    register("race", lambda: arena.Game(
        spec=spec, state=State, reset=reset, acts=acts, legal=legal, step=step, observe=observe,
        outcome=outcome, action_names=("Walk", "Leap")))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("", "", ["200 games play alike, with moves paired by name"]),
        ("< 6", "< 5", ["legal moves differ: only it offers Leap"]),
        ("[0, 0, 4]", "[0, 0, 3]", ["`places` first differs after", "the same random numbers"]),
        (">= 9", ">= 10", ["it has ended, unlike the other"]),
        ("= self.current if", "= 1 - self.current if", ["its scores are"]),
    ],
)
def test_the_first_difference_is_named(cli, old, new, words):
    Path("fast.py").write_text(FAST)
    Path("slow.py").write_text(SLOW.replace(old, new))
    command = "plugin", "check", "fast.py", "--against", "slow.py:Race", "--quick"
    printed = cli(*command, status=int(bool(old))).stdout
    assert [each for each in words if each not in printed] == []


@pytest.mark.slow
def test_moves_with_other_names_are_paired_by_their_order(cli):
    slow = f"{ROOT / 'tests' / 'plain.py'}:Noughts"
    assert (
        "by their order" in cli("plugin", "check", "tictactoe", "--against", slow, "--quick").stdout
    )
