"""Commands to suggest in messages, written so that they work when pasted."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from arena.plugins.registry import registry


def command_line(*words: str | Path, plugins: Iterable[Path] = ()) -> str:
    """Return an `arena` command with the plugin files that are loaded, and these `plugins` too."""
    started = Path(sys.argv[0])
    hidden = started.name == "arena" and not shutil.which("arena")
    flags = [word for path in (*registry().files, *plugins) for word in ("--plugin", _short(path))]
    program = os.path.relpath(started) if hidden else "arena"
    return " ".join(map(quoted, [program, *flags, *map(_short, words)]))


def quoted(word: str) -> str:
    """Return a word as this system's shell needs it. cmd.exe does not know single quotes."""
    if sys.platform != "win32":
        return shlex.quote(word)
    return word if re.fullmatch(r"[\w@+=:./\\-]+", word) else '"' + word.replace('"', '""') + '"'


def _short(word: str | Path) -> str:
    """Return a word as it is, or a path from the working folder if it lies within that."""
    if isinstance(word, str):
        return word
    text = (word.relative_to(Path.cwd()) if word.is_relative_to(Path.cwd()) else word).as_posix()
    return f"./{text}" if text.startswith("-") else text
