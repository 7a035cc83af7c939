"""Reading files as people save them."""

import codecs
import io
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, TextIO

from arena.errors import ArenaError

CHUNK = 1 << 20


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's contents, unless there are more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = file.read(size or limit + 1) if size <= limit else None
    except OSError as error:
        raise ArenaError(f"Cannot read {path}: {error.strerror}.") from error
    if data is None or len(data) > limit:
        raise ArenaError(f"{path} is larger than the limit of {limit:,} bytes.")
    return data


def read_text(path: Path, limit: int) -> str:
    """Return a file's whole text, decoded as `open_text` does."""
    with open_text(path, limit) as file:
        return file.read()


@contextmanager
def open_text(path: Path, limit: int) -> Iterator[TextIO]:
    """Open text in UTF-8, UTF-16 or Windows-1252, without its BOM, and with plain line ends."""
    # A pipe cannot be read twice, and a small file need not be.
    in_memory = not os.path.isfile(path) or not CHUNK < path.stat().st_size <= limit
    try:
        with (
            io.BytesIO(read_bytes(path, limit)) if in_memory else path.open("rb") as file,
            io.TextIOWrapper(file, _encoding(file, path)) as text,
        ):
            yield text
    except OSError as error:
        raise ArenaError(f"Cannot read {path}: {error.strerror}.") from error


def _encoding(file: BinaryIO, path: Path) -> str:
    """Return the first encoding that fits the whole file, which is left at its start."""
    start = file.read(4)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise ArenaError(f"{path} is a workbook or an archive. Save or unpack it as plain text.")
    if start in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE):
        encodings = ["utf-32"]
    elif start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in start[:2]:
        encodings = ["utf-16-be" if start[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        file.seek(0)
        with suppress(UnicodeDecodeError):
            deque(codecs.iterdecode(iter(partial(file.read, CHUNK), b""), encoding), maxlen=0)
            file.seek(0)
            return encoding
    raise ArenaError(f"{path} is not text. Save it as UTF-8.")
