"""A Go engine as a player, through the Go Text Protocol."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from arena import AnyGame, ArenaError, Decision, Policy, Request
from arena_games.boards import cell_names
from arena_games.go.rules import FILES
from arena_games.programs import Program

COLOURS = "black", "white"
# Arena counts every stone as alive, so dead ones must be captured before passing.
GNU_GO = "--mode gtp --chinese-rules --positional-superko --capture-all-dead --never-resign"


class Gtp(Policy):
    """Asks `command` for each move. Named with no arguments, `gnugo` gets these rules and `level`.

    An engine that resigns passes instead. Each answer must come within `timeout` seconds.
    """

    searches = True  # to get the state, which holds the moves so far
    starts_program: ClassVar[bool] = True

    def __init__(
        self,
        game: AnyGame,
        *,
        command: str = "gnugo",
        level: Annotated[int, Field(ge=0, le=10)] = 1,
        timeout: Annotated[float, Field(gt=0, le=86_400)] = 30.0,
    ) -> None:
        if game.spec.name != "go":
            raise ArenaError(f"gtp plays go, not '{game.spec.name}'.")
        size = game.spec.observed["stones"].shape[1]
        self._names, self._seeded = [*cell_names(size, FILES), "pass"], "gnugo" in command
        arguments = [*GNU_GO.split(), "--level", str(level)] if self._seeded else []
        self._program = Program(command, arguments, timeout)
        self._ask([f"boardsize {size}"])

    def act(self, request: Request) -> Decision:
        assert request.simulator
        actions = np.zeros(len(request.seat), np.int64)
        for row, seat in enumerate(request.seat):
            state = request.simulator.state(row)
            played = enumerate(state.played[: state.moves].tolist())
            lines = ["clear_board", f"komi {state.komi}"]
            lines += [f"play {COLOURS[k % 2]} {self._names[action]}" for k, action in played]
            if self._seeded:
                lines.append(f"set_random_seed {1 + int(request.key[row]) % (1 << 30)}")
            move = self._ask([*lines, f"genmove {COLOURS[seat]}"]).lower().replace("resign", "pass")
            if move not in self._names or not request.mask[row, self._names.index(move)]:
                raise self._program.fault(f"played '{move:.20}', which is not legal here")
            actions[row] = self._names.index(move)
        return Decision(action=actions)

    def _ask(self, commands: list[str]) -> str:
        """Send commands, and return the last one's answer. Numbering lets all be sent at once."""
        numbered = [f"{number} {command}" for number, command in enumerate(commands, start=1)]
        last = f"={len(commands)}"
        answer = self._program.ask(numbered, lambda a: a[:1] == "?" or a.split()[:1] == [last])[-1]
        if answer.startswith("?"):
            number, _, why = answer[1:].partition(" ")
            refused = next((c for c in numbered if c.startswith(f"{number} ")), numbered[-1])
            raise self._program.fault(f"refused '{refused.partition(' ')[2]}': {why:.100}")
        return answer.removeprefix(last).strip()
