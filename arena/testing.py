"""Assertions for a plugin's own tests."""

import os
from pathlib import Path

from arena.checks.targets import Target, check
from arena.checks.traces import playthrough
from arena.contracts.game import AnyGame
from arena.errors import type_checked
from arena.plugins.loading import load_game

__all__ = ["assert_conforms", "assert_playthrough"]


@type_checked
def assert_conforms(target: Target) -> None:
    """Assert that `arena plugin check` finds no fault in a folder, a file, a name or a game."""
    __tracebackhide__ = True
    if faults := [f for f in check(target) if f.status == "failed"]:
        raise AssertionError("\n".join(f"{f.subject}, {f.check}: {f.detail}" for f in faults))


@type_checked
def assert_playthrough(game: str | AnyGame, file: str | os.PathLike[str]) -> None:
    """Assert that one seeded random game, written out as text, matches the file.

    If the file is missing, it is written and the assertion fails, so that you read it first.
    To accept a change in play, delete the file.
    """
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
