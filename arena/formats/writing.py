"""Writing files so that a crash leaves no half."""

import os
from contextlib import suppress
from pathlib import Path

from arena.errors import ArenaError

PARTIAL = ".partial"


def write_atomically(path: Path, data: bytes) -> None:
    """Write and sync a file, so that a crash leaves it either whole or as it was."""
    draft = path.with_name(path.name + PARTIAL)
    try:
        path.parent.mkdir(exist_ok=True)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        if os.name == "posix":
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise ArenaError(f"Cannot write {path}: {error.strerror}.") from error
