"""Games and players from the way that they are written on the command line."""

from collections.abc import Callable, Sequence
from os import PathLike, fspath
from typing import Any

from arena.contracts.game import AnyGame
from arena.contracts.policy import Policy
from arena.errors import ArenaError
from arena.plugins.building import build_policy, make_game
from arena.plugins.options import split_options
from arena.plugins.registry import registry

HUMAN = "human"
Player = str | PathLike[str] | Policy


def load_game(game: str | AnyGame, /, **options: Any) -> AnyGame:
    """The game that a name such as `rps,rounds=5` stands for."""
    if isinstance(game, AnyGame):
        if options:
            raise ArenaError(f"'{game.spec.name}' is already loaded. Give options with its name.")
        return game
    name, written = split_options(game)
    return make_game(name, registry().find("environment", name), written | options)


def load_player(game: str | AnyGame, player: str | PathLike[str], /, **options: Any) -> Policy:
    """A bot by name, a snapshot file, a run folder's best, or `RUN@MEMBER`, with any options."""
    name, written = split_options(fspath(player))
    if name.lower() == HUMAN:
        raise ArenaError("A person plays one game at a time. Use `arena play` or `arena watch`.")
    return build_policy(name, registry().find("opponent", name), written | options, load_game(game))


def load_players(
    game: AnyGame, players: Sequence[Player], person: Callable[[], Policy] | None = None
) -> dict[str, Policy]:
    """Policies by name. A name that comes twice gets its place added. `person` makes `human`."""
    policies: dict[str, Policy] = {}
    for place, player in enumerate(players, start=1):
        name = type(player).__name__ if isinstance(player, Policy) else fspath(player)
        if person and name.lower() == HUMAN:
            name, player = HUMAN, person()
        policy = player if isinstance(player, Policy) else load_player(game, player)
        policies[f"{name} ({place})" if name in policies else name] = policy
    return policies
