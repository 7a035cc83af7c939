"""Each baseline's score against `random` after self-play on default settings."""

import argparse
from tempfile import TemporaryDirectory

import arena
import arena_league

# A shipped scenario, whose reward terms and curriculum stay, and the agent that replaces its own.
CASES = {
    "dqn": ("connect4", "dqn"),
    "qmix": ("football", "qmix"),
    "vdn": ("football", "qmix,mixer=vdn"),
    "sac": ("air_hockey", "sac"),
    "dsac": ("air_hockey", "sac,distributional=true"),
    "discrete-sac": ("connect4", "sac"),
    "impala": ("connect4", "impala"),
    "ga": ("connect4", "ga"),
    "pixels": ("pixels:fighter,resize=64x36,grey=true,stack=2", "ppo"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--options", default="", help="more of the agent's, as in ,width=64")
    given = parser.parse_args()
    for name in given.cases:
        scenario, agent = CASES[name]
        settings = {"method": "self_play", "agent": agent + given.options, "threads": given.threads}
        with TemporaryDirectory() as folder:
            table = arena_league.run(
                scenario, out=folder, minutes=given.minutes, seed=given.seed, settings=settings
            )
            games = 100 if name == "pixels" else 1000
            record = arena.match(table.game, [folder, "random"], games=games).players[0]
        score = f"{record.score:.3f} ({record.low:.3f} to {record.high:.3f})"
        print(f"{name}{given.options}: {score}, {table.steps:,} steps", flush=True)


if __name__ == "__main__":
    main()
