"""A chess engine as a player, through the Universal Chess Interface."""

import math
import re
from types import SimpleNamespace
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from arena import AnyGame, ArenaError, Decision, Default, Policy, Request, State
from arena_games.chess.geometry import KING, action_names, move_of
from arena_games.chess.notation import write_fen
from arena_games.chess.rules import flip_sides
from arena_games.programs import Program, split_command, starts_with

DEFAULT_NODES = Default(1000)
SMALL_SEARCH = 10_000  # nodes, for which clearing a large hash table would take most of the time
OPTION = re.compile(r"option name (.+?) type \w+(.*)", re.IGNORECASE)
NO_MOVE = ("0000", "none", "null", "nomove", "a1a1")
SLOW = "If it knows only limits of time, give one, such as `movetime=100`. Or raise `timeout`"


class Option(NamedTuple):
    """An option that an engine offers."""

    name: str  # as the engine spells it
    least: float
    most: float


class Uci(Policy):
    """Asks `command` for each move, within `nodes`, `depth` or `movetime` milliseconds.

    The default of `nodes` holds only if no limit is given. `elo` or `skill` weakens an engine that
    has that option, as Stockfish does. Each answer may take `timeout` seconds beyond `movetime`.
    """

    searches = True  # to get the state, whose past moves the engine needs to see repetitions
    starts_program: ClassVar[bool] = True

    def __init__(
        self,
        game: AnyGame,
        *,
        command: str = "stockfish",
        nodes: Annotated[int, Field(ge=1, lt=1 << 63)] = DEFAULT_NODES,
        depth: Annotated[int, Field(ge=1, le=1000)] | None = None,
        movetime: Annotated[int, Field(ge=1, le=86_400_000)] | None = None,
        elo: Annotated[int, Field(ge=1)] | None = None,
        skill: int | None = None,
        timeout: Annotated[float, Field(gt=0, le=86_400)] = 30.0,
    ) -> None:
        if game.spec.name != "chess":
            raise ArenaError(f"uci plays chess, not '{game.spec.name}'.")
        if elo is not None and skill is not None:
            raise ArenaError("uci takes `elo` or `skill`, not both: an engine would ignore one.")
        given = {"nodes": nodes, "depth": depth, "movetime": movetime}
        limits = {k: v for k, v in given.items() if v and v is not DEFAULT_NODES} or {
            "nodes": nodes
        }
        self.deterministic = elo is None and skill is None and movetime is None
        self._go = " ".join(["go", *(f"{name} {value}" for name, value in limits.items())])
        self._thinking = (movetime or 0) / 1000
        self._actions = [{name: a for a, name in enumerate(action_names(s))} for s in range(2)]
        self._names = [list(names) for names in self._actions]
        self._program = Program(split_command(command), timeout)
        if len(limits) > 1:
            self._program.warn(f"stops at whichever of {' and '.join(limits)} it reaches first")

        offered = self._offered()
        lines = []
        if elo is not None:
            lines.append(self._setting(offered, "UCI_Elo", elo, "elo"))
            if limit := offered.get(
                "uci_limitstrength"
            ):  # some engines heed it only if it is first
                lines.insert(0, f"setoption name {limit.name} value true")
        if skill is not None:
            lines.append(self._setting(offered, "Skill Level", skill, "skill"))
        if (table := offered.get("hash")) and limits.get("nodes", math.inf) <= SMALL_SEARCH:
            lines.append(f"setoption name {table.name} value {max(table.least, 1):.0f}")
        self._until_ready(lines)

    def act(self, request: Request) -> Decision:
        assert request.simulator
        actions, resign = request.mask.argmax(axis=1), np.zeros(len(request.seat), bool)
        for row, seat in enumerate(request.seat):
            state = request.simulator.state(row)
            position = self._position(state)
            self._until_ready(["ucinewgame"])  # so that no answer depends on the one before
            answer = self._program.ask(
                [position, self._go],
                starts_with("bestmove"),
                thinking=self._thinking,
                remedy="Raise `timeout`" if self._thinking else SLOW,
            )
            said = [*answer[-1].split(), ""][1]
            move = plain_move(said, state)
            if move in NO_MOVE:
                self._program.warn(f"gave the move '{said}' in a live game, which is to resign it")
            if move in (*NO_MOVE, "resign"):
                resign[row] = True
            elif move in self._actions[seat] and request.mask[row, self._actions[seat][move]]:
                actions[row] = self._actions[seat][move]
            else:
                raise self._program.fault(f"played '{said:.20}', which is not legal in {position}")
        return Decision(action=actions, resign=resign)

    def _offered(self) -> dict[str, Option]:
        """Start the protocol, and return the engine's options by their names in lower case."""
        remedy = "Check that it speaks UCI, or raise `timeout`"
        answer, options = self._program.ask(["uci"], starts_with("uciok"), remedy=remedy), {}
        for found in filter(None, map(OPTION.match, answer)):
            ends = dict(re.findall(r"\b(min|max) ([-+]?[0-9]+)\b", found[2].lower()))
            least, most = float(ends.get("min", -math.inf)), float(ends.get("max", math.inf))
            options[found[1].lower()] = Option(found[1], least, most)
        return options

    def _setting(self, offered: dict[str, Option], name: str, value: int, key: str) -> str:
        """Return the line that sets a number. An engine would ignore one that is out of range."""
        if not (option := offered.get(name.lower())):
            raise self._program.fault(f"has no option '{name}', which `{key}` needs")
        if not option.least <= value <= option.most:
            raise self._program.fault(
                f"takes `{key}` from {option.least:.0f} to {option.most:.0f}, not {value}. "
                "For other strengths, set `nodes` or `depth`"
            )
        return f"setoption name {option.name} value {value}"

    def _until_ready(self, lines: list[str]) -> None:
        self._program.ask([*lines, "isready"], starts_with("readyok"))

    def _position(self, state: State) -> str:
        """Return the UCI `position` command, with the moves that could lead to a repetition.

        It starts from the position after the last irreversible move, found by undoing the rest.
        """
        arrays = {name: np.array(state[name]) for name in ("board", "kings", "castling")}
        quiet, moves = int(state.quiet), list[str]()
        past = SimpleNamespace(**arrays, ply=0, passant=state.passant, clock=state.clock - quiet)
        for back, action in enumerate(state.trail[:quiet].tolist()[::-1], start=1):
            flip_sides(past)
            origin, target, _ = move_of(action)
            past.board[origin], past.board[target] = past.board[target], 0
            moves.insert(0, self._names[(state.ply - back) % 2][action])
        past.ply = state.ply - quiet
        return " ".join([f"position fen {write_fen(past)}", *(["moves", *moves] if moves else [])])


def plain_move(said: str, state: State) -> str:
    """Return a move as Arena names it, from `E7E8Q`, `e7-e8=Q`, `O-O`, `e1h1` and the like."""
    rank = "18"[state.ply % 2]
    castling = {"oo": "g", "00": "g", "ooo": "c", "000": "c"}
    if state.board[4] == KING:  # Chess960's way, in which the king takes its own rook
        castling |= {f"e{rank}h{rank}": "g", f"e{rank}a{rank}": "c"}
    move = re.sub(r"[-x=+#()]", "", said.lower())
    if move in castling:
        return f"e{rank}{castling[move]}{rank}"
    return (
        found[1] if (found := re.fullmatch(r"[kqrbnp]?((?:[a-h][1-8]){2}[nbr]?)q?", move)) else move
    )
