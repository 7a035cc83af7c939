"""Snapshots and checkpoints: files named by the SHA-256 of their contents."""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path

from arena import ArenaError
from arena.formats.files import read_bytes, write_atomically

KINDS = ("snapshot", "checkpoint")
MAX_BYTES = 1 << 32


class Blobs:
    """A file never changes once it has its name, so a crash cannot spoil one."""

    def __init__(self, run: Path) -> None:
        self._run = run

    def put(self, kind: str, data: bytes) -> str:
        """Store a file durably, and return its hash."""
        digest = hashlib.sha256(data).hexdigest()
        write_atomically(self.path(kind, digest), data)
        return digest

    def get(self, kind: str, digest: str) -> bytes:
        """A file's contents, checked against its name."""
        path = self.path(kind, digest)
        data = read_bytes(path, MAX_BYTES)
        if hashlib.sha256(data).hexdigest() != digest:
            raise ArenaError(f"{path} is damaged: it does not match its hash.")
        return data

    def faults(self, kind: str, digests: Collection[str]) -> dict[str, str]:
        """What is wrong with each of these files that is damaged or missing."""
        found = {}
        for digest in digests:
            try:
                self.get(kind, digest)
            except ArenaError as error:
                if isinstance(error.__cause__, OSError) and self.path(kind, digest).exists():
                    raise  # it may be whole, and only unreadable for now
                found[digest] = str(error)
        return found

    def keep_only(self, digests: Collection[str]) -> None:
        """Delete our other files, those that a crash left half written included."""
        for kind in KINDS:
            for path in (self._run / f"{kind}s").glob("*.msgpack*"):
                ours = re.fullmatch(r"([0-9a-f]{64})\.msgpack(\.partial)?", path.name)
                if ours and (ours[2] or ours[1] not in digests):
                    path.unlink(missing_ok=True)

    def path(self, kind: str, digest: str) -> Path:
        """Where a file is, or would be."""
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise ArenaError(f"The run in {self._run} is damaged: {digest!r} is not a hash.")
        return self._run / f"{kind}s" / f"{digest}.msgpack"
