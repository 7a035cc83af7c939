"""Plain self-play against the full league at equal time: Elo, and a fresh best response to each."""

import argparse
import tempfile
import tomllib
from pathlib import Path

import tomli_w

import arena
import arena_league
import arena_scenarios


def scenarios(folder, threads):
    """Write the shipped league, and one of the same two mains who meet only each other."""
    league = tomllib.loads(Path(arena_scenarios.__file__).with_name("fighter.toml").read_text())
    league["threads"] = threads
    mains = {name: plan for name, plan in league["members"].items() if plan["kind"] == "main"}
    plain = {
        name: plan | {"matchmaker": "uniform", "targets": ["mains"]} for name, plan in mains.items()
    }
    for name, table in {"league": league, "self-play": league | {"members": plain}}.items():
        Path(folder, f"{name}.toml").write_text(tomli_w.dumps(table))
    return league


def best_response(folder, league, target, minutes, seed):
    """Train new learners against the target, with the league's settings, and return their score."""
    responders = {
        role: {
            "kind": "main",
            "roles": [role],
            "steps": 1 << 18,
            "matchmaker": "uniform",
            "targets": ["target"],
        }
        for role in ("brawler", "ranger")
    }
    members = responders | {"target": {"kind": "anchor", "player": target}}
    Path(folder, "response.toml").write_text(tomli_w.dumps(league | {"members": members}))
    run = f"{target}-response"
    arena_league.run(Path(folder, "response.toml"), out=run, minutes=minutes, seed=100 + seed)
    return arena.match("fighter", [run, target], games=400).players[0].score


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5, help="for each run")
    parser.add_argument("--response", type=float, default=2, help="minutes for each best response")
    parser.add_argument("--threads", type=int, default=0)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        league, runs = scenarios(folder, given.threads), []
        for seed in range(3):
            for method in ("self-play", "league"):
                runs.append(run := f"{folder}/{method}-{seed}")
                arena_league.run(
                    f"{folder}/{method}.toml", out=run, minutes=given.minutes, seed=seed
                )
                score = best_response(folder, league, run, given.response, seed)
                print(f"{method}, seed {seed}: a best response scores {score:.3f}", flush=True)
        for member in arena_league.tournament("fighter", [*runs, "scripted"], games=200).members:
            interval = f"{member.low:.0f} to {member.high:.0f}"
            print(
                f"{Path(member.name).name} {member.role or ''}: {member.elo:.0f} Elo ({interval})"
            )
