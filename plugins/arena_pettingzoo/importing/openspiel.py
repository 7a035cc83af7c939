"""OpenSpiel's games: an adapter for playing them, and their clones for searching."""

import random
from array import array
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from arena import ArenaError, Array, suggest
from arena_hosting.mirror import Copies
from arena_pettingzoo.importing.adapters import Adapter
from arena_pettingzoo.importing.encodings import MASK
from arena_pettingzoo.importing.spaces import AgentSpaces, Sizes
from arena_pettingzoo.importing.writer import SlotWriter

MAX_HISTORY = 4096  # the actions of a game, chance's too, that a search has room for


class OpenSpielAdapter(Adapter):
    """Drives an OpenSpiel game.

    Seats see their information state if the game hides anything, and otherwise their observation.
    """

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
        self._uses_information_state = kind.provides_information_state_tensor and (
            self._hidden or not kind.provides_observation_tensor
        )
        if kind.dynamics == kind.Dynamics.MEAN_FIELD:
            raise ArenaError(f"'{name}' is a mean-field game, which Arena cannot play.")
        if not (self._uses_information_state or kind.provides_observation_tensor):
            raise ArenaError(f"'{name}' gives no observation tensor, so nothing could learn it.")
        shape = (
            game.information_state_tensor_shape
            if self._uses_information_state
            else game.observation_tensor_shape
        )
        self._shape, self._seats = tuple(shape()), range(game.num_players())
        self._mask = np.zeros(game.num_distinct_actions(), bool)

    def agent_spaces(self, sizes: Sizes) -> AgentSpaces:
        own = spaces.Box(-np.inf, np.inf, self._shape), spaces.Discrete(len(self._mask))
        # Its tensors often leave out whose turn it is.
        return AgentSpaces(
            [f"player_{s}" for s in self._seats], [own] * len(self._seats), sizes, tag_seats=True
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

    def reset(self, seed: int, out: SlotWriter) -> None:
        self._state, self._rng = self._game.new_initial_state(), random.Random(seed)
        self._returns = [0.0] * len(self._seats)
        self._advance_to_movers(out)

    def step(self, actions: Sequence[Any], out: SlotWriter) -> bool:
        _apply(self._state, self._choices, actions)
        return not self._advance_to_movers(out)

    def _advance_to_movers(self, out: SlotWriter) -> bool:
        """Play any chance nodes, report the new state, and return whether the game goes on."""
        state = self._state
        _play_chance(state, self._rng)
        for seat, total in enumerate(returns := state.returns()):
            out.add_reward(seat, total - self._returns[seat])
        self._returns = returns
        if state.is_terminal():
            for seat in self._seats:
                out.finish(seat)
            return False
        self._choices = _choices(state)
        for seat, legal in self._choices.items():
            self._mask.fill(False)
            self._mask[legal] = True
            out.request_action(seat, self.observe(state, seat), {MASK: self._mask})
        return True

    def observe(self, state: Any, seat: int) -> Array:
        """Return what a seat sees of any state of this game."""
        uses_history = self._uses_information_state
        tensor = state.information_state_tensor if uses_history else state.observation_tensor
        return np.array(tensor(seat), np.float32).reshape(self._shape)

    def truncate(self, out: SlotWriter) -> None:
        for seat in self._seats:
            out.finish(seat, self.observe(self._state, seat))

    def frame(self) -> Any:
        return str(self._state)

    def frame_for(self, seat: int) -> Any:
        if self._hidden and self._kind.provides_information_state_string:
            return self._state.information_state_string(seat)
        return None if self._hidden else self.frame()

    def copies(self, agent_spaces: AgentSpaces) -> Copies | None:
        # Such a game keeps a generator of its own, so its history does not say where it stands.
        sampled = self._kind.chance_mode == self._kind.ChanceMode.SAMPLED_STOCHASTIC
        return None if sampled else Clones(self._game, self, agent_spaces)

    def frozen(self) -> bytes:
        return _history(self._state)


class Clones(Copies):
    """Searches an OpenSpiel game through its states' clones. A frozen game is its history."""

    def __init__(self, game: Any, adapter: OpenSpielAdapter, agent_spaces: AgentSpaces) -> None:
        self._game, self._adapter, self._rng = game, adapter, random.Random(0)
        self._key, self._drew, seats = 0, False, range(game.num_players())
        self.capacity = 8 * -(-min(game.max_history_length(), MAX_HISTORY) * len(seats) // 2)
        dtype = agent_spaces.observations.dtype  # aligned, as a compiled game's is
        dtype = np.dtype([(n, dtype[n]) for n in dtype.names], align=True) if dtype.names else dtype
        self._seen = [np.zeros(1, dtype) for _ in seats]
        self._writers = list(map(agent_spaces.observations.writer, seats, self._seen))
        with suppress(RuntimeError):  # most games cannot
            self.resample(self.start(), 0)
            self.resamples = True

    def seed(self, key: int) -> None:
        self._key, self._drew = key, False

    def drew(self) -> bool:
        return self._drew

    def start(self) -> Any:
        return self._after_chance(self._game.new_initial_state())

    def freeze(self, game: Any) -> bytes:
        return _history(game)

    def thaw(self, frozen: bytes) -> Any:
        state, actions = self._game.new_initial_state(), iter(array("i", frozen))
        for action in actions:
            if state.is_simultaneous_node():
                state.apply_actions([action, *(next(actions) for _ in self._seen[1:])])
            else:
                state.apply_action(action)
        return state

    def clone(self, game: Any) -> Any:
        return game.clone()

    def choices(self, game: Any) -> dict[int, Any]:
        return {} if game.is_terminal() else _choices(game)

    def play(self, game: Any, choices: dict[int, Any], actions: Sequence[Any]) -> None:
        _apply(game, choices, actions)
        self._after_chance(game)

    def returns(self, game: Any, over: bool) -> Sequence[float]:
        return list(game.returns())

    def observe(self, game: Any, seat: int) -> Array:
        self._writers[seat](self._adapter.observe(game, seat))
        return self._seen[seat]

    def resample(self, game: Any, seat: int) -> Any:
        return game.resample_from_infostate(seat, self._seeded().random)

    def _after_chance(self, state: Any) -> Any:
        if state.is_chance_node():
            _play_chance(state, self._seeded())
        return state

    def _seeded(self) -> random.Random:
        """Return the generator. Seeding is slow, so it waits until there is chance."""
        self._rng.seed(self._key)
        self._drew = True
        return self._rng


def _choices(state: Any) -> dict[int, list[int]]:
    """Return the legal actions of each seat that acts."""
    if not state.is_simultaneous_node():
        return {state.current_player(): state.legal_actions()}
    return {s: legal for s in range(state.num_players()) if (legal := state.legal_actions(s))}


def _apply(state: Any, choices: dict[int, Any], actions: Sequence[Any]) -> None:
    if state.is_simultaneous_node():
        state.apply_actions([action if s in choices else 0 for s, action in enumerate(actions)])
    else:
        state.apply_action(actions[next(iter(choices))])


def _play_chance(state: Any, rng: random.Random) -> None:
    while state.is_chance_node():
        state.apply_action(rng.choices(*zip(*state.chance_outcomes(), strict=True))[0])


def _history(state: Any) -> bytes:
    return array("i", state.history()).tobytes()
