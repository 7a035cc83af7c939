"""A Go engine as a player, through the Go Text Protocol."""

import re
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from arena import AnyGame, ArenaError, Array, Decision, Default, Policy, Request
from arena_games.boards import cell_names
from arena_games.go.rules import FILES
from arena_games.programs import Program, split_command

COLOURS = "black", "white"
DEFAULT_LEVEL = Default(1)
# Arena counts every stone as alive, so dead ones must be captured before passing.
GNU_GO = "--mode gtp --chinese-rules --positional-superko --capture-all-dead --never-resign"
CLEANUP = "kgs-genmove_cleanup"  # `genmove`, but it passes only once the dead stones are gone
# The first line of a reply. Some engines leave the number out, and a row of = is decoration.
REPLY = re.compile(r"(?P<sign>[=?])(?![=?]) ?(?P<number>[0-9]*) ?(?P<text>[^#]*)")


class Gtp(Policy):
    """Asks `command` for each move. Named with no arguments, `gnugo` is given Arena's rules.

    `level` is GNU Go's, and `movetime` is in milliseconds. Each answer may take `timeout` seconds
    beyond that. An engine that resigns loses.
    """

    searches = True  # to get the state, which holds the moves so far
    starts_program: ClassVar[bool] = True

    def __init__(
        self,
        game: AnyGame,
        *,
        command: str = "gnugo",
        level: Annotated[int, Field(ge=0, le=10)] = DEFAULT_LEVEL,
        movetime: Annotated[int, Field(ge=1, le=86_400_000)] | None = None,
        timeout: Annotated[float, Field(gt=0, le=86_400)] = 30.0,
    ) -> None:
        if game.spec.name != "go":
            raise ArenaError(f"gtp plays go, not '{game.spec.name}'.")
        if movetime and movetime % 1000:
            raise ArenaError(
                "GTP counts whole seconds, so give `movetime` as 1000, 2000 and so on."
            )
        size, words = game.spec.observed["stones"].shape[1], split_command(command)
        self._names, self._seeded = [*cell_names(size, FILES), "pass"], "gnugo" in command
        if self._seeded and len(words) == 1:
            words += [*GNU_GO.split(), "--level", str(level)]
        elif level is not DEFAULT_LEVEL:
            if not self._seeded or any(word.startswith("--level") for word in words):
                raise ArenaError(
                    f"`level` is for GNU Go with no --level of its own, and '{command}' would "
                    "ignore it. Set the strength in the command, or give `movetime`."
                )
            words += ["--level", str(level)]
        self._captures_dead, self._seconds = "--capture-all-dead" in words, (movetime or 0) // 1000
        self._known: dict[str, bool] = {}
        self._program = Program(words, timeout)
        self._ask([f"boardsize {size}"], remedy="Check that it starts in GTP mode")

    def act(self, request: Request) -> Decision:
        assert request.simulator
        actions = np.zeros(len(request.seat), np.int64)
        resign = np.zeros(len(request.seat), bool)
        for row, seat in enumerate(request.seat):
            state = request.simulator.state(row)
            played = enumerate(state.played[: state.moves].tolist())
            lines = ["clear_board", f"komi {state.komi}"]
            lines += [f"play {COLOURS[k % 2]} {self._names[action]}" for k, action in played]
            if self._seeded:
                lines.append(f"set_random_seed {1 + int(request.key[row]) % (1 << 30)}")
            if self._seconds:
                lines.append(f"time_settings 0 {self._seconds} 1")
            move = self._move([*lines, f"genmove {COLOURS[seat]}"])
            if move == "pass" and not self._captures_dead:
                move = self._instead_of_passing(lines, seat, request.observation[row]["stones"][1])
            if move.startswith("resign"):
                resign[row], move = True, "pass"
            if move not in self._names or not request.mask[row, self._names.index(move)]:
                raise self._program.fault(
                    f"played '{move:.20}', which is not legal here. "
                    "Set its rules to positional superko, with no suicide"
                )
            actions[row] = self._names.index(move)
        return Decision(action=actions, resign=resign)

    def _instead_of_passing(self, position: list[str], seat: int, theirs: Array) -> str:
        """Return a move against dead stones among `theirs` [size, size], which would count."""
        if self._knows(CLEANUP):
            return self._move([*position, f"{CLEANUP} {COLOURS[seat]}"])
        if self._knows("final_status_list"):
            dead = self._ask(["final_status_list dead"], optional=True).lower().split()
            opposing = {self._names[cell] for cell in np.flatnonzero(theirs)}
            if not opposing.isdisjoint(dead + self._rest_of_reply()):
                self._program.warn(
                    "passes with dead stones on the board, which count as alive here, so it may "
                    "lose games that it has won. Set it to capture them"
                )
        return "pass"

    def _rest_of_reply(self) -> list[str]:
        """Return the words up to the blank line that ends a reply."""
        return " ".join(self._program.ask([], "".__eq__)).lower().split()

    def _knows(self, command: str) -> bool:
        if command not in self._known:
            answer = self._ask([f"known_command {command}"], optional=True)
            self._known[command] = answer.lower() == "true"
        return self._known[command]

    def _move(self, commands: list[str]) -> str:
        words = self._ask(commands).lower().split() or self._rest_of_reply() or [""]
        return re.sub(r"(?<=[a-z])0+(?=[1-9])", "", words[0])

    def _ask(
        self, commands: list[str], *, optional: bool = False, remedy: str = "Raise `timeout`"
    ) -> str:
        """Send commands all at once, and return the first line of the last one's answer.

        A refusal is an error or, if the command is `optional`, an empty answer.
        """
        answered = 0

        def is_last(line: str) -> bool:
            nonlocal answered
            if not (reply := REPLY.match(line)):
                return False
            answered = int(reply["number"][:9] or answered + 1)
            return reply["sign"] == "?" or answered == len(commands)

        numbered = [f"{number} {command}" for number, command in enumerate(commands, start=1)]
        answer = self._program.ask(numbered, is_last, thinking=self._seconds, remedy=remedy)
        reply = REPLY.match(answer[-1])
        assert reply
        if reply["sign"] == "=":
            return reply["text"].strip()
        if optional:
            return ""
        refused = commands[min(answered, len(commands)) - 1]
        raise self._program.fault(f"refused '{refused}': {reply['text']:.100}")
