"""The `ipd` scenario over five seeds: each player's mean return a round, against each other."""

import tempfile

import numpy as np

import arena
import arena_league

SEEDS, ROUNDS = range(5), 50
BOTS = "tit_for_tat", "grim", "pavlov", "always_cooperate", "always_defect"


def row(own, partner):
    """Return a player's mean returns against its training partner, and then against each bot."""
    reports = [arena.match("ipd", [own, other], games=200, opening=0) for other in (partner, *BOTS)]
    return [report.players[0].mean_return / ROUNDS for report in reports]


if __name__ == "__main__":
    rows = {"loqa": [], "ppo": []}
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as run:
            arena_league.run("ipd", out=run, seed=seed, rounds=12, settings={"schedule_rounds": 12})
            rows["loqa"].append(row(f"{run}@loqa", f"{run}@loqa"))
            rows["ppo"].append(row(f"{run}@ppo_1", f"{run}@ppo_2"))
    rows |= {bot: [row(bot, bot)] for bot in BOTS}
    print("player | partner |", " | ".join(BOTS))
    for name, seeds in rows.items():
        cells = [
            f"{c.min():.2f} to {c.max():.2f}" if len(c) > 1 else f"{c[0]:.2f}"
            for c in np.transpose(seeds)
        ]
        print(name, "|", " | ".join(cells))
