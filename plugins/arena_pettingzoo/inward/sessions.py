"""One game at a time, driven through its own library's interface."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from arena_pettingzoo.inward.roster import Roster
from arena_pettingzoo.inward.tables import Table


class Session(ABC):
    """An instance of a foreign environment."""

    @abstractmethod
    def roster(self) -> Roster:
        """Its agents and their spaces."""

    @abstractmethod
    def traits(self) -> dict[str, Any]:
        """The fields of its `Spec` that it knows."""

    @abstractmethod
    def reset(self, seed: int, table: Table) -> None:
        """Start a game."""

    @abstractmethod
    def step(self, actions: Sequence[Any], table: Table) -> bool:
        """Play the acting seats' actions, and say whether the game is over."""

    @abstractmethod
    def abandon(self, table: Table) -> None:
        """Cut short the game of every seat that is still in it."""

    @abstractmethod
    def frame(self) -> Any:
        """Its picture or its text."""


class _PettingZooSession(Session):
    def __init__(self, env: Any) -> None:
        self.env = env

    def roster(self) -> Roster:
        return Roster.of(self.env)

    def traits(self) -> dict[str, Any]:
        name = getattr(self.env, "metadata", {}).get("name") or type(self.env.unwrapped).__name__
        # Nothing says what an agent cannot see, so players had better not be predictable.
        return {"name": f"pettingzoo:{name}", "hidden_information": True, "channels_last": True}

    def frame(self) -> Any:
        return self.env.render() if getattr(self.env, "render_mode", None) else None


class TurnBasedSession(_PettingZooSession):
    """An AEC environment. A seat gets what it has earned when its turn comes, as `last` has it."""

    def reset(self, seed: int, table: Table) -> None:
        self.env.reset(seed=seed)
        self._find_mover(table)

    def step(self, actions: Sequence[Any], table: Table) -> bool:
        self.env.step(actions[self._mover])
        return not self._find_mover(table)

    def _find_mover(self, table: Table) -> bool:
        env = self.env
        while env.agents:
            self._mover = seat = table.seat(env.agent_selection)
            observation, reward, terminated, truncated, info = env.last()
            table.pay(seat, reward)
            if not (terminated or truncated):
                table.ask(seat, observation, info)
                return True
            table.stop(seat, None if terminated else observation)
            env.step(None)
        return False

    def abandon(self, table: Table) -> None:
        for agent in self.env.agents:
            if (seat := table.seat(agent)) != self._mover:
                table.pay(seat, self.env._cumulative_rewards[agent])
            table.stop(seat, self.env.observe(agent))


class ParallelSession(_PettingZooSession):
    """A parallel environment. An agent that leaves without a word has terminated."""

    def traits(self) -> dict[str, Any]:
        return super().traits() | {"simultaneous": True}

    def reset(self, seed: int, table: Table) -> None:
        self._seen, infos = self.env.reset(seed=seed)
        self._ask(self.env.agents, infos, table)

    def step(self, actions: Sequence[Any], table: Table) -> bool:
        chosen = {agent: actions[seat] for agent, seat in self._movers.items()}
        self._seen, rewards, terminated, truncated, infos = self.env.step(chosen)
        for agent, reward in rewards.items():
            table.pay(table.seat(agent), reward)
        staying = [a for a in self.env.agents if not (terminated.get(a) or truncated.get(a))]
        for agent in chosen.keys() - staying:
            cut_short = truncated.get(agent) and not terminated.get(agent)
            table.stop(self._movers[agent], self._seen.get(agent) if cut_short else None)
        self._ask(staying, infos, table)
        return not staying

    def _ask(self, agents: Sequence[Any], infos: Any, table: Table) -> None:
        self._movers = {agent: table.seat(agent) for agent in agents}
        for agent, seat in self._movers.items():
            table.ask(seat, self._seen[agent], infos.get(agent))

    def abandon(self, table: Table) -> None:
        for agent, seat in self._movers.items():
            table.stop(seat, self._seen[agent])


def session_of(env: Any) -> Session:
    """The session for a PettingZoo environment of either kind."""
    return TurnBasedSession(env) if hasattr(env, "agent_iter") else ParallelSession(env)
