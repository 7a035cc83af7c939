"""Keeps Python's garbage collector from taking a fifth of a short command's time.

Importing torch and Numba, and compiling, make millions of objects and few cycles.
"""

import atexit
import gc

THRESHOLD = 50_000  # new objects between collections; Python's own is 700


def collect_rarely() -> None:
    """Set up the collector of a process that is Arena's own: a command or a worker."""
    gc.set_threshold(THRESHOLD)
    atexit.register(gc.freeze)  # or the exit would walk every object, several times
