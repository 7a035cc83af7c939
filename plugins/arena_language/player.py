"""A language model as a player."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from arena import (
    AnyGame,
    ArenaError,
    Decision,
    Discrete,
    Policy,
    Request,
    action_names,
    sample_uniform,
)
from arena_language.chat import Chat, rules_of

Count = Annotated[int, Field(ge=1)]


def move_named_in(reply: str, names: tuple[str, ...]) -> int | None:
    """Return the index of the one move that a reply names, or else its last line does."""
    lines = reply.rpartition("</think>")[2].strip().splitlines()
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    for text in ("\n".join(lines), *lines[-1:]):
        for flags, fold in ((re.NOFLAG, str), (re.IGNORECASE, str.lower)):
            found = {*map(fold, re.findall(rf"(?<!\w)(?:{longest_first})(?!\w)", text, flags))}
            fitting = [index for index, name in enumerate(names) if fold(name) in found]
            if len(fitting) == 1:
                return fitting[0]
    return None


class LanguagePlayer(Policy):
    """Tells `model`, at `url`, the rules, what its seat sees and the legal moves.

    Up to `parallel` requests run at once, each for `timeout` seconds, in `attempts`. A reply
    that names no one legal move is asked for again `retries` times, and then replaced by a random
    move. It stops with an error after `calls`. At `temperature` 0, it asks about a position once.
    `rules` replaces what the game says of itself. The key, if any, is in ARENA_LLM_KEY.
    """

    reads_text = True
    starts_program: ClassVar[bool] = True

    def __init__(
        self,
        game: AnyGame,
        *,
        url: str = "",
        model: str = "",
        rules: str = "",
        temperature: Annotated[float, Field(ge=0, le=2)] = 0.0,
        max_tokens: Count = 256,
        calls: Count = 10_000,
        parallel: Annotated[int, Field(ge=1, le=256)] = 8,
        timeout: Annotated[float, Field(gt=0, le=86_400)] = 60.0,
        attempts: Annotated[int, Field(ge=1, le=10)] = 3,
        retries: Annotated[int, Field(ge=0, le=10)] = 1,
    ) -> None:
        if not isinstance(game.spec.actions, Discrete):
            raise ArenaError(f"It chooses one move by name, which '{game.spec.name}' does not ask.")
        self._chat = Chat(url, model, calls=calls, timeout=timeout, attempts=attempts)
        self._game, self._rules = game, rules or rules_of(game)
        self._settings = {"temperature": temperature, "max_tokens": max_tokens}
        self._parallel, self._retries, self.deterministic = parallel, retries, not temperature
        self._answer = lru_cache(1 << 16 if self.deterministic else 0)(self._ask)

    def act(self, request: Request) -> Decision:
        assert request.text is not None
        legal = [np.flatnonzero(mask) for mask in request.mask]
        questions = [
            (
                seat,
                text,
                tuple(action_names(self._game, seat)[a] for a in own),
                row * (not self.deterministic),
            )
            for row, (seat, text, own) in enumerate(
                zip(request.seat.tolist(), request.text, legal, strict=True)
            )
        ]
        distinct, pool = list(dict.fromkeys(questions)), ThreadPoolExecutor(self._parallel)
        try:
            answers = dict(
                zip(distinct, pool.map(lambda q: self._answer(*q[:3]), distinct), strict=True)
            )
        finally:
            pool.shutdown(cancel_futures=True)
        actions = sample_uniform(self._game.spec.actions, request.mask, request.key)
        for row, (choice, _) in enumerate(map(answers.__getitem__, questions)):
            self.replaced += choice is None
            actions[row] = actions[row] if choice is None else legal[row][choice]
        return Decision(action=actions, replies=[answers[each][1] for each in questions])

    def _ask(self, seat: int, position: str, names: tuple[str, ...]) -> tuple[int | None, str]:
        """Return the index of the move that the model chooses, if any, and all that it said."""
        if len(names) == 1:
            return 0, ""
        demand = f"Your legal moves are: {', '.join(names)}\nAnswer with one of them and no other."
        messages = [
            {
                "role": "system",
                "content": f"{self._rules}\nYou play seat {seat}. Play to score most.",
            },
            {"role": "user", "content": f"{position}\n\n{demand}"},
        ]
        replies, choice = list[str](), None
        while choice is None and len(replies) <= self._retries:
            replies.append(self._chat.reply(messages, **self._settings))
            choice = move_named_in(replies[-1], names)
            messages.append({"role": "assistant", "content": replies[-1]})
            messages.append({"role": "user", "content": f"That is not one legal move. {demand}"})
        return choice, "\n---\n".join(replies)
