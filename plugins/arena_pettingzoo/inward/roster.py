"""The agents of an environment, as seats."""

import re
from collections.abc import Sequence
from typing import Any

from arena import ArenaError, Seat
from arena_pettingzoo.inward.actions import Actions
from arena_pettingzoo.inward.observations import Observations


class Roster:
    """Agents with equal spaces share a role, which is named after the first of them."""

    def __init__(
        self, agents: Sequence[Any], spaces: Sequence[tuple[Any, Any]], *, tag_seats: bool = False
    ) -> None:
        """`spaces` holds each agent's observation space and action space."""
        self.agents, self.seat_of = list(agents), {agent: s for s, agent in enumerate(agents)}
        firsts = [spaces.index(own) for own in spaces]
        kinds = list(dict.fromkeys(firsts))
        names = [re.sub(r"[_\W]*\d+$", "", str(agents[first])) or "player" for first in kinds]
        if len(set(names)) < len(names):
            names = [str(agents[first]) for first in kinds]
        tags = [kinds.index(first) for first in firsts]
        self.roles = [names[tag] if len(kinds) > 1 else "player" for tag in tags]
        seen, played = zip(*spaces, strict=True)
        self.observations = Observations(agents, seen, range(len(agents)) if tag_seats else tags)
        self.actions = Actions(agents, played)

    @classmethod
    def of(cls, env: Any) -> "Roster":
        """A PettingZoo environment's."""
        if not (agents := getattr(env, "possible_agents", None)):
            raise ArenaError("The environment must list its `possible_agents`.")
        return cls(agents, [(env.observation_space(a), env.action_space(a)) for a in agents])

    def seat(self, agent: Any) -> int:
        """An agent's seat."""
        if agent not in self.seat_of:
            raise ArenaError(f"Agent '{agent}' takes part but is not in `possible_agents`.")
        return self.seat_of[agent]

    def seats(self, teams: str) -> tuple[Seat, ...]:
        """`teams` is each, one, role, name (`red_0` with `red_1`), or a word for each agent."""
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
