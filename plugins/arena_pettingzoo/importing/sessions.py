"""One game at a time, driven through its own library's interface."""

import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from arena import ArenaError, suggest
from arena_pettingzoo.importing.buffers import Table
from arena_pettingzoo.importing.spaces import MASK, Roster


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


class OpenSpielSession(Session):
    """Seats see their information state if the game hides anything, else their observation."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        try:
            import pyspiel
        except ImportError as error:
            raise ArenaError(
                "OpenSpiel is not installed. Install the `openspiel` extra."
            ) from error
        kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
        if name not in kinds:
            raise ArenaError(f"OpenSpiel has no game '{name}'. {suggest(name, kinds)}")
        defaults, given = kinds[name].parameter_specification, {}
        for key, value in options.items():
            if key not in defaults:
                raise ArenaError(f"'{name}' has no option '{key}'. {suggest(key, defaults)}")
            plain = type(defaults[key])
            given[key] = plain(value) if plain in (float, str) else value
        self._game = game = pyspiel.load_game(name, given)
        self._kind = kind = game.get_type()
        self._hidden = kind.information != kind.Information.PERFECT_INFORMATION
        self._recalls = kind.provides_information_state_tensor and (
            self._hidden or not kind.provides_observation_tensor
        )
        if kind.dynamics == kind.Dynamics.MEAN_FIELD:
            raise ArenaError(f"'{name}' is a mean-field game, which Arena cannot play.")
        if not (self._recalls or kind.provides_observation_tensor):
            raise ArenaError(f"'{name}' gives no observation tensor, so nothing could learn it.")
        shape = (
            game.information_state_tensor_shape if self._recalls else game.observation_tensor_shape
        )
        self._shape, self._seats = tuple(shape()), range(game.num_players())
        self._mask = np.zeros(game.num_distinct_actions(), bool)

    def roster(self) -> Roster:
        own = spaces.Box(-np.inf, np.inf, self._shape), spaces.Discrete(len(self._mask))
        # Its tensors often leave out whose turn it is.
        return Roster(
            [f"player_{s}" for s in self._seats], [own] * len(self._seats), tag_seats=True
        )

    def traits(self) -> dict[str, Any]:
        game, kind = self._game, self._kind
        return {
            "name": f"openspiel:{kind.short_name}",
            "score_range": (game.min_utility(), game.max_utility()),
            "zero_sum": kind.utility == kind.Utility.ZERO_SUM,
            "simultaneous": kind.dynamics == kind.Dynamics.SIMULTANEOUS,
            "hidden_information": self._hidden,
            "chance": kind.chance_mode != kind.ChanceMode.DETERMINISTIC,
        }

    def reset(self, seed: int, table: Table) -> None:
        self._state, self._luck = self._game.new_initial_state(), random.Random(seed)
        self._paid = [0.0] * len(self._seats)
        self._present(table)

    def step(self, actions: Sequence[Any], table: Table) -> bool:
        if self._state.is_simultaneous_node():
            self._state.apply_actions([actions[s] if s in self._movers else 0 for s in self._seats])
        else:
            self._state.apply_action(actions[self._movers[0]])
        return not self._present(table)

    def _present(self, table: Table) -> bool:
        state = self._state
        while state.is_chance_node():
            state.apply_action(self._luck.choices(*zip(*state.chance_outcomes(), strict=True))[0])
        for seat, total in enumerate(returns := state.returns()):
            table.pay(seat, total - self._paid[seat])
        self._paid = returns
        if state.is_terminal():
            for seat in self._seats:
                table.stop(seat)
            return False
        together = state.is_simultaneous_node()
        self._movers = (
            [s for s in self._seats if state.legal_actions(s)]
            if together
            else [state.current_player()]
        )
        for seat in self._movers:
            self._mask.fill(False)
            self._mask[state.legal_actions(seat)] = True
            table.ask(seat, self._observe(seat), {MASK: self._mask})
        return True

    def _observe(self, seat: int) -> Any:
        tensor = (
            self._state.information_state_tensor
            if self._recalls
            else self._state.observation_tensor
        )
        return np.array(tensor(seat), np.float32).reshape(self._shape)

    def abandon(self, table: Table) -> None:
        for seat in self._seats:
            table.stop(seat, self._observe(seat))

    def frame(self) -> Any:
        return str(self._state)
