"""Exported modules against the native code: agreement, size, and the time that a move takes."""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(CASES))
    for name in parser.parse_args().games:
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
