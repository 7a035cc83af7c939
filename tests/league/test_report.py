import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest
import tomli_w

import arena_league
from arena.plugins.registry import registry
from tests.support import SMALL, TOYS

HOSTILE = "<script>alert(1)<\\script> $x^{$ \"'&"
SECTIONS = [
    "Leaderboard",
    "Rating over time",
    "Payoffs",
    "Nash weights",
    "Exploiters",
    "Exploitability",
]
SECTIONS += ["Lineage", "Throughput", "Learning curves", "A sample game", "Scenario"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append((self.tags[-1][0], data))


@pytest.mark.slow
def test_the_page_has_every_part_fetches_nothing_and_keeps_names_as_text(cli):
    member = {
        f"members.{HOSTILE}": {"kind": "main", "steps": 512},
        "evaluation.exploitability": True,
    }
    arena_league.run("kuhn", out="run", rounds=2, settings=SMALL | member)
    cli("league", "report", "run")
    page = Page(Path("run/report.html").read_text())
    assert [text for tag, text in page.texts if tag == "h2"] == SECTIONS
    assert ("td", f"{HOSTILE}-0") in page.texts
    assert not {"script", "link", "iframe"} & {tag for tag, _ in page.tags}
    assert all(
        found["src"].startswith("data:image/png") for tag, found in page.tags if tag == "img"
    )


@pytest.mark.parametrize(
    "game",
    [
        "hide_and_seek",
        pytest.param("highest", marks=pytest.mark.slow),
        pytest.param("pettingzoo:mpe/simple-v3,max_cycles=3", marks=pytest.mark.slow),
    ],
)
def test_roles_three_sides_and_one_team_have_reports(cli, game):
    registry().add_file(TOYS)
    arena_league.run(
        game,
        out="run",
        rounds=1,
        settings={"agent": "dunce", "method": "self_play", "members.main.steps": 64},
    )
    cli("league", "report", "run", "--out", "page.html")  # without the plugin
    assert ("td", "main-0") in [
        (tag, text.partition(" ")[0]) for tag, text in Page(Path("page.html").read_text()).texts
    ]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_five_hundred_members_stay_readable_in_a_browser():
    registry().add_file(TOYS)
    plan = {
        "kind": "main",
        "count": 50,
        "steps": 16,
        "matchmaker": "self",
        "snapshot": {"max_rounds": 1},
    }
    evaluation = {"games": 4, "opponents": 1, "exploitability": False}
    scenario = {
        "game": "kuhn",
        "agent": "dunce",
        "threads": 1,
        "evaluation": evaluation,
        "members": {"m": plan},
    }
    Path("many.toml").write_text(tomli_w.dumps(scenario))
    assert len(arena_league.run("many.toml", out="run", rounds=9).members) == 501
    assert arena_league.report("run").stat().st_size < 2_000_000

    # The page allows no script of its own, so a frame around it takes the measurements.
    Path("probe.html").write_text("""<iframe src="run/report.html" width="1000" onload="
        const page = this.contentDocument, root = page.documentElement;
        document.title = [page.querySelectorAll('#leaderboard tr').length, root.scrollHeight,
            root.scrollWidth - root.clientWidth,
            [...page.images].filter(i => !i.naturalWidth).length]
    "></iframe>""")
    flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --allow-file-access-from-files --user-data-dir=profile"
    flags += " --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *flags.split(), Path("probe.html").resolve().as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    rows, height, overflow, broken = map(int, re.search(r"<title>(.*)</title>", dom)[1].split(","))
    assert (rows, overflow, broken) == (502, 0, 0)
    assert height < 7000


def test_tensorboard_gets_each_round_only_when_asked(monkeypatch):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    arena_league.run("kuhn", out="quiet", rounds=1, settings=SMALL)
    monkeypatch.setenv("ARENA_TENSORBOARD", "1")
    table = arena_league.run("kuhn", out="run", rounds=2, settings=SMALL)
    logged = EventAccumulator("run/tensorboard").Reload()
    elo = next(member.elo for member in table.members if member.name == "main-2")
    assert [event.step for event in logged.Scalars("entropy/main")] == [
        table.steps // 2,
        table.steps,
    ]
    assert logged.Scalars("elo/main")[-1].value == pytest.approx(elo)
    assert not Path("quiet/tensorboard").exists()
