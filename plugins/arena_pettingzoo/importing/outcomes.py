"""The final scores of a foreign game: its returns, unless it has a better word on who won."""

import logging
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Literal

import numpy as np

from arena import ArenaError, Array
from arena_pettingzoo.importing.encodings import shown

ScoredBy = Literal["auto", "winner", "score", "last_reward", "return"]
WINNER, SCORE = "winner", "score"  # keys of an agent's last info
DRAWS = ("", "draw", "tie")

log = logging.getLogger(__name__)


class Referee:
    """Follows how each seat of one slot finishes, and scores the game."""

    def __init__(self, scored_by: ScoredBy, agents: Sequence[Any], teams: Sequence[int]) -> None:
        self._scored_by, self._agents, self._teams = scored_by, list(agents), np.array(teams)
        self._finished: dict[int, tuple[float, Mapping[str, Any]]] = {}

    def begin(self) -> None:
        """Forget the last game."""
        self._finished.clear()

    def note(self, seat: int, reward: float, info: Any) -> None:
        """Keep the reward and the info with which a seat finished."""
        info = info if isinstance(info, Mapping) else {}
        self._finished[seat] = reward, {key: info[key] for key in (WINNER, SCORE) if key in info}

    def scores(self, returns: Array) -> Array:
        """Return the scores [seats] of a game that has ended with these returns."""
        if self._scored_by == "return":
            return returns
        if self._scored_by in ("auto", "winner"):
            return self._by_winner(returns)
        scores = np.zeros(len(returns))
        for seat, (reward, info) in self._finished.items():
            value = reward if self._scored_by == "last_reward" else info.get(SCORE)
            if not (isinstance(value, int | float | np.number) and np.isfinite(value)):
                raise ArenaError(
                    f"With scored_by=score, the last info of agent '{self._agents[seat]}' must "
                    f"have a number under '{SCORE}', not {shown(value)}."
                )
            scores[seat] = value
        return scores

    def _by_winner(self, returns: Array) -> Array:
        said = {seat: info[WINNER] for seat, (_, info) in self._finished.items() if WINNER in info}
        if not said and self._scored_by == "auto":
            return returns
        winners: list[int] = []
        for seat, value in said.items():
            if isinstance(value, bool | np.bool_):
                winners += [seat] * bool(value)
                continue
            several = isinstance(value, list | tuple | set | frozenset | np.ndarray)
            for name in value if several else [value]:
                if name in self._agents:
                    winners.append(self._agents.index(name))
                elif name is not None and str(name).lower() not in DRAWS:
                    if self._scored_by == "winner":
                        raise ArenaError(self._unknown(shown(name)))
                    _warn_once(f"{self._unknown('a value')} Its games are scored by returns.")
                    return returns
        won = np.isin(self._teams, self._teams[winners])
        shared = won.all() and self._teams.any()
        return np.where(won, 1.0, -1.0) if winners and not shared else np.zeros(len(won))

    def _unknown(self, what: str) -> str:
        return (
            f"The environment's info has {what} under '{WINNER}' that names none of its agents, "
            f"{shown(self._agents)}. Give an agent, a list of them, or None for a draw."
        )


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
