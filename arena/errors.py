"""The exceptions that users are meant to see."""

import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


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


class UnknownNameError(ArenaError):
    """No loaded plugin offers this `name` of this `kind`."""

    def __init__(self, message: str, kind: str = "", name: str = "") -> None:
        super().__init__(message)
        self.kind, self.name = kind, name.lower()


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the closest known word, or else lists the first few."""
    choices = sorted(known)
    if close := get_close_matches(word[:100].lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    if not choices:
        return "There are none to choose from."
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."


def explain(error: BaseException) -> str:
    """Describe an exception from a plugin, with the plugin's last line that it came through."""
    if isinstance(error, ArenaError):
        return str(error)
    import numpy  # slow to import, and `arena --help` needs none of it

    ours = Path(__file__).parent, Path(sysconfig.get_path("stdlib")), Path(numpy.__file__).parent
    theirs = [
        f" ({frame.filename}:{frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if Path(frame.filename).is_file() and not _is_within(Path(frame.filename), ours)
    ]
    return f"{type(error).__name__}: {error}{''.join(theirs[-1:])}"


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
