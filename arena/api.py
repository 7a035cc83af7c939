"""Games, players and matches by name, as on the command line."""

from collections.abc import Sequence
from os import PathLike, fspath
from typing import Any

from arena.contracts.game import Game
from arena.contracts.policy import Policy
from arena.errors import ArenaError
from arena.play.match import MatchReport, summarise
from arena.play.series import play_series
from arena.plugins.building import build, build_policy
from arena.plugins.options import split_options
from arena.plugins.registry import registry

MAX_GAMES = 1 << 30


def load_game(game: str | Game, /, **options: Any) -> Game:
    """The game that a name such as `rps,rounds=5` stands for."""
    if isinstance(game, Game):
        return game
    name, written = split_options(game)
    return build("environment", name, written | options, Game)


def load_player(game: str | Game, player: str | PathLike[str], /, **options: Any) -> Policy:
    """A bot by name, a snapshot file, a run folder's best, or `RUN@MEMBER`, with any options."""
    name, written = split_options(fspath(player))
    return build_policy(name, registry().find("opponent", name), written | options, load_game(game))


def match(
    game: str | Game,
    players: Sequence[str | PathLike[str] | Policy],
    *,
    games: int = 1000,
    seed: int = 0,
    opening: int | None = None,
) -> MatchReport:
    """Play one player a team, with the seats rotated.

    The first `opening` steps of each game are random. By default that happens only between
    deterministic players, who would otherwise repeat one game.
    """
    game = load_game(game)
    spec = game.spec
    if len(players) != spec.teams:
        raise ArenaError(
            f"'{spec.name}' takes {spec.teams} players, one a team, not {len(players)}."
        )
    if not 1 <= games <= MAX_GAMES:
        raise ArenaError(f"A match has 1 to {MAX_GAMES:,} games, not {games:,}.")
    if opening is not None and not 0 <= opening < spec.step_limit:
        raise ArenaError(f"An opening of '{spec.name}' has 0 to {spec.step_limit - 1} steps.")

    policies: dict[str, Policy] = {}
    for place, player in enumerate(players, start=1):
        name = type(player).__name__ if isinstance(player, Policy) else fspath(player)
        policy = player if isinstance(player, Policy) else load_player(game, player)
        policies[f"{name} ({place})" if name in policies else name] = policy
    results = play_series(game, policies, [list(policies)], games, seed, opening=opening)
    return summarise(spec, list(policies), results)
