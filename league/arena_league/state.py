"""All that a league knows between rounds. With the scenario, it determines the next round."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from arena import Member, Spec
from arena.contracts.league import Kind
from arena_league.rating.results import EvaluationResults, label


@dataclass(frozen=True, kw_only=True)
class PolicyRef:
    """How to build a policy, wherever a job runs."""

    snapshot: str | None = None  # the hash of its file
    bot: str | None = None  # or the name of an opponent plugin
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """A snapshot's hash, or the hash of a bot's name and options."""
        described = repr((self.bot, sorted(self.options.items())))
        return self.snapshot or hashlib.sha256(described.encode()).hexdigest()


@dataclass(frozen=True, kw_only=True)
class MemberState:
    """A member as it stands. A learner's entry is replaced in every round."""

    name: str
    kind: Kind
    parent: str | None = None
    roles: tuple[str, ...] = ()  # empty for all
    round: int  # in which it got these weights
    player: PolicyRef
    rated: bool = True  # not so a learner that is untrained, or that its newest snapshot stands for
    retired: bool = False  # its weights are gone; its games and its rating stay

    @cached_property
    def member(self) -> Member:
        """What a matchmaker sees of it."""
        return Member(name=self.name, kind=self.kind, parent=self.parent, roles=self.roles)

    def labels(self, spec: Spec) -> list[str]:
        """The names that it is rated under: one for each role that it plays."""
        return [label(spec, self.name, role) for role in self.roles or spec.roles]


@dataclass(kw_only=True)
class LearnerState:
    """What a learner carries from round to round."""

    checkpoint: str  # the hash of its file
    previous: str | None = None  # the checkpoint before, in case that one gets damaged
    actor: str | None = None  # the checkpoint that its collectors play with
    games: list[str] = field(default_factory=list)  # each collector's unfinished ones
    origin: str | None = None  # the checkpoint that imitation left, which a reset goes back to
    frozen_round: int  # of its last snapshot or reset
    carried: dict[str, PolicyRef] = field(default_factory=dict)  # opponents in unfinished games
    payoffs: dict[str, tuple[float, float]] = field(default_factory=dict)  # decayed points, games
    settings: dict[str, Any] = field(default_factory=dict)  # that evolution gave its agent
    stage: int = 0  # how many of its curriculum's it has passed
    stage_rounds: int = 0  # that it has spent in this one
    new_games: bool = False  # its unfinished ones are to be dropped

    def checkpoints(self) -> set[str]:
        """The hashes of its files."""
        return set(
            filter(None, (self.checkpoint, self.previous, self.actor, self.origin, *self.games))
        )

    def drop_games(self) -> None:
        """Have it start new games in the next round."""
        self.new_games, self.carried, self.games = True, {}, []

    def scores(self) -> dict[str, float]:
        """Its recent score against each opponent that it has met in training."""
        return {name: points / games for name, (points, games) in self.payoffs.items()}


@dataclass(kw_only=True)
class LeagueState:
    """Round 0 sets the league up and trains nothing."""

    round: int = 0
    steps: int = 0
    seconds: float = 0.0
    minutes_spent: float | None = None  # the last time budget that it has played to the end
    members: dict[str, MemberState] = field(default_factory=dict)  # oldest first
    learners: dict[str, LearnerState] = field(default_factory=dict)
    ledger: EvaluationResults = field(default_factory=EvaluationResults)
    lineage: list[dict[str, Any]] = field(default_factory=list)  # what evolution has done

    def active(self) -> list[MemberState]:
        """The members that can still play."""
        return [entry for entry in self.members.values() if not entry.retired]

    def newest(self, name: str) -> MemberState:
        """A member's newest rated version. After a reset, that is the learner's last snapshot."""
        versions = [e for e in self.active() if e.rated and name in (e.name, e.parent)]
        return max(versions, key=lambda entry: entry.round, default=self.members[name])

    def snapshots(self) -> set[str]:
        """The hashes of the snapshot files that are still needed."""
        players = [entry.player for entry in self.active()]
        players += [player for each in self.learners.values() for player in each.carried.values()]
        return {player.snapshot for player in players if player.snapshot}

    def checkpoints(self) -> set[str]:
        """The hashes of the checkpoint files that are still needed."""
        return set().union(*(trainee.checkpoints() for trainee in self.learners.values()))
