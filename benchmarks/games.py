"""What a game's shipped league reaches: `python -m benchmarks.games SCENARIO`."""

import argparse
import json
import tempfile
from pathlib import Path

import arena
import arena_league
from arena_league.scenario.overrides import parse_setting
from benchmarks.common import use_processor_time

# For each scenario: the best's options, the games against each opponent, and the matches' keywords.
RIVALS = {
    "othello": (",simulations=200", {"mcts,simulations=1000": 200}, {}),
    "hex": (",simulations=200", {"mcts,simulations=1000": 200}, {}),
    "go": ("", {"mcts,simulations=1000": 100, "gtp,level=10": 40}, {"opening": 2}),
    "chess": (
        "",
        {"uci,elo=1500,nodes=20000": 100, "uci,elo=1900,nodes=20000": 50},
        {"opening": 2},
    ),
    "hearts": ("", {"random": 20_000}, {}),
    "goofspiel": ("", {"random": 20_000}, {}),
    "fighter": ("", {"scripted": 1000}, {}),
    "football": ("", {"scripted": 1000}, {}),
    "air_hockey": ("", {"scripted": 1000}, {}),
}


def measure(scenario, folder, **options):
    """Print a run's rating curve and how its best fares. The curve is also kept in the run."""
    seconds = {0: 0.0}
    table = arena_league.run(
        scenario, out=folder, on_round=lambda t: seconds.update({t.rounds: t.seconds}), **options
    )
    print(f"{scenario}: {table.rounds} rounds, {table.steps:,} steps, {table.seconds:.0f} s")
    members = sorted(table.members, key=lambda member: member.round)
    curve = [(m.name, m.kind, seconds.get(m.round, 0), m.elo, m.low, m.high) for m in members]
    Path(folder, "curve.json").write_text(json.dumps(curve))
    own, rivals, keywords = RIVALS[scenario]
    others = arena.load_game(table.game).spec.teams - 1
    for rival, games in rivals.items():
        players = [f"{folder}{own}", *[rival] * others]
        best = arena.match(table.game, players, games=games, **keywords).players[0]
        print(
            f"against {rival}: {best.score:.3f} ({best.low:.3f} to {best.high:.3f}), "
            f"{best.wins} won, {best.draws} drawn, {best.losses} lost",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", choices=RIVALS)
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", help="keep the run here")
    parser.add_argument("--minutes", type=float, help="of one core's processor time, on one thread")
    parser.add_argument("--set", action="append", default=[], type=parse_setting)
    given = parser.parse_args()
    settings = {"threads": 1 if given.minutes else given.threads, **dict(given.set)}
    with tempfile.TemporaryDirectory() as temporary:
        folder = given.out or f"{temporary}/run"
        if given.minutes:
            use_processor_time(given.scenario, settings)
        measure(given.scenario, folder, seed=given.seed, minutes=given.minutes, settings=settings)
