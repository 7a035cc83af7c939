"""Filling in the templates of a new plugin, and writing them to its folder."""

import os
import re
from pathlib import Path
from string import Template

from arena.errors import ArenaError
from arena.plugins.registry import registry

KINDS = ("game", "agent", "opponent", "matchmaker", "teacher")
TEMPLATES = Path(__file__).parent
# A template `KIND.FILE.in` or `all.FILE.in` goes into the package, unless it is listed here.
DESTINATIONS = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "tests.py": "tests/test_$name.py",
}


def write_plugin(wanted: str, kind: str, out: Path | None) -> tuple[Path, str]:
    """Write a new plugin of this kind, and return its folder and the name that it registers."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*", wanted) or len(wanted) > 64:
        raise ArenaError(
            f"'{wanted}' cannot name a plugin. Start with a letter, and use up to 64 letters, "
            "digits, '_' and '-'."
        )
    name, folder, installed = wanted.lower(), out or Path(wanted), registry()
    package = f"{name.replace('-', '_')}_plugin"
    kinds = {"game": "environment"}.get(kind, kind), "scenario"
    if taken := next(filter(None, (installed.entry(each, name) for each in kinds)), None):
        raise ArenaError(f"Plugin '{taken.plugin}' already has '{name}'. Choose another name.")
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise ArenaError(f"{folder} exists and is not an empty folder. Choose another with --out.")

    substitutions = {"name": name, "package": package, "kind": kind}
    try:
        for template in (*TEMPLATES.glob("all.*.in"), *TEMPLATES.glob(f"{kind}.*.in")):
            file = template.stem.partition(".")[2]
            path = folder / DESTINATIONS.get(file, f"{package}/{file}").replace("$name", package)
            path.parent.mkdir(parents=True, exist_ok=True)
            text = Template(template.read_text(encoding="utf-8")).substitute(substitutions)
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise ArenaError(f"Cannot write to {folder}: {error.strerror}.") from error
    return folder, name
