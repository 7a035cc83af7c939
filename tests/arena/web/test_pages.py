"""Both kinds of page in Chromium, with a mouse and keys, and by touch at a phone's width."""

import shutil
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import arena
from arena.web.module import build_module
from arena.web.page import offline_page
from tests.arena.web.browsing import needs_chromium, serving
from tests.arena.web.test_exports import Fixed
from tests.league.runs import run
from tests.support import ARENA

pytestmark = [needs_chromium, pytest.mark.slow]
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
ORANGE, BLUE = [230, 159, 0], [86, 180, 233]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def visit():
    """Open a page, which must raise no error, fetch nothing and fit its window's width."""

    @contextmanager
    def opened(url, **device):
        page, faults = browser.new_page(**device), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type != "error" or faults.append(message.text))
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        page.goto(url)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        page.close()
        assert faults == []

    with sync_playwright() as playwright:
        flags = ["--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield opened


def spot(page, size, x, y):
    """Return the place on the board's element of a point in the view's units."""
    box = page.locator("#board").bounding_box()
    scale = min(box["width"] / size[0], box["height"] / size[1])
    return {
        "x": box["width"] / 2 + scale * (x - size[0] / 2),
        "y": box["height"] / 2 + scale * (y - size[1] / 2),
    }


def colour_at(page, place):
    script = "(c, p) => [...c.getContext('2d').getImageData(p.x, p.y, 1, 1).data].slice(0, 3)"
    return page.locator("#board").evaluate(script, place)


def written(game):
    Path("page.html").write_text(
        offline_page(game, build_module(game, {"agent": Fixed(6)}), ["agent"])
    )
    return Path("page.html").resolve().as_uri()


def test_connect_four_is_won_offline_by_touch_click_key_and_name(visit):
    with visit(written(arena.load_game("connect4")), **PHONE) as page:
        status, size = page.locator("#status"), (7.4, 6.9)
        for move in (
            lambda: page.locator("#board").tap(position=spot(page, size, 0.7, 3)),
            lambda: page.locator("#board").click(position=spot(page, size, 1.7, 1)),
            lambda: page.keyboard.press("2"),
            lambda: (page.click("#named summary"), page.click("#named button:text-is('3')")),
        ):
            expect(status).to_have_text("Your move")
            move()
        expect(status).to_have_text("You win: four in a row")
        bottom = [
            colour_at(page, spot(page, size, column + 0.9, 5.7)) for column in (0, 1, 2, 3, 6)
        ]
        assert bottom == [ORANGE] * 4 + [BLUE]
        page.click("text=Rematch")
        expect(page.locator("#last")).to_have_text("Agent played 6")
        assert page.inner_text("#sides").split() == ["Agent", "0", "You", "1"]


class Awkward(arena.View):
    size = 1, 1

    def draw(self, canvas, scene):
        canvas.text(Path(__file__).name, (0, 0), 1)

    def text(self, scene):
        return ""


def test_a_view_that_cannot_run_gives_way_to_a_plain_board_and_names_stay_text(visit):
    names = [f"</script><img src=x onerror=alert({n})>" for n in range(7)]
    game = replace(arena.load_game("connect4"), view=Awkward, action_names=names)
    with visit(written(game)) as page:
        expect(page.locator("#help")).to_contain_text("own view cannot run here: it needs Path.")
        page.locator("#board").click(position=spot(page, (7.4, 6.4), 3.7, 1))
        expect(page.locator("#last")).to_have_text(f"Agent played {names[6]}")
        assert colour_at(page, spot(page, (7.4, 6.4), 3.9, 5.7)) == ORANGE


def test_a_served_fight_waits_for_a_touch_and_then_runs(visit):
    with serving("fighter", "scripted") as url, visit(url, **PHONE) as page:
        expect(page.locator("#status")).to_have_text("Touch, click or press a key to start")
        assert page.locator("#pad button").all_inner_texts()[4:] == [
            "fireball",
            "light",
            "heavy",
            "block_high",
            "throw",
        ]
        bar = spot(page, (800, 540), 30, 40)
        assert colour_at(page, bar) == ORANGE
        page.tap("#pad button:text-is('light')")
        script = "p => board.getContext('2d').getImageData(p.x, p.y, 1, 1).data[0] < 99"
        page.wait_for_function(f"() => ({script})({bar})", timeout=60_000)  # it has been hit


def test_a_run_is_served_with_its_levels_and_follows_training(visit, cli):
    run("run", 1)
    command = [*ARENA, "serve", "run", "--port", "0"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            with visit(process.stdout.readline().strip()) as page:
                expect(page.locator("#opponent option")).to_have_text(["easy", "medium", "hard"])
                expect(page.locator("#run")).to_contain_text("Round 1,")
                cli("league", "resume", "run", "--rounds", 2)
                expect(page.locator("#run")).to_contain_text("Round 2,")
                page.click("#hint")
                expect(page.locator("#last")).to_contain_text("Hint: ")
                page.keyboard.press("Enter")
                expect(page.locator("#last")).to_contain_text("hard played")
                page.select_option("#team", label="watch")
                expect(page.locator("#again")).to_have_text("Rematch")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
