"""R-NaD's settings, with their defaults."""

from dataclasses import dataclass

from arena_agents.config import Count, NetworkConfig, NonNegative, Schedule, Share


@dataclass(frozen=True, kw_only=True)
class RNaDConfig(NetworkConfig):
    """Other defaults for the network's settings, and then the settings that R-NaD adds."""

    learning_rate: Schedule = (1e-3, 1e-4)

    num_envs: Count = 1024  # games played at once
    rollout: Count = 4096  # steps between updates, summed over the games
    minibatch: Count = 1024  # decisions in one gradient step
    regularisation: NonNegative = 0.2  # the paper's eta, in units of the largest score
    phase: Count = 100  # rollouts between copies of the policy that it is regularised towards
    logit_bound: NonNegative = 4.0  # the paper's beta: how far a logit is pushed from their mean
    average_rate: Share = 0.05  # how far the average network follows after each rollout
    discount: Share = 1.0
    gae_lambda: Share = 1.0
    value_weight: NonNegative = 1.0  # the weight of the value loss
