"""Plots strength against training time, from runs that `benchmarks.games --out` kept."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure


def draw(axes, run):
    """Draw the main's Elo with its 95% interval, and a level for each anchor."""
    members = json.loads(Path(run, "curve.json").read_text())
    mains = [(seconds / 60, *elo) for _, kind, seconds, *elo in members if kind == "main"]
    minutes, elo, low, high = zip(*(row for row in mains if row[1] is not None), strict=True)
    axes.fill_between(minutes, low, high, alpha=0.2, linewidth=0)
    axes.plot(minutes, elo, marker="o", markersize=3)
    for name, kind, _, level, *_ in members:
        if kind == "anchor":
            axes.axhline(level, color="grey", linestyle=":", linewidth=1)
            axes.annotate(name, (minutes[-1], level), ha="right", va="bottom", color="dimgrey")
    axes.set(title=Path(run).name, xlabel="minutes on one core")
    axes.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--out", default="docs/images/strength.png")
    given = parser.parse_args()
    figure = Figure(figsize=(3.4 * len(given.runs), 3), layout="constrained")
    for axes, run in zip(
        figure.subplots(1, len(given.runs), squeeze=False)[0], given.runs, strict=True
    ):
        draw(axes, run)
    figure.supylabel("Elo", size="medium")
    figure.savefig(given.out, dpi=100)
