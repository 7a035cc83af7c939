"""The standings: a run as it stood after its last committed round."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from arena import Spec
from arena_league.state import Entry, LeagueState

if TYPE_CHECKING:
    from arena_league.rating.bradley_terry import Ratings
    from arena_league.scenario.model import Scenario


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One member. Elo is measured from `random`, and `low` to `high` is its 95% interval."""

    name: str
    kind: str
    elo: float | None
    low: float | None
    high: float | None
    games: int
    hash: str
    round: int  # in which it got its weights
    live: bool  # still learning, so rated on this round's games alone
    bound: str | None  # "lower" or "upper" if it has won or lost every game


@dataclass(frozen=True, kw_only=True)
class Standings:
    """The table, strongest first."""

    folder: Path
    game: str
    rounds: int
    steps: int  # of training games, by all learners
    seconds: float  # compilation aside
    budget: dict[str, Any]  # minutes and rounds; either may be None
    best: list[dict[str, Any]]  # role, name and weight
    members: list[Standing]
    seat_advantage: list[dict[str, Any]]  # team, elo, low and high, against the last team

    def to_json(self) -> dict[str, Any]:
        """Plain data."""
        return asdict(self) | {"folder": str(self.folder)}

    @classmethod
    def from_json(cls, data: dict[str, Any], folder: Path) -> Self:
        """The standings of the run that is now in `folder`."""
        members = [Standing(**member) for member in data["members"]]
        fields: dict[str, Any] = data | {"folder": folder, "members": members}
        return cls(**fields)


def tabulate(
    folder: Path, scenario: "Scenario", spec: Spec, state: LeagueState, ratings: "Ratings"
) -> Standings:
    """Sum a league up. Its best is the highest rated of those that it trained."""
    members = [_standing(entry, ratings) for entry in state.members.values() if entry.rated]
    members.sort(key=lambda member: (member.elo is None, -(member.elo or 0)))
    best = [member.name for member in members if member.kind != "anchor"][:1]
    roles = dict.fromkeys(seat.role for seat in spec.seats)
    return Standings(
        folder=folder,
        game=scenario.game,
        rounds=state.round,
        steps=state.steps,
        seconds=state.seconds,
        budget={"minutes": scenario.minutes, "rounds": scenario.rounds},
        best=[{"role": role, "name": name, "weight": 1.0} for role in roles for name in best],
        members=members,
        seat_advantage=[
            {"team": team, **estimate._asdict()}
            for team, estimate in enumerate(ratings.advantages())
        ],
    )


def _standing(entry: Entry, ratings: "Ratings") -> Standing:
    elo, low, high = ratings.estimate(entry.name) or (None, None, None)
    return Standing(
        name=entry.name,
        kind=entry.kind,
        elo=elo,
        low=low,
        high=high,
        games=round(ratings.games[ratings.players[entry.name]]),
        hash=entry.player.digest,
        round=entry.round,
        live=entry.member.live,
        bound=ratings.bound(entry.name),
    )
