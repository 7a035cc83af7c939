"""Every Gymnasium space, as an observation and as an action."""

import numpy as np
import pytest
from gymnasium.spaces import (
    Box,
    Dict,
    Discrete,
    Graph,
    GraphInstance,
    MultiBinary,
    MultiDiscrete,
    OneOf,
    Sequence,
    Text,
    Tuple,
    flatten,
)

import arena
from arena import ArenaError, load_game, make_env
from tests import zoo

GIVEN = "pettingzoo:tests.zoo:Given"
BYTES = Box(0, 9, (2,), np.uint8)


def shown(space, value, **options):
    env = make_env(load_game(GIVEN, sees=space, seen=(value,), workers=0, **options), 1)
    env.reset(0)
    return env.spec.flatten(env.observations[0])[0].tolist()


def played(space, mask=None, **options):
    """Return the actions of random players. The environment checks that they are in the space."""
    zoo.PLAYED.clear()
    game = load_game(GIVEN, acts=space, mask=mask, workers=0, **options)
    arena.match(game, ["random", "random"], games=50)
    return list(zoo.PLAYED)


def flags(*values):
    return np.array(values, np.int8)


def key(action):
    if isinstance(action, dict):
        return key([action[name] for name in sorted(action)])
    if isinstance(action, tuple | list):
        return tuple(map(key, action))
    return key(action.tolist()) if isinstance(action, np.ndarray | np.generic) else action


@pytest.mark.parametrize(
    "space",
    [
        Discrete(4, start=-2),
        MultiDiscrete([[2, 3], [4, 2]], start=[[1, -1], [0, 5]]),
        MultiBinary((2, 3)),
        Box(-5, 5, (2, 2), np.int64),
        Dict(a=Tuple([Discrete(2), BYTES]), b=Dict(c=MultiBinary(2))),
    ],
    ids=str,
)
def test_fixed_observations_are_flattened_as_gymnasium_does(space):
    space.seed(0)
    value = space.sample()
    assert shown(space, value) == flatten(space, value).tolist()


@pytest.mark.parametrize(
    ("space", "value", "cells"),
    [
        (Text(3, charset="cab"), "ca", [0, 0, 1, 1, 0, 0, 0, 0, 0]),
        (OneOf([Discrete(2), BYTES]), (1, [7, 8]), [0, 1, 0, 0, 7, 8]),
        (Sequence(Discrete(2)), (1,), [1, 0, 1, 0, 0, 0]),
        (Sequence(Dict(x=BYTES), stack=True), {"x": [[1, 2], [3, 4]]}, [1, 1, 2, 1, 3, 4]),
        (Sequence(OneOf([Text(1, charset="xy")])), ((0, "y"),), [1, 1, 0, 1, 0, 0, 0, 0]),
        (
            Graph(Discrete(2), Box(0, 1, (1,))),
            GraphInstance(np.array([1, 0]), np.array([[0.5]]), np.array([[1, 0]])),
            [1, 0, 1, 1, 1, 0, 1, 1, 0, *[0] * 21, 1, 0.5, *[0] * 14],
        ),
        (MultiDiscrete([2, 2]), {"observation": (1, 0), "action_mask": [0, 1, 0]}, [0, 1, 1, 0]),
        (BYTES, np.array([3.0, 4.0]), [3, 4]),
    ],
    ids=range(8),
)
def test_other_observations_have_exact_layouts(space, value, cells):
    assert shown(space, value, sequence_limit=2) == cells


@pytest.mark.parametrize(
    ("space", "value", "message"),
    [
        (MultiDiscrete([3, 3]), (3, 1), r"\(3, 1\), outside its space MultiDiscrete\(\[3 3\]\)"),
        (MultiDiscrete([3, 3]), 1, "1, outside"),
        (Discrete(3), -1, r"-1, outside its space Discrete\(3\)"),
        (Discrete(3, start=1), 1.5, "1.5, outside"),
        (Dict(x=MultiBinary(2)), {"x": [0, 2]}, r"\[0, 2\] at 'x', outside"),
        (Dict(x=Discrete(2)), {"y": 0}, "{'y': 0} at 'x', outside"),
        (BYTES, np.array([1, 300]), r"\[1, 300\], outside"),
        (BYTES, np.array([0.5, 1]), r"\[0.5, 1.0\], outside"),
        (Box(0, 1, (3,)), 0.5, "0.5, outside"),
        (Box(-np.inf, np.inf, (1,)), [np.nan], "nan, outside"),
        (Text(3, charset="ab"), "ax", "'ax', outside"),
        (OneOf([Discrete(2)]), (-1, 0), r"\(-1, 0\), outside"),
        (
            Sequence(Discrete(2)),
            (0,) * 65,
            ".* 65 items, and there is room for 64. .*`sequence_limit`",
        ),
    ],
    ids=range(13),
)
def test_a_value_outside_its_space_is_an_error(space, value, message):
    with pytest.raises(ArenaError, match=f"Agent 'a' observes {message}"):
        shown(space, value)


def test_a_box_may_be_left_and_warns_once_if_that_is_far(caplog):
    assert (shown(Box(0, 1, (1,)), [1.0625]), caplog.messages) == ([1.0625], [])
    assert shown(Box(0, 1, (1,)), [50]) == [50]
    (warning,) = caplog.messages
    assert "Agent 'a' observes 50.0, outside its space Box(0.0, 1.0" in warning


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (Discrete(3, start=4), flags(1, 0, 1)),
        (MultiBinary(3), flags(0, 1, 2)),
        (MultiBinary((1, 2)), flags([2, 0])),
        (MultiDiscrete([2, 3], start=[5, -1]), (flags(0, 0), flags(0, 1, 1))),
        (MultiDiscrete([[2], [3]]), ((flags(0, 1),), (flags(1, 0, 1),))),
        (Tuple([Discrete(3), Discrete(2)]), None),
        (Tuple([Discrete(3), MultiBinary(2)]), (None, flags(1, 2))),
        (Dict(z=Discrete(2), a=Box(3, 5, (1,), int)), {"z": flags(0, 1), "a": None}),
        (OneOf([Discrete(3), MultiBinary(1)]), (flags(0, 1, 1), flags(1))),
        (Text(2, charset="zxy"), (None, flags(1, 0, 1))),
        (Text(3, charset="zxy"), (2, flags(0, 1, 1))),
        (Sequence(Discrete(3)), (np.array([0, 2]), flags(1, 1, 0))),
        (Sequence(Discrete(2), stack=True), (1, None)),
        (Graph(Discrete(2), None), ((flags(1, 0),) * 9 + (flags(1, 1),), None)),
    ],
    ids=range(14),
)
def test_random_play_has_just_the_actions_that_gymnasium_samples(space, mask):
    space.seed(0)
    samples = {key(space.sample(mask)) for _ in range(300)}
    assert set(map(key, played(space, mask, sequence_limit=10))) == samples


def test_boxes_are_continuous_alone_and_have_levels_among_choices():
    alone = Dict(x=Box(2, 4, (2,)), y=Tuple([Box(-1, 0, ())]))
    assert load_game(GIVEN, acts=alone).spec.actions == arena.Continuous(3)
    assert len({action["x"][1] for action in played(alone)}) > 100
    mixed = played(Tuple([Discrete(2), Box(2, 4, (1,))]), action_levels=5)
    assert {action[1][0] for action in mixed} == {2, 2.5, 3, 3.5, 4}


def test_graphs_have_edges_and_a_branch_with_no_option_is_closed():
    graphs = played(Graph(Box(0, 1, (2,)), Discrete(2)), sequence_limit=2)
    sizes = {(len(g.nodes), 0 if g.edges is None else len(g.edges)) for g in graphs}
    assert sizes == {(nodes, edges) for nodes in (1, 2) for edges in (0, 1, 2)}
    assert set(played(OneOf([Discrete(2)] * 2), (flags(0, 0), flags(0, 1)))) == {(1, 1)}


@pytest.mark.parametrize(
    ("space", "mask", "message"),
    [
        (Discrete(3), flags(1), r"mask \[1\], which does not fit its space Discrete\(3\)"),
        (Discrete(2), np.array([0, -np.inf]), "does not fit"),
        (MultiBinary(2), flags(3, 0), "does not fit"),
        (Dict(x=Discrete(2)), {"y": flags(1, 0)}, "does not fit"),
        (Tuple([Discrete(2)] * 2), (flags(0, 0),) * 2, "allows nothing"),
        (Text(10**9), None, "more than 65,536 options"),
        (Discrete(10**12), None, "more than 65,536 options"),
    ],
    ids=range(7),
)
def test_bad_masks_and_huge_spaces_are_refused(space, mask, message):
    with pytest.raises(ArenaError, match=message):
        played(space, mask)
