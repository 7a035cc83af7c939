"""OpenSpiel's games."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from arena import ArenaError, suggest
from arena_pettingzoo.inward.observations import MASK
from arena_pettingzoo.inward.roster import Roster
from arena_pettingzoo.inward.sessions import Session
from arena_pettingzoo.inward.tables import Table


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
