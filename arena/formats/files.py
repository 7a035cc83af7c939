"""Reading files as people save them, and writing them so that a crash leaves no half."""

import codecs
import os
from pathlib import Path

from arena.errors import ArenaError

PARTIAL = ".partial"


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's contents, unless there are more than `limit` bytes."""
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
    """Text in UTF-8, UTF-16 or Windows-1252, without its BOM, and with plain line ends."""
    data = read_bytes(path, limit)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            continue
    raise ArenaError(f"{path} is not text. Save it as UTF-8.")


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash the file is whole or as it was; after this returns, it is on the disk."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        path.parent.mkdir(exist_ok=True)
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        if os.name == "posix":
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except OSError as error:
        raise ArenaError(f"Cannot write {path}: {error.strerror}.") from error
