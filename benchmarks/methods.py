"""How exploitable each method ends at equal time: exactly, or by trained responses in `fighter`.

The clock is the process's own processor time on one thread, so other work does not disturb it.
"""

import argparse
import tomllib
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import tomli_w

import arena_league
import arena_scenarios
from arena.engine import cpu
from arena_league.scenario.fitting import BEST_RESPONSE, MIRROR_DESCENT
from arena_league.scenario.overrides import parse_setting
from benchmarks.common import use_processor_time

METHODS = "league", "self_play", "mirror_descent", "fictitious", "psro", "nfsp", "rnad"
PPO = MIRROR_DESCENT | {"width": 64, "optimiser": "soap"}
PLAIN = PPO | BEST_RESPONSE | {"kl": 0.0, "entropy": (0.2, 0.04)}
RESPONSE = PPO | BEST_RESPONSE | {"kl": 0.0, "learning_rate": 3e-3, "rollout": 8192}


def poker(game, method):
    """Return a method's scenario. The league is the default one, and the others share its sizes."""
    base = {"game": game, "points": "margin"}
    if method == "league":
        return base
    if method == "mirror_descent":  # the league's main, with no exploiters and no pool
        main = {"steps": 1 << 20, "snapshot": {"max_rounds": 1}}
        own = {"method": "self_play", "best": "late_average", "members": {"main": main}}
        return base | own | {"agent": PPO}
    if method in ("fictitious", "psro"):
        members = {"main": {"steps": 1 << 17}}
        return base | {"method": method, "agent": RESPONSE, "members": members}
    return base | {"method": method} | ({"agent": PLAIN} if method == "self_play" else {})


def fighter(game, method):
    """Return a method's scenario: the shipped league, or its two mains with other opponents."""
    league = tomllib.loads(Path(arena_scenarios.__file__).with_name("fighter.toml").read_text())
    mains = {name: plan for name, plan in league["members"].items() if plan["kind"] == "main"}
    each_other = {"matchmaker": "uniform", "targets": ["mains"]}
    frozen = {"snapshot": {"max_rounds": 1}, "steps": 1 << 18}
    plan, changes = {
        "league": ({}, {"members": league["members"]}),
        "self_play": (each_other, {}),
        "mirror_descent": (each_other, {"agent": league["agent"] | {"kl": 0.05, "magnet": 0.7}}),
        "fictitious": (frozen | {"matchmaker": "uniform"}, {"best": "average"}),
        "psro": (frozen | {"matchmaker": "psro"}, {"best": "nash"}),
        "nfsp": (each_other, {"agent": {"name": "nfsp", "discount": 0.99}}),
        "rnad": (each_other, {"agent": {"name": "rnad"}}),
    }[method]
    return league | {"members": {name: main | plan for name, main in mains.items()}} | changes


def measure(game, method, folder, given):
    """Return the exploitability, or the strongest response's score, for each seed."""
    path, table = (
        Path(folder, f"{method}.toml"),
        (fighter if game == "fighter" else poker)(game, method),
    )
    path.write_text(tomli_w.dumps(table))
    settings, found = {"threads": 1, **dict(given.set)}, []
    use_processor_time(path, settings)
    for seed in given.seeds:
        out = f"{folder}/{method}-{seed}"
        run = arena_league.run(path, out=out, minutes=given.minutes, seed=seed, settings=settings)
        if game == "fighter":
            response = arena_league.exploit(table["game"], out, minutes=given.response, seed=seed)
            found.append(response.score)
        else:
            found.append(run.exploitability)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", choices=["leduc", "liars_dice", "fighter"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--minutes", type=float, default=0.5)
    parser.add_argument("--response", type=float, default=1, help="minutes for each response")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], type=parse_setting)
    parser.add_argument("--out", help="a folder to keep the runs in")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch, cpu.using_threads(1):
        Path(folder := given.out or scratch).mkdir(exist_ok=True)
        for method in given.methods:
            found = measure(given.game, method, folder, given)
            each = ", ".join(f"{figure:.3f}" for figure in found)
            print(f"{method}: a median of {median(found):.3f} ({each})", flush=True)
