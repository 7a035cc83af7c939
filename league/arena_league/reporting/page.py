"""The page: its frame, its summary, and the order of its sections."""

import io
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from arena import ArenaError, Renderer, load_game
from arena.formats.files import read_text, write_atomically
from arena.formats.replay import Replay
from arena.play.replays import step_through
from arena_league.reporting.markup import Html, image, section, tag
from arena_league.reporting.strength import payoffs, ranking
from arena_league.reporting.training import training
from arena_league.scenario.reading import MAX_BYTES
from arena_league.store.folder import RunFolder
from arena_league.table import Standings
from arena_league.wording import best_of

IN_STRIP = 6
# Even if a name slipped through unescaped, the page could neither run nor fetch anything.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def report(folder: str | os.PathLike[str], out: str | os.PathLike[str] | None = None) -> Path:
    """Write a run's page, by default to `report.html` in its folder, and return where."""
    run = RunFolder(Path(folder))
    standings, path = run.standings(), Path(out) if out else run.path / "report.html"
    scenario = run.scenario()
    spec = run.snapshot(next(iter(scenario.learners))).spec()
    title = f"{standings.game}: {run.path.resolve().name}"
    sections = [
        *ranking(standings),
        *payoffs(run, scenario, spec, standings),
        *training(run, scenario, spec, standings),
        *_sample_game(run),
        section(
            "Scenario",
            "With every default spelt out.",
            tag("div", tag("pre", read_text(run.scenario_file, MAX_BYTES)), class_="scroll"),
            wide=True,
        ),
    ]
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": POLICY}),
        tag("title", title),
        tag("style", Html(Path(__file__).with_name("style.css").read_text(encoding="utf-8"))),
    )
    body = tag("body", tag("h1", title), _summary(standings), tag("main", sections))
    page = "<!doctype html>" + tag("html", head, body, lang="en")
    write_atomically(path, page.encode("utf-8", "replace"))
    return path


def _summary(standings: Standings) -> Html:
    exploitability = standings.exploitability
    facts = {
        "best": best_of(standings),
        "exploitability": "" if exploitability is None else f"{exploitability:.4f}",
        "members": f"{len({member.name for member in standings.members}):,}",
        "rounds": f"{standings.rounds:,}",
        "steps": f"{standings.steps:,}",
        "minutes": f"{standings.seconds / 60:.1f}",
    }
    return tag(
        "dl", (tag("div", tag("dt", key), tag("dd", text)) for key, text in facts.items() if text)
    )


def _sample_game(run: RunFolder) -> Iterator[Html]:
    for path in run.replays()[-1:]:
        try:
            replay = Replay.read(path)
            note = (
                f"Played by {' and '.join(dict.fromkeys(replay.players))}, in replays/{path.name}."
            )
            strip = list(_strip(replay))
        except ArenaError as error:
            note, strip = f"It cannot be drawn here. {error}", []
        yield section("A sample game", note, tag("div", strip, class_="strip"), wide=True)


def _strip(replay: Replay) -> Iterator[Html]:
    if replay.names_code:
        raise ArenaError("A report does not run a game that is a module or a file.")
    game = load_game(replay.game)
    renderer, last = Renderer(game), dict[int, int]()
    shown = np.linspace(0, len(replay.actions), IN_STRIP + 1)[1:].round()
    for step, env in enumerate(step_through(game, replay, drawn=True)):
        if step in shown:
            Image.fromarray(renderer.picture(env, last)).save(file := io.BytesIO(), "PNG")
            yield tag(
                "figure", image(file.getvalue(), f"step {step}"), tag("figcaption", f"step {step}")
            )
        last = {seat: replay.actions[step, seat] for seat in np.flatnonzero(env.acting[0]).tolist()}
