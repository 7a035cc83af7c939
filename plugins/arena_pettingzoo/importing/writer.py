"""A writer for each slot of a batch's arrays."""

import math
from typing import Any

import numpy as np

from arena import ArenaError
from arena_hosting.shards import BatchArrays
from arena_pettingzoo.importing.outcomes import Referee
from arena_pettingzoo.importing.spaces import AgentSpaces


class SlotWriter:
    """Writes what happens in one game to its slot of the batch's arrays."""

    def __init__(
        self, agent_spaces: AgentSpaces, arrays: BatchArrays, slot: int, referee: Referee
    ) -> None:
        self.seat_of, self.referee, self._agents = agent_spaces.seat, referee, agent_spaces.agents
        seats = range(len(self._agents))
        self._write_observation, self._write_final_observation = (
            [agent_spaces.observations.writer(seat, array[slot, seat : seat + 1]) for seat in seats]
            for array in (arrays.observations, arrays.final_observations)
        )
        self._masks = arrays.masks[slot]
        self._write_mask = [agent_spaces.actions.mask_writer(s, self._masks[s]) for s in seats]
        self._acting, self._rewards = arrays.acting[slot], arrays.rewards[slot]
        self._terminated, self._truncated = arrays.terminated[slot], arrays.truncated[slot]

    def request_action(self, seat: int, observation: Any, info: Any) -> None:
        """Mark the seat as acting, and write its observation and mask."""
        self._acting[seat] = True
        self._write_observation[seat](observation)
        self._write_mask[seat](observation, info)

    def respawn(self, seat: int, observation: Any, info: Any) -> bool:
        """Ask a seat that has just finished to act, if its mask lets it. Return whether it does."""
        self.request_action(seat, observation, info)
        self._acting[seat] = able = bool(self._masks[seat].any())
        return able

    def add_reward(self, seat: int, reward: Any) -> None:
        """Add to the seat's reward for this step."""
        if reward:
            if not math.isfinite(amount := np.asarray(reward).item()):
                raise ArenaError(f"Agent '{self._agents[seat]}' gets the reward {amount}.")
            self._rewards[seat] += amount

    def finish(self, seat: int, final_observation: Any = None, info: Any = None) -> None:
        """Mark the seat as terminated or, if there is a final observation, as truncated."""
        self._acting[seat] = False
        self.referee.note(seat, float(self._rewards[seat]), info)
        if final_observation is None:
            self._terminated[seat] = True
        elif not self._terminated[seat]:  # as it is if it respawned in this step
            self._truncated[seat] = True
            self._write_final_observation[seat](final_observation)
