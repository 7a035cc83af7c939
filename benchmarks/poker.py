"""The exploitability that the poker scenarios reach, and that each league method reaches."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from tempfile import TemporaryDirectory

import arena_league

# Methods that average or mix their snapshots want each to be a sharp response.
RESPONSE = {"agent.entropy": 0.02, "agent.learning_rate": 2e-3}
PLAIN = {"agent.optimiser": "adam", "agent.entropy": [0.2, 0.04], "agent.minibatch": 2048}
PLAIN |= dict.fromkeys(("agent.kl", "agent.magnet", "agent.barrier"), 0)
PLAIN |= {"agent.learning_rate": [2e-3, 1e-4]}
METHODS = {
    "the leduc scenario": {},
    "self-play, plain PPO": {"method": "self_play", **PLAIN},
    "independent PPO": {"method": "independent", **PLAIN},
    "fictitious self-play": {"method": "fictitious", **PLAIN, **RESPONSE},
    "PSRO, Nash": {"method": "psro", **PLAIN, **RESPONSE},
    "PSRO, alpha-rank": {"method": "psro_alpha_rank", **PLAIN, **RESPONSE},
    "AlphaStar league": {"method": "alphastar", "best": "latest", **PLAIN},
}


def exploitability(game, minutes, seed, changes):
    with TemporaryDirectory() as folder:
        table = arena_league.run(game, out=folder, minutes=minutes, seed=seed, settings=changes)
    return table.exploitability


def show(name, found):
    print(
        f"{name}: median {median(found):.4f}, from {min(found):.4f} to {max(found):.4f}", flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["kuhn", "leduc", "methods"])
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--threads", type=int, default=0)
    options = parser.parse_args()
    if options.what == "methods":
        with ProcessPoolExecutor(2) as pool:  # two runs at a time, on a core each
            pending = {
                name: [
                    pool.submit(
                        exploitability,
                        "leduc",
                        options.minutes or 0.25,
                        seed,
                        changes | {"threads": 1},
                    )
                    for seed in range(options.seeds or 5)
                ]
                for name, changes in METHODS.items()
            }
            for name, runs in pending.items():
                show(name, [run.result() for run in runs])
    else:
        minutes = options.minutes or {"kuhn": 1, "leduc": 5}[options.what]
        seeds = range(options.seeds or 3)
        show(
            options.what,
            [
                exploitability(options.what, minutes, seed, {"threads": options.threads})
                for seed in seeds
            ],
        )
