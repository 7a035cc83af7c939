"""The connection to a model, and what it is told of a game."""

import inspect
import os
from collections.abc import Sequence
from contextlib import suppress
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

from arena import AnyGame, ArenaError, find_registered

KEY = "ARENA_LLM_KEY"  # its own, so that a key for one service never goes to another unasked
MAX_REPLY = 4000  # letters


class Chat:
    """Asks an OpenAI-compatible server, at most `calls` times. Threads may share it."""

    def __init__(
        self, url: str, model: str, *, calls: int, timeout: float = 60, attempts: int = 3
    ) -> None:
        try:
            import openai
        except ImportError as error:
            raise ArenaError("A language model needs: pip install 'arena-league[llm]'") from error
        parts = urlsplit(url)
        if "@" in parts.netloc or parts.query:
            raise ArenaError(f"A `url` is stored with results, so put any key in {KEY} instead.")
        if parts.scheme not in ("http", "https") or not parts.hostname or not model:
            raise ArenaError("Give a `model`, and its server's `url`, such as http://HOST:PORT/v1.")
        self._key = os.environ.get(KEY, "").strip()
        self._client = openai.OpenAI(
            base_url=url,
            api_key=self._key or "none",
            organization="",
            project="",
            timeout=timeout,
            max_retries=attempts - 1,  # each after a longer pause
        )
        self._url, self._model, self._calls, self._made = url, model, calls, 0
        self._errors, self._lock = (openai.OpenAIError, ValueError), Lock()

    def reply(self, messages: Sequence[Any], **settings: Any) -> str:
        """Return the model's answer to a conversation. One with no text is empty."""
        with self._lock:
            self._made += 1
            if self._made > self._calls:
                raise ArenaError(f"It has made its {self._calls:,} calls. Raise `calls`.")
        try:
            answer = self._client.chat.completions.create(
                model=self._model, messages=messages, **settings
            )
        except self._errors as error:
            raise ArenaError(self._hidden(f"{self._url} gave no answer: {error!s:.300}")) from None
        if not getattr(answer, "choices", None):
            raise ArenaError(f"{self._url} does not answer as a chat API. Does its path lack /v1?")
        return self._hidden(str(answer.choices[0].message.content or ""))[-MAX_REPLY:]

    def _hidden(self, text: str) -> str:
        """Take the key out of a text, since some servers repeat it."""
        return text.replace(self._key, "[key]") if self._key else text


def rules_of(game: AnyGame) -> str:
    """Return what a game's author has written of it: its module's and its factory's docstrings."""
    texts = [f"The game is {game.spec.name}."]
    with suppress(ArenaError):  # an unregistered game has only its name
        factory = find_registered("environment", game.spec.name)
        texts += filter(None, map(inspect.getdoc, (inspect.getmodule(factory), factory)))
    return "\n".join(texts)
