"""One game with one player, whose moves and positions another program sets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from arena.arrays import Array
from arena.contracts.game import Game, State
from arena.contracts.policy import Decision, Limits, Policy
from arena.engine.environment import CompiledEnvironment
from arena.engine.interpreter import interpreted
from arena.errors import NoActionError
from arena.play.scheduler import ask


class Session:
    """Holds the position and the player that a game's `protocol` serves, in a game of turns.

    The other program decides when a game is over, so play may go on after the rules have ended it.

    Attributes:
        name: The player's name, as the user gave it.
        game: The `Game`.
        state: The position, as the rules see it. A protocol may write to it, to set a position up.
    """

    name: str
    game: Game
    state: State

    def __init__(self, name: str, load: Callable[..., tuple[Game, Policy]], seed: int = 0) -> None:
        """Start a game. `load(**options)` returns the game with those options, and its player."""
        self.name, self._load, self._seed, self._asked = name, load, seed, 0
        self.load()

    def load(self, **options: Any) -> None:
        """Start the game with other options. If that raises `ArenaError`, nothing has changed."""
        self.game, self._policy = self._load(**options)
        self._env = CompiledEnvironment(self.game, 1)
        self.state = interpreted(self._env.records["game"]["state"][0])
        self.forget()
        self.reset()

    def reset(self) -> None:
        """Go back to the start of the game."""
        self._env.reset(self._seed, numbers=np.zeros(1, int))

    def forget(self) -> None:
        """Clear what the player remembers of its earlier turns."""
        seats = len(self.game.spec.seats)
        self._memory = np.zeros((seats, self._policy.memory_size), np.float32)
        self._start = np.ones(seats, bool)

    def legal(self) -> Array:
        """Return [actions] bool: what the seat to move may play, which may be nothing."""
        saved = self._env.save()
        saved["idle"][:] = saved["eliminated"][:] = False
        saved["steps"] %= self.game.spec.step_limit
        try:
            self._env.restore(saved)  # which works the turn out from the state
        except NoActionError:
            return np.zeros(self.game.spec.actions.count, bool)
        return np.array(self._env.masks[0, self._env.acting[0].argmax()])

    def play(self, action: int) -> bool:
        """Play an action for the seat to move if it is legal, and return whether it was."""
        if legal := bool(self.legal()[action]):
            self._env.step(np.full(self._env.acting.shape, action))
        return legal

    def decide(self, limits: Limits) -> Decision:
        """Return the player's `Decision` for the seat to move, in one row. Nothing is played."""
        self.legal()
        slots, seats = np.nonzero(self._env.acting)
        memory, start = self._memory[seats], self._start[seats]
        decision = ask(self._policy, self._env, slots, seats, memory, start, self._asked, limits)
        self._asked, self._start[seats] = self._asked + 1, False
        if decision.memory is not None:
            self._memory[seats] = decision.memory
        return decision

    def warm_up(self) -> None:
        """Compile what a move needs, so that no clock is running while that happens."""
        self.play(int(self.decide(Limits(seconds=0.001)).action[0]))
        self.forget()
        self.reset()
