"""Adapters, which each drive one instance of a game through its own library's interface."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from arena import ArenaError, Array
from arena_hosting.mirror import Copies
from arena_pettingzoo.importing.spaces import AgentSpaces, Sizes
from arena_pettingzoo.importing.writer import SlotWriter

MAX_STATE = 4096  # the numbers that a critic gets of a state that is a picture
MAX_DEAD_STEPS = 10_000  # in a row; agents that respawn may die again, but not for ever


class Adapter(ABC):
    """One instance of a foreign environment. It reports what happens to a `SlotWriter`."""

    @abstractmethod
    def agent_spaces(self, sizes: Sizes) -> AgentSpaces:
        """Return its agents and their spaces."""

    @abstractmethod
    def traits(self) -> dict[str, Any]:
        """Return those fields of its `Spec` that the library declares."""

    @abstractmethod
    def reset(self, seed: int, out: SlotWriter) -> None:
        """Start a game."""

    @abstractmethod
    def step(self, actions: Sequence[Any], out: SlotWriter) -> bool:
        """Play the acting seats' actions, and return whether the game is over."""

    @abstractmethod
    def truncate(self, out: SlotWriter) -> None:
        """Truncate the game for every seat that is still in it."""

    @abstractmethod
    def frame(self) -> Any:
        """Return its own picture or text, if it has one."""

    def frame_for(self, seat: int) -> Any:
        """Return what a person in that seat may see of the `frame`."""
        return self.frame()

    def copies(self, agent_spaces: AgentSpaces) -> Copies | None:
        """Return how searches play on copies of the game, if they can."""
        return None

    def state_size(self) -> int:
        """Return the length of its `global_state`, or 0 if it has none."""
        return 0

    def global_state(self) -> Array:
        """Return the whole game as flat numbers, for a critic."""
        raise NotImplementedError

    def frozen(self) -> bytes:
        """Return the game as its `copies` freeze it."""
        raise NotImplementedError


class _PettingZooAdapter(Adapter):
    def __init__(self, env: Any) -> None:
        self.env = env

    def agent_spaces(self, sizes: Sizes) -> AgentSpaces:
        return AgentSpaces.of(self.env, sizes)

    def traits(self) -> dict[str, Any]:
        name = getattr(self.env, "metadata", {}).get("name") or type(self.env.unwrapped).__name__
        # PettingZoo does not say whether anything is hidden. Assuming so keeps players stochastic.
        return {"name": f"pettingzoo:{name}", "hidden_information": True, "channels_last": True}

    def frame(self) -> Any:
        return self.env.render() if getattr(self.env, "render_mode", None) else None

    def state_size(self) -> int:
        if type(self.env.unwrapped).state in (AECEnv.state, ParallelEnv.state):
            return 0
        try:
            self._reset(0)
            return len(self.global_state())
        except Exception:  # many declare one that does not work, and only a critic would care
            return 0

    def global_state(self) -> Array:
        state, space = self.env.state(), getattr(self.env, "state_space", None)
        if space is not None and not isinstance(space, spaces.Box):
            state = spaces.flatten(space, state)
        state = np.asarray(state)
        if state.dtype == np.uint8 and state.ndim > 1 and state.size > MAX_STATE:  # a picture
            stride = math.ceil(math.sqrt(state.size / MAX_STATE))
            state = state[::stride, ::stride] / 255
        flat: Array = state.astype(np.float32).ravel()
        return flat

    def _reset(self, seed: int) -> Any:
        try:
            return self.env.reset(seed=seed)
        except TypeError as error:
            if "unexpected keyword argument 'seed'" in str(error):
                raise _old_style("reset", "take `seed=None, options=None`") from error
            raise


def _old_style(method: str, duty: str) -> ArenaError:
    return ArenaError(
        f"its `{method}` is in the old style of Gym. In today's PettingZoo, it must {duty}."
    )


class AECAdapter(_PettingZooAdapter):
    """Drives a turn-based environment. As with `last`, a seat is rewarded when its turn comes."""

    def reset(self, seed: int, out: SlotWriter) -> None:
        self._reset(seed)
        if hasattr(self.env, "dones") and not hasattr(self.env, "terminations"):
            raise _old_style("reset", "set `terminations` and `truncations`, in place of `dones`")
        self._find_mover(out)

    def step(self, actions: Sequence[Any], out: SlotWriter) -> bool:
        self.env.step(actions[self._mover])
        return not self._find_mover(out)

    def _find_mover(self, out: SlotWriter) -> bool:
        """Step past the agents that have finished, and return whether one is left to act."""
        env = self.env
        for _ in range(MAX_DEAD_STEPS):
            if not env.agents:
                return False
            self._mover = seat = out.seat_of(env.agent_selection)
            observation, reward, terminated, truncated, info = env.last()
            out.add_reward(seat, reward)
            if not (terminated or truncated):
                out.request_action(seat, observation, info)
                return True
            out.finish(seat, None if terminated else observation, info)
            env.step(None)
        raise ArenaError(
            f"Agent '{env.agent_selection}' has finished, but keeps its turn after `step(None)`. "
            "Call `_was_dead_step` there, or clear its flags if it respawns."
        )

    def truncate(self, out: SlotWriter) -> None:
        for agent in self.env.agents:
            if (seat := out.seat_of(agent)) != self._mover:
                out.add_reward(seat, self.env._cumulative_rewards[agent])
            out.finish(seat, self.env.observe(agent), self.env.infos.get(agent))


class ParallelAdapter(_PettingZooAdapter):
    """Drives a parallel environment.

    An agent that leaves with no flag set has terminated. One that is flagged and yet stays in
    `agents` has respawned, unless all are flagged: many environments never clear that list.
    """

    _movers: dict[Any, int]  # the seats of the agents that must act

    def traits(self) -> dict[str, Any]:
        return super().traits() | {"simultaneous": True}

    def reset(self, seed: int, out: SlotWriter) -> None:
        started = self._reset(seed)
        if not (isinstance(started, tuple | list) and len(started) == 2):
            raise _old_style("reset", "return two dicts: observations and infos")
        self._observations, self._infos = started
        self._request_actions(self.env.agents, out)

    def step(self, actions: Sequence[Any], out: SlotWriter) -> bool:
        chosen = {agent: actions[seat] for agent, seat in self._movers.items()}
        if len(stepped := self.env.step(chosen)) == 4:
            raise _old_style(
                "step", "return observations, rewards, terminations, truncations and infos"
            )
        seen, rewards, terminated, truncated, infos = stepped
        self._observations, self._infos, listed = seen, infos, self.env.agents
        for agent, reward in rewards.items():
            out.add_reward(out.seat_of(agent), reward)
        staying = [a for a in listed if not (terminated.get(a) or truncated.get(a))]
        for agent in chosen.keys() - staying:
            seat = self._movers[agent]
            was_truncated = truncated.get(agent) and not terminated.get(agent)
            out.finish(seat, seen.get(agent) if was_truncated else None, infos.get(agent))
        self._request_actions(staying, out)
        if staying and len(staying) < len(listed):
            for agent in (a for a in listed if a not in staying and seen.get(a) is not None):
                if out.respawn(seat := out.seat_of(agent), seen[agent], infos.get(agent)):
                    self._movers[agent] = seat
            self._movers = {a: self._movers[a] for a in listed if a in self._movers}
        return not staying

    def _request_actions(self, agents: Sequence[Any], out: SlotWriter) -> None:
        self._movers = {agent: out.seat_of(agent) for agent in agents}
        for agent, seat in self._movers.items():
            if agent not in self._observations:
                raise ArenaError(f"Agent '{agent}' is in `agents`, but was given no observation.")
            out.request_action(seat, self._observations[agent], self._infos.get(agent))

    def truncate(self, out: SlotWriter) -> None:
        for agent, seat in self._movers.items():
            out.finish(seat, self._observations[agent], self._infos.get(agent))


def adapter_for(env: Any) -> Adapter:
    """Return an adapter for a PettingZoo environment of either kind."""
    return AECAdapter(env) if hasattr(env, "agent_iter") else ParallelAdapter(env)
