"""What plugins see of a league: matchmakers read a view, and observers get events."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

from arena.contracts.spec import Spec

Kind: TypeAlias = Literal["main", "main_exploiter", "league_exploiter", "partner", "anchor"]
Solver: TypeAlias = Literal["nash", "alpha_rank"]
Lineup: TypeAlias = tuple[str, ...]  # a member's name for each seat

EVEN = 0.5


@dataclass(frozen=True, kw_only=True)
class Member:
    """One entrant of a league: a live learner, a frozen snapshot of one, or an anchor.

    Attributes:
        name: Its name in the league.
        kind: "main", "main_exploiter", "league_exploiter", "partner" or "anchor". A snapshot has
            its parent's.
        parent: The name of the learner that a snapshot was taken from, or else None.
        roles: The roles that it may play. If empty, it may play all.
    """

    name: str
    kind: Kind
    parent: str | None = None
    roles: tuple[str, ...] = ()

    def plays(self, role: str) -> bool:
        """Return whether it may take a team of this role."""
        return not self.roles or role in self.roles

    @property
    def live(self) -> bool:
        """Whether it is still learning."""
        return self.parent is None and self.kind != "anchor"


@dataclass(frozen=True, kw_only=True)
class LeagueView:
    """Shows a matchmaker the league, from one learner's side, at the start of a round.

    Attributes:
        spec: The game's `Spec`.
        learner: The member that is about to train.
        members: All members, oldest first.
        targets: The members that the scenario sets this learner against.
        scores: The learner's recent score, from 0 to 1, against each member that it has met.
        equilibrium: Called with "nash" or "alpha_rank", it returns for each role the mixture of the
            targets that solves their table of evaluation games.
    """

    spec: Spec
    learner: Member
    members: tuple[Member, ...]
    targets: tuple[Member, ...]
    scores: Mapping[str, float]
    equilibrium: Callable[[Solver], Mapping[str, Mapping[Member, float]]]

    def score(self, opponent: Member) -> float:
        """Return the learner's recent score against a member, or 0.5 if they never met."""
        return self.scores.get(opponent.name, EVEN)

    def snapshots_of(self, parent: Member) -> list[Member]:
        """Return a learner's snapshots, oldest first."""
        return [member for member in self.members if member.parent == parent.name]

    def against(
        self, opponents: Mapping[Member, float], role: str | None = None
    ) -> dict[Lineup, float]:
        """Return lineups in which the learner takes each side in turn, and an opponent the rest.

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
        """Return `wanted` if it plays the role, or else a learner that does, or an anchor."""
        if wanted.plays(role):
            return wanted
        return max((each for each in self.members if each.plays(role)), key=lambda m: m.live)


class Matchmaker(ABC):
    """Chooses whom a learner trains against. Its constructor's keywords are its options."""

    @abstractmethod
    def lineups(self, view: LeagueView) -> Mapping[Lineup, float]:
        """Return a weight for each lineup. The learner must have a seat in every one."""


@dataclass(frozen=True, kw_only=True)
class LeagueEvent:
    """Tells observers of something that a run has just committed.

    Attributes:
        kind: "member_added" or "round_ended".
        folder: The run's folder.
        round: The round's number.
        data: The new member's row of the standings. After a round it is all the standings, with
            each learner's `metrics`.
    """

    kind: Literal["member_added", "round_ended"]
    folder: Path
    round: int
    data: Mapping[str, Any]
