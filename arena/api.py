"""Games, players and matches by name, as on the command line."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from arena.contracts.game import AnyGame
from arena.contracts.policy import Policy
from arena.errors import ArenaError
from arena.formats.positions import read_positions
from arena.play.analysis import Analysis, LineError, analyse
from arena.play.match import MatchReport, summarise
from arena.play.series import play_series, rotations
from arena.play.sprt import Sprt, play_until_decided
from arena.plugins.building import build_game, build_policy
from arena.plugins.options import split_options
from arena.plugins.registry import registry

MAX_GAMES = 1 << 30

Player = str | PathLike[str] | Policy


def load_game(game: str | AnyGame, /, **options: Any) -> AnyGame:
    """The game that a name such as `rps,rounds=5` stands for."""
    if isinstance(game, AnyGame):
        return game
    name, written = split_options(game)
    return build_game(name, written | options)


def load_player(game: str | AnyGame, player: str | PathLike[str], /, **options: Any) -> Policy:
    """A bot by name, a snapshot file, a run folder's best, or `RUN@MEMBER`, with any options."""
    name, written = split_options(fspath(player))
    return build_policy(name, registry().find("opponent", name), written | options, load_game(game))


def load_players(game: AnyGame, players: Sequence[Player]) -> dict[str, Policy]:
    """Policies by name. A name that comes twice gets its place added."""
    policies: dict[str, Policy] = {}
    for place, player in enumerate(players, start=1):
        name = type(player).__name__ if isinstance(player, Policy) else fspath(player)
        policy = player if isinstance(player, Policy) else load_player(game, player)
        policies[f"{name} ({place})" if name in policies else name] = policy
    return policies


def check_series(game: AnyGame, games: int, opening: int | None) -> None:
    """Refuse a number of games, or an opening, that is out of range."""
    spec = game.spec
    if not 1 <= games <= MAX_GAMES:
        raise ArenaError(f"A match has 1 to {MAX_GAMES:,} games, not {games:,}.")
    if opening is not None and not 0 <= opening < spec.step_limit:
        raise ArenaError(f"An opening of '{spec.name}' has 0 to {spec.step_limit - 1} steps.")


def match(
    game: str | AnyGame,
    players: Sequence[Player],
    *,
    games: int | None = None,
    seed: int = 0,
    opening: int | None = None,
    sprt: tuple[float, float] | None = None,
) -> MatchReport:
    """Play one player a team, with the seats rotated, for 1,000 games by default.

    The first `opening` steps of each game are random. By default that happens only between
    deterministic players, who would otherwise repeat one game.

    With `sprt=(elo0, elo1)` it stops once it knows which of the two is the first player's lead,
    or after `games`, by default a million.
    """
    game = load_game(game)
    spec = game.spec
    if len(players) != spec.teams:
        raise ArenaError(
            f"'{spec.name}' takes {spec.teams} players, one a team, not {len(players)}."
        )
    test = None if sprt is None else Sprt(elo0=sprt[0], elo1=sprt[1])
    games = (1_000_000 if test else 1000) if games is None else games
    check_series(game, games, opening)
    policies = load_players(game, players)
    if test:
        results = play_until_decided(game, policies, test, games, seed, opening)
    else:
        lineups = rotations(spec, list(policies))
        results = play_series(game, policies, [lineups], games, seed, opening=opening)
    return replace(summarise(spec, list(policies), results), sprt=test)


def analyze(
    game: str | AnyGame,
    player: Player,
    positions: str | PathLike[str] | Sequence[Sequence[int]],
    *,
    seed: int = 0,
) -> list[Analysis]:
    """A player's view of each position: lists of actions from the start, or a file of them."""
    game = load_game(game)
    if isinstance(positions, str | PathLike):
        source, lines = fspath(positions), read_positions(Path(positions), game)
    else:
        source, lines = "Positions", dict(enumerate(map(list, positions), start=1))
    (policy,) = load_players(game, [player]).values()
    try:
        return analyse(game, policy, lines, seed)
    except LineError as error:
        raise ArenaError(f"{source}, {error}") from error
