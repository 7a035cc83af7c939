"""A compiled game behind PettingZoo's turn-based interface."""

from typing import Any

from pettingzoo import AECEnv

from arena import Game
from arena_pettingzoo.outward.base import Exported


class TurnBased(Exported, AECEnv):  # type: ignore[misc]
    """Seats that act at once are asked in turn, and see nothing of each other's choice."""

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        """Start a game."""
        self._start(seed)
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos: dict[str, Any] = {agent: {} for agent in self.agents}
        self._chosen: dict[str, Any] = {}
        self._select()

    def step(self, action: Any) -> None:
        """Play for `agent_selection`. An agent whose game has ended plays None, and leaves."""
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
        else:
            self._chosen[agent], self._cumulative_rewards[agent] = action, 0.0
            self._clear_rewards()
            if len(self._chosen) == len(self._movers()):
                chosen, self._chosen = self._chosen, {}
                self.rewards, self.terminations, self.truncations, self.infos = self._play(chosen)
                self._accumulate_rewards()
        self._select()

    def _select(self) -> None:
        ended = [a for a in self.agents if self.terminations[a] or self.truncations[a]]
        waiting = [agent for agent in self._movers() if agent not in self._chosen]
        if self.agents:
            self.agent_selection = (ended or waiting)[0]


def aec_env(game: str | Game, render_mode: str | None = None, **options: Any) -> TurnBased:
    """A PettingZoo AEC environment for a compiled game, with the game's options."""
    return TurnBased(game, render_mode, options)
