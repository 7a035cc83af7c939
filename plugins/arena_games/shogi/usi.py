"""A shogi engine as a player, through the Universal Shogi Interface."""

from types import SimpleNamespace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from arena import AnyGame, ArenaError, Decision, Game, Policy, Request, State
from arena_games.programs import Program, split_command, starts_with
from arena_games.shogi.notation import usi_move, write_sfen
from arena_games.shogi.rules import play, turn_round

DEFAULT_NODES = 1000


class Usi(Policy):
    """Asks `command` for each move, within `nodes`, `depth` or `movetime` milliseconds.

    With no limit, it is 1,000 nodes. Each answer may take `timeout` seconds beyond `movetime`.
    """

    searches = True  # to get the state, whose past moves the engine needs to see repetitions
    starts_program: ClassVar[bool] = True

    def __init__(
        self,
        game: AnyGame,
        *,
        command: str = "fairy-stockfish",
        nodes: Annotated[int, Field(ge=1, lt=1 << 63)] | None = None,
        depth: Annotated[int, Field(ge=1, le=1000)] | None = None,
        movetime: Annotated[int, Field(ge=1, le=86_400_000)] | None = None,
        timeout: Annotated[float, Field(gt=0, le=86_400)] = 30.0,
    ) -> None:
        if not (isinstance(game, Game) and game.spec.name == "shogi"):
            raise ArenaError(f"usi plays shogi, not '{game.spec.name}'.")
        given = {"nodes": nodes, "depth": depth, "btime 0 wtime 0 byoyomi": movetime}
        limits = [f"{name} {value}" for name, value in given.items() if value]
        self._go = " ".join(["go", *(limits or [f"nodes {DEFAULT_NODES}"])])
        self._start, self._thinking = game.tunables, (movetime or 0) / 1000
        self.deterministic = movetime is None
        self._program = Program(split_command(command), timeout)
        remedy = "Check that it speaks USI, or raise `timeout`"
        offered = " ".join(self._program.ask(["usi"], starts_with("usiok"), remedy=remedy))
        variant = "shogi" if len(game.tunables["pawns"][0]) == 9 else "minishogi"
        lines = [f"setoption name UCI_Variant value {variant}"] * ("UCI_Variant" in offered)
        self._program.ask([*lines, "isready"], starts_with("readyok"))

    def act(self, request: Request) -> Decision:
        assert request.simulator
        actions, resign = request.mask.argmax(axis=1), np.zeros(len(request.seat), bool)
        for row, mask in enumerate(request.mask):
            state = request.simulator.state(row)
            moves = {usi_move(state, int(a)).lower(): a for a in np.flatnonzero(mask)}
            position = self._position(state)
            self._program.ask(["isready"], starts_with("readyok"))
            lines = ["usinewgame", position, self._go]  # so that no answer depends on the last
            answer = self._program.ask(lines, starts_with("bestmove"), thinking=self._thinking)
            said = [*answer[-1].lower().split(), ""][1]
            if said in moves:
                actions[row] = moves[said]
            elif said in (
                "resign",
                "win",
                "(none)",
            ):  # a true declaration has ended the game already
                resign[row] = True
            else:
                raise self._program.fault(f"played '{said:.20}', which is not legal in {position}")
        return Decision(action=actions, resign=resign)

    def _position(self, state: State) -> str:
        """Return the `position` command: the start, and the moves, played again to name them."""
        past: Any = SimpleNamespace(**{k: np.array(v) for k, v in self._start.items()}, ply=0)
        words = ["position sfen", write_sfen(past)] + ["moves"] * bool(state.ply)
        for action in state.trail[: state.ply].tolist():
            words.append(usi_move(past, action))
            play(past, action)
            turn_round(past)
            past.ply += 1
        return " ".join(words)
