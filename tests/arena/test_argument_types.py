"""The Python API's answer to an argument of the wrong type."""

import dataclasses
import inspect
from pathlib import Path

import numpy as np
import pytest
from typing_extensions import TypeAliasType

import arena
import arena_league
import arena_pettingzoo
from arena import ArenaError, testing
from arena.contracts.game import is_rule

PAIR = ["random", "random"]
PUBLIC = [
    value
    for module in (arena, testing, arena_league, arena_pettingzoo)
    for value in map(
        module.__getattribute__ if module is testing else module.__getattr__, module.__all__
    )
    if inspect.isfunction(value) and not is_rule(value)
]


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__name__)
def test_every_public_function_refuses_a_stray_object(function):
    parameters = inspect.signature(function).parameters.values()
    needed = [p for p in parameters if p.kind < p.VAR_POSITIONAL]
    named = {
        p.name: object() for p in parameters if p.kind == p.KEYWORD_ONLY and p.default is p.empty
    }
    with pytest.raises(ArenaError, match=rf"^{function.__name__}: `\w+` must be"):
        function(*(object() for _ in needed), **named)


def test_an_alias_is_checked_as_what_it_stands_for():
    @arena.type_checked
    def count(cards: TypeAliasType("Cards", list[int])):
        return len(cards)

    assert count([3, 4]) == 2
    with pytest.raises(ArenaError, match="`cards` must be a list"):
        count(object())


def spec(**changes):
    return dataclasses.replace(arena.load_game("rps").spec, **changes)


def game(**changes):
    return dataclasses.replace(arena.load_game("rps"), **changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: arena.match("rps", "random"), "`players` must be a list .*, not 'random'"),
        (lambda: arena.match("rps", ["random", 3]), "`players` must be a list"),
        (lambda: arena.match("rps", PAIR, games="10"), "`games` must be a whole number or None"),
        (lambda: arena.match("rps", PAIR, seed=1.5), "`seed` must be a whole number, not 1.5"),
        (lambda: arena.match("rps", PAIR, seed=None), "`seed` must be a whole number"),
        (lambda: arena.match("rps", PAIR, sprt=5), "`sprt` must be a tuple of 2"),
        (lambda: arena.make_env("rps", 2), "`game` must be a Game or a ForeignGame"),
        (lambda: arena.make_env(game(), 2).reset("0"), "`seed` must be a whole number"),
        (lambda: arena_league.run("rps", on_round=5), "`on_round` must be a function"),
        (lambda: arena_league.run("rps", settings=["a=1"]), "`settings` must be a dict"),
        (lambda: arena_league.tournament("rps", PAIR, gauntlet="no"), "must be True or False"),
        (lambda: game(state=dict), "`state` must be a dataclass, or a dtype"),
        (lambda: game(step=None), "Game: `step` must be a function"),
        (lambda: spec(seats=2), r"`seats` must be a tuple \(each a Seat\), not 2"),
        (lambda: spec(actions=3), "`actions` must be a Discrete or"),
        (lambda: spec(observation=(3, 3)), "`observation` must be a NumPy dtype"),
        (lambda: spec(reward_terms="goals"), "`reward_terms` must be a tuple"),
        (lambda: spec(score_range=(0, 1, 2)), "`score_range` must be a tuple of 2"),
        (lambda: arena.Discrete("3"), "Discrete: `count` must be a whole number"),
        (lambda: arena.MultiDiscrete((2, 2.5)), "`counts` must be a tuple"),
    ],
    ids=range(20),
)
def test_the_message_names_the_argument(call, message):
    with pytest.raises(ArenaError, match=message):
        call()
    assert not Path("runs").exists()


def test_what_can_stand_in_for_a_type_works():
    plain = arena.match("rps", PAIR, games=10, seed=3)
    assert arena.match("rps", tuple(PAIR), games=np.int32(10), seed=np.int64(3)) == plain
    assert arena.match("rps", PAIR, games=1e1, seed=3, save=False) == plain
    made = spec(seats=list(arena.rivals(2)), score_range=np.array([0, 1]), chance=np.True_)
    assert game(spec=made, action_names="RPS").spec.teams == 2


def test_a_failure_with_the_right_types_is_left_alone():
    @arena.type_checked
    def halve(count: int) -> float:
        return count / 0

    with pytest.raises(ZeroDivisionError):
        halve(4)
