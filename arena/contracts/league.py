"""What plugins see of a league: matchmakers read a view, and observers get events."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from arena.contracts.spec import Spec

Kind: TypeAlias = Literal["main", "main_exploiter", "league_exploiter", "anchor"]
Solver: TypeAlias = Literal["nash", "alpha_rank"]
Lineup: TypeAlias = tuple[str, ...]  # a member's name for each seat

EVEN = 0.5


@dataclass(frozen=True, kw_only=True)
class Member:
    """A live learner, a frozen snapshot of one, or an anchor."""

    name: str
    kind: Kind
    parent: str | None = None  # the learner that a snapshot was taken from
    roles: tuple[str, ...] = ()  # that it may play; empty for all

    def plays(self, role: str) -> bool:
        """Whether it may take a team of this role."""
        return not self.roles or role in self.roles

    @property
    def live(self) -> bool:
        """Whether it is still learning."""
        return self.parent is None and self.kind != "anchor"


@dataclass(frozen=True, kw_only=True)
class LeagueView:
    """The league as one learner sees it at the start of a round."""

    spec: Spec
    learner: Member
    members: tuple[Member, ...]  # oldest first
    targets: tuple[Member, ...]  # those that the scenario sets this learner against
    scores: Mapping[str, float]  # the learner's recent score against those it has met
    equilibrium: Callable[[Solver], Mapping[str, Mapping[Member, float]]]
    """For each role, a mixture of the targets that solves their table of evaluation games."""

    def score(self, opponent: Member) -> float:
        """The learner's recent score against a member, from 0 to 1; even if they never met."""
        return self.scores.get(opponent.name, EVEN)

    def snapshots_of(self, parent: Member) -> list[Member]:
        """A learner's snapshots, oldest first."""
        return [member for member in self.members if member.parent == parent.name]

    def against(
        self, opponents: Mapping[Member, float], role: str | None = None
    ) -> dict[Lineup, float]:
        """Lineups in which the learner takes each side in turn, and one opponent the rest.

        A side is a team or, where roles differ, all the teams of one role. Nobody is seated in a
        role that it does not play. Given a `role`, the opponents are met only in that one.
        """
        spec, lineups = self.spec, dict[Lineup, float]()
        side_of = spec.role_of_team if len(spec.roles) > 1 else range(spec.teams)
        sides = dict(zip(side_of, spec.role_of_team, strict=True))
        for opponent, weight in opponents.items():
            for own, own_role in sides.items():
                seated = {side: self._fill(needed, opponent) for side, needed in sides.items()}
                met = {sides[side] for side in sides if side != own and seated[side] == opponent}
                if self.learner.plays(own_role) and (
                    role in met if role else met or len(sides) == 1
                ):
                    seated[own] = self.learner
                    lineup = tuple(seated[side_of[team]].name for team in spec.team_of_seat)
                    lineups[lineup] = lineups.get(lineup, 0.0) + weight / len(sides)
        return lineups

    def _fill(self, role: str, wanted: Member) -> Member:
        """The wanted member if it plays the role, or else a learner that does, or an anchor."""
        if wanted.plays(role):
            return wanted
        return max((each for each in self.members if each.plays(role)), key=lambda m: m.live)


class Matchmaker(ABC):
    """Chooses whom a learner trains against. Its constructor's keywords are its options."""

    @abstractmethod
    def lineups(self, view: LeagueView) -> Mapping[Lineup, float]:
        """A weight for each lineup. The learner must have a seat in every one."""


@dataclass(frozen=True, kw_only=True)
class LeagueEvent:
    """Something that a run has just committed."""

    kind: Literal["member_added", "round_ended"]
    folder: Path
    round: int
    data: Mapping[str, Any]  # the member's row of the standings, or all the standings
