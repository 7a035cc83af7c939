"""The checks that keep an output from replacing a file that would be missed."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from arena.errors import ArenaError
from arena.plugins.registry import registry

PACKED = b"\x84\xa5arena"  # how a snapshot or a replay starts
PGN_START = re.compile(rb'(\xef\xbb\xbf)?\s*\[\w+ "')
# A game as Arena writes it: its own event and tags, marks for the opening, and one remark at most.
OWN_TAGS = re.compile(
    rb'\[Event "Arena match"\]\s+\[Site "\?"\]\s+\[Date "[?.]+"\]\s+'
    rb'(\[(Round|White|Black|Result|SetUp|FEN|Termination) ".*"\]\s+)+'
)
OWN_MOVES = re.compile(rb"(?:[\w\s.=+#-]|\{ book \})*(\{[^{}]*\}\s+)?(1-0|0-1|1/2-1/2|\*)\s*")
MAX_LINE = 1 << 16


def check_output(path: Path, inputs: Iterable[object] = ()) -> None:
    """Refuse to write over a run's file, a PGN from elsewhere, or what the command reads.

    `inputs` are the command's other arguments. A path counts within a name, too.
    """
    if os.path.isdir(path):  # which only gains files with new names
        return
    check_not_in_run(path)
    if not os.path.exists(path):
        return
    if not os.path.isfile(path):
        raise ArenaError(f"{path} is a device or a pipe, which would be replaced. Name a file.")
    for name in _paths_in([*inputs, *registry().files]):
        if os.path.isfile(name) and path.samefile(name):
            raise ArenaError(
                f"Writing {path} would overwrite {name}, which this command reads. "
                "Choose another file."
            )
    if _is_foreign_pgn(path):
        raise ArenaError(
            f"Writing {path} would overwrite a PGN that Arena did not write, or that has been "
            "edited since. Choose another file, or delete that one first."
        )


def check_saved_games(path: Path) -> None:
    """Refuse to save games over a file that is not known to be Arena's own.

    Nothing shows who wrote a file in a plugin's notation, so such a file is never replaced.
    """
    if not os.path.isfile(path):
        return
    with suppress(OSError), path.open("rb") as file:
        start = file.read(MAX_LINE)
        if not start or start.startswith(PACKED) or OWN_TAGS.match(start):
            return
    raise ArenaError(
        f"Saving games to {path} would overwrite a file that is not a replay or a PGN of Arena's. "
        "Choose another file, or delete that one first."
    )


def check_not_in_run(path: Path) -> None:
    """Refuse a path that is, or leads by links to, one of a run's own files or folders."""
    # A link may be the path itself, a folder above it, or the run's own file.
    absolute, linked = os.path.abspath(path), os.path.realpath(path)  # noqa: PTH100
    for each in (absolute, Path(os.path.realpath(path.parent), path.name), linked):
        if run := registry().hook._run_that_owns(path=Path(each)):
            raise ArenaError(
                f"{path} is one of the own files of the run in {run}, and Arena does not write "
                "over those. Choose another name."
            )


def _paths_in(arguments: Iterable[object]) -> Iterator[str]:
    """Yield all that may be a path, as in `best.msgpack,temperature=1` or `lib:envs.py:Game`."""
    for argument in arguments:
        if isinstance(argument, list | tuple):
            yield from _paths_in(argument)
        elif isinstance(argument, dict):
            yield from _paths_in(argument.values())
        elif isinstance(argument, os.PathLike):
            yield os.fspath(argument)
        elif isinstance(argument, str):
            yield argument
            yield re.sub(r"(,[\w\s-]+=[^,]*)+$", "", argument[:4096])
            yield from re.split(r"[,:=\s]", argument)


def _is_foreign_pgn(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        start = file.read(64)
        named = ".pgn" in (path.suffix.lower(), path.resolve().suffix.lower())
        if start.startswith(PACKED) or not (named or PGN_START.match(start)):
            return False
        file.seek(0)
        lines = iter(lambda: file.readline(MAX_LINE), b"")
        paragraphs = (b"".join(own) for blank, own in groupby(lines, bytes.isspace) if not blank)
        return not all(
            OWN_TAGS.fullmatch(tags) and OWN_MOVES.fullmatch(next(paragraphs, b""))
            for tags in paragraphs
        )
    return path.suffix.lower() == ".pgn"  # it cannot be read, so it cannot be cleared
