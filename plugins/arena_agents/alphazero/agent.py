"""The agent `alphazero`, which fits AlphaZero's defaults to a game and makes its learner."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from arena import AnyGame, ArenaError, Game, Learner, reward_kind
from arena_agents.agent import NetworkAgent
from arena_agents.alphazero.config import AlphaZeroConfig
from arena_agents.boards import find_action_layout, find_board

ROLLOUT_CELLS = 1 << 24  # the most steps times actions in a default rollout
BUFFER_BYTES = 1 << 29  # the most that a default buffer's observations may take
BOARD_CELLS = range(48, 1024)  # on a smaller board, an MLP's speed counts for more than its shape
AUXILIARY_WEIGHT = 4.0
# A mobilenet plays fewer games than an MLP does, and learns more from each.
FOR_BOARDS = {
    "network": "mobilenet",
    "width": 32,
    "depth": 4,
    "learning_rate": (5e-3, 0.0),
    "num_envs": 64,
    "rollout": 512,
    "minibatch": 128,
    "replay_ratio": 2.5,
    "simulations": 9,
    "candidates": 6,
    "value_scale": 0.1,
    "min_spread": 0.02,
    "exploration": 0.01,
    "opening": 2,
    "play_simulations": 400,
}

# The steps of a game that is not compiled cost more than the network does.
FOR_COPIES = {"num_envs": 64, "rollout": 1024, "lookahead": False, "play_simulations": 300}


@dataclass(frozen=True, kw_only=True)
class AlphaZero(AlphaZeroConfig, NetworkAgent):
    """Searches before each move, and trains its network to predict what the searches found.

    `learning_rate` is a number, or [start, end] over the run.
    """

    resizable_settings: ClassVar[tuple[str, ...]] = ("num_envs", "rollout", "minibatch", "buffer")
    network_settings: ClassVar[tuple[str, ...]] = (
        *NetworkAgent.network_settings,
        "step_rewards",
        "auxiliary_weight",
    )

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        return cls.defaults_beside(game, {}, shaped=False)

    @classmethod
    def defaults_beside(
        cls, game: AnyGame, given: Mapping[str, Any], *, shaped: bool
    ) -> dict[str, Any]:
        # A rollout's masks and policies have a column for every action, and a buffer's do not.
        rollout = min(cls.rollout, ROLLOUT_CELLS // game.spec.actions.count)
        buffer = min(cls.buffer, BUFFER_BYTES // game.spec.observation.itemsize)
        defaults = super().defaults_for(game)
        defaults |= {"num_envs": max(1, rollout // 16), "rollout": rollout, "buffer": buffer}
        if not isinstance(game, Game):
            return defaults | FOR_COPIES
        if shaped and given.get("step_rewards") is False:
            raise ArenaError("it needs `step_rewards` to learn from the weights of reward terms.")
        if shaped or reward_kind(game) in ("summed", "unscored"):
            defaults["step_rewards"] = True
        if given.get("oracle") is True:
            defaults["play_simulations"] = 0
        # A `width` or a `depth` with no `network` is an MLP's.
        named = given.get("network", "mlp" if {"width", "depth"} & given.keys() else None)
        if named in (None, "mobilenet") and (board := find_board(game.spec)):
            layout = find_action_layout(game, board)
            if named or (
                layout != "none" and board.cells in BOARD_CELLS and "network" not in defaults
            ):
                defaults |= FOR_BOARDS | {"action_layout": layout}
                defaults["auxiliary_weight"] = AUXILIARY_WEIGHT * bool(game.auxiliary)
        return defaults

    @property
    def league_options(self) -> dict[str, Any]:
        return {"simulations": self.league_simulations}

    @property
    def training_options(self) -> dict[str, Any]:
        return {"simulations": self.simulations, "temperature": 1.0}

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.alphazero.learner import AlphaZeroLearner  # imports torch, which is slow

        return AlphaZeroLearner(self, game, seed)
