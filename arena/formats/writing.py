"""Writing files so that a crash leaves no half, and a power cut loses none that was written."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from arena.errors import ArenaError

PARTIAL = ".partial"


def write_atomically(path: Path, data: bytes) -> None:
    """Write and sync a file, so that a crash leaves it either whole or as it was."""
    draft = path.with_name(path.name + PARTIAL)
    try:
        if path.parent.parent.is_dir():
            make_folder(path.parent)
        draft.unlink(missing_ok=True)  # it may be a link, which writing would follow
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            _sync(file.fileno())
        draft.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise ArenaError(f"Cannot write {path}: {error.strerror}.") from error


def make_folder(path: Path) -> None:
    """Make a folder and its parents where they are missing, and sync each new name."""
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    for folder in missing:
        _sync_folder(folder.parent)


def _sync_folder(path: Path) -> None:
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            _sync(folder)
        finally:
            os.close(folder)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # whose fsync leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # network file systems do not offer it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
