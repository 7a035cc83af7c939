"""A text file of positions: one a line, as the actions that lead to it."""

import re
from pathlib import Path

from arena.contracts.game import AnyGame
from arena.errors import ArenaError, suggest
from arena.formats.files import read_text

MAX_BYTES = 1 << 24
START = "start"  # a line for the position before any action


def read_positions(path: Path, game: AnyGame) -> dict[int, list[int]]:
    """The actions of each line, by its number. Blank lines and `#` comments are skipped."""
    names = {name.lower(): action for action, name in enumerate(game.action_names)}
    positions: dict[int, list[int]] = {}
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), start=1):
        words = re.findall(r"[^\s,;\"\ufeff\x1a]+", line.partition("#")[0].lower())
        if words == [START]:
            positions[number] = []
        elif words:
            positions[number] = [_action(word, names, f"{path}, line {number}") for word in words]
    if not positions:
        raise ArenaError(
            f"{path} holds no position. Give each a line of actions, such as '3 3 4', or '{START}'."
        )
    return positions


def _action(word: str, names: dict[str, int], place: str) -> int:
    if re.fullmatch(r"-?[0-9]{1,9}", word):
        return int(word)
    if word in names:
        return names[word]
    hint = suggest(word, names) if names else "Give action numbers, split by spaces."
    raise ArenaError(f"{place}: '{word:.40}' is not an action. {hint}")
