"""Whatever Arena's readers are given, only clear errors come out, and quickly."""

import copy
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import arena
import arena_league
from arena import ArenaError
from arena.formats.packing import pack, unpack
from arena.formats.replay import Replay
from arena.viewer.playlists import frames_of_replay
from arena.viewer.views import view_of
from arena_league.scenario.files import find_scenario, read_table, to_toml, validate
from arena_league.scenario.overrides import apply_settings
from arena_league.scenario.resolution import resolve
from tests.support import ROOT

STORED = ROOT / "tests" / "stored" / "format1"
GAME = arena.load_game("tictactoe")
fuzz = settings(
    max_examples=200,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

WORDS = st.sampled_from(
    ["", "ppo", "main", "anchor", "mcts", "random", "chess", "name", "u1", "O", "\0"]
)
NUMBERS = st.sampled_from(
    [-1, 0, 1, 2, 4096, 1 << 31, (1 << 63) - 1, -(1 << 63), 0.5, 1e308, np.nan, np.inf]
)
ATOMS = WORDS | NUMBERS | st.booleans() | st.text(max_size=6)
ARRAYS = st.builds(
    np.ones,
    st.lists(st.integers(0, 3), max_size=3),
    st.sampled_from(["f4", "i8", "?", "U1", "c8", "u1,f4"]),
)


def nested(atoms):
    return st.recursive(
        atoms,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
        max_leaves=4,
    )


def locations(data):
    """Each container within plain data, with each of its keys."""
    keys = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    return [location for key in keys for location in [(data, key), *locations(data[key])]]


def spoilt(data, sound, values):
    """A copy with one value replaced or left out."""
    body = copy.deepcopy(sound)
    owner, key = data.draw(
        st.sampled_from(range(len(found := locations(body)))).map(found.__getitem__)
    )
    if data.draw(st.integers(0, 5)):
        owner[key] = data.draw(values)
    else:
        del owner[key]
    return body


@cache
def body_of(kind, name):
    return unpack(kind, (STORED / name).read_bytes(), name)


@pytest.mark.slow
@fuzz
@given(st.data())
def test_snapshots(data):
    body = spoilt(data, body_of("snapshot", "best.msgpack"), nested(ATOMS | ARRAYS | st.none()))
    Path("spoilt").write_bytes(pack("snapshot", body))
    with suppress(ArenaError):
        arena.match(GAME, ["spoilt,simulations=0", "random"], games=2, opening=0)


@pytest.mark.slow
@fuzz
@given(st.data())
def test_replays(data):
    body = spoilt(data, body_of("replay", "game.replay"), nested(ATOMS | ARRAYS | st.none()))
    Path("spoilt").write_bytes(pack("replay", body))
    with suppress(ArenaError):
        assert frames_of_replay(GAME, view_of(GAME), Replay.read(Path("spoilt"))).frames


@pytest.mark.slow
@fuzz
@given(st.data())
def test_scenarios(data):
    sound = data.draw(
        st.sampled_from(
            [
                STORED / "run/scenario.toml",
                STORED / "scenario.toml",
                ROOT / "scenarios/football.toml",
            ]
        )
    )
    Path("spoilt.toml").write_text(tomli_w.dumps(spoilt(data, read_table(sound), nested(ATOMS))))
    with suppress(ArenaError):
        assert to_toml(
            resolve(validate(apply_settings(find_scenario("spoilt.toml"), {}, "it"), "it"), "it")
        )


CELLS = [
    "a",
    "b",
    "first",
    "second",
    "result",
    "1-0",
    "0-1",
    "1/2-1/2",
    "1",
    "0.5",
    "nan",
    "1e999",
    "-1",
    '"',
    "\0",
]
CELLS += [
    ",",
    ",",
    ";",
    "\t",
    "\n",
    "\n",
    "\r",
    '[White "a"]\n',
    '[Black "b"]\n',
    '[Result "1-0"]\n',
    "[",
    "{",
    "é",
]


@fuzz
@given(
    st.sampled_from(["", "first,second,result\n", "first,second,result\na,b,1-0\n"]),
    st.lists(st.sampled_from(CELLS), max_size=14).map("".join),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
    st.binary(max_size=2),
)
def test_result_tables(head, text, encoding, tail):
    Path("results").write_bytes((head + text).encode(encoding) + tail)
    with suppress(ArenaError):
        assert arena_league.rate("results").members


PARTS = [
    "mcts",
    "minimax",
    "random",
    "scripted",
    "human",
    "rps",
    "go",
    "chess",
    "pettingzoo:",
    ".",
    "/",
    "@",
    " ",
    "\0",
    "\ud800",
]
OPTIONS = [
    "simulations",
    "depth",
    "exploration",
    "game",
    "size",
    "rounds",
    "fen",
    "komi",
    "player",
    "options",
    "é",
]


@fuzz
@given(
    st.lists(st.sampled_from(PARTS) | st.text(max_size=3), min_size=1, max_size=2).map("".join),
    st.lists(st.tuples(st.sampled_from(OPTIONS), ATOMS), max_size=2),
)
def test_player_and_game_strings(name, options):
    text = name + "".join(f",{key}={value}" for key, value in options)
    for load in (lambda: arena.load_player(GAME, text), lambda: arena.load_game(text)):
        with suppress(ArenaError):
            assert load()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("bench tictactoe --batch 999999999999", "holds 1 to"),
        ("bench go,size=20", "less than or equal to 19"),
        ("bench hex,size=100000", "less than or equal to 26"),
        ("bench football,players=129", "less than or equal to 11"),
        ("match tictactoe mcts,simulations=99999999999 random", "simulations, not"),
        ("league run rps --set agent.width=4096 --set agent.depth=64", "a network may have"),
        ("league run rps,recall=100 --set agent.rollout=16000000", "could take more than 16 GiB"),
        ("league run deep.toml", "nested too deeply"),
        ("league run large.toml", "larger than the limit"),
        ("match tictactoe boastful random", "do not fit"),
        ("export vast --out x.onnx", "observe 1 to"),
    ],
)
def test_input_past_a_limit_is_refused(cli, command, message):
    Path("deep.toml").write_text("a" + ".a" * 40 + " = 1")
    Path("large.toml").write_text("#" * (2 << 20))
    boastful, vast = (copy.deepcopy(body_of("snapshot", "best.msgpack")) for _ in range(2))
    boastful["parts"][0]["settings"] |= {"width": 4096, "depth": 15}
    vast["interface"]["observed"][0][2] = [1 << 15, 1 << 15]
    for name, body in (("boastful", boastful), ("vast", vast)):
        Path(name).write_bytes(pack("snapshot", body))
    assert message in cli.error(*command.split())
