"""A compiled game behind PettingZoo's turn-based (AEC) and parallel interfaces."""

import copy
import math
import secrets
from contextlib import suppress
from typing import Any, Self

import cloudpickle
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

import arena
from arena import ArenaError, Array, Game, type_checked

RENDER_MODES = ["human", "rgb_array", "ansi"]


class ExportedGame:
    """What the two interfaces share: one game, played by agents called `player_0` and so on.

    As in PettingZoo's own classic games, an illegal action loses at once.

    Attributes:
        game: the Arena game.
        games: Arena's environment, whose one slot holds the game in progress.
        render_mode: None, "human", "rgb_array" or "ansi".
        state_space: the Box that `state` lies in.
    """

    def __init__(self, game: str | Game, render_mode: str | None, options: dict[str, Any]) -> None:
        loaded = arena.load_game(game, **options)
        if not isinstance(loaded, Game):
            raise ArenaError(f"'{loaded.spec.name}' is not compiled. Use its own library directly.")
        if render_mode not in (None, *RENDER_MODES):
            raise ArenaError(f"`render_mode` is one of {RENDER_MODES}, not {render_mode!r}.")
        self.game, self.render_mode, spec = loaded, render_mode, loaded.spec
        self.metadata = {
            "name": f"{spec.name}_v{spec.version}",
            "render_modes": RENDER_MODES,
            "render_fps": 2,
            "is_parallelizable": spec.simultaneous,
        }
        self.possible_agents = [f"player_{seat}" for seat in range(len(spec.seats))]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._everyones: Any = None  # the observations of this step, once a waiting seat's is read
        self.observation_spaces = {
            agent: _observation_space(spec) for agent in self.possible_agents
        }
        self.action_spaces = {a: _action_space(spec) for a in self.possible_agents}
        size = spec.global_features or len(spec.seats) * spec.features
        bounds = None if spec.global_features else spec.observation_range
        self.state_space = _box(np.dtype((np.float32, (size,))), bounds)
        self.games = arena.make_env(loaded, 1)
        self._seed, self._number = secrets.randbits(63), -1
        self._last: dict[int, int] = {}
        self._renderer: Any = None

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return the agent's Dict space, with the keys `observation` and `action_mask`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return the agent's Discrete, MultiDiscrete or Box space."""
        return self.action_spaces[agent]

    def observe(self, agent: str) -> dict[str, Any]:
        """Return an agent's observation and mask. If it is not to act, the mask allows nothing."""
        seat, games = self._seats[agent], self.games
        if not games.acting[0, seat] and self._everyones is None:
            self._everyones = games.observe_all()
        seen = (games.observations if games.acting[0, seat] else self._everyones)[0, seat]
        names = self.game.spec.observation.names
        mask: Any = (games.masks[0, seat] & games.acting[0, seat]).astype(np.int8)
        if isinstance(kind := self.game.spec.actions, arena.MultiDiscrete):
            mask = tuple(np.split(mask, kind.bounds[1:-1]))  # as its space's `sample` takes them
        whole = {
            "observation": {name: seen[name].copy() for name in names} if names else seen.copy()
        }
        return whole if isinstance(kind, arena.Continuous) else whole | {"action_mask": mask}

    def state(self) -> Array:
        """Return the whole game as `player_0` would see it, for a critic: [features] float32.

        Unless the game has a rule for it, that is all the agents' observations.
        """
        first = np.zeros(1, np.int64)
        return np.array(self.games.global_state(first, first)[0], np.float32)

    def render(self) -> Any:
        """Return pixels or text, or draw in a window, as `render_mode` says."""
        if self.render_mode is None:
            return None
        self._renderer = self._renderer or arena.Renderer(self.game)
        show = {"human": "show", "rgb_array": "picture", "ansi": "text"}[self.render_mode]
        return getattr(self._renderer, show)(self.games, self._last)

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._renderer:
            self._renderer.close()

    def __getstate__(self) -> bytes:
        # Rules are often local functions, which pickle itself cannot store.
        return bytes(cloudpickle.dumps(vars(self) | {"_renderer": None}))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = object.__new__(type(self))
        memo |= {id(self): twin, id(self.game): self.game}  # a shared game needs no linking
        vars(twin).update(copy.deepcopy(vars(self) | {"_renderer": None}, memo))
        return twin

    def _start(self, seed: int | None) -> None:
        """Start the first game of a seed or, without one, the next game of the last seed."""
        self._seed, self._number = (
            (self._seed, self._number + 1) if seed is None else (int(seed), 0)
        )
        self.games.reset(self._seed, numbers=np.array([self._number]))
        self.agents, self._last, self._everyones = list(self.possible_agents), {}, None

    def _movers(self) -> list[str]:
        return [self.possible_agents[seat] for seat in np.flatnonzero(self.games.acting[0])]

    def _play(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """Play one step, and return rewards, terminations, truncations and infos, by agent."""
        games, kind = self.games, self.game.spec.actions.dtype
        joint = np.zeros(games.acting.shape, kind)
        seats = {agent: self._seats[agent] for agent in self.agents}
        for agent in (movers := self._movers()):
            if actions.get(agent) is None:
                raise ArenaError(f"It is {agent}'s turn, so it must give an action.")
            given = actions[agent]
            joint[0, seats[agent]] = (
                _numbers(agent, given, kind) if kind.shape else _number(agent, given)
            )
        infos: dict[str, Any] = {agent: {} for agent in seats}
        self._everyones = None
        try:
            games.step(joint)
        except arena.IllegalActionError as error:
            infos[self.possible_agents[error.seat]]["illegal_action"] = str(error)
            worst = float(self.game.spec.score_range[0])
            rewards = {agent: worst if seat == error.seat else 0.0 for agent, seat in seats.items()}
            return rewards, dict.fromkeys(seats, True), dict.fromkeys(seats, False), infos
        self._last = {seats[agent]: joint[0, seats[agent]].tolist() for agent in movers}
        if self.render_mode == "human":
            self.render()
        terminated = games.terminated
        if self.game.spec.respawns:  # an agent cannot come back, so it waits between its lives
            terminated = games.over[:, None] & ~games.truncated
            infos = {agent: {"born": bool(games.born[0, seat])} for agent, seat in seats.items()}
        results: tuple[Array, ...] = games.rewards, terminated, games.truncated
        return *({a: each[0, seat].item() for a, seat in seats.items()} for each in results), infos


def _action_space(spec: arena.Spec) -> spaces.Space[Any]:
    if isinstance(spec.actions, arena.Continuous):
        return spaces.Box(-1, 1, (spec.actions.count,))
    if isinstance(spec.actions, arena.MultiDiscrete):
        return spaces.MultiDiscrete(list(spec.actions.counts))
    return spaces.Discrete(spec.actions.count)


def _numbers(agent: str, action: Any, kind: np.dtype[Any]) -> Array:
    """Return an action of several parts as an array."""
    with suppress(TypeError, ValueError):
        return np.asarray(action).astype(kind.base, casting="same_kind").reshape(kind.shape)
    raise ArenaError(f"The action of {agent} must be {kind.shape[0]} numbers, not {action!r:.80}.")


def _number(agent: str, action: Any) -> int:
    """Return an action as an integer. A fraction is refused, where NumPy would round it down."""
    with suppress(OverflowError, TypeError, ValueError):
        if (number := int(np.int64(value := np.asarray(action).item()))) == value:
            return number
    raise ArenaError(f"The action of {agent} must be one whole number, not {action!r:.80}.")


def _box(array: np.dtype[Any], bounds: tuple[float, float] | None) -> spaces.Box:
    """Return the space of an array, within any bounds that the game gives and its dtype's own."""
    whole = array.base.kind != "f"
    limits = np.iinfo(array.base) if whole else np.finfo(array.base)
    low, high = limits.min, limits.max
    if bounds:
        low, high = max(low, bounds[0]), min(high, bounds[1])
    low, high = (math.ceil(low), math.floor(high)) if whole else (low, high)
    return spaces.Box(low, high, array.shape, array.base.type)


def _observation_space(spec: arena.Spec) -> spaces.Space[Any]:
    parts: dict[str, spaces.Space[Any]] = {
        name: _box(part, spec.observation_range) for name, part in spec.observed.items()
    }
    mask: spaces.Space[Any] = spaces.Box(0, 1, (spec.actions.count,), np.int8)
    if isinstance(spec.actions, arena.MultiDiscrete):
        mask = spaces.Tuple(spaces.Box(0, 1, (count,), np.int8) for count in spec.actions.counts)
    seen = spaces.Dict(parts) if spec.observation.names else parts["observation"]
    if isinstance(spec.actions, arena.Continuous):  # Gymnasium's Box takes no mask
        return spaces.Dict(observation=seen)
    return spaces.Dict(observation=seen, action_mask=mask)


class ExportedAECEnv(ExportedGame, AECEnv):  # type: ignore[misc]
    """A compiled game as a PettingZoo `AECEnv`.

    Seats that act at once are asked in turn, and see nothing of each other's choice.
    """

    @type_checked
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


@type_checked
def aec_env(game: str | Game, render_mode: str | None = None, **options: Any) -> ExportedAECEnv:
    """Return a compiled game as a PettingZoo AEC (turn-based) environment.

    The agents are `player_0`, `player_1` and so on, in the order of the seats. An observation is
    a dict of `observation`, in the game's own shape, and `action_mask` ([actions] int8). Actions
    are Discrete, and an illegal one loses at once. Seats that act at once are asked in turn, and
    see nothing of each other's choice. `copy.deepcopy` of the environment keeps the position.

    Args:
        game: a game's name, perhaps with options, or a `Game`.
        render_mode: None, "human" for a window, "rgb_array" for pixels, or "ansi" for text.
        **options: the game's options.
    """
    return ExportedAECEnv(game, render_mode, options)


class ExportedParallelEnv(ExportedGame, ParallelEnv):  # type: ignore[misc]
    """A compiled game as a PettingZoo `ParallelEnv`.

    An agent that is waiting for its turn has an empty mask, and its action is ignored.
    """

    @type_checked
    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], ...]:
        """Start a game, and return observations and infos."""
        self._start(seed)
        return {a: self.observe(a) for a in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """Play one step, and return observations, rewards, terminations, truncations and infos."""
        if not self.agents:
            return {}, {}, {}, {}, {}
        rewards, terminated, truncated, infos = self._play(actions)
        observations = {agent: self.observe(agent) for agent in self.agents}
        self.agents = [a for a in self.agents if not (terminated[a] or truncated[a])]
        return observations, rewards, terminated, truncated, infos


@type_checked
def parallel_env(
    game: str | Game, render_mode: str | None = None, **options: Any
) -> ExportedParallelEnv:
    """Return a compiled game as a PettingZoo parallel environment.

    Agents, observations and actions are as in `aec_env`. An agent that is waiting for its turn
    has a mask that allows nothing, and its action is ignored.

    Args:
        game: a game's name, perhaps with options, or a `Game`.
        render_mode: None, "human" for a window, "rgb_array" for pixels, or "ansi" for text.
        **options: the game's options.
    """
    return ExportedParallelEnv(game, render_mode, options)
