"""PPO's settings, with their defaults."""

from dataclasses import dataclass
from typing import Any, Literal

from arena import AnyGame, ArenaError, Game, reward_kind
from arena_agents.config import (
    BUILT_IN_NETWORKS,
    Count,
    LossName,
    NetworkConfig,
    NonNegative,
    Schedule,
    Share,
    Simulations,
)


@dataclass(frozen=True, kw_only=True)
class PPOConfig(NetworkConfig):
    """The settings that PPO adds to its network's. `loss.py` shows where each weight acts."""

    num_envs: Count = 2048  # games played at once
    rollout: Count = 32_768  # steps between updates, summed over the games
    minibatch: Count = 2048  # decisions in one gradient step
    epochs: Count = 1  # passes over each rollout
    entropy: Schedule = (0.05, 0.01)  # the weight of the entropy bonus
    kl: NonNegative = 0.0  # the weight of the divergence from the policy that played the rollout
    magnet: Share = 0.0  # the share of the entropy bonus that pulls towards a copy of the policy
    magnet_every: Count = 100  # rollouts between such copies
    barrier: Schedule = 0.0  # the weight of a log barrier, which keeps every action in play
    clip: NonNegative = 0.2  # how far from 1 the probability ratio may usefully go
    discount: Share = 1.0
    gae_lambda: Share = 0.8
    value_weight: NonNegative = 1.0  # the weight of the value loss
    normalise_advantages: bool = True  # over each rollout
    normalise_values: bool = False  # learn values in units of the returns' spread (PopArt)
    minimax: NonNegative = 0.0  # the weight of the Minimax Exploiter's reward
    critic: Literal["local", "central"] = "local"  # central: values from the global state (MAPPO)
    joint: bool = False  # teammates share one ratio and one advantage (TiZero's objective)
    recurrent: bool = False  # a GRU remembers earlier turns; it learns over one rollout's length
    action_repeat: Count = 1  # the steps for which every seat holds its action, in training
    exploration: Share = 0.0  # the chance, at each turn, that it holds a random action for a while
    stagger: bool = False  # its first games start part of the way through, so that they end apart
    league_simulations: Simulations | None = None  # in a league, if not `play_simulations`
    loss: LossName | None = None  # another loss, in torch; see `extra_loss.py`
    loss_weight: Schedule = 1.0  # its weight
    ppo_weight: NonNegative = 1.0  # that of PPO's own loss beside it. At 0, the other replaces it

    def __post_init__(self) -> None:
        if self.recurrent and self.magnet:
            raise ArenaError("a `recurrent` network cannot have a `magnet`.")

    @property
    def explores(self) -> bool:
        """Whether it holds random actions. A recurrent network needs its sequences whole."""
        return bool(self.exploration) and not self.recurrent

    @property
    def scales_value_head(self) -> bool:
        """Whether PopArt also scales the value's weights. In a user's network they are unknown."""
        return self.normalise_values and self.network in BUILT_IN_NETWORKS

    @property
    def memory_size(self) -> int:
        return self.width * self.recurrent

    def search_options(self, game: AnyGame) -> dict[str, Any]:
        if not isinstance(game, Game):
            return {"lookahead": False}  # its steps cost more than the network does
        if reward_kind(game) == "final":
            return {}
        # PPO discounts once for each of a seat's turns, and a search once a step.
        steps = 1 if game.spec.simultaneous else len(game.spec.seats)
        return {"discount": self.discount ** (1 / steps)}
