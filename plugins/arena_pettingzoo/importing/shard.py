"""A shard: the games of a batch that one process steps, one after another."""

from typing import Any

import numpy as np

from arena import ArenaError, Array, child_keys, explain
from arena_pettingzoo.importing.adapters import Adapter
from arena_pettingzoo.importing.buffers import BatchArrays, SlotWriter
from arena_pettingzoo.importing.outcomes import Referee
from arena_pettingzoo.importing.source import Source
from arena_pettingzoo.importing.spaces import AgentSpaces


class Shard:
    """Resets and steps some slots of a batch: those that it has adapters for and are `playing`."""

    def __init__(
        self,
        source: Source,
        agent_spaces: AgentSpaces,
        arrays: BatchArrays,
        adapters: dict[int, Adapter],
    ) -> None:
        self.adapters = adapters  # by slot
        self._name = source.name
        self._agent_spaces = agent_spaces
        self._arrays = arrays
        self._slots = np.array(list(adapters))
        agents, teams = agent_spaces.agents, [s.team for s in agent_spaces.seats(source.teams)]
        self._writers = {
            slot: SlotWriter(agent_spaces, arrays, slot, Referee(source.scored_by, agents, teams))
            for slot in adapters
        }

    def run(self, command: str, **arguments: Any) -> None:
        """Call `reset` or `step`, and turn whatever the environment raises into an `ArenaError`."""
        try:
            getattr(self, command)(**arguments)
        except Exception as error:
            raise ArenaError(f"'{self._name}' failed: {explain(error)}") from error

    def reset(self, seed: int) -> None:
        """Start the games of the slots' `numbers`."""
        self._begin(self._playing(), seed)

    def step(self, seed: int, stride: int, step_limit: int) -> None:
        """Play the slots' `actions`. A finished game is followed by the one `stride` later."""
        arrays, slots = self._arrays, self._playing()
        chosen, decode = arrays.actions[slots], self._agent_spaces.actions.decode
        if not len(slots):
            return
        arrays.acting[slots] = False
        arrays.steps[slots] += 1
        by_seat = [decode(seat, chosen[:, seat]) for seat in range(chosen.shape[1])]
        arrays.over[slots] = [
            self.adapters[slot].step(actions, self._writers[slot])
            for slot, *actions in zip(slots.tolist(), *by_seat, strict=True)
        ]
        for slot in slots[(arrays.steps[slots] >= step_limit) & ~arrays.over[slots]].tolist():
            self.adapters[slot].truncate(self._writers[slot])
            arrays.over[slot] = True

        arrays.returns[slots] += arrays.rewards[slots]
        if len(ended := slots[arrays.over[slots]]):
            for slot in ended.tolist():
                arrays.outcomes[slot] = self._writers[slot].referee.scores(arrays.returns[slot])
            arrays.numbers[ended] += stride
            arrays.playing[ended] = stride > 0
            self._begin(ended[arrays.playing[ended]], seed)

    def _playing(self) -> Array:
        slots: Array = self._slots[self._arrays.playing[self._slots]]
        return slots

    def _begin(self, slots: Array, seed: int) -> None:
        """Start new games. What `reset` pays goes to their returns, not to the ended games."""
        arrays = self._arrays
        last_rewards, arrays.rewards[slots] = arrays.rewards[slots], 0
        arrays.keys[slots], arrays.steps[slots] = child_keys(seed, arrays.numbers[slots]), 0
        for slot in slots.tolist():
            self._writers[slot].referee.begin()
            self.adapters[slot].reset(int(arrays.keys[slot]) >> 33, self._writers[slot])
        arrays.returns[slots], arrays.rewards[slots] = arrays.rewards[slots], last_rewards


class AdapterCache:
    """Keeps the instances of closed batches for the next, since they are slow to make."""

    def __init__(self, source: Source) -> None:
        self._source, self.spare = source, list[Adapter]()

    def take(self, slots: range) -> dict[int, Adapter]:
        """Return an instance for each slot, opening new ones if there are too few."""
        return {slot: self.spare.pop() if self.spare else self._source.open() for slot in slots}

    def give_back(self, shard: Shard) -> None:
        """Keep the instances of a shard that is no longer used."""
        self.spare += shard.adapters.values()
