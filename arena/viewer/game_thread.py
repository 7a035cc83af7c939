"""The thread that plays a window's games, and the policy through which a person takes part.

Games are played off the main thread so that a long search never stalls the window.
"""

import queue
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from arena.contracts.game import AnyGame
from arena.contracts.policy import Decision, Policy, Request
from arena.viewer.playlists import Batch, GameFrames

MAX_STEPS_AHEAD = 200  # of the step that is on the screen


class HumanPolicy(Policy):
    """Gets its actions from a person, by calling `ask(seat, legal_actions)`.

    In a team game the person controls the seats whose observation `steers` accepts, and the
    policy `teammates` plays the others.
    """

    def __init__(
        self,
        game: AnyGame,
        ask: Callable[[int, tuple[int, ...]], Any],
        steers: Callable[[Any], bool] = lambda _: True,
        teammates: Policy | None = None,
    ) -> None:
        self._dtype = game.spec.actions.dtype
        self._ask, self._steers, self._teammates = ask, steers, teammates

    def act(self, request: Request) -> Decision:
        actions = np.zeros(len(request.seat), self._dtype)
        if self._teammates:
            actions[:] = self._teammates.act(request).action
        for row, seat in enumerate(request.seat.tolist()):
            if not self._teammates or self._steers(request.observation[row]):
                actions[row] = self._ask(seat, tuple(np.flatnonzero(request.mask[row]).tolist()))
        return Decision(action=actions)


class Question(NamedTuple):
    """A move that the game thread is waiting for a person to make."""

    seat: int
    choices: tuple[int, ...]  # the flags of its mask that are set


class _CancelledError(BaseException):
    """The batch is no longer wanted. It is no `Exception`, so that no player is blamed for it."""


class GameThread:
    """Plays one batch of games at a time, in the background.

    The window's thread reads `games`, `question` and `failure`, sets `shown_step`, and calls
    every method but `ask`.
    """

    def __init__(self) -> None:
        self.games: list[GameFrames] = []
        self.question: Question | None = None
        self.failure: BaseException | None = None
        self.shown_step = 0
        self._batches: queue.SimpleQueue[Batch | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def play(self, batch: Batch | None) -> None:
        """Cancel the current batch and play this one. None ends the thread."""
        with self._lock:
            self._batches.put(batch)
            self.games, self.shown_step = [], 0
            self.answer(None)

    def close(self) -> None:
        """End the thread, without waiting for a search that is under way."""
        self.play(None)
        self._thread.join(timeout=1)

    def answer(self, action: Any) -> None:
        """Answer the open question, if there is one. None cancels the batch."""
        if self.question:
            self.question = None
            self._answers.put(action)

    def ask(self, seat: int, choices: tuple[int, ...]) -> Any:
        """Wait for a person's action. A `HumanPolicy` calls this, on the game thread."""
        self._publish(question=Question(seat, choices))
        if (action := self._answers.get()) is None:
            raise _CancelledError
        return action

    def _publish(self, **attributes: Any) -> None:
        """Set attributes for the window's thread, unless it has moved on to another batch."""
        with self._lock:
            if not self._batches.empty():
                raise _CancelledError
            vars(self).update(attributes)

    def _run(self) -> None:
        pause = threading.Event()
        while batch := self._batches.get():
            try:
                for step, games in enumerate(batch):
                    self._publish(games=games)
                    while step > self.shown_step + MAX_STEPS_AHEAD and self._batches.empty():
                        pause.wait(0.02)
            except _CancelledError:
                continue
            except BaseException as error:
                self.failure = error
