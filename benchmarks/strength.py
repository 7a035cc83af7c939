"""How strong the `connect4` and `tictactoe` leagues get, for each of three seeds.

`connect4_solved.csv` holds 1,000 positions labelled by the BitBully 0.0.79 solver: for each
column, the mover's result under perfect play (W, D or L; `-` is full). Nothing trains on it.
"""

import argparse
import csv
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count, repeat
from multiprocessing import get_context
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import pyspiel

import arena
from benchmarks.common import arena_json, bare_scenario
from benchmarks.peers import openspiel_mcts_move


def accuracy(player):
    """Return the share of positions in which the player's move keeps the best outcome."""
    with Path(__file__).with_name("connect4_solved.csv").open() as file:
        rows = list(csv.DictReader(file))
    lines = [list(map(int, row["moves"].split())) for row in rows]
    return mean(
        row["outcomes"][found.action] == min(row["outcomes"], key="WDL-".index)
        for row, found in zip(rows, arena.analyze("connect4", player, lines), strict=True)
    )


def score_against_openspiel(player, games):
    """Return the score from the empty board, moving first in half the games, in OpenSpiel."""
    policy, seeds = arena.load_player("connect4", player), count()
    states = [pyspiel.load_game("connect_four").new_initial_state() for _ in range(games)]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        while not all(state.is_terminal() for state in states):
            ours = [s for game, s in enumerate(states) if s.current_player() == game % 2]
            theirs = [s for game, s in enumerate(states) if s.current_player() == 1 - game % 2]
            moves = [
                a.action for a in arena.analyze("connect4", policy, [s.history() for s in ours])
            ]
            moves += pool.map(
                openspiel_mcts_move, [s.history() for s in theirs], repeat(10_000), seeds
            )
            for state, move in zip(ours + theirs, moves, strict=True):
                state.apply_action(move)
    return mean((1 + state.returns()[game % 2]) / 2 for game, state in enumerate(states))


def lost_lines(player):
    """Return how many the player loses of all the tic-tac-toe games that can arise against it."""
    policy, start = arena.load_player("tictactoe", player), pyspiel.load_game("tic_tac_toe")
    lost = 0
    for seat in (0, 1):
        states = [start.new_initial_state()]
        while states:
            if states[0].current_player() == seat:
                found = arena.analyze("tictactoe", policy, [state.history() for state in states])
                states = [
                    state.child(each.action) for state, each in zip(states, found, strict=True)
                ]
            else:
                states = [state.child(move) for state in states for move in state.legal_actions()]
            lost += sum(state.is_terminal() and state.returns()[seat] < 0 for state in states)
            states = [state for state in states if not state.is_terminal()]
    return lost


def connect4(folder, seed, options):
    scenario = bare_scenario(Path(folder).parent, "connect4") if options.default else "connect4"
    flags = "--out", folder, "--seed", seed, "--minutes", options.minutes
    arena_json("league", "run", scenario, *flags, f"--set=threads={options.threads}")
    metrics = {f"accuracy at {n}": accuracy(f"{folder},simulations={n}") for n in (0, 200, 1000)}
    if options.games:
        metrics["against OpenSpiel"] = score_against_openspiel(
            f"{folder},simulations=200", options.games
        )
    return metrics


def tictactoe(folder, seed, options):
    began = time.perf_counter()
    arena_json("league", "run", "tictactoe", "--out", folder, "--seed", seed)
    return {
        "seconds": time.perf_counter() - began,
        "lost lines": lost_lines(folder),
        "lost lines, bare": lost_lines(f"{folder},simulations=0"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["connect4", "tictactoe"])
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--default", action="store_true", help="as if the game had no scenario")
    parser.add_argument("--keep", metavar="DIR", help="keep the runs here")
    options, runs = parser.parse_args(), []
    measure = {"connect4": connect4, "tictactoe": tictactoe}[options.game]
    with TemporaryDirectory() as scratch:
        for seed in options.seeds:
            runs.append(measure(f"{options.keep or scratch}/{options.game}-{seed}", seed, options))
            print(f"seed {seed}:", runs[-1], flush=True)
    print("median:", {key: median(run[key] for run in runs) for key in runs[0]})
