"""Lets Ctrl-C and SIGTERM end a command that is stuck in compiled code.

Python runs a signal's handler only between its own instructions, and so never inside a kernel whose
rule loops for ever. But the signal also wakes a thread here, which can end the process.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from arena.cli.output import say

GRACE_SECONDS = 2.0
STUCK = (
    "Stopped inside a compiled kernel, which did not return. If a rule loops for ever, "
    "`arena plugin check` or --interpret will show where."
)


@contextmanager
def exiting_if_stuck(status: int) -> Iterator[None]:
    """Exit with this status if, a moment after a signal, a kernel has still not returned."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    before = signal.set_wakeup_fd(writer.fileno())
    threading.Thread(target=_watch, args=(reader, status), daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)
        writer.close()


def _watch(signals: socket.socket, status: int) -> None:
    with signals:
        while number := signals.recv(1):
            if number[0] in (signal.SIGINT, signal.SIGTERM) and (running := _kernel_launches()):
                time.sleep(GRACE_SECONDS)
                if running & _kernel_launches():
                    say(STUCK, stderr=True)
                    os._exit(status)  # a run's files are whole at every moment


def _kernel_launches() -> set[FrameType]:
    """Return the frames, of any thread, that are waiting for a kernel. Compiling is not waiting."""
    frames = sys._current_frames().values()
    return {each for each in frames if each.f_globals.get("__name__") == "arena.engine.cpu"}
