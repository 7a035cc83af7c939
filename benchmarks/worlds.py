"""What the leagues of the many-agent games find: `python -m benchmarks.worlds FINDING...`.

Each run has one thread, and its budget is processor time. Every figure is printed for each seed.
"""

import argparse
import tempfile
from itertools import count

import numpy as np
from matplotlib.figure import Figure

import arena
import arena_league
from arena.play.scheduler import Scheduler, ask
from arena_games.economy import one_step, taxes
from arena_league.scenario.overrides import parse_setting
from benchmarks.common import use_processor_time

SUBGOALS = ["damage", "finishing", "health", "nearness"]


def score(game, *players, games):
    return round(arena.match(game, players, games=games).players[0].score, 3)


def scheduler_of(game, *players, games):
    """Return a scheduler whose games have started, with one player for each team in order."""
    game = arena.load_game(game)
    policies = {str(team): arena.load_player(game, name) for team, name in enumerate(players)}
    lineup = tuple(map(str, game.spec.team_of_seat))
    scheduler = Scheduler(arena.make_env(game, games), policies, [lineup])
    scheduler.start_games(1, np.arange(games), np.zeros(games, int))
    return scheduler


def team_scores(game, *players, games):
    """Return each team's mean score, with one player for each team in order."""
    env = (scheduler := scheduler_of(game, *players, games=games)).env
    while env.acting.any():
        scheduler.step()
    teams = np.array(env.spec.team_of_seat)
    return [round(float(env.outcomes[:, teams == team].mean()), 1) for team in range(len(players))]


def battle(train):
    run = train("battle")
    return {
        "25 a side": score("battle,soldiers=25", run, "scripted", games=40),
        "81 a side": score("battle", run, "scripted", games=40),
        "400 a side": score("battle,soldiers=400,steps=400", run, "scripted", games=6),
        "scripted against random": score("battle", "scripted", "random", games=10),
    }


def smax(scenario, settings=()):
    def finding(train):
        run = train(scenario, settings)
        played = arena.match("skirmish", [run, "scripted"], games=2000)
        return {"won on 3m": played.players[0].wins / played.games}

    return finding


def skirmish(train):
    run = train("skirmish")
    maps = "3m", "5m", "8m", "2s3z"
    return {name: score(f"skirmish,map={name}", run, "scripted", games=400) for name in maps}


def survival(train):
    crowd = train("survival")
    few = train(
        "survival", {"game": "survival,agents=16", "agent.num_envs": 64, "agent.rollout": 2048}
    )
    draw_populations(crowd, few)
    return {
        "lifetimes beside the forager": team_scores("survival", crowd, "scripted", games=6),
        "trained among 128, and among 16": team_scores("survival", crowd, few, games=6),
    }


def draw_populations(*players, out="populations.png"):
    """Draw where each population's agents spend their time in one merged world."""
    env = (scheduler := scheduler_of("survival,steps=1000", *players, games=1)).env
    state, teams = env.records["game"]["state"][0], np.array(env.spec.team_of_seat)
    visits = np.zeros((2, *state["tiles"].shape))
    while env.acting.any():
        living = env.acting[0]
        np.add.at(visits, (teams[living], state["y"][living], state["x"][living]), 1)
        scheduler.step()
    figure, inside = Figure(figsize=(6.4, 3.6), layout="constrained"), np.s_[9:-9, 9:-9]
    titles = "trained among 128", "trained among 16"
    for axes, own, title, colours in zip(
        figure.subplots(1, 2), visits, titles, ("Oranges", "Greens"), strict=True
    ):
        axes.imshow(np.sqrt(own[inside]), cmap=colours, vmax=np.sqrt(np.quantile(visits, 0.995)))
        axes.contour(state["tiles"][inside] == 3, [0.5], colors="steelblue", linewidths=0.8)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(out, dpi=100)


def minigame(task):
    def finding(train):
        run = train("minigames", {"game": (game := f"minigames,task={task}")})
        players = {"learnt": run, "scripted": "scripted", "random": "random"}
        return {name: team_scores(game, player, games=64)[0] for name, player in players.items()}

    return finding


def colorgrid(train):
    found = {}
    for name, game in {"told": "colorgrid,told=true", "inferring": "colorgrid"}.items():
        followers = (
            train("colorgrid", {"game": game, "agent.recurrent": name != "told"}),
            "scripted",
        )
        found[f"{name}, and scripted"] = [
            team_scores(game, "scripted", each, games=500)[1] for each in followers
        ]
    return found


def one_step_economy(train):
    run, game = train("economy-one-step"), arena.load_game("economy,kind=one_step")
    (env := arena.make_env(game, 1)).reset(0)
    probs = ask(arena.load_player(game, run), env, *np.nonzero(env.acting)).probabilities[0]
    rates, skills = np.linspace(0, 1, taxes.RATES)[:, None], np.array(game.tunables["skills"])
    hours = np.rint((1 - rates + rates / len(skills)) * skills / (2 * one_step.COST))
    revenues = (rates * skills * hours).mean(axis=1)
    return {
        "rate": rates[probs.argmax(), 0].item(),
        "best by grid search": rates[revenues.argmax(), 0].item(),
    }


def economy(train):
    run = train("economy")
    planners = {"learnt": run} | {tax: f"scripted,tax={tax}" for tax in ("none", "us", "saez")}
    return {name: team_scores("economy", run, each, games=100) for name, each in planners.items()}


FINDINGS = {
    "battle": battle,
    "skirmish": skirmish,
    "smax-ppo": smax("skirmish-smax"),
    "smax-qmix": smax("skirmish-qmix"),
    "smax-subgoals": smax("skirmish-qmix", {"agent.subgoals": SUBGOALS}),
    "survival": survival,
    "colorgrid": colorgrid,
    "one-step": one_step_economy,
    "economy": economy,
} | {
    task: minigame(task)
    for task in ("beacon", "shards", "zerglings", "roaches", "banelings", "mining", "marines")
}


def main(findings, description):
    """Print each finding that the command line names. A finding is a function of `train`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("findings", nargs="+", choices=findings)
    parser.add_argument("--minutes", type=float, default=1, help="for each run")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--out", help="keep the runs here")
    parser.add_argument("--set", action="append", default=[], type=parse_setting)
    given, numbers, compiled = parser.parse_args(), count(), set()
    with tempfile.TemporaryDirectory() as temporary:
        for name, seed in ((name, seed) for name in given.findings for seed in given.seeds):

            def train(scenario, settings=(), seeds=0, share=1, name=name, seed=seed):
                """Return a run whose seed is `seeds` later, with a `share` of the time."""
                settings = {"threads": 1, **dict(settings), **dict(given.set)}
                if (key := repr((scenario, settings))) not in compiled:
                    use_processor_time(scenario, settings)
                    compiled.add(key)
                out = f"{given.out or temporary}/{name}-{next(numbers)}"
                table = arena_league.run(
                    scenario,
                    out=out,
                    seed=seed + seeds,
                    minutes=share * given.minutes,
                    settings=settings,
                )
                print(f"  {out}: {table.rounds} rounds, {table.steps:,} steps", flush=True)
                return out

            print(f"{name}, seed {seed}:", findings[name](train), flush=True)


if __name__ == "__main__":
    main(FINDINGS, __doc__)
