"""Reading files as people save them."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from arena.errors import ArenaError

STDIN = "-"
BLOCK = 1 << 22  # bytes; a multiple of 4, as UTF-32 needs
# Latin-1 takes the five bytes that Windows-1252 lacks.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "cp1252", "latin-1"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)
PADDING = b"\0\x1a"  # what old programs leave after a text


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's contents, unless there are more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = file.read(size or limit + 1) if size <= limit else None
    except OSError as error:
        raise ArenaError(f"Cannot read {path}: {error.strerror}.") from error
    if data is None or len(data) > limit:
        raise _too_large(path, limit)
    return data


def read_text(path: Path, limit: int) -> str:
    """Return a file's whole text, as `read_blocks` gives it."""
    return "".join(read_blocks(path, limit))


def read_blocks(path: Path, limit: int) -> Iterator[str]:
    """Yield the text of a file, a pipe or `STDIN` in pieces, with plain line ends and no BOM."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        if os.path.isfile(path) and path.stat().st_size > limit:
            raise _too_large(path, limit)
        with nullcontext(sys.stdin.buffer) if str(path) == STDIN else path.open("rb") as file:
            piece, size = bytearray(), 0
            while block := file.read(BLOCK):
                if (size := size + len(block)) > limit:
                    raise _too_large(path, limit)
                # After four bytes below 128, no encoding is within a character.
                if piece and piece[-4:].isascii() and len(block) == BLOCK:
                    yield line_ends.decode(_decode(piece, path))
                    piece.clear()
                piece += block
    except OSError as error:
        raise ArenaError(f"Cannot read {path}: {error.strerror}.") from error
    yield line_ends.decode(_decode(piece, path), final=True)


def _too_large(path: Path, limit: int) -> ArenaError:
    return ArenaError(f"{path} is larger than the limit of {limit:,} bytes.")


def _decode(data: bytearray, path: Path) -> str:
    import chardet  # slow to import

    size = len(data.rstrip(PADDING)) or 1
    found = chardet.detect(data, max_bytes=size, include_encodings=ENCODINGS, prefer_superset=True)
    try:
        return data.decode(str(found["encoding"]))
    except (LookupError, UnicodeError) as error:
        raise ArenaError(
            f"{path} is not text. If it is a workbook or an archive, save or unpack it as plain "
            "text, in UTF-8."
        ) from error
