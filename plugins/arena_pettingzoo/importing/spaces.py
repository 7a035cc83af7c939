"""An environment's agents as seats, with the observations and actions that they share."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from arena import ArenaError, Seat
from arena_pettingzoo.importing.actions import Actions
from arena_pettingzoo.importing.observations import Observations

SEQUENCE_LIMIT, ACTION_LEVELS = 64, 21


class Sizes(NamedTuple):
    """The sizes that Arena needs and spaces do not give. They are options of `foreign_game`."""

    sequence_limit: int = SEQUENCE_LIMIT
    action_levels: int = ACTION_LEVELS


class AgentSpaces:
    """An environment's agents as seats, with the observations and actions that they share.

    Agents with equal spaces share a role, which is named after the first of them.
    """

    def __init__(
        self,
        agents: Sequence[Any],
        pairs: Sequence[tuple[Any, Any]],
        sizes: Sizes,
        *,
        tag_seats: bool = False,
    ) -> None:
        """Take each agent's observation space and action space.

        With `tag_seats`, an observation tells the agent's seat, and not only its role.
        """
        self.agents, self._seats = list(agents), {agent: s for s, agent in enumerate(agents)}
        first_alike = [pairs.index(own) for own in pairs]
        kinds = list(dict.fromkeys(first_alike))
        names = [re.sub(r"[_\W]*\d+$", "", str(agents[first])) or "player" for first in kinds]
        if len(set(names)) < len(names):
            names = [str(agents[first]) for first in kinds]
        tags = [kinds.index(first) for first in first_alike]
        self.roles = [names[tag] if len(kinds) > 1 else "player" for tag in tags]
        seen, played = zip(*pairs, strict=True)
        shown = range(len(agents)) if tag_seats else tags
        self.observations = Observations(self.agents, seen, shown, sizes.sequence_limit)
        self.actions = Actions(self.agents, played, sizes.action_levels, sizes.sequence_limit)

    @classmethod
    def of(cls, env: Any, sizes: Sizes) -> "AgentSpaces":
        """Read the agents and spaces of a PettingZoo environment."""
        if not (agents := getattr(env, "possible_agents", None)):
            raise ArenaError("The environment must list its `possible_agents`.")
        return cls(agents, [(env.observation_space(a), env.action_space(a)) for a in agents], sizes)

    def seat(self, agent: Any) -> int:
        """Return an agent's seat."""
        if agent not in self._seats:
            raise ArenaError(f"Agent '{agent}' takes part but is not in `possible_agents`.")
        return self._seats[agent]

    def seats(self, teams: str) -> tuple[Seat, ...]:
        """Return the seats, in teams as `foreign_game`'s option `teams` says."""
        prefixes = [re.sub(r"\d+$", "", str(agent)) for agent in self.agents]
        usual = {
            "each": self.agents,
            "one": [0] * len(prefixes),
            "role": self.roles,
            "name": prefixes,
        }
        labels: Sequence[Any] = usual.get(teams.lower()) or teams.split()
        if len(labels) != len(self.agents):
            raise ArenaError(
                f"`teams` is each, one, role or name, or else a team for each of "
                f"{self.agents}, split by spaces; not '{teams}'."
            )
        known = list(dict.fromkeys(labels))
        return tuple(map(Seat, map(known.index, labels), self.roles))
