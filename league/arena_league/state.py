"""The state of a league between rounds. With the scenario, it determines the next round.

The field names of `PolicyRef`, `LearnerState` and `Exploit` are stored in runs, so they must not
change, and a new field needs a default.
"""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from arena import Member, Spec
from arena.contracts.league import Kind
from arena_league.rating.results import EvaluationResults, label


@dataclass(frozen=True, kw_only=True)
class PolicyRef:
    """Says how to build a policy in any process: from a snapshot's hash, or from a bot's name."""

    snapshot: str | None = None  # the hash of its file
    bot: str | None = None  # or the name of an opponent plugin
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """Return the snapshot's hash, or the hash of the bot's name and options."""
        described = repr((self.bot, sorted(self.options.items())))
        return self.snapshot or hashlib.sha256(described.encode()).hexdigest()


@dataclass(frozen=True, kw_only=True)
class MemberState:
    """One member of the league. A live learner's is replaced in every round."""

    name: str
    kind: Kind
    parent: str | None = None  # the learner that a snapshot was taken from
    roles: tuple[str, ...] = ()  # empty for all
    round: int  # in which it got these weights
    player: PolicyRef
    rated: bool = True  # False for a learner that is untrained, or equal to its newest snapshot
    retired: bool = False  # its weights are gone; its games and its rating stay

    @cached_property
    def view(self) -> Member:
        """Return the member as a matchmaker sees it."""
        return Member(name=self.name, kind=self.kind, parent=self.parent, roles=self.roles)

    def labels(self, spec: Spec) -> list[str]:
        """Return the names that it is rated under: one for each role that it plays."""
        return [label(spec, self.name, role) for role in self.roles or spec.roles]


@dataclass(kw_only=True)
class LearnerState:
    """The checkpoints, scores and curriculum stage that a learner carries from round to round."""

    checkpoint: str  # the hash of its file
    previous: str | None = None  # the checkpoint before, in case that one gets damaged
    actor: str | None = None  # the checkpoint that its collectors play with
    games: list[str] = field(default_factory=list)  # the hash of each collector's unfinished games
    backlog: list[str] = field(
        default_factory=list
    )  # and of its rollouts, if they are yet to serve
    origin: str | None = None  # the checkpoint from `imitate` or `init`, which a reset goes back to
    frozen_round: int  # of its last snapshot or reset
    frozen_progress: float = 0.0  # the run's progress then
    carried: dict[str, PolicyRef] = field(default_factory=dict)  # opponents in unfinished games
    payoffs: dict[str, tuple[float, float]] = field(default_factory=dict)  # decayed points, games
    settings: dict[str, Any] = field(default_factory=dict)  # from population-based training
    stage: int = 0  # how many curriculum stages it has passed
    stage_rounds: int = 0  # the rounds that it has spent in this stage
    new_games: bool = False  # its unfinished games are to be dropped
    rewarded: bool = False  # whether its training games have paid any reward
    source: str | None = None  # the member whose weights its last reset gave it
    first_score: float | None = None  # an exploiter's, against its target, since its last snapshot
    last_lead: float = 0.0  # of an exploiter's last snapshot over its target

    def checkpoints(self) -> set[str]:
        """Return the hashes of its checkpoint files."""
        own = self.checkpoint, self.previous, self.actor, self.origin
        return set(filter(None, (*own, *self.games, *self.backlog)))

    def drop_games(self) -> None:
        """Drop its unfinished games, so that it starts new ones in the next round."""
        self.new_games, self.carried, self.games, self.backlog = True, {}, [], []

    def scores(self) -> dict[str, float]:
        """Return its recent score against each opponent that it has met in training."""
        return {name: points / games for name, (points, games) in self.payoffs.items()}


@dataclass(kw_only=True)
class Exploit:
    """What one snapshot of an exploiter found, and what has become of it."""

    exploiter: str  # the snapshot
    source: str | None  # the member whose weights it started from
    target: str  # a live main, or the snapshot or anchor that it met
    round: int
    score: float  # in its last training games, from 0 to 1
    low: float  # the ends of that score's 95% interval
    high: float
    par: float  # the score at which it would have found nothing
    hole: Literal["none", "open", "closed"]
    latest_score: float | None = None  # against a later version of the target
    latest_round: int | None = None
    closed_round: int | None = None

    def checked_round(self) -> int:
        """Return the last round in which its score was measured."""
        return self.latest_round or self.round


@dataclass(kw_only=True)
class LeagueState:
    """The members, learners and evaluation results after a round. Round 0 trains nothing."""

    round: int = 0
    steps: int = 0
    seconds: float = 0.0
    minutes_spent: float | None = None  # the last time budget that it has played to the end
    members: dict[str, MemberState] = field(default_factory=dict)  # oldest first
    learners: dict[str, LearnerState] = field(default_factory=dict)
    evaluation: EvaluationResults = field(default_factory=EvaluationResults)
    lineage: list[dict[str, Any]] = field(default_factory=list)  # copies and mutations
    exploits: list[Exploit] = field(default_factory=list)  # oldest first
    # Members that are retired only until their missing or damaged snapshots are put back.
    missing: set[str] = field(default_factory=set)

    def active(self) -> list[MemberState]:
        """Return the members that can still play."""
        return [member for member in self.members.values() if not member.retired]

    def live_mains(self) -> list[MemberState]:
        """Return the mains that are still learning."""
        return [m for m in self.members.values() if m.kind == "main" and not m.parent]

    def owner(self, name: str) -> str:
        """Return the learner that a snapshot was taken from. Any other member is its own."""
        return self.members[name].parent or name

    def newest(self, name: str) -> MemberState:
        """Return a member's newest rated version. After a reset, that is its last snapshot."""
        versions = [m for m in self.active() if m.rated and name in (m.name, m.parent)]
        return max(versions, key=lambda member: member.round, default=self.members[name])

    def snapshots(self) -> set[str]:
        """Return the hashes of the snapshot files that are still needed."""
        players = [member.player for member in self.active()]
        players += [player for each in self.learners.values() for player in each.carried.values()]
        return {player.snapshot for player in players if player.snapshot}

    def files(self) -> set[str]:
        """Return the hashes of all the files to keep, with those that may yet be put back."""
        awaited = filter(None, (self.members[name].player.snapshot for name in self.missing))
        return self.snapshots() | self.checkpoints() | set(awaited)

    def checkpoints(self) -> set[str]:
        """Return the hashes of the checkpoint files that are still needed."""
        return set().union(*(learner.checkpoints() for learner in self.learners.values()))
