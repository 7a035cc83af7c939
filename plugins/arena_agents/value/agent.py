"""The agent `value`, which fits its defaults to a game and makes its learner and players."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import Field

from arena import Agent, AnyGame, BestFirstSearch, Default, Game, Learner, Policy
from arena_agents.config import NonNegative, Simulations
from arena_agents.value.config import ValueConfig
from arena_agents.value.features import survey

BUFFER_BYTES = 1 << 27  # the most that a default buffer's observations may take
PLAY_ESTIMATES = 100_000  # the positions that a default search should value
# Each position is then a call of torch.
WITH_OWN_NETWORK = {"num_envs": 32, "rollout": 512, "play_simulations": 50, "league_simulations": 1}


@dataclass(frozen=True, kw_only=True)
class Value(ValueConfig, Agent):
    """Plays by minimax over a small network, and trains that to predict what the searches found.

    It is for zero-sum games of two seats that take turns and see everything, with or without dice.
    `learning_rate` is a number, or [start, end] over the run.
    """

    resizable_settings: ClassVar[tuple[str, ...]] = ("num_envs", "rollout", "minibatch", "buffer")
    network_settings: ClassVar[tuple[str, ...]] = ("network", "width", "channels")

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        spec = game.spec
        children = survey(BestFirstSearch.require_game(game)).branching * (6 if spec.chance else 1)
        return {
            "buffer": min(cls.buffer, BUFFER_BYTES // (2 * spec.observation.itemsize)),
            "play_simulations": max(50, round(int(PLAY_ESTIMATES / (children + 4)), -2)),
        }

    @classmethod
    def defaults_beside(
        cls, game: AnyGame, given: Mapping[str, Any], *, shaped: bool
    ) -> dict[str, Any]:
        return cls.defaults_for(game) | (WITH_OWN_NETWORK if given.get("network") else {})

    @property
    def league_options(self) -> dict[str, Any]:
        return {"simulations": self.league_simulations}

    @property
    def training_options(self) -> dict[str, Any]:
        return {"simulations": self.simulations}

    def learner(self, game: AnyGame, seed: int) -> Learner:
        if self.network:
            from arena_agents.value.custom import CustomValueLearner  # imports torch, which is slow

            return CustomValueLearner(self, BestFirstSearch.require_game(game), seed)
        from arena_agents.value.learner import ValueLearner  # imports Numba, which is slow

        return ValueLearner(self, BestFirstSearch.require_game(game), seed)

    def distil_for_onnx(
        self, load_game: Callable[[], AnyGame], weights: dict[str, Any]
    ) -> tuple[Agent, dict[str, Any]]:
        from arena_agents.value.distillation import distil  # imports torch, which is slow

        game = BestFirstSearch.require_game(load_game())
        teacher = self.player(weights)(game, simulations=self.league_simulations)
        return distil(game, teacher, slow=bool(self.network))

    def player(self, weights: dict[str, Any]) -> Callable[..., Policy]:
        usual = Default(self.play_simulations)

        def player(
            game: AnyGame,
            *,
            simulations: Simulations = usual,
            temperature: NonNegative | None = None,
            seconds: Annotated[float, Field(gt=0, le=86_400)] | None = None,
        ) -> Policy:
            """It plays its best move, after `simulations` expansions or else `seconds`."""
            return self._search(BestFirstSearch.require_game(game), weights)(
                simulations,
                temperature=temperature or 0.0,
                seconds=seconds,
                visit_bonus=self.visit_bonus,
            )

        return player

    def _search(self, game: Game, weights: dict[str, Any]) -> Callable[..., Policy]:
        """Return what makes a search with these weights."""
        if self.network:
            from arena_agents.value.custom import CustomValueNetwork

            return CustomValueNetwork(game, self.network, weights).search
        from arena_agents.value.network import ValueNetwork

        return ValueNetwork.from_weights(game, self, weights).search
