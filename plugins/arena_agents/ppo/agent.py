"""PPO's settings."""

from dataclasses import dataclass

from arena import Game, Learner
from arena_agents.settings import Amount, Count, NetworkAgent, Schedule, Share


@dataclass(frozen=True, kw_only=True)
class PPO(NetworkAgent):
    """Plays a rollout, then takes clipped policy-gradient steps on it.

    `learning_rate` and `entropy` are each a number, or [start, end] over the run.

    `kl` makes it magnetic mirror descent. The entropy bonus is then the pull of a uniform magnet;
    with `magnet_rate`, the magnet trails the policy instead, so the pull fades as play settles.
    """

    slots: Count = 2048  # games played at once
    rollout: Count = 32_768  # steps between updates, summed over the slots
    minibatch: Count = 2048
    epochs: Count = 1
    entropy: Schedule = (0.05, 0.01)  # the weight of the entropy bonus
    kl: Amount = 0.0  # the weight of the divergence from the policy that played the rollout
    magnet_rate: Share = 0.0  # how far the magnet moves to the policy after each rollout
    clip: Amount = 0.2
    discount: Share = 1.0
    trace_decay: Share = 0.8  # GAE's lambda
    value_weight: Amount = 1.0
    normalise_advantages: bool = True
    minimax: Amount = 0.0  # the weight of the Minimax Exploiter's reward

    def learner(self, game: Game, seed: int) -> Learner:
        from arena_agents.ppo.learner import PPOLearner

        return PPOLearner(self, game, seed)
