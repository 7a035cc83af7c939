"""DQN's settings, with their defaults."""

from dataclasses import dataclass
from typing import ClassVar

from arena_agents.config import Schedule
from arena_agents.off_policy import OffPolicyAgent


@dataclass(frozen=True, kw_only=True)
class DQNConfig(OffPolicyAgent):
    """The settings that DQN adds to its network's."""

    action_values: ClassVar[bool] = True
    plays_greedily: ClassVar[bool] = True
    network_settings: ClassVar[tuple[str, ...]] = (*OffPolicyAgent.network_settings, "dueling")

    exploration: Schedule = (0.2, 0.02)  # the chance of a random action
    double: bool = True  # the network chooses the next action, and its target copy values it
    dueling: bool = True  # Q is a value plus a centred advantage, and not one output alone

    @property
    def centres_advantages(self) -> bool:
        return self.dueling
