"""The exceptions that users are meant to see, and how other failures become them."""

import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

from arena import argument_types

Checked = TypeVar("Checked", bound=Callable[..., Any])


class ArenaError(Exception):
    """A mistake that the user can mend. The message names the cause and the remedy."""


class IllegalActionError(ArenaError):
    """A seat played an action that its mask forbids. Its game is left as it was.

    Attributes:
        slot: The index of that game in its batch.
        seat: The seat that played it.
    """

    def __init__(self, message: str, slot: int, seat: int) -> None:
        super().__init__(message)
        self.slot, self.seat = slot, seat


class CompileError(ArenaError):
    """A rule cannot be compiled."""


class NoActionError(ArenaError):
    """A game is not over, yet no seat acts, or a seat that must act has no legal action."""


class UnknownNameError(ArenaError):
    """No loaded plugin offers this `name` of this `kind`."""

    def __init__(self, message: str, kind: str = "", name: str = "") -> None:
        super().__init__(message)
        self.kind, self.name = kind, name.lower()


def type_checked(target: Checked) -> Checked:
    """Make a function or a class raise `ArenaError` for an argument that is not as annotated.

    What can stand in for the type is let through, such as a NumPy integer, or a list for a tuple.
    """
    if not callable(target):
        raise ArenaError(f"type_checked: `target` must be a function or a class, not {target!r}.")
    if isinstance(target, type):
        target.__init__ = _guarded(target.__init__, target.__name__, early=True)  # type: ignore[misc]
        return target
    return _guarded(target, target.__name__, early=True)


def type_checked_on_failure(function: Checked) -> Checked:
    """Do as `type_checked` does, but only once the call has failed, which suits a hot path."""
    return _guarded(function, function.__name__, early=False)


def _guarded(function: Checked, name: str, *, early: bool) -> Checked:
    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if early:
            arguments, keywords = argument_types.with_whole_numbers(function, arguments, keywords)
            if fault := argument_types.fault(function, arguments, keywords, strict=False):
                raise ArenaError(f"{name}: {fault}")
        try:
            return function(*arguments, **keywords)
        except ArenaError:
            raise
        except Exception as error:
            if fault := argument_types.fault(function, arguments, keywords, strict=True):
                raise ArenaError(f"{name}: {fault}") from error
            raise

    return call  # type: ignore[return-value]


@type_checked_on_failure
def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the closest known word, or else lists the first few."""
    choices = sorted(known)
    if close := get_close_matches(word[:100].lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    if not choices:
        return "There are none to choose from."
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."


@type_checked_on_failure
def explain(error: BaseException) -> str:
    """Describe an exception from a plugin, with the plugin's last line that it came through."""
    if isinstance(error, ArenaError):
        return str(error)
    return f"{type(error).__name__}: {error}{authors_line(error)}"


def authors_line(error: BaseException) -> str:
    """Return " (file:line)" for the last line outside Arena that an exception came through."""
    import numpy  # slow to import, and `arena --help` needs none of it

    ours = Path(__file__).parent, Path(sysconfig.get_path("stdlib")), Path(numpy.__file__).parent
    theirs = [
        f" ({frame.filename}:{frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_file() and not _is_within(Path(frame.filename), ours)
    ]
    return "".join(theirs[-1:])


@contextmanager
def naming(culprit: str) -> Iterator[None]:
    """Turn any other exception into an `ArenaError` that names the plugin at fault."""
    try:
        yield
    except ArenaError:
        raise
    except Exception as error:
        raise ArenaError(f"{culprit} failed: {explain(error)}") from error


def _is_within(file: Path, folders: Iterable[Path]) -> bool:
    """Return whether a file is in one of the folders, other than in its `site-packages`."""
    return any(
        file.is_relative_to(folder) and "site-packages" not in file.relative_to(folder).parts
        for folder in folders
    )
