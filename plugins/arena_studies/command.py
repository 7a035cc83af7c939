"""The command `arena study`."""

import json
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from arena import ArenaError, suggest
from arena_studies import FINDINGS


@click.command()
@click.argument("name", required=False)
@click.option(
    "--minutes",
    type=click.FloatRange(0, 1e5, min_open=True),
    default=3.0,
    show_default=True,
    help="Of training, in all.",
)
@click.option(
    "--seeds",
    type=click.IntRange(1, 1000),
    default=3,
    show_default=True,
    help="That share the time.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def study(name: str | None, minutes: float, seeds: int, as_json: bool) -> None:
    """Test a paper's finding, and draw the result in study-NAME.png. With no NAME, list them."""
    if name is None:
        lines = (f"{each:16} {finding}" for each, finding in FINDINGS.items())
        click.echo(json.dumps({"studies": FINDINGS}, indent=2) if as_json else "\n".join(lines))
        return
    if (name := name.strip().lower().replace("-", "_")) not in FINDINGS:
        raise ArenaError(f"There is no study '{name:.40}'. {suggest(name, FINDINGS)}")
    from arena_studies.experiment import Trial  # slow to import

    chosen, trials = import_module(f"arena_studies.{name}").STUDY, []
    with TemporaryDirectory() as folder:
        for seed in range(seeds):
            trials.append(chosen.run(Trial(name, seed, minutes / seeds, Path(folder))))
            click.echo(f"Seed {seed + 1} of {seeds} is done.", err=True)
    result = {"name": name, "finding": FINDINGS[name], "plot": f"study-{name}.png"}
    result |= chosen.summarise(trials)
    click.echo(json.dumps(result, indent=2) if as_json else _as_text(result))
    _plot(result)


def _with_interval(each: dict[str, Any]) -> str:
    ends = "" if each["low"] is None else f" ({each['low']:.3g} to {each['high']:.3g})"
    return f"{each['mean']:.3g}{ends}"


def _as_text(result: dict[str, Any]) -> str:
    return "\n".join(
        [
            f"The paper: {result['paper']}",
            f"Scaled down: {result['scaled_down']}",
            f"\nOurs, {result['measure']}, with 95% intervals over the seeds:",
            *(f"  {each['name']:32} {_with_interval(each)}" for each in result["methods"]),
            "",
            *(
                f"{each['verdict']}: '{each['higher']}' over '{each['lower']}', by "
                f"{_with_interval(each)}"
                for each in result["claims"]
            ),
            f"The plot is in {result['plot']}.",
        ]
    )


def _plot(result: dict[str, Any]) -> None:
    from matplotlib.figure import Figure  # slow to import

    methods = result["methods"]
    figure = Figure(figsize=(7, 1.4 + 0.4 * len(methods)), layout="constrained")
    axes = figure.subplots()
    for row, each in enumerate(methods):
        reach = 0 if each["low"] is None else each["mean"] - each["low"]
        axes.barh(row, each["mean"], 0.6, xerr=reach, color="#9ecae9", ecolor="#555555")
        axes.plot(each["seeds"], [row] * len(each["seeds"]), "o", color="#0b4f86", markersize=4)
    axes.set_yticks(range(len(methods)), [each["name"] for each in methods])
    axes.set(title=result["name"], xlabel=f"{result['measure']}; a dot for each seed")
    axes.invert_yaxis()
    try:
        figure.savefig(result["plot"], dpi=110)
    except OSError as error:
        raise ArenaError(f"Cannot write {result['plot']}: {error.strerror}.") from error
