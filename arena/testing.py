"""For a plugin's own tests."""

import os
from pathlib import Path

from arena.checks.targets import Target, check
from arena.checks.traces import playthrough
from arena.contracts.game import AnyGame
from arena.plugins.loading import load_game

__all__ = ["assert_conforms", "assert_playthrough"]


def assert_conforms(target: Target) -> None:
    """`arena plugin check` as an assertion, on a folder, a file, a name or a game."""
    __tracebackhide__ = True
    if faults := [f for f in check(target) if f.status == "failed"]:
        raise AssertionError("\n".join(f"{f.subject}, {f.check}: {f.detail}" for f in faults))


def assert_playthrough(game: str | AnyGame, file: str | os.PathLike[str]) -> None:
    """One seeded game must read as it does in the file. To accept a change, delete the file."""
    __tracebackhide__ = True
    path, text = Path(file), playthrough(load_game(game))
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        raise AssertionError(f"{path} was missing and has been written. Read it, and keep it.")
    if path.read_text(encoding="utf-8-sig") != text:
        raise AssertionError(
            f"Play no longer matches {path}. If that is meant, raise the game's version and "
            f"delete the file. It now reads:\n\n{text}"
        )
