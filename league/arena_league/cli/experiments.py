"""The commands that set runs side by side: `compare` and `sweep`."""

import signal
from pathlib import Path
from typing import Any

import click

import arena_league
from arena import ArenaError
from arena.cli.output import (
    console,
    device_option,
    json_option,
    print_json,
    say,
    showing_work,
    table,
)
from arena_league.cli.display import COUNT

SCALES = {
    "cross-play": "points against the best of every other run",
    "anchors": "points against the anchors",
    "exploitability": "exploitability, with its sign turned",
    "return": "the mean return of one seat",
}
DECISIONS = {
    "better": "{first} is better; no more seeds are needed",
    "worse": "{second} is better; no more seeds are needed",
    "equal": "no difference was found, and it is time to stop; that does not prove them equal",
    "more_seeds": "more seeds are needed; look again with {seeds_wanted} on each side",
}
SATURATED = 0.97  # points against the anchors, above which they tell players apart badly
NEXT_GROUP = "\0"  # no path holds it


class ListsCommand(click.Command):
    """Lets `--against` and `--group` take every folder up to the next option, as `*` gives them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        expanded, flag = list[str](), ""
        for word in args:
            if word.startswith("-"):
                flag = word.partition("=")[0]
                expanded += ["--group", NEXT_GROUP] * (flag == "--group")
            elif flag in ("--against", "--group") and expanded[-1] != flag:
                expanded.append(flag)
            expanded.append(word)
        return super().parse_args(ctx, expanded)


@click.command(cls=ListsCommand)
@click.argument("runs", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--against",
    metavar="DIR...",
    multiple=True,
    type=click.Path(path_type=Path),
    help="The second set of runs.",
)
@click.option("--group", metavar="DIR...", multiple=True, help="One more set. May be repeated.")
@click.option("--anchor", metavar="PLAYER", multiple=True, help="Score against these players.")
@click.option("--exploitability", is_flag=True, help="Score by exact exploitability.")
@click.option("--games", default=200, show_default=True, help="For each pair of players.")
@click.option("--seed", default=0, show_default=True, help="Of the games and of AdaStop's test.")
@json_option
def compare(
    runs: tuple[Path, ...],
    against: tuple[Path, ...],
    group: tuple[str, ...],
    anchor: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Compare sets of runs, a seed each, and say whether more seeds are needed.

    Without --against or --group, each DIR is a folder that holds one set, or DIR is a whole sweep.

    By default each run's best is scored against the best of all the other runs. A game of
    one team, and a league that goes by return, is scored by its mean return.
    """
    groups: list[list[str]] = []
    for word in group:
        if word == NEXT_GROUP:
            groups.append([])
        else:
            groups[-1].append(word)
    found = arena_league.compare(runs, against, groups=groups, anchors=anchor, **options)
    if as_json:
        print_json(found.to_json())
        return
    rows = [
        [side["name"], run["folder"], run["game"], f"{run['score']:.4f}"]
        for side in found.groups
        for run in side["runs"]
    ]
    console().print(table(["set", "run", "game", "score"], rows, left=3))
    say(f"\nA score is {SCALES[found.scale]}. Intervals are 95%.")
    for side in found.groups:
        say(f"Interquartile mean of {_set(side['name'])}: {_interval(side['iqm'])}.")
    for pair in found.pairs:
        names = {key: _set(pair[key]) for key in ("first", "second")}
        who = "a run of {first} beats one of {second}".format(**names)
        who = "a first run beats a second" if pair["second"] == "second" else who
        say(f"Chance that {who}: {_interval(pair['probability_of_improvement'])}.")
        for verdict in pair["adastop"]:
            decision = DECISIONS[verdict["decision"]].format(**verdict, **names)
            say(f"AdaStop on {verdict['game']}: {decision}.")
    for matrix in found.cross_play:
        _print_cross_play(matrix)
    for warning in found.warnings:
        say(warning["message"])


def _set(name: str) -> str:
    return f"the {name} set" if name in ("first", "second") else name


def _interval(interval: dict[str, Any]) -> str:
    if interval["low"] is None:
        return f"{interval['value']:.4f} (one run gives no interval)"
    return f"{interval['value']:.4f} ({interval['low']:.4f} to {interval['high']:.4f})"


def _print_cross_play(matrix: dict[str, Any]) -> None:
    numbers = [str(number + 1) for number in range(len(matrix["runs"]))]
    rows = [
        [f"{number}: {run}", *(f"{each:.2f}" for each in returns)]
        for number, run, returns in zip(numbers, matrix["runs"], matrix["returns"], strict=True)
    ]
    say("\nCross-play: the mean return when two runs' bests are partners.")
    console().print(table(["run", *numbers], rows))


@click.command()
@click.argument("scenario")
@click.option(
    "--grid",
    "axes",
    metavar="KEY=A,B",
    multiple=True,
    help="The values of a key to try. With --search, also KEY=LOW..HIGH. May be repeated.",
)
@click.option("--seeds", default=3, show_default=True, help="For each setting.")
@click.option("--out", metavar="DIR", required=True, type=click.Path(path_type=Path))
@click.option("--set", "changes", metavar="KEY=VALUE", multiple=True, help="For all the runs.")
@click.option("--minutes", type=float, help="Each run's budget.")
@click.option("--rounds", type=int, help="Or this.")
@click.option("--steps", type=COUNT, help="Or this.")
@click.option(
    "--search",
    metavar="[TRIALS]",
    type=int,
    is_flag=False,
    flag_value=20,
    help="Let Optuna choose the settings, in 20 trials unless told, and report its winner.",
)
@click.option("--tuning-seeds", default=2, show_default=True, help="For each trial of --search.")
@click.option("--anchor", "anchors", metavar="PLAYER", multiple=True, help="Score against these.")
@click.option("--exploitability", is_flag=True, help="Score by exact exploitability.")
@click.option("--games", default=200, show_default=True, help="Against each anchor.")
@device_option
@click.option("--workers", type=int, help="Train this many runs at once.  [default: 1]")
@click.option("--ray", metavar="ADDRESS", help="Train the runs on Ray. `local` starts a cluster.")
@click.option("--allow-programs", is_flag=True, help="Let anchors such as uci start programs.")
@json_option
def sweep(
    scenario: str, axes: tuple[str, ...], changes: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Train SCENARIO with each setting of a grid on several seeds, and score the runs alike.

    The same command again resumes it, and may add values or seeds.
    """
    from arena_league.scenario.overrides import parse_setting  # slow to import
    from arena_league.sweeps.grid import parse_axis

    if len(grid := dict(map(parse_axis, axes))) < len(axes):
        raise ArenaError("Give each key of --grid once, with all its values: KEY=A,B.")
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with showing_work("Sweeping"):
            settings = dict(map(parse_setting, changes))
            found = arena_league.sweep(scenario, grid=grid, settings=settings, **options)
    except KeyboardInterrupt:
        say("To carry on, give the same command again.", stderr=True)
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
    if as_json:
        print_json(found.to_json())
    else:
        _print_sweep(found)


def _print_sweep(found: Any) -> None:
    if found.trials:
        tuned = max(trial["score"] for trial in found.trials)
        say(f"The best of {len(found.trials)} trials had {tuned:.4f} in tuning. On new seeds:\n")
    rows = [
        [
            each["name"],
            f"{each['score']:.4f}",
            "" if each["low"] is None else f"{each['low']:.4f} to {each['high']:.4f}",
            " ".join(f"{run['score']:.3f}" for run in each["runs"]),
        ]
        for each in found.settings
    ]
    console().print(table(["setting", "score", "95% interval", "by seed"], rows))
    say(f"\nA score is {SCALES[found.scale]}, as the interquartile mean over the seeds.")
    if found.scale == "anchors" and sum(e["score"] > SATURATED for e in found.settings) > 1:
        say("These anchors are too weak to tell the best apart. Run it again with --anchor PLAYER.")
    if found.cross_play:
        _print_cross_play(found.cross_play)
    say(f"The curves are in {found.folder / 'curves.png'}, and each run in results.csv beside it.")
