"""What the commands' functions return."""

from dataclasses import dataclass, is_dataclass
from pathlib import PurePath
from typing import Any


@dataclass(frozen=True)
class Report:
    """The base of a command's result. Its fields are the keys that --json prints."""

    def to_json(self) -> dict[str, Any]:
        """Return a copy as plain data."""
        return {name: _plain(value) for name, value in vars(self).items()}


def _plain(value: Any) -> Any:
    """Convert to plain data. `asdict` is too slow for a league of a thousand members."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, PurePath):
        return str(value)
    return {k: _plain(v) for k, v in (vars(value) if is_dataclass(value) else value).items()}
