"""A compiled game behind PettingZoo's parallel interface."""

from typing import Any

from pettingzoo import ParallelEnv

from arena import Game
from arena_pettingzoo.outward.base import Exported


class Parallel(Exported, ParallelEnv):  # type: ignore[misc]
    """An agent that is waiting for its turn has an empty mask, and its action is ignored."""

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], ...]:
        """Start a game. Returns observations and infos."""
        self._start(seed)
        return {a: self.observe(a) for a in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """Returns observations, rewards, terminations, truncations and infos."""
        if not self.agents:
            return {}, {}, {}, {}, {}
        rewards, terminated, truncated, infos = self._play(actions)
        observations = {agent: self.observe(agent) for agent in self.agents}
        self.agents = [a for a in self.agents if not (terminated[a] or truncated[a])]
        return observations, rewards, terminated, truncated, infos


def parallel_env(game: str | Game, render_mode: str | None = None, **options: Any) -> Parallel:
    """A PettingZoo parallel environment for a compiled game, with the game's options."""
    return Parallel(game, render_mode, options)
