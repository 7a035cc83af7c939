"""The commands that show games: `arena watch`, `arena play`, `arena replay` and `arena serve`."""

import secrets
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from arena import api
from arena.cli.frontend import Frontend, prompt_for_action
from arena.cli.output import say
from arena.contracts.game import AnyGame, Game
from arena.contracts.policy import Policy
from arena.contracts.view import View
from arena.errors import ArenaError
from arena.formats.replay import Replay
from arena.play.match import game_for, seated_apart
from arena.plugins.loading import HUMAN, load_game, load_player, load_players
from arena.plugins.options import split_options
from arena.plugins.registry import registry
from arena.viewer.game_thread import HumanPolicy
from arena.viewer.playlists import Batch, Contestants, Playlist, frames_of_replay, play_batch
from arena.viewer.views import view_of

MAX_GRID = 100

text_option = click.option("--text", is_flag=True, help="Use the terminal instead of a window.")
record_option = click.option(
    "--record",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a .gif or an .mp4 instead of opening a window.",
)
save_option = click.option(
    "--save",
    metavar="FILE",
    help="Keep a replay of each game: FILE, FILE-2 and so on, or new files in a FOLDER/. "
    "Chess can also be kept in a FILE.pgn.",
)
games_option = click.option(
    "--games", type=click.IntRange(1), help="[default: no end in a window; otherwise 1, or a grid]"
)


@click.command()
@click.argument("game", metavar="GAME|RUN")
@click.argument("players", metavar="[PLAYER]...", nargs=-1)
@click.option("--grid", type=click.IntRange(1, MAX_GRID), default=1, help="Games at once.")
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
    frontend = Frontend(text=text, record=record, save=save, playing=playing)
    of_run = None if players else registry().hook._playlist_of(name=game)
    playlist, view = (
        (of_run, view_of(of_run.game))
        if of_run
        else _match_playlist(game, load_game(game), players, frontend)
    )
    _show_games(playlist, view, frontend, grid=grid, games=games, seed=seed)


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
    loaded = seated_apart(load_game(game))
    teams = loaded.spec.teams
    if not 0 <= seat < teams:
        raise ArenaError(f"--seat must be 0 to {teams - 1} in this game, not {seat}.")
    others = list(players) * (teams - 1 if len(players) == 1 else 1)
    frontend = Frontend(text=text, record=record, save=save, playing=True)
    playlist, view = _match_playlist(
        game, loaded, [*others[:seat], HUMAN, *others[seat:]], frontend
    )
    seed = secrets.randbits(62) if seed is None else seed
    _show_games(playlist, view, frontend, grid=1, games=games, seed=seed)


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
    for step, seat, reply in stored.replies:
        say(f"Step {step + 1}, seat {seat} said: {reply!r}", stderr=True)
    playlist = Playlist(name=stored.game, game=loaded, contestants=lambda _: Contestants({}, {}))
    Frontend(text=text, record=record, save=save).show(
        playlist, view, lambda index: None if index else iter([[shown]])
    )


@click.command()
@click.argument("game", metavar="GAME|RUN")
@click.argument("players", metavar="[PLAYER]...", nargs=-1)
@click.option(
    "--port",
    default=8000,
    type=click.IntRange(0, 65535),
    show_default=True,
    help="0 takes a free one.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Beyond loopback, the link holds a secret token.",
)
def serve(game: str, players: tuple[str, ...], port: int, host: str) -> None:
    """Serve a page on which people play the PLAYERs or watch them, and print its URL.

    A RUN brings its levels, and its table and curves as it trains.
    """
    api.serve(game, players, host=host, port=port, on_ready=say)


def _match_playlist(
    name: str, game: AnyGame, players: Sequence[str], frontend: Frontend
) -> tuple[Playlist, View]:
    """Load the players, and return a playlist of games between them, and the game's view."""
    game = game_for(game, players)
    view, thread = view_of(game), frontend.game_thread
    ask = thread.ask if thread else partial(prompt_for_action, game, view)
    shared = len(game.spec.seats) > game.spec.teams or type(view).steers is not View.steers

    def make_human() -> Policy:
        has_bot = shared and isinstance(game, Game) and game.scripted
        teammates = load_player(game, "scripted") if has_bot else None
        return HumanPolicy(game, ask, steers=view.steers, teammates=teammates)

    policies, ratings = load_players(game, players, make_human), dict[str, float]()
    for label, player in zip(policies, players, strict=True):
        member, options = split_options(player)
        elo = registry().hook._rating_of(name=member)
        if elo is not None and not {"level", "elo"} & options.keys():
            ratings[label] = elo
    contestants = Contestants(policies, ratings)
    return Playlist(name=name, game=game, contestants=lambda _: contestants), view


def _show_games(
    playlist: Playlist, view: View, frontend: Frontend, *, grid: int, games: int | None, seed: int
) -> None:
    """Show `games` games, `grid` at a time. By default a window goes on until it is closed."""
    total = games or (1 << 60 if frontend.windowed else grid)

    def batch(index: int) -> Batch | None:
        if index * grid >= total:
            return None
        return play_batch(playlist, view, index, size=grid, seed=seed)

    frontend.show(playlist, view, batch)
