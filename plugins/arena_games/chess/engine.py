"""A player as a chess engine, through the Universal Chess Interface.

One thread reads commands, so that `stop` and `isready` are heard during a search. Another carries
out all the others, in their order.
"""

import logging
import math
import re
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import takewhile
from threading import Event, Lock

from arena import ArenaError, Decision, Limits, Session, explain
from arena_games.chess.geometry import PAWN, action_names, move_of
from arena_games.chess.notation import START, read_fen
from arena_games.chess.rules import FIFTY_MOVES, update_position
from arena_games.chess.uci import plain_move
from arena_games.clocks import share_of_clock, within

COMMANDS = (
    *("uci", "debug", "isready", "setoption", "register", "ucinewgame"),
    *("position", "go", "stop", "ponderhit", "quit"),
)
NO_MOVE = "0000"
MOVES_TO_GO = 30  # what a clock must last for, unless the GUI says
FIRST_REPORT_SECONDS = 0.1  # an endless search reports after this, and then twice as long each time
# Lichess's fit of the expected score to the evaluation: tanh(centipawns / this).
CENTIPAWNS = 543


@dataclass
class Go:
    """One `go` command."""

    words: list[str]
    received: float = field(default_factory=time.perf_counter)
    stop: Event = field(default_factory=Event)
    answered: Event = field(default_factory=Event)

    @property
    def endless(self) -> bool:
        """Whether its move must wait for `stop`."""
        return "infinite" in self.words or "ponder" in self.words

    def limits(self, seat: int) -> Limits:
        """Return what remains of its limits for the seat to move."""
        pairs = re.findall(r"([a-z]+) (-?[0-9]{1,18})\b", " ".join(self.words))
        given, side, times = {key: int(number) for key, number in pairs}, "wb"[seat], []
        if "movetime" in given:
            times.append(within(given["movetime"] / 1000))
        if f"{side}time" in given:
            left, increment = given[f"{side}time"] / 1000, given.get(f"{side}inc", 0) / 1000
            times.append(share_of_clock(left, given.get("movestogo") or MOVES_TO_GO, increment))
        spent = time.perf_counter() - self.received
        return Limits(
            seconds=max(min(times) - spent, 0.0) if times else None,
            nodes=given.get("nodes"),
            depth=given.get("depth", 2 * given["mate"] - 1 if "mate" in given else None),
            stop=self.stop,
        )


def speak_uci(session: Session, lines: Iterable[str], send: Callable[[str], None]) -> None:
    """Answer UCI commands until `quit`, or the end of the lines."""
    engine, searches = UciEngine(session, send), list[Go]()
    with ThreadPoolExecutor(1) as worker:
        try:
            worker.submit(engine.attempt, session.warm_up)
            worker.submit(engine.attempt, engine.new_game)
            for line in lines:
                command, words = _split(line)
                searches = [go for go in searches if not go.answered.is_set()]
                if command == "uci":
                    engine.introduce()
                elif command == "isready" and searches:
                    engine.send("readyok")
                elif command == "isready":
                    worker.submit(engine.send, "readyok")
                elif command == "ucinewgame":
                    worker.submit(engine.attempt, engine.new_game)
                elif command == "position":
                    worker.submit(engine.attempt, engine.set_position, words)
                elif command == "go":
                    searches.append(Go(words))
                    worker.submit(engine.answer, searches[-1])
                elif command in ("stop", "ponderhit"):
                    for go in searches:
                        go.stop.set()
                elif command == "quit":
                    return
            for go in searches:  # a script that is piped in still gets its moves
                if go.endless:
                    go.stop.set()
                go.answered.wait()
        finally:
            for go in searches:
                go.stop.set()


def _split(line: str) -> tuple[str, list[str]]:
    """Return a line's command and the words after it. UCI skips unknown words before a command."""
    words = line.split()
    start = next((index for index, word in enumerate(words) if word in COMMANDS), None)
    return ("", []) if start is None else (words[start], words[start + 1 :])


class UciEngine:
    """Keeps the position, and answers about it."""

    def __init__(self, session: Session, send: Callable[[str], None]) -> None:
        self._session, self._send, self._sending = session, send, Lock()
        self._names = action_names(0), action_names(1)
        self._actions = [{name: a for a, name in enumerate(names)} for names in self._names]
        self._line: list[str] = []  # the FEN and the moves of the position; empty if there is none

    def send(self, line: str) -> None:
        """Send one line, from either thread."""
        with self._sending:
            self._send(" ".join(line.split()))

    def attempt(self, task: Callable[..., None], *arguments: object) -> None:
        """Run a task, and report its failure, since UCI has no errors and the GUI is waiting."""
        try:
            task(*arguments)
        except Exception as error:
            logging.getLogger("arena").error("%s", explain(error))
            self.send(f"info string {explain(error)}")

    def introduce(self) -> None:
        """Answer `uci`."""
        for line in (f"id name Arena {self._session.name}", "id author Arena", "uciok"):
            self.send(line)

    def new_game(self) -> None:
        """Carry out `ucinewgame`."""
        self._session.forget()
        self.set_position(["startpos"])

    def set_position(self, words: list[str]) -> None:
        """Carry out `position`. If it is faulty, there is no position until the next one."""
        known, self._line = self._line, []
        setup = list(takewhile("moves".__ne__, words))
        if setup != ["startpos"] and setup[:1] != ["fen"]:
            raise ArenaError("Write `position startpos` or `position fen FEN`, then any `moves`.")
        line = [START if setup == ["startpos"] else _undrawn(setup[1:]), *words[len(setup) + 1 :]]
        if not known or line[: len(known)] != known:
            known = line[:1]
            self._session.reset()
            for name, value in read_fen(line[0]).items():
                self._session.state[name] = value
            update_position(self._session.state)
        for move in line[len(known) :]:
            self._play(move)
        self._line = line

    def answer(self, go: Go) -> None:
        """Carry out `go`, which always ends in one `bestmove`."""
        moves = [NO_MOVE]
        self.attempt(self._search, go, moves.append)
        if go.endless:
            go.stop.wait()
        go.answered.set()
        self.send(f"bestmove {moves[-1]}")

    def _play(self, move: str) -> None:
        state, action = self._session.state, self._action(move)
        if action is None or not self._session.play(action):
            raise ArenaError(f"The move '{move:.20}' is not legal there.")
        if state.clock >= FIFTY_MOVES:  # nobody has claimed the draw, and the history is full
            state.clock, state.past[0], state.quiet = FIFTY_MOVES - 1, state.past[state.quiet], 0

    def _action(self, move: str) -> int | None:
        state = self._session.state
        return self._actions[int(state.ply) % 2].get(plain_move(move, state))

    def _search(self, go: Go, found: Callable[[str], None]) -> None:
        """Search, and give `found` each best move. An endless search starts again, ever longer."""
        if not self._line:
            raise ArenaError("There is no position to search. Send `position` again.")
        if not self._session.legal().any():
            self.send(f"info depth 0 score {'mate' if self._session.state.check else 'cp'} 0")
            return
        limits, longest = go.limits(self._session.state.ply % 2), 0.0
        if go.endless:
            limits = replace(limits, seconds=FIRST_REPORT_SECONDS)
        while True:
            start = time.perf_counter()
            decision = self._session.decide(limits)
            took = time.perf_counter() - start
            if took >= longest or not go.stop.is_set():
                found(self._report(decision, go, took))
            if not go.endless or go.stop.is_set() or took < (limits.seconds or 0) / 4:
                return
            limits, longest = replace(limits, seconds=2 * (limits.seconds or 0)), took

    def _report(self, decision: Decision, go: Go, took: float) -> str:
        """Send the `info` line of a search that took so many seconds, and return its move."""
        action = self._among_searchmoves(decision, go)
        origin, target, underpromotion = move_of(action)
        state, extras = self._session.state, decision.extras
        queens = state.board[origin] == PAWN and target >= 56 and not underpromotion
        move = self._names[state.ply % 2][action] + "q" * bool(queens)
        info = [f"info depth {extras.get('depth', [1])[0]}"]
        if decision.value is not None and action == decision.action[0]:
            value = min(max(float(decision.value[0]), -0.999), 0.999)
            info.append(f"score cp {round(CENTIPAWNS * math.atanh(value))}")
        if (nodes := extras.get("nodes", extras.get("simulations"))) is not None:
            info.append(f"nodes {nodes[0]} nps {nodes[0] / took:.0f}")
        info.append(f"time {1000 * (time.perf_counter() - go.received):.0f} pv {move}")
        self.send(" ".join(info))
        return move

    def _among_searchmoves(self, decision: Decision, go: Go) -> int:
        """Return the player's action or, if `searchmoves` excludes it, the next that it prefers."""
        action, legal = int(decision.action[0]), self._session.legal()
        if not (0 <= action < len(legal) and legal[action]):
            raise ArenaError(f"The player chose the action {action}, which is not legal.")
        listed = map(self._action, go.words) if "searchmoves" in go.words else ()
        allowed = [each for each in listed if each is not None and legal[each]]
        if action in allowed or not allowed:
            return action
        probs = decision.probabilities
        return allowed[0 if probs is None else int(probs[0, allowed].argmax())]


def _undrawn(fields: list[str]) -> str:
    """Return a FEN whose fifty-move count has not yet ended the game, as a GUI may play on."""
    if len(fields) > 4 and re.fullmatch("[1-9][0-9]{2,5}", fields[4]):
        fields = [*fields[:4], str(FIFTY_MOVES - 1), *fields[5:]]
    return " ".join(fields)
