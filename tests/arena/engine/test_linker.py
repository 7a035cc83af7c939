import enum
import math
import types

import numpy as np
import pytest

from arena import ArenaError, Kernel, rule
from arena.engine.linker import Linked


def value_of(helper):
    def body(index, out):
        out[index] = helper()

    out = np.zeros(1)
    Kernel(body)(1, out)
    return out[0]


def capturing(constant):
    @rule
    def helper():
        return constant[0]

    return helper


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ((1,), (2,)),
        ((1,), (1.0,)),
        ((1,), (True,)),
        (np.zeros(2000), np.eye(1, 2000, 1000)[0]),
        (np.zeros(2, np.int32), np.zeros(2, np.float32)),
        (np.zeros((2, 3)), np.zeros((3, 2))),
        ((enum.IntEnum("Kind", {"A": 1}).A,), (enum.IntEnum("Kind", {"A": 2}).A,)),
        ((math.sin,), (math.cos,)),
    ],
)
def test_fingerprint_tells_constants_apart(one, other):
    assert Linked(capturing(one)).fingerprint == Linked(capturing(one)).fingerprint
    assert Linked(capturing(one)).fingerprint != Linked(capturing(other)).fingerprint


def test_a_change_within_one_process_is_compiled():
    module = types.ModuleType("helpers")
    module.TABLE = np.array([1.0])

    @rule
    def helper():
        return module.TABLE[0]

    assert value_of(helper) == 1
    module.TABLE[0] = 2
    assert value_of(helper) == 2


def test_default_arguments_count():
    def with_default(value):
        return rule(lambda reward=value: reward)

    assert [value_of(with_default(value)) for value in (1, 2)] == [1, 2]


def test_a_helper_needs_no_mark_and_a_changed_list_counts():
    table = [1]

    def helper():
        return table[len(table) - 1] + sum(table)

    assert value_of(helper) == 2
    table.append(5)
    assert value_of(helper) == 11


def test_a_list_is_named_where_there_is_no_source_to_rewrite():
    names = {"TABLE": [1]}
    exec("def helper(): return TABLE[0]", names)
    with pytest.raises(ArenaError, match="uses `TABLE`, a list, and its source cannot be read"):
        value_of(names["helper"])


def test_recursion_is_refused():
    @rule
    def helper():
        return helper()

    with pytest.raises(ArenaError, match="calls itself"):
        value_of(helper)


def test_allocation_is_refused_briefly():
    @rule
    def helper():
        return np.arange(3)[0]

    with pytest.raises(
        ArenaError, match=r"test_linker.py:\d+: a rule cannot be compiled"
    ) as caught:
        value_of(helper)
    assert len(str(caught.value).splitlines()) == 3


def test_interpreted_records_behave_like_compiled_ones():
    @Kernel
    def body(index, records):
        record = records[index]
        record.size = record.small[0] * record.small[1] + (1 << record.round)

    dtype = [("small", np.int8, (2,)), ("round", np.int8), ("size", np.int64)]
    for launch in (body, body.interpret):
        records = np.array([([100, 100], 40, 0)], dtype)
        launch(1, records)
        assert records["size"] == 10_000 + 2**40
