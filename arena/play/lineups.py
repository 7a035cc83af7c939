"""Who sits where."""

import math
from collections.abc import Mapping, Sequence

from arena.contracts.league import LeagueView, Lineup
from arena.contracts.spec import Spec
from arena.errors import ArenaError


def rotations(spec: Spec, players: Sequence[str]) -> list[Lineup]:
    """The lineups that pass the players through the teams. Too few players take several each."""
    return [
        tuple(players[(team + turn) % spec.teams % len(players)] for team in spec.team_of_seat)
        for turn in range(spec.teams)
    ]


def check_lineups(view: LeagueView, lineups: Mapping[Lineup, float], matchmaker: str) -> None:
    """Refuse what a matchmaker should not have returned."""
    learner, roles = view.learner.name, view.spec.role_of_seat
    members = {member.name: member for member in view.members}
    for lineup, weight in lineups.items():
        if len(lineup) != len(roles) or learner not in lineup or not members.keys() >= set(lineup):
            raise ArenaError(
                f"Matchmaker '{matchmaker}' gave {lineup}. It must name a member for "
                f"each of the {len(roles)} seats, and '{learner}' must be one of them."
            )
        for name, role in zip(lineup, roles, strict=True):
            if not members[name].plays(role):
                raise ArenaError(f"Matchmaker '{matchmaker}' gave '{name}' the role '{role}'.")
        if not (math.isfinite(weight) and weight >= -1e-12):
            raise ArenaError(f"Matchmaker '{matchmaker}' gave {lineup} the weight {weight}.")
    if sum(lineups.values()) <= 0:
        raise ArenaError(f"Matchmaker '{matchmaker}' gave no lineup any weight.")
