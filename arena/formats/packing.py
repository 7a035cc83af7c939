"""Plain data and arrays as versioned, checksummed msgpack. Reading it runs no code."""

import zlib
from typing import Any

import msgpack
import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.lib.recfunctions import repack_fields

from arena.errors import ArenaError

VERSION = 1
ARRAY = 1  # msgpack extension type: the length of a header, the header (dtype, shape), the bytes


def pack(kind: str, body: Any) -> bytes:
    """Encode dicts, lists, numbers, text, bytes and arrays. Equal data gives equal bytes."""
    packed = msgpack.packb(body, default=_encode)
    envelope = {"arena": kind, "version": VERSION, "crc32": zlib.crc32(packed), "body": packed}
    return bytes(msgpack.packb(envelope))


def unpack(kind: str, data: bytes, source: str) -> Any:
    """Decode what `pack` made. Errors name the `source`."""
    try:
        envelope = msgpack.unpackb(data)
        if envelope["arena"] != kind:
            raise ArenaError(f"{source} is not an Arena {kind}.")
        check_version(envelope["version"], VERSION, source)
        if zlib.crc32(envelope["body"]) != envelope["crc32"]:
            raise ValueError("wrong checksum")
        return msgpack.unpackb(envelope["body"], ext_hook=_decode, strict_map_key=False)
    except (ValueError, TypeError, LookupError, SyntaxError, msgpack.UnpackException) as error:
        raise ArenaError(f"{source} is cut short, damaged, or not an Arena {kind}.") from error


def is_finite(data: Any) -> bool:
    """Return whether plain data holds no NaN and no infinity."""
    if isinstance(data, dict | list | tuple):
        return all(map(is_finite, data.values() if isinstance(data, dict) else data))
    floats = (
        isinstance(data, float | np.floating | np.ndarray) and np.asarray(data).dtype.kind == "f"
    )
    return not floats or bool(np.isfinite(data).all())


def check_version(found: int, known: int, source: str) -> None:
    """Refuse a format from the future."""
    if found > known:
        raise ArenaError(
            f"{source} has format {found}, and this Arena reads formats up to {known}. "
            "Upgrade arena-league."
        )


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        value = repack_fields(value)  # the gaps between fields hold anything
        header = msgpack.packb([dtype_to_descr(value.dtype), value.shape])
        contents = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return msgpack.ExtType(ARRAY, b"".join([len(header).to_bytes(4), header, contents.data]))
    raise ArenaError(
        f"Cannot store a {type(value).__name__}. "
        "Save dicts, lists, numbers, text, bytes and NumPy arrays only."
    )


def _decode(code: int, data: bytes) -> Any:
    if code != ARRAY:
        raise ValueError(f"unknown extension type {code}")
    start = 4 + int.from_bytes(data[:4])
    description, shape = msgpack.unpackb(data[4:start], use_list=False)
    # msgpack turns lists into tuples, and NumPy wants a list of fields.
    fields: Any = description if isinstance(description, str) else list(description)
    # The bytes at hand set the size, so a false shape cannot make this allocate.
    return np.frombuffer(data, descr_to_dtype(fields), offset=start).reshape(shape).copy()
