"""The players and results of a PGN file. The moves are passed over."""

import re
from collections.abc import Iterator
from typing import TextIO

from arena import ArenaError
from arena_league.imported.games import BadGameError, Games

CHUNK = 1 << 22  # characters
MAX_GAME = 1 << 24

_OPENS = r'\[[ \t]*\w++\s*+"'
_COMMENT = r"\{(?:[^}\n]++|\n(?!\s*+\[Event\s))*+"  # if it is never closed, it ends with its game
TAG_START = re.compile(rf"^\s*{_OPENS}", re.MULTILINE)
GAME = re.compile(
    rf"((?:{_OPENS}[^\n]*+\s*+)++)(?:[^\[{{;]++|{_COMMENT}|;[^\n]*+|(?!{_OPENS})\[)*+"
)
WANTED = re.compile(r'\[[ \t]*(white|black|result)\s*+"([^\n]*?)"[ \t]*\]', re.IGNORECASE)
# Nearly every file has them thus, and this is twice as fast.
USUAL = re.compile(r'\[White "([^"\\?]+)"\]\n\[Black "([^"\\?]+)"\]\n\[Result "([^"]*)"\]')
TAGS = ("white", "black", "result")


def looks_like_pgn(opening: str) -> bool:
    """Whether a file that starts like this holds PGN tags."""
    return bool(TAG_START.search(opening))


def read_pgn(file: TextIO, games: Games, source: str) -> None:
    """Add every game. Those whose players are unknown (`?`) are skipped."""
    for lines_before, game in _each_game(file, source):
        try:
            if (usual := USUAL.search(game[1])) and game[1].count("[Result ") == 1:
                games.add(*usual.groups())
                continue
            found = WANTED.findall(game[1])
            # Games without moves leave nothing between their tags.
            for start in range(0, len(found) or 1, len(TAGS)):
                _add(games, {tag.lower(): text for tag, text in found[start : start + len(TAGS)]})
        except BadGameError as error:
            line = lines_before + game.string.count("\n", 0, game.start()) + 1
            raise ArenaError(f"{source}, the game at line {line}: {error}") from error


def _add(games: Games, tags: dict[str, str]) -> None:
    if len(tags) < len(TAGS):
        missing = next(tag for tag in TAGS if tag not in tags)
        raise BadGameError(f"it has no {missing.title()} tag.")
    white, black = tags["white"], tags["black"]
    if "\\" in white or "\\" in black:
        white, black = (re.sub(r'\\(["\\])', r"\1", name) for name in (white, black))
    if white in ("?", "") or black in ("?", ""):
        games.skipped += 1
    else:
        games.add(white, black, tags["result"])


def _each_game(file: TextIO, source: str) -> Iterator[tuple[int, re.Match[str]]]:
    """A chunk's last game may be cut, so it is read again with the next chunk."""
    text, lines = "", 0
    while True:
        more = file.read(CHUNK)
        found = list(GAME.finditer(text := text + more))
        cut = found.pop().start() if more and found else 0
        yield from ((lines, game) for game in found)
        if not more:
            return
        text, lines = text[cut:], lines + text.count("\n", 0, cut)
        if len(text) > MAX_GAME:
            raise ArenaError(f"{source}, line {lines + 1}: a game is over {MAX_GAME:,} characters.")
