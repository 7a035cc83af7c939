"""The commands `match`, `analyze`, `export` and `serve` as functions."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from importlib.util import find_spec
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from arena.contracts.game import AnyGame, action_names
from arena.contracts.learner import Agent
from arena.errors import ArenaError, type_checked
from arena.formats.onnx_metadata import with_metadata
from arena.formats.positions import read_positions
from arena.formats.replay import ReplayWriter
from arena.formats.snapshot import Snapshot
from arena.formats.writing import write_atomically
from arena.play.analysis import Analysis, LineError, Lines, analyse
from arena.play.deals import DealLog
from arena.play.match import (
    MatchReport,
    check_series,
    game_for,
    play_series,
    play_until_decided,
    seated_apart,
    summarise,
)
from arena.play.replays import MAX_FILES, ReplayRecorder
from arena.play.seatings import seatings
from arena.play.sprt import Sprt
from arena.play.summary import replacement_warnings
from arena.play.teaching import teaching_context
from arena.plugins.loading import PlayerLike, Players, build, build_policy, load_game, load_players
from arena.plugins.options import split_options
from arena.plugins.outputs import check_output, check_saved_games
from arena.plugins.registry import registry, split_file
from arena.solving.enumeration import UnsolvableError, sequence_form
from arena.solving.exploitability import exploitability_in
from arena.viewer.text import transcript_at

log = logging.getLogger(__name__)

SNAPSHOT_SUFFIXES = ".msgpack", ".snapshot"
WEB_SUFFIXES = ".wasm", ".html"


@type_checked
def match(
    game: str | AnyGame,
    players: Players,
    *,
    games: int | None = None,
    seed: int = 0,
    opening: int | None = None,
    sprt: tuple[float, float] | None = None,
    save: str | PathLike[str] | None = None,
) -> MatchReport:
    """Play one player a team, in every seating alike, for 1,000 games by default.

    In a game of one team, there may be one player a seat instead.

    A player is a name, a `Policy`, a `function(observation, mask)` of one position, or a torch
    module. In a dict, its key is its name.

    The first `opening` steps of each game are random. By default that happens only between
    deterministic players, who would otherwise repeat one game.

    With `sprt=(elo0, elo1)` it stops once it knows which of the two is the first player's lead,
    or after `games`, by default a million. With `save`, that folder gets a replay of each game;
    or that file gets them all, if its suffix is that of the game's notation, such as .pgn.
    """
    game = load_game(given := game)
    name = given if isinstance(given, str) else game.spec.name
    spec = (game := game_for(game, players)).spec
    test = None if sprt is None else Sprt(elo0=sprt[0], elo1=sprt[1])
    games = (1_000_000 if test else 1000) if games is None else games
    check_series(game, games, opening)
    policies = load_players(game, players)
    if save and (test or games > MAX_FILES):
        raise ArenaError(f"Replays are saved of up to {MAX_FILES:,} games, and not in an SPRT.")
    writer = None
    if save:
        check_output(Path(save), [given, players])
        check_saved_games(Path(save))
        writer = transcript_at(Path(save), game) or ReplayWriter(f"{fspath(save)}/")

    def keep(recorder: ReplayRecorder) -> None:
        assert writer
        for slot in range(len(recorder.lineups)):
            writer.keep(recorder.replay(slot, name, game, {}))

    lineups, log = seatings(spec, list(policies), games, seed), DealLog()
    if test:
        results = play_until_decided(game, policies, test, games, seed, opening, log)
    else:
        results = play_series(
            game,
            policies,
            [lineups],
            games,
            seed,
            opening=opening,
            on_recorded=keep if writer else None,
            log=log,
        )
    report = summarise(spec, list(policies), lineups, results, log)
    return replace(report, sprt=test, warnings=report.warnings + replacement_warnings(policies))


@type_checked
def analyze(
    game: str | AnyGame,
    player: PlayerLike,
    positions: str | PathLike[str] | Sequence[Sequence[int]],
    *,
    seed: int = 0,
) -> list[Analysis]:
    """Ask a player about positions: lists of actions from the start, or a file of them."""
    game = load_game(game)
    lines: Lines
    if isinstance(positions, str | PathLike):
        source, lines = fspath(positions), read_positions(Path(positions), game)
    else:
        source, lines = "Positions", dict(enumerate(map(list, positions), start=1))
    (policy,) = load_players(game, [player]).values()
    try:
        return analyse(game, policy, lines, seed)
    except LineError as error:
        raise ArenaError(f"{source}, {error}") from error


@type_checked
def export(
    player: str | PathLike[str],
    out: str | PathLike[str],
    *,
    game: str | None = None,
    distil: bool = False,
) -> None:
    """Write a trained player to a file, whose suffix says what it is.

    That is .onnx for its network; .wasm for the game and the player as WebAssembly, with a wrapper
    .mjs beside it; .html for a page on which to play it; and any other for a snapshot.

    A mixture is distilled into one network for ONNX, or if `distil` is set. `game` is the game with
    its options. By default it is the run's, or the one that a snapshot names.
    """
    name, options = split_options(fspath(player))
    snapshot: Any = None if split_file(name) else registry().find("opponent", name)
    path = Path(out)
    if not isinstance(snapshot, Snapshot):
        raise ArenaError(
            f"'{name}' is a bot or a player from elsewhere, and has no weights to export."
        )
    for_web = path.suffix.lower() in WEB_SUFFIXES
    if options and not for_web:
        raise ArenaError("Options are not exported. Give them where the file is played.")
    check_output(path, [name, game])
    progress = registry().hook._progress_of(name=name) if for_web and not game else None
    game = progress["game"] if progress else game

    def its_game() -> AnyGame:
        if not game and not registry().entry("environment", snapshot.game["name"]):
            raise ArenaError(
                f"'{name}' must play {snapshot.game['name']!r} to be written this way. Load "
                "that game with --plugin, and name it with --game if it has another name."
            )
        loaded = load_game(game or snapshot.game["name"])
        snapshot.check_game(loaded.spec)
        return loaded

    as_onnx = path.suffix.lower() == ".onnx"
    if len(snapshot.parts) > 1 and (distil or as_onnx):
        snapshot = _distilled(name, snapshot, its_game())
    if for_web:
        from arena.web.exports import export_for_web  # Numba is slow to import

        export_for_web(name, snapshot, options, its_game(), path)
        return
    if not as_onnx:
        write_atomically(path, snapshot.to_bytes())
        if path.suffix.lower() not in SNAPSHOT_SUFFIXES:
            log.warning(
                "%s is an Arena snapshot whatever its name, and only Arena can read it. "
                "For other programs, export to a name that ends in .onnx.",
                path,
            )
        return
    (part,) = snapshot.parts
    trained = build("agent", part.agent, part.settings, Agent)
    agent, weights = trained.distil_for_onnx(its_game, part.weights)
    names: Sequence[Any] = ()
    with nullcontext() if game else suppress(ArenaError):  # the weights alone need no game
        names = (loaded := its_game()).action_names or action_names(loaded, 0)
    write_atomically(path, with_metadata(agent.to_onnx(snapshot.spec(), weights), snapshot, names))


def _distilled(name: str, mixture: Snapshot, game: AnyGame) -> Snapshot:
    """Return one network that plays as a mixture does. It starts as the part with most weight."""
    part = max(mixture.parts, key=lambda each: sum(each.shares.values()))
    agent = build("agent", part.agent, part.settings, Agent)
    teacher = build_policy(name, mixture, {}, game)
    log.info("Distilling a mixture of %d networks into one.", len(mixture.parts))
    weights = agent.distil(game, teaching_context(game, teacher), part.weights)
    single = replace(mixture, parts=[replace(part, weights=weights, shares={}, options={})])
    with suppress(UnsolvableError):
        policies = teacher, build_policy(name, single, {}, game)
        found = (exploitability_in(sequence_form(game), each).exploitability for each in policies)
        log.info("Exploitability: %.4f as a mixture, and %.4f as one network.", *found)
    return single


@type_checked
def serve(
    game: str | PathLike[str] | AnyGame,
    players: Sequence[str | PathLike[str]] = (),
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    on_ready: Callable[[str], None] = print,
) -> None:
    """Serve a page on which people play these players, or watch them, until Ctrl-C.

    A run alone stands for its game and its best. `on_ready` is given the page's URL.
    """
    if not find_spec("aiohttp"):
        raise ArenaError("Serving needs the package aiohttp. Install the `serve` extra.")
    import asyncio  # slow to import

    from arena.web.server import Server
    from arena.web.tables import Club

    game = fspath(game) if isinstance(game, PathLike) else game
    if not players:
        if not (
            isinstance(game, str)
            and (run := registry().hook._progress_of(name=split_options(game)[0]))
        ):
            raise ArenaError("Name a GAME and one or more players, or the folder of a run.")
        game, players = run["game"], [game]
    with closing(Server(host, port)) as server:
        asyncio.run(
            server.serve(
                Club(seated_apart(load_game(game)), [fspath(each) for each in players]), on_ready
            )
        )
