"""What a long computation is doing now, for a command to show while the user waits."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_doing = {"stage": "", "detail": ""}


def report_progress(text: str, *, detail: bool = False) -> None:
    """Note the stage of the work, or a detail within it. It is cheap enough for every step."""
    _doing.update({"detail": text} if detail else {"stage": text, "detail": ""})


@contextmanager
def watching_progress(show: Callable[[str], None], *, every: float) -> Iterator[Callable[[], None]]:
    """Call `show` from a thread, with the latest report, whenever `every` seconds have passed.

    It yields a function that starts the wait again, for when something else has just been shown.
    """
    began = shown = time.monotonic()
    done = threading.Event()

    def restart() -> None:
        nonlocal shown
        shown = time.monotonic()

    def watch() -> None:
        while not done.wait(shown + every - time.monotonic()):
            if time.monotonic() >= shown + every:
                restart()
                if doing := "; ".join(filter(None, _doing.values())):
                    show(f"{doing} ({shown - began:.0f} s so far)")

    report_progress("")
    (thread := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield restart
    finally:
        done.set()
        thread.join()
