"""What plugins see of a league: matchmakers read a view, and observers get events."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from arena.contracts.spec import Spec

Kind: TypeAlias = Literal["main", "main_exploiter", "league_exploiter", "anchor"]
Lineup: TypeAlias = tuple[str, ...]  # a member's name for each seat

EVEN = 0.5


@dataclass(frozen=True, kw_only=True)
class Member:
    """A live learner, a frozen snapshot of one, or an anchor."""

    name: str
    kind: Kind
    parent: str | None = None  # the learner that a snapshot was taken from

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

    def score(self, opponent: Member) -> float:
        """The learner's recent score against a member, from 0 to 1; even if they never met."""
        return self.scores.get(opponent.name, EVEN)

    def snapshots_of(self, parent: Member) -> list[Member]:
        """A learner's snapshots, oldest first."""
        return [member for member in self.members if member.parent == parent.name]

    def against(self, opponents: Mapping[Member, float]) -> dict[Lineup, float]:
        """Lineups in which the learner takes each team in turn, and one opponent the rest."""
        lineups: dict[Lineup, float] = {}
        for opponent, weight in opponents.items():
            for own in range(self.spec.teams):
                lineup = tuple(
                    self.learner.name if team == own else opponent.name
                    for team in self.spec.team_of
                )
                lineups[lineup] = lineups.get(lineup, 0.0) + weight / self.spec.teams
        return lineups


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
