"""`arena watch`, `arena play` and `arena replay`."""

import secrets
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from arena.cli import terminal
from arena.cli.output import say
from arena.cli.showing import Showing, record_option, save_option, text_option
from arena.contracts.game import AnyGame, Game
from arena.contracts.policy import Policy
from arena.contracts.view import View
from arena.errors import ArenaError
from arena.formats.replay import Replay
from arena.play.match import check_teams
from arena.plugins.loading import HUMAN, load_game, load_player, load_players
from arena.plugins.options import split_options
from arena.plugins.registry import registry
from arena.viewer.game_thread import HumanPolicy
from arena.viewer.playlists import Contestants, Playlist, frames_of_replay, play_batch
from arena.viewer.views import view_of

MOST_IN_GRID = 100

games_option = click.option(
    "--games", type=click.IntRange(1), help="[default: no end in a window; otherwise 1, or a grid]"
)


@click.command()
@click.argument("game", metavar="GAME|RUN")
@click.argument("players", metavar="[PLAYER]...", nargs=-1)
@click.option("--grid", type=click.IntRange(1, MOST_IN_GRID), default=1, help="Games at once.")
@games_option
@click.option("--seed", default=0, show_default=True, help="The same seed plays the same games.")
@text_option
@record_option
@save_option
def watch(
    game: str,
    players: tuple[str, ...],
    grid: int,
    games: int | None,
    seed: int,
    text: bool,
    record: Path | None,
    save: str | None,
) -> None:
    """Watch players meet, one a team; or follow a RUN, whose newest best meets its rivals."""
    playing = HUMAN in map(str.lower, players)
    if grid > 1 and (playing or text):
        raise ArenaError("--grid is for a window or a recording, with no person playing.")
    showing = Showing(text=text, record=record, save=save, playing=playing)
    followed = None if players else registry().hook._playlist_of(name=game)
    playlist, view = (
        (followed, view_of(followed.game))
        if followed
        else _meeting(game, load_game(game), players, showing)
    )
    _present(playlist, view, showing, grid, games, seed)


@click.command()
@click.argument("game")
@click.argument("players", metavar="PLAYER...", nargs=-1, required=True)
@click.option(
    "--seat", default=0, show_default=True, help="Your team in the first game; 0 moves first."
)
@games_option
@click.option("--seed", type=int, help="[default: a new one each time]")
@text_option
@record_option
@save_option
def play(
    game: str,
    players: tuple[str, ...],
    seat: int,
    games: int | None,
    seed: int | None,
    text: bool,
    record: Path | None,
    save: str | None,
) -> None:
    """Play against a PLAYER, by mouse or keyboard. You change sides after each game."""
    loaded = load_game(game)
    teams = loaded.spec.teams
    if not 0 <= seat < teams:
        raise ArenaError(f"--seat must be 0 to {teams - 1} in this game, not {seat}.")
    others = list(players) * (teams - 1 if len(players) == 1 else 1)
    showing = Showing(text=text, record=record, save=save, playing=True)
    playlist, view = _meeting(game, loaded, [*others[:seat], HUMAN, *others[seat:]], showing)
    _present(playlist, view, showing, 1, games, secrets.randbits(62) if seed is None else seed)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--game", help="Needed if the replay's game is a module or a file, which gets run.")
@text_option
@record_option
@save_option
def replay(file: Path, game: str | None, text: bool, record: Path | None, save: str | None) -> None:
    """Check a saved game against its checksum, and step through it."""
    stored = Replay.read(file)
    if not game and stored.names_code:
        raise ArenaError(
            f"{file} was played on '{stored.game}'. If you trust that code, name it with --game."
        )
    loaded = load_game(game or stored.game)
    shown = frames_of_replay(loaded, view := view_of(loaded), stored)
    say(f"{file}: {len(stored.actions)} steps, and the checksum is right.", stderr=True)
    playlist = Playlist(name=stored.game, game=loaded, contestants=lambda _: Contestants({}, {}))
    Showing(text=text, record=record, save=save).show(
        playlist, view, lambda n: None if n else iter([[shown]])
    )


def _meeting(
    name: str, game: AnyGame, players: Sequence[str], showing: Showing
) -> tuple[Playlist, View]:
    check_teams(game, players)
    view = view_of(game)
    ask = showing.game_thread.ask if showing.game_thread else partial(terminal.ask, game, view)
    helped = len(game.spec.seats) > game.spec.teams and isinstance(game, Game) and game.scripted

    def person() -> Policy:
        return HumanPolicy(
            game, ask, view.steers, load_player(game, "scripted") if helped else None
        )

    policies, ratings = load_players(game, players, person), dict[str, float]()
    for label, player in zip(policies, players, strict=True):
        elo = registry().hook._rating_of(name=split_options(player)[0])
        if elo is not None:
            ratings[label] = elo
    return Playlist(
        name=name, game=game, contestants=lambda _: Contestants(policies, ratings)
    ), view


def _present(
    playlist: Playlist, view: View, showing: Showing, grid: int, games: int | None, seed: int
) -> None:
    total = games or (1 << 60 if showing.windowed else grid)
    showing.show(
        playlist,
        view,
        lambda n: play_batch(playlist, view, n, grid, seed) if n * grid < total else None,
    )
