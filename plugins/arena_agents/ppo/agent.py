"""The agent `ppo`, which fits PPO's defaults to a game and makes its learner."""

from dataclasses import dataclass
from typing import Any, ClassVar

from arena import AnyGame, ForeignGame, Learner
from arena_agents.agent import NetworkAgent, rows_that_fit
from arena_agents.ppo.config import PPOConfig

ROLLOUT_BYTES = 1 << 26  # the most that a default rollout's observations may take


@dataclass(frozen=True, kw_only=True)
class PPO(PPOConfig, NetworkAgent):
    """Plays a rollout, then takes clipped policy-gradient steps on it.

    `learning_rate`, `entropy` and `barrier` are each a number, or [start, end] over the run.

    `kl` and `magnet` make it magnetic mirror descent. The entropy bonus is a pull towards uniform
    play; `magnet` is the share of it that pulls instead towards a recent copy of the policy. That
    share steadies learning without making the final policy more random.
    """

    resizable_settings: ClassVar[tuple[str, ...]] = ("num_envs", "rollout", "minibatch")
    network_settings: ClassVar[tuple[str, ...]] = (*NetworkAgent.network_settings, "recurrent")

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        if not isinstance(game, ForeignGame) and (crowding := game.spec.crowding) > 1:
            games = max(2, 256 // crowding)  # about a thousand agents, who each act 32 times
            sizes = {"num_envs": games, "rollout": 32 * games, "discount": 0.97}
            return super().defaults_for(game) | sizes
        if not isinstance(game, ForeignGame):
            return super().defaults_for(game)
        # A game that is not compiled steps slowly, so each step is trained on several times.
        step_bytes = game.spec.observation.itemsize * len(game.spec.seats)
        rollout = max(64, min(1024, ROLLOUT_BYTES // step_bytes))
        return super().defaults_for(game) | {
            "num_envs": min(32, rollout // 16),
            "rollout": rollout,
            "minibatch": rows_that_fit(game, 256),
            "epochs": 4,
            "learning_rate": (1e-3, 1e-4),
            "entropy": (0.02, 0.005),
            "discount": 0.98,
        }

    @property
    def league_options(self) -> dict[str, Any]:
        return {} if self.league_simulations is None else {"simulations": self.league_simulations}

    @property
    def training_options(self) -> dict[str, Any]:
        searches = self.play_simulations or self.league_simulations
        return {"temperature": 1.0} | ({"simulations": 0} if searches else {})

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.ppo.learner import PPOLearner  # imports torch, which is slow

        return PPOLearner(self, game, seed)
