import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena import ArenaError
from arena.formats.packing import pack, unpack

NAMED = np.dtype([("planes", np.uint8, (2, 3)), ("clock", np.float32, (1,))])
PACKED = pack("snapshot", {"weights": np.arange(12.0).reshape(3, 4), "name": "é"})


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6, dtype=np.float32).reshape(2, 3).T,
        np.array([2**64 - 1], np.uint64),
        np.zeros((0, 3), bool),
        np.array(2.5),
        np.ones(2, NAMED),
    ],
)
def test_arrays_come_back_whole_and_writable(array):
    back = unpack("test", pack("test", {"a": [array]}), "file")["a"][0]
    np.testing.assert_array_equal(back, array, strict=True)
    assert back.flags.writeable


@pytest.mark.parametrize("value", [object(), np.array([None]), {1}])
def test_what_would_need_pickling_is_refused(value):
    with pytest.raises(ArenaError, match="Cannot store"):
        pack("test", value)


def test_every_cut_and_every_flipped_byte_names_the_file():
    for place in range(len(PACKED)):
        flipped = bytearray(PACKED)
        flipped[place] ^= 0x10
        for damaged in (PACKED[:place], bytes(flipped)):
            with pytest.raises(ArenaError, match=r"^my\.file "):
                unpack("snapshot", damaged, "my.file")


def test_a_newer_format_is_refused():
    newer = msgpack.packb(msgpack.unpackb(PACKED) | {"version": 2})
    with pytest.raises(ArenaError, match=r"my\.file has format 2.*Upgrade"):
        unpack("snapshot", newer, "my.file")


@settings(derandomize=True, database=None, max_examples=200)
@given(st.binary(max_size=64))
def test_arbitrary_bytes_give_only_clear_errors(data):
    with pytest.raises(ArenaError):
        unpack("snapshot", data, "file")
