"""The kernel cache: compiled kernels on disk, never stale and never required."""

import hashlib
import os
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path

import llvmlite
import numba
import numpy as np
import platformdirs

DIGEST_BYTES = 32


def cache_folder() -> Path:
    """Return the folder where kernels are kept. It can be deleted at any time."""
    chosen = os.environ.get("ARENA_CACHE_DIR")
    return Path(chosen) if chosen else platformdirs.user_cache_path("arena") / "kernels"


class KernelCache:
    """The files of one kernel, one for each signature: a digest, and then the machine code."""

    def __init__(self, fingerprint: str) -> None:
        self._fingerprint = fingerprint

    def read(self, key: object) -> bytes | None:
        """Return the machine code, or None if its file is missing or damaged."""
        try:
            stored = self._path(key).read_bytes()
        except (OSError, RuntimeError):  # RuntimeError: no home folder
            return None
        digest, payload = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
        return payload if hashlib.sha256(payload).digest() == digest else None

    def write(self, key: object, payload: bytes) -> None:
        """Keep the machine code, or warn once that there is nowhere to keep it."""
        try:
            path = self._path(key)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
            try:
                Path(file.name).replace(path)
            except PermissionError:  # on Windows, another process has it open, and so has made it
                Path(file.name).unlink()
        except (OSError, RuntimeError):
            _warn_once()

    def _path(self, key: object) -> Path:
        whole = self._fingerprint, key, _toolchain()
        return cache_folder() / hashlib.sha256(repr(whole).encode()).hexdigest()


@cache
def _toolchain() -> object:
    """Describe what else shapes the machine code: versions, and how Arena compiles."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    sources = [
        Path(__file__).with_name(name).read_bytes()
        for name in ("compat.py", "cpu.py", "cuda.py", "linker.py")
    ]
    return versions, hashlib.sha256(b"".join(sources)).hexdigest()


@cache
def _warn_once() -> None:
    warnings.warn(
        "The kernel cache cannot be written, so every start will compile. "
        "Set ARENA_CACHE_DIR to a folder that you can write to.",
        stacklevel=1,
    )
