"""The commands that take players: `arena match`, `arena analyze` and `arena export`."""

from collections.abc import Iterator
from pathlib import Path

import click

from arena import api
from arena.cli.output import console, json_option, print_json, say, say_columns, showing_work, table
from arena.cli.seats import print_by_seat
from arena.contracts.game import action_names
from arena.play.analysis import Analysis
from arena.play.match import MatchReport
from arena.plugins.loading import load_game

ACTIONS_SHOWN = 7  # of each position that is analysed, the likeliest first


@click.command()
@click.argument("game")
@click.argument("players", metavar="PLAYER...", nargs=-1, required=True)
@click.option("--games", type=int, help="[default: 1,000, or with --sprt at most 1,000,000]")
@click.option("--seed", default=0, show_default=True, help="The same seed plays the same games.")
@click.option(
    "--opening",
    type=int,
    help="Random steps that open each game.  [default: a few, between deterministic players]",
)
@click.option(
    "--sprt",
    type=(float, float),
    metavar="ELO0 ELO1",
    help="Stop once it is clear which of these is the first player's lead (5% errors each way).",
)
@click.option(
    "--save",
    metavar="DIR",
    help="Keep a replay of each game in this folder, or chess in a FILE.pgn.",
)
@json_option
def match(
    game: str,
    players: tuple[str, ...],
    games: int | None,
    seed: int,
    opening: int | None,
    sprt: tuple[float, float] | None,
    save: str | None,
    as_json: bool,
) -> None:
    """Play games between players, one a team, in every seating alike.

    A PLAYER is a bot, a snapshot file, a run folder (its best) or RUN@MEMBER. Options follow a
    GAME or a PLAYER after commas: rps,rounds=5 or runs/connect4,temperature=1.
    """
    report = api.match(game, players, games=games, seed=seed, opening=opening, sprt=sprt, save=save)
    if as_json:
        print_json(report.to_json())
        return
    headings = ["player", "wins", "draws", "losses", "score", "95% interval", "mean return"]
    rows = [
        [
            *(player.name, player.wins, player.draws, player.losses),
            f"{player.score:.3f}",
            f"{player.low:.3f} to {player.high:.3f}",
            f"{player.mean_return:+.3f}",
        ]
        for player in report.players
    ]
    console().print(table(headings, rows))
    if len(report.players) > 1:
        say("")
        print_by_seat(report.by_seat)
    for note in _match_notes(report):
        say(note)
    if test := report.sprt:
        verdict = {
            "H1": f"H1 accepted: the lead is {test.elo1:g} Elo rather than {test.elo0:g}",
            "H0": f"H0 accepted: the lead is {test.elo0:g} Elo rather than {test.elo1:g}",
            None: "Undecided",
        }[test.accepted]
        bounds = f"{test.lower:.2f} to {test.upper:.2f}"
        say(f"{verdict}, after {report.games:,} games (LLR {test.llr:.2f}, bounds {bounds}).")


def _match_notes(report: MatchReport) -> Iterator[str]:
    """Yield the lines on repeated games and cut games, and the warnings."""
    distinct = f"{report.distinct_games} distinct games in {report.games}"
    if report.samples < report.games:
        yield f"{distinct}; the intervals count those."
    elif 2 * report.distinct_games <= report.games:
        yield f"{distinct}; the repeats came by chance, so the intervals count them too."
    if report.cut and all(warning["kind"] != "cut" for warning in report.warnings):
        yield f"Cut at the step limit: {report.cut:,} of {report.games:,} games."
    yield from (warning["message"] for warning in report.warnings)


@click.command()
@click.argument("game")
@click.argument("player")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--seed", default=0, show_default=True, help="Decides the game's chance, if any.")
@json_option
def analyze(game: str, player: str, file: Path, seed: int, as_json: bool) -> None:
    """Show a player's action, probabilities and value for each position in FILE.

    A position is a line of actions from the start of the game, by number or by name, split by
    spaces. The line `start` is the opening position. Blank lines and # comments are skipped.
    """
    loaded = load_game(game)
    positions = api.analyze(loaded, player, file, seed=seed)
    if as_json:
        from pydantic_core import to_json  # ten times as fast as `json`, with an indent

        click.echo(to_json({"positions": positions}, indent=2, inf_nan_mode="null"))
        return
    names = [action_names(loaded, seat) for seat in range(len(loaded.spec.seats))]
    rows = [_analysis_row(position, names[position.seat]) for position in positions]
    say_columns(["line", "seat", "action", "value", "probabilities"], rows)


def _analysis_row(position: Analysis, names: tuple[str, ...]) -> list[object]:
    likeliest = sorted(zip(position.probabilities, names, strict=True), key=lambda each: -each[0])
    probs = [f"{name}: {prob:.0%}" for prob, name in likeliest[:ACTIONS_SHOWN] if prob >= 0.005]
    value = "" if position.value is None else f"{position.value:+.2f}"
    return [position.line, position.seat, names[position.action], value, "  ".join(probs)]


@click.command()
@click.argument("player")
@click.option(
    "--out", metavar="FILE", required=True, type=click.Path(dir_okay=False, path_type=Path)
)
@click.option("--game", help="The game with its options, if it is not the player's own.")
@click.option("--distil", is_flag=True, help="Make a mixture one network, as ONNX always does.")
def export(player: str, out: Path, game: str | None, distil: bool) -> None:
    """Write a trained PLAYER to a FILE, whose suffix says what it is.

    .html is a page on which to play it, .wasm the game and the player as WebAssembly, and .onnx
    its network. Any other file is a snapshot.
    """
    with showing_work("Exporting"):
        api.export(player, out, game=game, distil=distil)
    kinds = {
        ".html": "a page that needs nothing else",
        ".onnx": "an ONNX model",
        ".wasm": f"a WebAssembly module, and its wrapper {out.with_suffix('.mjs')}",
    }
    say(f"Wrote {out}, {kinds.get(out.suffix.lower(), 'a snapshot')}.")
