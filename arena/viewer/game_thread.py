"""Plays the games on a thread of its own, so that a long search never stalls the window."""

import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from arena.contracts.game import AnyGame
from arena.contracts.policy import Decision, Policy, Request
from arena.contracts.spec import Discrete
from arena.errors import ArenaError
from arena.viewer.playlists import GameFrames

LEAD = 200  # steps that it may run ahead of the picture


class HumanPolicy(Policy):
    """Asks somebody, through a function from their seat and choices to their action.

    The `helper` plays those of their seats that the view does not have them steer.
    """

    def __init__(
        self,
        game: AnyGame,
        ask: Callable[[int, tuple[int, ...]], int],
        steers: Callable[[Any], bool] = lambda _: True,
        helper: Policy | None = None,
    ) -> None:
        if not isinstance(game.spec.actions, Discrete):
            raise ArenaError(
                f"A person can play only discrete actions, which '{game.spec.name}' lacks."
            )
        self._ask, self._steers, self._helper = ask, steers, helper

    def act(self, request: Request) -> Decision:
        actions = np.zeros(len(request.seat), np.int64)
        if self._helper:
            actions[:] = self._helper.act(request).action
        for row, seat in enumerate(request.seat.tolist()):
            if not self._helper or self._steers(request.observation[row]):
                actions[row] = self._ask(seat, tuple(np.flatnonzero(request.mask[row]).tolist()))
        return Decision(action=actions)


class _DroppedError(BaseException):
    """Nobody is waiting for this batch any more. Like an interrupt, it is no player's fault."""


class GameThread:
    """The window's thread reads `games`, `question` and `failure`, and calls the methods."""

    def __init__(self) -> None:
        self.games: list[GameFrames] = []
        self.question: tuple[int, tuple[int, ...]] | None = None  # a seat and its choices
        self.failure: BaseException | None = None
        self.shown = 0  # the step that is on the screen
        self._orders: queue.SimpleQueue[Iterator[list[GameFrames]] | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def order(self, batch: Iterator[list[GameFrames]] | None) -> None:
        """Drop the present batch, and play_batch this one; or with None, finish."""
        with self._lock:
            self._orders.put(batch)
            self.games, self.shown = [], 0
            self.answer(None)

    def close(self) -> None:
        """A search that is under way is not waited for."""
        self.order(None)
        self._thread.join(timeout=1)

    def answer(self, action: int | None) -> None:
        """Answer the open question."""
        if self.question:
            self.question = None
            self._answers.put(action)

    def ask(self, seat: int, choices: tuple[int, ...]) -> int:
        """For a `HumanPolicy`, on the game_thread's thread."""
        self._publish(question=(seat, choices))
        if (action := self._answers.get()) is None:
            raise _DroppedError
        return action

    def _publish(self, **news: Any) -> None:
        with self._lock:
            if not self._orders.empty():
                raise _DroppedError
            vars(self).update(news)

    def _work(self) -> None:
        pause = threading.Event()
        while batch := self._orders.get():
            try:
                for step, games in enumerate(batch):
                    self._publish(games=games)
                    while step > self.shown + LEAD and self._orders.empty():
                        pause.wait(0.02)
            except _DroppedError:
                continue
            except BaseException as error:
                self.failure = error
