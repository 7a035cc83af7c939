"""The speed of exact exploitability beside OpenSpiel's, and of rating a million games."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyspiel
from open_spiel.python.algorithms.exploitability import exploitability as python_exploitability
from open_spiel.python.policy import python_policy_to_pyspiel_policy

import arena
from arena.solving.enumeration import sequence_form
from arena.solving.exploitability import exploitability_in
from arena_agents.ppo.agent import PPO
from benchmarks.common import rate_of, with_peak_memory
from benchmarks.peers import as_openspiel_policy

PLAYERS, GAMES = 1000, 1_000_000
LAYOUTS = {
    "results.csv": ("first,second,result\n", "Player {0},Player {1},{2}\n"),
    "results.pgn": (
        "",
        '[Event "Test"]\n[Site "?"]\n[Date "????.??.??"]\n[Round "1"]\n[White "Player {0}"]\n'
        '[Black "Player {1}"]\n[Result "{2}"]\n\n1. e4 e5 2. Nf3 Nc6 3. Bb5 a6 {2}\n\n',
    ),
}


def exploitability(name):
    """Print the times. Arena's includes its network; OpenSpiel's C++ is handed a finished table."""
    game = arena.load_game(name)
    policy, form = PPO().player(PPO().learner(game, 0).weights())(game), sequence_form(game)
    table = as_openspiel_policy(game, policy)
    native = python_policy_to_pyspiel_policy(table)
    ours = rate_of(lambda: exploitability_in(form, policy).exact, 1)
    theirs = rate_of(lambda: pyspiel.exploitability(table.game, native) > 0, 1)
    in_python = rate_of(lambda: python_exploitability(table.game, table) > 0, 1)
    print(
        f"{name}: {1e3 / ours:.3f} ms; {ours / theirs:.1f}x OpenSpiel C++ ({1e3 / theirs:.3f} ms), "
        f"{ours / in_python:.1f}x its Python ({1e3 / in_python:.1f} ms)"
    )


def rating(folder):
    generator = np.random.default_rng(0)
    strengths, first = generator.normal(size=PLAYERS), generator.integers(PLAYERS, size=GAMES)
    second = (first + generator.integers(1, PLAYERS, size=GAMES)) % PLAYERS
    leads = strengths[first] - strengths[second] + generator.logistic(size=GAMES)
    results = np.array(["0-1", "1/2-1/2", "1-0"])[np.digitize(leads, (-0.5, 0.5))]
    for name, (header, game) in LAYOUTS.items():
        with Path(folder, name).open("w") as file:
            file.write(header)
            file.writelines(map(game.format, first, second, results))
        board, seconds, memory = with_peak_memory("rate", Path(folder, name))
        print(f"{name}: {len(board['members'])} players in {seconds:.1f} s and {memory:.2f} GB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        rating(scratch)
    exploitability("kuhn")
    exploitability("leduc")
