"""What a game's shipped league reaches: `python -m benchmarks.games SCENARIO`."""

import argparse
import tempfile

import arena
import arena_league
from benchmarks.defaults import use_processor_time

# For each scenario: the best's options, its opponents, and the number of games.
RIVALS = {
    "othello": (",simulations=200", ["mcts,simulations=1000"], 200),
    "hex": (",simulations=200", ["mcts,simulations=1000"], 200),
    "go": ("", ["mcts,simulations=1000"], 100),
    "chess": (",simulations=50", ["random"], 40),
    "hearts": ("", ["random"] * 3, 20_000),
    "goofspiel": ("", ["random"], 20_000),
    "fighter": ("", ["scripted"], 1000),
    "football": ("", ["scripted"], 1000),
}


def measure(scenario, folder, **options):
    """Print a run's rating curve, and how its best fares."""
    table = arena_league.run(scenario, out=folder, **options)
    print(f"{scenario}: {table.rounds} rounds, {table.steps:,} steps, {table.seconds:.0f} s")
    for member in sorted(table.members, key=lambda member: member.round):
        print(f"  {member.name}: {member.elo:.0f} Elo ({member.low:.0f} to {member.high:.0f})")
    own, others, games = RIVALS[scenario]
    best = arena.match(table.game, [f"{folder}{own}", *others], games=games).players[0]
    print(
        f"against {others[0]}: {best.score:.3f} ({best.low:.3f} to {best.high:.3f}), "
        f"{best.wins} won, {best.draws} drawn, {best.losses} lost, return {best.mean_return:+.2f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", choices=RIVALS)
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", help="keep the run here")
    parser.add_argument("--minutes", type=float, help="of one core's processor time, on one thread")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = given.out or f"{temporary}/run"
        settings = {"threads": 1 if given.minutes else given.threads}
        if given.minutes:  # compile first, since that would count too
            arena_league.run(
                given.scenario, out=f"{temporary}/warm", minutes=0.01, settings=settings
            )
            use_processor_time()
        measure(given.scenario, folder, seed=given.seed, minutes=given.minutes, settings=settings)
