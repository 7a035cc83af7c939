"""Exported modules against the native code: agreement, size, and the time that a move takes."""

import argparse
from pathlib import Path
from shutil import which
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import arena
from tests.arena.web.browsing import agreement, module_games, native_games, untrained

# A game, the games to play, and an agent with its settings. The weights are random.
CASES = {
    "connect4": (20, "alphazero", {"width": 160}),
    "othello": (2, "value", {"play_simulations": 200}),
    "chess": (1, "alphazero", {"network": "mobilenet", "width": 32, "depth": 4}),
    "leduc": (100, "alphazero", {"play_simulations": 50}),
    "hearts": (4, "ppo", {"recurrent": True}),
    "go": (2, "dqn", {}),
    "football": (1, "ppo", {"scale_inputs": True}),
    "air_hockey": (4, "sac", {}),
}


# Plays at random, and times each move from the click until the reply is drawn.
PLAY = """async () => {
  const times = [], frame = () => new Promise(requestAnimationFrame);
  const status = () => document.querySelector("#status").textContent;
  while (times.length < 60) {
    const moves = document.querySelectorAll("#named button"), began = performance.now();
    (moves[Math.floor(Math.random() * moves.length)] ?? again).click();
    do await frame(); while (status().endsWith("to move"));
    times.push(performance.now() - began);
  }
  return times;
}"""


def time_page(path):
    """Print how long an exported page of a board game takes to reply in Chromium."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=which("chromium"), args=["--no-sandbox"]
        )
        (page := browser.new_page()).goto(path.resolve().as_uri())
        page.wait_for_selector("text=Your move")
        times = page.evaluate(PLAY)
    size = path.stat().st_size // 1000
    print(f"{size} KB; replies: median {median(times):.0f} ms, slowest {max(times):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(CASES))
    parser.add_argument("--page", type=Path, help="time this exported page instead")
    if (given := parser.parse_args()).page:
        time_page(given.page)
        return
    for name in given.games:
        games, agent, settings = CASES[name]
        with TemporaryDirectory() as folder:
            player = untrained(Path(folder, "player"), name, agent, **settings)
            arena.export(player, path := Path(folder, "game.wasm"))
            native, module = native_games(arena.load_game(name), player, games), path.read_bytes()
        exported = module_games(module, native)
        seconds = [step["seconds"] for each in exported for step in each["steps"]]
        same = ", ".join(f"{k} {v:.1%}" for k, v in agreement(native, exported).items())
        print(
            f"{name}, {agent}: {len(module) // 1000} KB, {len(seconds)} steps of "
            f"{1000 * median(seconds):.2f} ms; the same {same}",
            flush=True,
        )


if __name__ == "__main__":
    main()
