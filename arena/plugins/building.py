"""From names and options to games, agents, matchmakers and policies."""

from collections.abc import Mapping
from typing import Any, TypeVar

from arena.contracts.game import Game
from arena.contracts.learner import Agent
from arena.contracts.policy import Policy
from arena.engine.environment import require_fair_search
from arena.errors import ArenaError
from arena.formats.snapshot import Snapshot
from arena.plugins.options import check_options
from arena.plugins.registry import registry

Product = TypeVar("Product")


def build(kind: str, name: str, options: Mapping[str, Any], product: type[Product]) -> Product:
    """Call the factory of that name, and check what it gives."""
    factory = registry().find(kind, name)
    return _expect(product, name, factory(**check_options(name, factory, options)))


def build_policy(name: str, source: Any, options: Mapping[str, Any], game: Game) -> Policy:
    """A policy from what the name resolved to: a snapshot, or an opponent's factory."""
    factory = source
    if isinstance(source, Snapshot):
        source.check_game(game.spec)
        agent = build("agent", source.agent, source.settings, Agent)
        factory = agent.player(source.weights)
    policy = _expect(Policy, name, factory(game, **check_options(name, factory, options)))
    if policy.searches:
        require_fair_search(game)
    return policy


def _expect(product: type[Product], name: str, made: object) -> Product:
    if not isinstance(made, product):
        raise ArenaError(
            f"'{name}' must give an arena.{product.__name__}, not a {type(made).__name__}."
        )
    return made
