"""Closing foreign environments, which is what frees their subprocesses and connections."""

import atexit
import logging
import sys
import weakref
from typing import Any

from arena import explain

log = logging.getLogger(__name__)

_open: dict[int, Any] = {}  # by id, since an environment need not be hashable


def close_with(owner: object, env: Any) -> None:
    """Close the environment once its owner has gone, or at the latest when the process exits."""
    _open[id(env)] = env
    weakref.finalize(owner, release, env).atexit = False


def release(env: Any) -> None:
    """Close an environment that is no longer needed, unless that has to wait for the exit."""
    _open[id(env)] = env
    # Many call `pygame.quit`, which would take the window and fonts of whatever else is drawing.
    modules = filter(None, map(sys.modules.get, ("pygame.display", "pygame.font")))
    if not any(module.get_init() for module in modules):
        _close(env)


def _close(env: Any) -> None:
    try:
        _open.pop(id(env)).close()
    except Exception as error:  # its results stand
        log.warning("An environment could not be closed: %s", explain(error))


@atexit.register
def _close_all() -> None:
    for env in list(_open.values()):
        if id(env) in _open:
            _close(env)
