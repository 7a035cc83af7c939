"""The host of another library's game, and its shards, which step an adapter for each slot."""

from dataclasses import replace
from typing import Any

from arena import Array, Spec
from arena_hosting.environment import Host
from arena_hosting.shards import BatchArrays, Shard
from arena_hosting.workers import Recipe
from arena_pettingzoo.importing.adapters import Adapter
from arena_pettingzoo.importing.outcomes import Referee
from arena_pettingzoo.importing.source import Source
from arena_pettingzoo.importing.spaces import AgentSpaces, Sizes
from arena_pettingzoo.importing.writer import SlotWriter


class LibraryHost(Host):
    """Hosts a PettingZoo or OpenSpiel game. It reuses the instances of closed batches."""

    def __init__(self, source: Source, step_limit: int = 100_000) -> None:
        adapter = source.open()
        self.source, self.traits, self._spare = source, adapter.traits(), [adapter]
        self.agent_spaces = adapter.agent_spaces(source.sizes)
        spec = spec_of(adapter, self.agent_spaces, source.teams, step_limit)
        self.spec = replace(spec, global_features=adapter.state_size())
        self.agents, self.copies = self.agent_spaces.agents, adapter.copies(self.agent_spaces)

    def shard(self, arrays: BatchArrays, slots: range, drawn: bool) -> Shard:
        adapters = {
            slot: self._spare.pop() if self._spare and not drawn else self.source.open(drawn=drawn)
            for slot in slots
        }
        return AdapterShard(self, arrays, slots, adapters)

    def release(self, shard: "AdapterShard") -> None:
        self._spare += shard.adapters.values()

    def recipe(self) -> Recipe:
        return Recipe(f"{__name__}:reopen", self.source.for_worker())

    def check_observations(self, observations: Array, acting: Array) -> None:
        self.agent_spaces.observations.check(observations, acting)


def reopen(sizes: list[int], **source: Any) -> Host:
    """Open a host in a worker."""
    return LibraryHost(Source(**source, sizes=Sizes(*sizes)))


def spec_of(
    adapter: Adapter, agent_spaces: AgentSpaces, teams: str = "each", step_limit: int = 100_000
) -> Spec:
    """Return the spec as far as it can be known without playing."""
    return Spec(
        seats=agent_spaces.seats(teams),
        observation=agent_spaces.observations.dtype,
        actions=agent_spaces.actions.kind,
        step_limit=step_limit,
        **dict[str, Any](zero_sum=False) | adapter.traits(),
    )


class AdapterShard(Shard):
    """Steps its slots through an adapter each."""

    def __init__(
        self, host: LibraryHost, arrays: BatchArrays, slots: range, adapters: dict[int, Adapter]
    ) -> None:
        super().__init__(host.source.name, arrays, slots)
        self.adapters, self._decode = adapters, host.agent_spaces.actions.decode
        referee = host.source.scored_by, host.agents, host.spec.team_of_seat
        self._writers = {
            slot: SlotWriter(host.agent_spaces, arrays, slot, Referee(*referee)) for slot in slots
        }

    def frame(self, slot: int, seat: int | None) -> Any:
        adapter = self.adapters[slot]
        return adapter.frame() if seat is None else adapter.frame_for(seat)

    def _play(self, slots: Array, step_limit: int) -> None:
        arrays, chosen = self._arrays, self._arrays.actions[slots]
        by_seat = [self._decode(seat, chosen[:, seat]) for seat in range(chosen.shape[1])]
        arrays.over[slots] = [
            self.adapters[slot].step(actions, self._writers[slot])
            for slot, *actions in zip(slots.tolist(), *by_seat, strict=True)
        ]
        for slot in slots[(arrays.steps[slots] >= step_limit) & ~arrays.over[slots]].tolist():
            self.adapters[slot].truncate(self._writers[slot])
            arrays.over[slot] = True
        arrays.returns[slots] += arrays.rewards[slots]
        for slot in slots[arrays.over[slots]].tolist():
            arrays.outcomes[slot] = self._writers[slot].referee.scores(arrays.returns[slot])

    def _begin(self, slots: Array) -> None:
        """Start new games. What `reset` pays goes to their returns, not to the ended games."""
        arrays = self._arrays
        last_rewards, arrays.rewards[slots] = arrays.rewards[slots], 0
        for slot in slots.tolist():
            self._writers[slot].referee.begin()
            self.adapters[slot].reset(int(arrays.keys[slot]) >> 33, self._writers[slot])
        arrays.returns[slots], arrays.rewards[slots] = arrays.rewards[slots], last_rewards

    def _global_state(self, slot: int) -> Array:
        return self.adapters[slot].global_state()

    def _frozen(self, slot: int) -> bytes:
        return self.adapters[slot].frozen()
