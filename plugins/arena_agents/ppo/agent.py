"""PPO's settings."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from arena import AnyGame, ArenaError, ForeignGame, Learner
from arena_agents.settings import Amount, Count, NetworkAgent, Schedule, Share

ROLLOUT_BYTES = 1 << 27  # of observations, by default


@dataclass(frozen=True, kw_only=True)
class PPO(NetworkAgent):
    """Plays a rollout, then takes clipped policy-gradient steps on it.

    `learning_rate`, `entropy` and `barrier` are each a number, or [start, end] over the run.

    `kl` and `magnet` make it magnetic mirror descent. The entropy bonus is a pull towards uniform
    play; `magnet` is the share of it that pulls instead towards a recent copy of the policy. That
    share steadies learning without blurring the result.
    """

    resizable_settings: ClassVar[tuple[str, ...]] = ("num_envs", "rollout", "minibatch")

    num_envs: Count = 2048  # games played at once
    rollout: Count = 32_768  # steps between updates, summed over the slots
    minibatch: Count = 2048
    epochs: Count = 1
    entropy: Schedule = (0.05, 0.01)  # the weight of the entropy bonus
    kl: Amount = 0.0  # the weight of the divergence from the policy that played the rollout
    magnet: Share = 0.0
    magnet_every: Count = 100  # rollouts
    barrier: Schedule = 0.0  # the weight of a log barrier, which keeps every action in play
    clip: Amount = 0.2
    discount: Share = 1.0
    gae_lambda: Share = 0.8  # GAE's lambda
    value_weight: Amount = 1.0
    normalise_advantages: bool = True
    minimax: Amount = 0.0  # the weight of the Minimax Exploiter's reward
    critic: Literal["local", "central"] = "local"  # central: values from the global state (MAPPO)
    joint: bool = False  # teammates share one ratio and one advantage (TiZero's objective)
    recurrent: bool = False  # a GRU remembers earlier turns; it learns over one rollout's length

    def __post_init__(self) -> None:
        if self.recurrent and (self.magnet or self.joint):
            raise ArenaError("a `recurrent` network cannot have a `magnet`, or be `joint`.")

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        if not isinstance(game, ForeignGame):
            return super().defaults_for(game)
        # Steps are dear here, so each is learnt from several times.
        step_bytes = game.spec.observation.itemsize * len(game.spec.seats)
        rollout = max(64, min(1024, ROLLOUT_BYTES // step_bytes))
        sizes = {
            "num_envs": min(32, rollout // 16),
            "rollout": rollout,
            "minibatch": 256,
            "epochs": 4,
        }
        rates = {"learning_rate": (1e-3, 1e-4), "entropy": (0.02, 0.005), "discount": 0.98}
        return super().defaults_for(game) | sizes | rates

    @property
    def memory_size(self) -> int:
        return self.width * self.recurrent

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.ppo.learner import PPOLearner

        return PPOLearner(self, game, seed)
