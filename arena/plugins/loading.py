"""Builds games, players, agents and matchmakers from their names and options."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from os import PathLike, fspath
from typing import Any, TypeAlias, TypeVar

import numpy as np

from arena.contracts.game import AnyGame, ForeignGame, Game
from arena.contracts.learner import Agent
from arena.contracts.policy import Policy
from arena.engine.environment import require_fair_search
from arena.engine.trial import check_on_first_use
from arena.errors import ArenaError, naming, type_checked
from arena.formats.packing import is_finite
from arena.formats.snapshot import Part, Snapshot, identify
from arena.play.difficulty import BLEND, Level
from arena.play.mixture import Mixture
from arena.play.variants import InVariant, OnSource, variant_for
from arena.plugins.options import check_options, normal_key, parameters, split_options
from arena.plugins.registry import PYTHON, registry

Product = TypeVar("Product")
_loaded_games: ContextVar[dict[str, AnyGame]] = ContextVar("loaded_games")
HUMAN = "human"
# A name, a policy, a `function(observation, mask)` of one position, or a torch module.
PlayerLike: TypeAlias = str | PathLike[str] | Policy | Callable[..., Any]
Players: TypeAlias = Sequence[PlayerLike] | Mapping[str, PlayerLike]  # a mapping gives them names


@type_checked
def load_game(game: str | type | AnyGame, /, **options: Any) -> AnyGame:
    """Return the game that a name such as `rps,rounds=5` stands for, or that a plain class is."""
    if isinstance(game, type):
        return make_game(game.__name__, registry().hook._factory_of(cls=game), options)
    if isinstance(game, AnyGame):
        if options:
            raise ArenaError(f"'{game.spec.name}' is already loaded. Give options with its name.")
        return game
    name, written = split_options(game)
    loaded = None if options else _loaded_games.get(None)
    if loaded is None:
        return make_game(name, registry().find("environment", name), written | options)
    if game not in loaded:
        loaded[game] = make_game(name, registry().find("environment", name), written)
    return loaded[game]


@contextmanager
def loading_games_once() -> Iterator[None]:
    """Let `load_game` reuse what it has loaded within the block. A foreign game is slow to load."""
    token = _loaded_games.set({})
    try:
        yield
    finally:
        _loaded_games.reset(token)


@type_checked
def load_player(game: str | AnyGame, player: PlayerLike, /, **options: Any) -> Policy:
    """Return the policy of a bot, a file, a run's best, `RUN@MEMBER`, a function or a module."""
    if isinstance(player, Policy):
        if options:
            raise ArenaError("This player is already loaded. Give options with its name.")
        return player
    if callable(player):
        factory = registry().hook._player_of(player=player)
        return build_policy(name_of(player), factory, options, load_game(game))
    name, written = split_options(fspath(player))
    if name.lower() == HUMAN:
        raise ArenaError("A person plays one game at a time. Use `arena play` or `arena watch`.")
    registry().load_file_of(name)
    source, game = registry().find("opponent", name), load_game(game)
    return build_policy(name, source, calibrated(name, source, written | options, game), game)


def calibrated(name: str, source: Any, options: dict[str, Any], game: AnyGame) -> dict[str, Any]:
    """Return a trained player's options, with any `level` or `elo` turned into a `BLEND`."""
    asked = {"level", "elo"} & set(map(normal_key, options))
    if not (asked and isinstance(source, Snapshot)):
        return options
    part = source.parts[0]
    if asked & set(
        parameters(build("agent", part.agent, part.settings, Agent).player(part.weights))
    ):
        return options  # a plugin's own
    if len(options) > 1:
        raise ArenaError(f"'{name}': `level` and `elo` set all its options, so give one alone.")
    level, elo = check_options(name, _difficulty, options).values()
    if level == "hard":
        return {}
    if not (ladder := registry().hook._ladder_of(name=name, game=game)):
        raise ArenaError(f"Levels are kept with a run, and '{name}' is a file. Name its run.")
    return {BLEND: ladder.at_level(level) if level else ladder.at_elo(name, elo)}


def _difficulty(*, level: Level | None = None, elo: float | None = None) -> None:
    """Declare the options that every player of a run has."""


def name_of(player: PlayerLike) -> str:
    """Return what tables call a player that has not been given a name."""
    if isinstance(player, str | PathLike):
        return fspath(player)
    return str(getattr(player, "__name__", type(player).__name__))


def load_players(
    game: AnyGame, players: Players, person: Callable[[], Policy] | None = None
) -> dict[str, Policy]:
    """Return policies by name. A repeated name gets a number. `person` makes `human`."""
    check_on_first_use(game)
    named = players.items() if isinstance(players, Mapping) else [(name_of(p), p) for p in players]
    policies: dict[str, Policy] = {}
    for position, (name, player) in enumerate(named, start=1):
        if person and name.lower() == HUMAN:
            name, player = HUMAN, person()
        if not (isinstance(name, str) and name):
            raise ArenaError(f"A player's name must be text, not {name!r:.80}.")
        policies[f"{name} ({position})" if name in policies else name] = load_player(game, player)
    return policies


def build(kind: str, name: str, options: Mapping[str, Any], product: type[Product]) -> Product:
    """Call the factory of that name, and check what it gives."""
    factory = registry().find(kind, name)
    with naming(f"The {kind} '{name}'"):
        return _expect(product, name, factory(**check_options(name, factory, options)))


def make_game(name: str, factory: Any, options: Mapping[str, Any]) -> AnyGame:
    """Call a game's factory, and check what it gives."""
    with naming(f"The game '{name}'"):
        made = factory(**check_options(name, factory, options))
    return made if isinstance(made, ForeignGame) else _expect(Game, name, made)


def build_policy(name: str, source: Any, options: Mapping[str, Any], game: AnyGame) -> Policy:
    """Return a policy from what the name resolved to: a snapshot, or an opponent's factory."""
    if isinstance(game, ForeignGame) and game.source and _plays_source(source, game.source):
        return OnSource(build_policy(name, source, options, game.source))
    if not isinstance(source, Snapshot):
        return _call(name, source, options, game)
    if variant := variant_for(source, game):
        return InVariant(build_policy(name, source, options, variant), variant)
    spec = game.spec
    source.check_game(spec)
    if not all(is_finite(part.weights) for part in source.parts):
        raise ArenaError(f"{source.source} holds weights that are NaN or infinite.")
    parts = [_policy_of_part(name, part, options, game) for part in source.parts]
    if len(parts) == 1:
        return parts[0]
    roles = spec.role_of_seat
    shares = np.array([[part.shares.get(role, 0) for part in source.parts] for role in roles])
    if not (shares.dtype.kind in "fi" and (shares >= 0).all() and (shares.sum(axis=1) > 0).all()):
        raise ArenaError(f"{source.source} does not have a player for each of {spec.roles}.")
    return Mixture(spec, parts, shares)


def _policy_of_part(name: str, part: Part, options: Mapping[str, Any], game: AnyGame) -> Policy:
    """Return the policy of one set of weights, with these options or a `BLEND` of two sets."""
    if isinstance(blend := options.get(BLEND), tuple | list):
        *rungs, share = blend
        ends = [_policy_of_part(name, part, each, game) for each in rungs[: 1 + bool(share)]]
        shares = np.tile([1 - share, share], (len(game.spec.seats), 1))
        return Mixture(game.spec, ends, shares, each_move=True) if share else ends[0]
    factory = build("agent", part.agent, part.settings, Agent).player(part.weights)
    given = set(map(normal_key, options))
    usual = {key: value for key, value in part.options.items() if key not in given}
    return _call(name, factory, usual | dict(options), game)


def _plays_source(source: Any, game: AnyGame) -> bool:
    """Return whether a player is for the game behind some pictures: a bot, or one trained on it."""
    if isinstance(source, Snapshot):
        return source.game == identify(game.spec)
    return any(
        each.plugin != PYTHON and each.load() is source
        for each in registry().entries["opponent"].values()
    )


def starts_program(name: str) -> bool:
    """Return whether that opponent runs another program, which a file must not cause."""
    entry = registry().entry("opponent", name)
    return bool(entry and getattr(entry.load(), "starts_program", False))


def _call(name: str, factory: Any, options: Mapping[str, Any], game: AnyGame) -> Policy:
    with naming(f"The player '{name}'"):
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
