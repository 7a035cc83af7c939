"""A chess engine as a player, through the Universal Chess Interface."""

from types import SimpleNamespace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from arena import AnyGame, ArenaError, Decision, Policy, Request, State
from arena_games.chess.geometry import action_names, move_of
from arena_games.chess.notation import write_fen
from arena_games.chess.rules import flip_sides
from arena_games.programs import Program


class Uci(Policy):
    """Asks `command` for each move, with a limit of `nodes` and, if given, of `depth`.

    `elo` or `skill` weaken an engine that has those options, as Stockfish does. Each answer must
    come within `timeout` seconds.
    """

    searches = True  # to get the state, whose past moves the engine needs to see repetitions
    starts_program: ClassVar[bool] = True

    def __init__(
        self,
        game: AnyGame,
        *,
        command: str = "stockfish",
        nodes: Annotated[int, Field(ge=1)] = 1000,
        depth: Annotated[int, Field(ge=1)] | None = None,
        elo: Annotated[int, Field(ge=1)] | None = None,
        skill: Annotated[int, Field(ge=0)] | None = None,
        timeout: Annotated[float, Field(gt=0, le=86_400)] = 30.0,
    ) -> None:
        if game.spec.name != "chess":
            raise ArenaError(f"uci plays chess, not '{game.spec.name}'.")
        self.deterministic = elo is None and skill is None
        self._go = f"go nodes {nodes}" + (f" depth {depth}" if depth else "")
        self._actions = [{name: a for a, name in enumerate(action_names(s))} for s in range(2)]
        self._names = [list(names) for names in self._actions]
        self._program = Program(command, (), timeout)

        offered = "\n".join(self._program.ask(["uci"], "uciok".__eq__))
        wanted = {"UCI_Elo": elo, "UCI_LimitStrength": elo and "true", "Skill Level": skill}
        options = {name: value for name, value in wanted.items() if value is not None}
        for name in options:
            if f"option name {name} " not in offered:
                raise self._program.fault(f"has no option '{name}'")
        options |= {"Hash": 1} if "option name Hash " in offered and nodes <= 10_000 else {}
        lines = [f"setoption name {name} value {value}" for name, value in options.items()]
        self._program.ask([*lines, "isready"], "readyok".__eq__)

    def act(self, request: Request) -> Decision:
        assert request.simulator
        actions = np.zeros(len(request.seat), np.int64)
        for row, seat in enumerate(request.seat):
            # Each position is a new game, so that no answer depends on the one before.
            lines = ["ucinewgame", self._position(request.simulator.state(row)), self._go]
            answer = self._program.ask(lines, lambda line: line.startswith("bestmove"))[-1]
            move = [*answer.split(), ""][1]
            actions[row] = action = self._actions[seat].get(move.removesuffix("q"), -1)
            if action < 0 or not request.mask[row, action]:
                raise self._program.fault(f"played '{move:.20}', which is not legal in {lines[1]}")
        return Decision(action=actions)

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
