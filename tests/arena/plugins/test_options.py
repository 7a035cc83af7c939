from pathlib import Path
from typing import Literal

import pytest

from arena import ArenaError, load_game
from arena.plugins.options import check_options, split_options


def factory(game, *, size: int = 9, max_komi=7.5, rules: Literal["area", "stone"] = "area"):
    pass


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("go", ("go", {})),
        ("go,size=9,Max-Komi=0.5", ("go", {"size": "9", "Max-Komi": "0.5"})),
        (" go , size = 9 ", ("go", {"size": "9"})),
        ("my runs/a,b,temperature=1", ("my runs/a,b", {"temperature": "1"})),
        ("lr,rate=3,temperature=1", ("lr,rate=3", {"temperature": "1"})),
        ("lr,rate=3@main,temperature=1", ("lr,rate=3@main", {"temperature": "1"})),
    ],
)
def test_names_and_options_are_told_apart(text, expected):
    Path("lr,rate=3").mkdir()
    assert split_options(text) == expected


def test_values_are_converted_and_defaults_filled_in():
    checked = check_options("go", factory, {"MAX-KOMI": "0.5", "rules": "Stone"})
    assert checked == {"size": 9, "max_komi": 0.5, "rules": "stone"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sise": 1}, "option 'sise': unknown key. Did you mean 'size'?"),
        ({"size": "big"}, "option 'size': should be a valid integer.*'big'"),
        ({"max_komi": "nan"}, "finite"),
        ({"rules": "arae"}, "Did you mean 'area'?"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(ArenaError, match=message):
        check_options("go", factory, options)


@pytest.mark.parametrize(("text", "message"), [("go,a=1,A=2", "twice"), ("x" * 5000, "up to")])
def test_bad_names_are_refused(text, message):
    with pytest.raises(ArenaError, match=message):
        split_options(text)


def test_options_for_a_game_that_is_already_loaded_are_not_ignored():
    with pytest.raises(ArenaError, match="already loaded"):
        load_game(load_game("rps"), rounds=3)
