"""A player as a Go engine, through version 2 of the Go Text Protocol."""

import inspect
import logging
import math
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import version

from arena import ArenaError, Limits, Scene, Session
from arena_games.boards import cell_names
from arena_games.clocks import share_of_clock
from arena_games.go.rules import FILES
from arena_games.go.view import Board

BLACK, SEATS = 0, {"b": 0, "black": 0, "w": 1, "white": 1}
SYNTAX_ERROR = "syntax error"
FEWEST_MOVES_TO_GO = 15


def speak_gtp(session: Session, lines: Iterable[str], send: Callable[[str], None]) -> None:
    """Answer GTP commands until `quit`, or the end of the lines."""
    engine = GtpEngine(session)
    for line in lines:
        words = re.sub(r"[\x00-\x08\x0a-\x1f\x7f]", "", line).partition("#")[0].split()
        if not words:
            continue
        number = words.pop(0) if re.fullmatch("[0-9]+", words[0]) else ""
        try:
            send(f"={number} {engine.run(words)}\n")
        except ArenaError as error:
            send(f"?{number} {' '.join(str(error).split())}\n")
        else:
            if words[0] == "quit":
                return


@dataclass
class GoClock:
    """One seat's clock: main time, then Canadian periods of so many seconds for so many stones."""

    left: float  # the seconds of main time or, if `stones` is above 0, of the present period
    period: float
    period_stones: int
    stones: int = 0  # to be played in the present period

    def seconds(self, moves: int) -> float:
        """Return how long to search, if about `moves` are still to be played."""
        if self.stones:
            return share_of_clock(self.left, self.stones)
        overtime = share_of_clock(self.period, self.period_stones)
        return share_of_clock(self.left, moves) + overtime

    def spend(self, seconds: float) -> None:
        """Count one move, in case the controller sends no `time_left`."""
        self.left -= seconds
        if not self.stones and self.left <= 0:
            self.left, self.stones = self.left + self.period, self.period_stones
        if self.stones == 1:
            self.left, self.stones = self.period, self.period_stones
        elif self.stones:
            self.stones -= 1


class GtpEngine:
    """Keeps the game. A method `do_NAME` is the command NAME, and takes its words."""

    def __init__(self, session: Session) -> None:
        self._session, self._komi = session, float(session.state.komi)
        self._commands: dict[str, Callable[..., str | None]] = {
            name[3:]: getattr(self, name) for name in dir(self) if name.startswith("do_")
        }
        self._time_settings: tuple[float, float, int] | None = None
        self._warm = False
        self.do_clear_board()

    def run(self, words: list[str]) -> str:
        """Return a command's answer, or raise `ArenaError` with GTP's words for its failure."""
        if not (words and (command := self._commands.get(words[0]))):
            raise ArenaError("unknown command")
        try:
            inspect.signature(command).bind(*words[1:])
        except TypeError:
            raise ArenaError(SYNTAX_ERROR) from None
        return command(*words[1:]) or ""

    def do_protocol_version(self) -> str:
        return "2"

    def do_name(self) -> str:
        return " ".join(["Arena", *self._session.name.split()])

    def do_version(self) -> str:
        return version("arena-league")

    def do_known_command(self, name: str) -> str:
        return "true" if name in self._commands else "false"

    def do_list_commands(self) -> str:
        return "\n".join(self._commands)

    def do_quit(self) -> None:
        pass

    def do_boardsize(self, size: str) -> None:
        if _whole(size) != self._size:
            try:
                self._session.load(size=int(size))
            except ArenaError as error:
                logging.getLogger("arena").error("%s", error)
                raise ArenaError("unacceptable size") from error
            self._warm = False
        self.do_clear_board()
        self._warm_up()

    def do_clear_board(self) -> None:
        self._size = self._session.game.spec.observed["stones"].shape[1]
        self._names, self._pass = [*cell_names(self._size, FILES), "pass"], self._size**2
        self._moves: list[tuple[int, int]] = []  # (seat, action), from the handicap on
        self._handicap = 0
        self._session.forget()
        self._replay()
        self._reset_clocks()

    def do_komi(self, komi: str) -> None:
        self._komi = self._session.state.komi = _number(komi)

    def do_play(self, colour: str, vertex: str) -> None:
        move = _seat(colour), self._action(vertex)
        if not self._play(*move):
            self._replay()
            raise ArenaError("illegal move")
        self._moves.append(move)

    def do_genmove(self, colour: str) -> str:
        self._warm_up()
        start, vertex = time.perf_counter(), self._choose(_seat(colour))
        if vertex == "resign":
            self._replay()
        else:
            self.do_play(colour, vertex)
        if self._clocks:
            self._clocks[_seat(colour)].spend(time.perf_counter() - start)
        return vertex

    def do_reg_genmove(self, colour: str) -> str:
        vertex = self._choose(_seat(colour))
        self._replay()
        return vertex

    def do_undo(self) -> None:
        if len(self._moves) == self._handicap:
            raise ArenaError("cannot undo")
        self._moves.pop()
        self._replay()

    def do_fixed_handicap(self, count: str) -> str:
        if not 2 <= _whole(count) <= _most_handicap(self._size):
            raise ArenaError("invalid number of stones")
        vertices = [self._names[cell].upper() for cell in _handicap_cells(self._size, int(count))]
        self.do_set_free_handicap(*vertices)
        return " ".join(vertices)

    def do_place_free_handicap(self, count: str) -> str:
        """Place the fixed handicap. GTP lets an engine place fewer stones than were asked for."""
        if _whole(count) >= self._pass:
            raise ArenaError("invalid number of stones")
        return self.do_fixed_handicap(str(min(int(count), _most_handicap(self._size))))

    def do_set_free_handicap(self, *vertices: str) -> None:
        if any(action != self._pass for _, action in self._moves):
            raise ArenaError("board not empty")
        cells = list(map(self._action, vertices))
        if not 2 <= len(cells) == len({*cells} - {self._pass}) < self._pass:
            raise ArenaError("bad vertex list")
        self._moves, self._handicap = [(BLACK, cell) for cell in cells], len(cells)
        self._replay()

    def do_time_settings(self, main: str, period: str, stones: str) -> None:
        settings = _number(main), _number(period), _whole(stones)
        unlimited = (settings[1] > 0 and not settings[2]) or not any(settings[:2])
        self._time_settings = None if unlimited else settings
        self._reset_clocks()

    def do_time_left(self, colour: str, seconds: str, stones: str) -> None:
        seat, left = _seat(colour), (_number(seconds), _whole(stones))
        if self._clocks:
            self._clocks[seat].left, self._clocks[seat].stones = left

    def do_final_score(self) -> str:
        """Count the area, with every stone alive, as the rules do after two passes."""
        self._session.state.passes = 1
        self._session.play(self._pass)
        lead = self._session.state.lead - self._komi
        self._replay()
        return f"{'BW'[int(lead < 0)]}+{abs(lead):g}" if lead else "0"

    def do_showboard(self) -> str:
        return "\n" + Board(self._session.game).text(Scene(state=self._session.state))

    def _warm_up(self) -> None:
        """Compile once the size is known, which is before a controller starts its clocks."""
        if not self._warm:
            self._session.reset()
            self._session.warm_up()
            self._warm = True
            self._replay()

    def _reset_clocks(self) -> None:
        settings = self._time_settings
        self._clocks = [GoClock(*settings), GoClock(*settings)] if settings else []

    def _action(self, vertex: str) -> int:
        if vertex.lower() in self._names:
            return self._names.index(vertex.lower())
        off_board = re.fullmatch("[a-hj-z][0-9]{1,2}", vertex.lower())
        raise ArenaError("illegal move" if off_board else SYNTAX_ERROR)

    def _choose(self, seat: int) -> str:
        self._give_turn(seat)
        moves = max((self._pass - len(self._moves)) // 2, FEWEST_MOVES_TO_GO)
        seconds = self._clocks[seat].seconds(moves) if self._clocks else None
        decision = self._session.decide(Limits(seconds=seconds))
        if decision.resign is not None and decision.resign[0]:
            return "resign"
        action = int(decision.action[0])
        return "pass" if action == self._pass else self._names[action].upper()

    def _replay(self) -> None:
        self._session.reset()
        self._session.state.komi = self._komi
        for move in self._moves:
            self._play(*move)

    def _give_turn(self, seat: int) -> None:
        """Let a seat move out of turn, by a pass of the other's that cannot help end the game."""
        state = self._session.state
        if state.moves % 2 != seat:
            self._play(1 - seat, self._pass)
            state.passes = 0

    def _play(self, seat: int, action: int) -> bool:
        self._give_turn(seat)
        state, played = self._session.state, self._session.play(action)
        if state.moves == len(state.past):  # GTP has no move limit, so the oldest boards make room
            dropped = 2 * (state.moves // 4)
            for history in (state.past, state.played):
                history[:-dropped] = history[dropped:].copy()
            state.moves -= dropped
        return played


def _seat(colour: str) -> int:
    if colour.lower() not in SEATS:
        raise ArenaError(SYNTAX_ERROR)
    return SEATS[colour.lower()]


def _whole(word: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", word):
        raise ArenaError(SYNTAX_ERROR)
    return int(word)


def _number(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ArenaError(SYNTAX_ERROR)
    return number


def _most_handicap(size: int) -> int:
    return 0 if size < 7 else 9 if size % 2 and size > 7 else 4


def _handicap_cells(size: int, count: int) -> list[int]:
    """Return the cells of a fixed handicap, as section 4.1.1 of the specification places them."""
    low, middle = 3 if size >= 12 else 2, size // 2
    high = size - 1 - low
    corners = [(low, low), (high, high), (high, low), (low, high)]  # (row, column)
    sides = [(middle, low), (middle, high), (low, middle), (high, middle)]
    centred = count > 4 and count % 2
    points = (corners + sides)[: count - centred] + [(middle, middle)] * centred
    return [size * row + column for row, column in points]
