"""Compiled kernels on disk: never stale, and never required."""

import hashlib
import os
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

DIGEST_BYTES = 32


def cache_folder() -> Path:
    """Where kernels are kept. It can be deleted at any time."""
    chosen = os.environ.get("ARENA_CACHE_DIR")
    return Path(chosen) if chosen else platformdirs.user_cache_path("arena") / "kernels"


class KernelCache(NullCache):  # type: ignore[misc]
    """Stands in for Numba's cache, whose key misses helpers and whose index file can race.

    Each kernel and signature gets one file: a digest, then Numba's own form of the machine code.
    """

    def __init__(self, fingerprint: str) -> None:
        self._fingerprint = fingerprint

    def load_overload(self, signature: Any, target: Any) -> Any:
        """The compiled kernel, or None if it is missing or damaged."""
        target.refresh()
        parts = self._read(signature, target.codegen())
        return parts and CompileResult._rebuild(target, *parts)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep a compiled kernel, if there is anywhere to keep it."""
        # A table over 1 MB is compiled in by its address in this process.
        if not compiled.library.has_dynamic_globals:
            self._write(signature, compiled.codegen, compiled._reduce())

    def _read(self, signature: Any, codegen: Any) -> Any:
        try:
            stored = self._path(signature, codegen).read_bytes()
        except (OSError, RuntimeError):  # RuntimeError: no home folder
            return None
        digest, payload = stored[:DIGEST_BYTES], stored[DIGEST_BYTES:]
        if hashlib.sha256(payload).digest() != digest:
            return None
        return serialize.cloudpickle.loads(payload)

    def _write(self, signature: Any, codegen: Any, parts: Any) -> None:
        payload = serialize.dumps(parts)
        try:
            path = self._path(signature, codegen)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
            Path(file.name).replace(path)
        except (OSError, RuntimeError):
            _warn_once()

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = self._fingerprint, str(signature), codegen.magic_tuple(), _toolchain()
        return cache_folder() / hashlib.sha256(repr(key).encode()).hexdigest()


@cache
def _toolchain() -> Any:
    """All else that shapes the machine code: versions, settings, and how Arena compiles."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = [
        repr(getattr(numba.config, name))
        for name in ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT")
    ]
    sources = [
        Path(__file__).with_name(name).read_bytes()
        for name in ("cpu.py", "cuda.py", "deferring.py", "linker.py")
    ]
    return versions, settings, hashlib.sha256(b"".join(sources)).hexdigest()


@cache
def _warn_once() -> None:
    warnings.warn(
        "The kernel cache cannot be written, so every start will compile. "
        "Set ARENA_CACHE_DIR to a folder that you can write to.",
        stacklevel=1,
    )
