"""Reads the players, result and opening of each game in PGN. The moves are not checked."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from arena import ArenaError
from arena_league.result_files import pgn_syntax as syntax
from arena_league.result_files.games import UNKNOWN, BadGameError, GameCounter
from arena_league.result_files.notation import read_result

MAX_GAME = 1 << 24  # characters
LOOK_AHEAD = 1 << 16  # the characters that must follow a game before its end is certain
BOOK = "{book", "{ book"  # as cutechess, fastchess and Arena mark the moves of an opening
FIRST_MOVES = 40  # characters, which hold about four moves a side
NEEDED = ("white", "black", "result")
ONCE = {"event", "round", *NEEDED}  # a game has each of these at most once

Tags = list[re.Match[str]]


def read_pgn(blocks: Iterable[str], games: GameCounter, source: str) -> None:
    """Add every game of a PGN text."""
    reader, text = _Reader(games, source), ""
    for block in chain(filter(None, blocks), [""]):
        text += block
        text = text[reader.read(text, len(text) - LOOK_AHEAD * bool(block)) :]
        games.check_size()
        if len(text) > MAX_GAME:
            raise ArenaError(f"{source}, line {reader.line}: a game is over {MAX_GAME:,} letters.")


class _Reader:
    """Adds games from one stretch of a file after another, and keeps count of its lines."""

    def __init__(self, games: GameCounter, source: str) -> None:
        self._games, self._source = games, source
        self._text, self._offset, self.line = "", 0, 1  # `line` is that of the offset

    def read(self, text: str, limit: int) -> int:
        """Add the games that end within `limit` characters, and return where the rest starts."""
        self._text, self._offset, done = text, 0, 0
        for game in syntax.GAME.finditer(text):
            if game.end() > limit:
                break
            done = game.end()
            event, date, round_, white, black, result, others, _, moves = game.groups()
            if white is None:
                self._add_unusual(game)
                continue
            if (
                not (result and moves.rstrip().endswith(result))
                or "\n1." in moves
                or "\n[" in moves
                or (("{" in moves or "}" in moves) and moves.count("{") != moves.count("}"))
            ):
                result = self._checked(game.start(), result, self._ending(game))
            fen, name = (_value(others, "FEN"), _value(others, "Opening")) if others else ("", "")
            labels = _labels(moves, fen, name, (event, date, round_))
            try:
                self._games.add(white, black, result, labels)
            except BadGameError as error:
                self._leave_out(game.start(), *error.args)
        self._place(done)
        return done

    def _add_unusual(self, game: re.Match[str]) -> None:
        """Add a game whose tags are out of the ordinary, and any without moves just before it."""
        if not game["tags"]:
            self._ending(game)
            return
        *moveless, last = _split_games(syntax.TAG.finditer(self._text, *game.span("tags")))
        for tags in moveless:
            self._add_tags(tags, "", None)
        self._add_tags(last, game["moves"], self._ending(game))

    def _add_tags(self, tags: Tags, moves: str, ending: str | None) -> None:
        start, values = tags[0].start(), dict[str, str]()
        for tag in tags:
            name, value = tag["name"].lower(), tag["value"]
            if value is None and name in NEEDED[:2]:
                self._leave_out(tag.start(), "A player's tag has an unbalanced quote", tag[0])
                return
            if value is None:
                self._note(tag.start(), "A tag has an unbalanced quote, and is ignored", tag[0])
                continue
            value = re.sub(r'\\(["\\])', r"\1", value) if "\\" in value else value
            if values.setdefault(name, value) != value and name in NEEDED:
                self._leave_out(tag.start(), "The game has a tag twice, with two values", name)
                return
        if "result" not in values and ending:
            self._note(start, "The game has no Result tag, so the end of its moves counts", ending)
            values["result"] = ending
        if missing := [name.title() for name in NEEDED if name not in values]:
            players = " against ".join(f"{values.get(name, '?'):.40}" for name in NEEDED[:2])
            self._leave_out(start, f"The game has no {missing[0]} tag", players)
            return
        occasion = values.get("event"), values.get("date"), values.get("round")
        labels = _labels(moves, values.get("fen", ""), values.get("opening", ""), occasion)
        result = self._checked(start, values["result"], ending)
        try:
            self._games.add(values["white"], values["black"], result, labels)
        except BadGameError as error:
            self._leave_out(start, *error.args)

    def _checked(self, start: int, result: str, ending: str | None) -> str:
        """Return the Result tag, and note it if the moves end otherwise."""
        if ending and ending != "*" and read_result(ending) != read_result(result):
            cause = "The Result tag and the end of the moves differ, and the tag counts"
            self._note(start, cause, f"{result:.20} and {ending}")
        elif ending == "*" and not isinstance(read_result(result), str):
            self._note(start, "The moves end as unfinished, but the Result tag counts", result)
        return result

    def _ending(self, game: re.Match[str]) -> str | None:
        """Return the result that ends a game's moves, and report any damage among them."""
        start = game.start("moves")

        def blanked(aside: re.Match[str]) -> str:
            text, offset = aside[0], start + aside.start()
            if text == "}":
                self._note(offset, "A brace closes no comment")
            elif text[0] == "{" and text[-1] != "}":
                self._note(offset, "A brace is never closed, so its comment ends with the game")
            elif text[0] == "{" and syntax.QUOTED_GAME.search(text):
                self._note(offset, "A comment holds the tags of a game, which is not rated")
            return " " * len(text)

        moves = syntax.ASIDE.sub(blanked, game["moves"])
        ending = syntax.ENDING.search(moves) if game.start() < start else None
        if ending or game.start() == start:
            for first in syntax.FIRST_MOVE.finditer(moves, ending.end() if ending else 0):
                self._leave_out(start + first.start(), "The game has no tags that can be read")
        return ending[0] if ending else None

    def _leave_out(self, offset: int, cause: str, detail: str = "") -> None:
        self._games.left_out.add(cause, self._place(offset), detail)

    def _note(self, offset: int, cause: str, detail: str = "") -> None:
        self._games.oddities.add(cause, self._place(offset), detail)

    def _place(self, offset: int) -> str:
        """Name the line of an offset, by counting from the last one that was asked about."""
        self.line += self._text.count("\n", self._offset, offset)
        self.line -= self._text.count("\n", offset, self._offset)
        self._offset = offset
        return f"{self._source}, line {self.line}"


def _value(tags: str, name: str) -> str:
    """Return a value from tags that are laid out as usual, or "" if there is no such tag."""
    return tags.partition(f'[{name} "')[2].partition('"')[0]


def _labels(
    moves: str, fen: str, name: str, occasion: tuple[str | None, str | None, str | None]
) -> list[int]:
    """Return a game's opening, round and start, for `Games`. `occasion` is event, date, round."""
    book = max(map(moves.rfind, BOOK)) if "book" in moves else -1
    if fen or book > 0:
        return [hash((fen, *moves[: max(book, 0)].split())), UNKNOWN, UNKNOWN]
    event, date, round_ = occasion
    when = start = UNKNOWN
    if round_ and round_ not in "?-":
        when = hash((event, date and date[:4], round_.partition(".")[0]))
    if name and name != "?":
        start = hash(name)
    elif len(moves) > FIRST_MOVES + len("1/2-1/2") and "{" not in moves[:FIRST_MOVES]:
        start = hash(moves[:FIRST_MOVES])
    return [UNKNOWN, when, start]


def _split_games(items: Iterable[re.Match[str]]) -> Iterator[Tags]:
    """Yield each game's tags. Games without moves leave nothing between theirs."""
    game: Tags = []
    seen = set[str]()
    for paragraph in _paragraphs(items):
        names = [tag["name"].lower() for tag in paragraph]
        counts = Counter(names)
        crowded = sum(counts[name] > 1 for name in NEEDED) > 1  # not just one tag given twice
        for index, (tag, name) in enumerate(zip(paragraph, names, strict=True)):
            if (name in seen) if crowded else (index == 0 and not seen.isdisjoint(names)):
                yield game
                game, seen = [], set()
            game.append(tag)
            seen |= ONCE & {name}
    yield game


def _paragraphs(items: Iterable[re.Match[str]]) -> list[Tags]:
    paragraphs: list[Tags] = [[]]
    for item in items:
        if item["gap"]:
            paragraphs.append([])
        elif item["name"]:
            paragraphs[-1].append(item)
    return paragraphs
