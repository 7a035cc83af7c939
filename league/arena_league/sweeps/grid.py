"""The settings that a sweep tries: lists of values and, for a search, ranges."""

import hashlib
import json
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from arena import ArenaError
from arena_league.scenario.code import with_names
from arena_league.scenario.overrides import parse_setting

MAX_SETTINGS = 1000

Setting = dict[str, Any]  # a value for each key of the grid


class Range(NamedTuple):
    """The numbers from `low` to `high`. They are whole if both ends are."""

    low: float
    high: float

    @property
    def logarithmic(self) -> bool:
        """Whether it spans so much that each factor deserves the same effort."""
        return 0 < 8 * self.low <= self.high


Grid = dict[str, list[Any] | Range]


def parse_axis(text: str) -> tuple[str, Any]:
    """Split `KEY=A,B`. A value is read as `--set` reads one, so it may be quoted, or a list."""
    key, equals, values = text.partition("=")
    if not (equals and key.strip() and values.strip()):
        raise ArenaError(f"--grid takes KEY=A,B, such as agent.width=64,256, not '{text}'.")
    try:
        return key.strip(), tomllib.loads(f"values = [{values}]")["values"]
    except (ValueError, RecursionError):
        words = re.findall(r"""(?:"[^"]*"|'[^']*'|\[[^\]]*\]|\{[^}]*\}|[^,])+""", values)
        return key.strip(), [parse_setting(f"value={word}")[1] for word in words]


def read_grid(given: Mapping[str, Any], *, searching: bool) -> Grid:
    """Return each key's values, or its range if that is written as `LOW..HIGH`."""
    grid: Grid = {}
    for key, values in given.items():
        values = [values] if isinstance(values, str) or not hasattr(values, "__len__") else values
        values = [with_names({key: getattr(v, "tolist", lambda v=v: v)()})[key] for v in values]
        if len({json.dumps(each, default=str) for each in values}) < max(len(values), 1):
            raise ArenaError(f"The grid's `{key}` needs one value or more, each given once.")
        grid[key] = _range_in(values) or values
        if isinstance(grid[key], Range) and not searching:
            raise ArenaError(f"A range such as {key}={values[0]} needs --search. Or list values.")
    if searching and not grid:
        raise ArenaError("--search needs a --grid of the settings to choose among.")
    return grid


def _range_in(values: Sequence[Any]) -> Range | None:
    if not (len(values) == 1 and isinstance(values[0], str)):
        return None
    ends = [parse_setting(f"end={end}")[1] for end in values[0].split("..")]
    if len(ends) != 2 or not all(isinstance(end, int | float) for end in ends):
        return None
    if not -math.inf < ends[0] < ends[1] < math.inf:
        raise ArenaError(f"A range is LOW..HIGH, with the lower number first, not '{values[0]}'.")
    return Range(*ends)


def all_settings(grid: Grid) -> list[Setting]:
    """Return every combination of the values. A range counts as its two ends."""
    if (count := math.prod(map(len, grid.values()))) > MAX_SETTINGS:
        raise ArenaError(f"A grid may have up to {MAX_SETTINGS:,} settings, not {count:,}.")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def label_of(setting: Setting) -> str:
    """Return what tables call a setting, such as `name=dqn width=64`."""
    short = [key.rpartition(".")[2] for key in setting]
    keys = short if len(set(short)) == len(short) else list(setting)
    return " ".join(map("{}={}".format, keys, setting.values())) or "default"


def folder_name(setting: Setting) -> str:
    """Return a name that any file system takes, and that no other setting has."""
    label = label_of(dict(sorted(setting.items()))).replace(" ", "+")
    if len(label) <= 80 and re.fullmatch(r"[a-z0-9_=+.-]*[a-z0-9]", label):
        return label.replace("=", "-")
    digest = hashlib.sha256(json.dumps(setting, sort_keys=True, default=str).encode()).hexdigest()
    return f"{re.sub(r'[^a-z0-9_+.]+', '-', label.lower())[:70]}-{digest[:6]}"
