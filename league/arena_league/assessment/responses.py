"""Trained responses to a fixed player, from fresh weights and from the player's own."""

import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from arena import Agent, AnyGame, ArenaError, Lineup, Policy, Rollout, Spec, explain, suggest
from arena.engine.environment import threads_for
from arena.engine.rng import child_seed
from arena.formats.packing import is_finite, pack, unpack
from arena.formats.snapshot import Snapshot
from arena.play.lineups import AsInMatches
from arena.play.results import Result
from arena.play.training import LiveContext
from arena.plugins.loading import PlayerLike, build
from arena.plugins.options import normal_key, split_options
from arena.plugins.registry import registry
from arena_league.rounds.warm_start import Source, first_checkpoint
from arena_league.scenario.code import load_named_code
from arena_league.scenario.files import validate
from arena_league.scenario.model import DEFAULT_AGENT, Scenario, split_table
from arena_league.scenario.resolution import located, resolve_agent

log = logging.getLogger(__name__)

TARGET = "target"
CURVE_POINTS = 20
# PPO's settings for a response. A copy has its victim's, but is not made to mix its play.
FRESH = {"num_envs": 1024, "rollout": 16_384, "minibatch": 1024, "entropy": (0.05, 0.002)}
COPY = {"entropy": (0.01, 0.001), "kl": 0.0, "magnet": 0.0, "barrier": 0.0, "minimax": 0.0}

AgentTable = dict[str, Any]


class Mark(NamedTuple):
    """A moment of training."""

    steps: int
    results: list[Result]  # of all the games so far


@dataclass(kw_only=True)
class Response:
    """One learner that trains against the target, in some of the roles."""

    name: str
    start: Literal["fresh", "copy"]
    seed: int
    roles: tuple[str, ...]
    table: AgentTable  # every setting of its agent
    rewards: Mapping[str, tuple[float, float]]
    checkpoint: bytes | None = None  # None for fresh weights
    weights: dict[str, Any] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)

    @cached_property
    def agent(self) -> Agent:
        """The agent that trains it."""
        return build("agent", *split_table(self.table), Agent)

    def teams(self, spec: Spec) -> list[int]:
        """Return the teams that it plays."""
        return [team for team, role in enumerate(spec.role_of_team) if role in self.roles]

    def ways_to_play(self) -> list[dict[str, Any]]:
        """Return the options that are worth trying: its best moves, and its play in training."""
        trained = self.agent.training_options
        return [trained | {"temperature": 0}, trained] if trained.get("temperature") else [trained]

    def train(self, game: AnyGame, target: Policy, *, steps: int, seconds: float) -> None:
        """Train against the target until the steps or the seconds run out."""
        try:
            learner = self.agent.learner(game, child_seed(self.seed, "weights"))
            if self.checkpoint:
                learner.restore(unpack("checkpoint", self.checkpoint, self.name)["learner"])
            context = _MarkedContext(
                game,
                name=self.name,
                learner=learner,
                opponents={TARGET: AsInMatches(target)},
                lineups={lineup(game.spec, self.name, team): 1.0 for team in self.teams(game.spec)},
                steps=steps,
                seed=child_seed(self.seed, "training"),
                progress=(0.0, 1.0),
                seconds=seconds,
                term_weights=self.rewards,
            )
            with threads_for(game):
                learner.train(context)
            if not is_finite(weights := learner.weights()):
                raise ArenaError("its weights became NaN or infinite. Lower its `learning_rate`.")
        except Exception as error:
            raise ArenaError(f"Training the response '{self.name}': {explain(error)}") from error
        self.weights, self.checkpoint = weights, pack("checkpoint", {"learner": learner.save()})
        self.marks = [*context.marks, Mark(context.steps_taken, context.results())]


class _MarkedContext(LiveContext):
    """Notes the results so far, at even intervals of its budget."""

    @cached_property
    def marks(self) -> list[Mark]:
        return []

    def collect(self, steps: int) -> Rollout:
        if self.progress * CURVE_POINTS >= len(self.marks) + 1 < CURVE_POINTS:
            self.marks.append(Mark(self.steps_taken, self.results()))
        return super().collect(steps)


def lineup(spec: Spec, name: str, team: int) -> Lineup:
    """Return the lineup in which a response takes one team, and the target all the others."""
    return tuple(name if each == team else TARGET for each in spec.team_of_seat)


def plan_responses(
    game: AnyGame, player: PlayerLike, agent: str | None, settings: Mapping[str, Any], seeds: range
) -> list[Response]:
    """Return the untrained responses: for each seed a fresh one, and copies of a trained player.

    A player whose roles have different networks is copied once for each.
    """
    stated = _stated(game, agent, settings)
    load_named_code([stated.agent])
    own = {"name": DEFAULT_AGENT} | stated.agent
    defaults = registry().find("agent", DEFAULT_AGENT).defaults_for(game)
    fitted = {DEFAULT_AGENT: {key: value for key, value in FRESH.items() if key not in defaults}}
    with located("The response", "agent"):
        fresh = resolve_agent(game, fitted, own)
    responses = [
        Response(
            name=f"fresh_{seed}",
            start="fresh",
            seed=seed,
            roles=game.spec.roles,
            table=fresh,
            rewards=stated.rewards,
        )
        for seed in seeds
    ]
    for source, roles in _networks(game.spec, player):
        part, failure = source.part(list(roles)), None
        # If the usual agent cannot take the weights, the player's own can.
        for name in dict.fromkeys([own["name"], stated.agent.get("name", part.agent)]):
            shape = getattr(registry().find("agent", name), "network_settings", ())
            kept = {k: v for k, v in part.settings.items() if name == part.agent or k in shape}
            layers = kept, COPY if name == DEFAULT_AGENT else {}, own | {"name": name}
            try:
                table = resolve_agent(game, fitted, *layers)
                responses += [
                    Response(
                        name="_".join(["copy", *roles * (roles != game.spec.roles), str(seed)]),
                        start="copy",
                        seed=seed,
                        roles=roles,
                        table=table,
                        rewards=stated.rewards,
                        checkpoint=first_checkpoint(game, table, seed, source, list(roles)),
                    )
                    for seed in seeds
                ]
                break
            except ArenaError as error:
                failure = failure or error
        else:
            log.warning("No response starts from the player's weights: %s", failure)
    return responses


def _stated(game: AnyGame, agent: str | None, settings: Mapping[str, Any]) -> Scenario:
    """Return a scenario that holds only the `agent` and the `rewards` that the user gave."""
    name, options = split_options(agent) if agent else ("", {})
    tables: dict[str, AgentTable] = {"agent": {}, "rewards": {}}
    for dotted, value in [*options.items(), *settings.items()]:
        table, _, key = normal_key(dotted).rpartition(".")
        if (table or "agent") not in tables:
            raise ArenaError(f"Cannot set {dotted}: a response takes agent.KEY and rewards.TERM.")
        tables[table or "agent"][key] = value
    if name := str(tables["agent"].get("name", name)).lower():
        tables["agent"]["name"] = name
    stated, terms = validate({"game": "", "members": {}, **tables}, "--set"), game.spec.reward_terms
    for term in sorted(stated.rewards.keys() - set(terms)):
        raise ArenaError(f"'{game.spec.name}' has no reward term '{term}'. {suggest(term, terms)}")
    return stated


def _networks(spec: Spec, player: PlayerLike) -> Iterator[tuple[Source, tuple[str, ...]]]:
    """Yield a trained player with each set of roles in which the same network has most weight."""
    if not isinstance(player, str | os.PathLike):
        return
    name = split_options(os.fspath(player))[0]
    if isinstance(snapshot := registry().find("opponent", name), Snapshot):
        source, roles = Source(name, snapshot), dict[int, tuple[str, ...]]()
        for role in spec.roles:
            part = id(source.part([role]))
            roles[part] = *roles.get(part, ()), role
        yield from ((source, each) for each in roles.values())
