"""What teachers find in the dungeon: `python -m benchmarks.teachers FINDING...`."""

import time

import numpy as np

import arena
import arena_league
from arena.engine.sampling import random_step
from arena.play.scheduler import Scheduler
from arena_games.dungeon import rules
from benchmarks.worlds import main

TEACHERS = "uniform", "alp_gmm", "plr", "xland"
RUNS = []


def teachers(train):
    """Judge all the seeds so far."""
    RUNS.extend(train("dungeon", {"tasks.teacher": name}) for name in TEACHERS)
    return [
        f"{each['teacher'].partition(',')[0]} {each['mastered']:.3f} ({each['low']:.3f} to "
        f"{each['high']:.3f})"
        for each in arena_league.tasks(RUNS, count=2000, games=4).teachers
    ]


def forgetting(train):
    found = {}
    for replay in (0, 0.3):
        tasks = {"teacher": f"sequence,parts=3,replay={replay}", "space": {"goal": [0, 2]}}
        often = {"members.main.steps": 131_072, "members.main.snapshot.max_rounds": 1}
        (judged,) = arena_league.tasks(
            [train("dungeon", {"game": "dungeon", "tasks": tasks} | often)], games=2
        ).teachers
        found[replay] = {
            k: round(v, 2) for k, v in judged["lifelong"].items() if isinstance(v, float)
        }
    return found


def followed(game, player, games=2000):
    """Yield the states of a batch of games after each step."""
    env = arena.make_env(game := arena.load_game(game), games)
    scheduler = Scheduler(env, {"": arena.load_player(game, player)}, [("",)])
    scheduler.start_games(1, np.arange(games), np.zeros(games, int))
    while env.acting.any():
        scheduler.step()
        yield env.records["game"]["state"]


def adaptation(train):
    """Return the share of each trial that is won, where only one of three stairs is true."""
    game = "dungeon,stairs=3,trials=3,distance=2,lava=0,walls=0,monsters=0,loot=0"
    settings = {"game": game, "tasks": {"space": {"distance": [1, 2]}}, "agent.recurrent": True}
    run = train(
        "dungeon",
        settings | {"agent.num_envs": 256, "agent.rollout": 8192, "agent.discount": 0.95},
    )
    wins = np.zeros((4, 2000))
    for states in followed(game, run):
        wins[states["trial"], np.arange(2000)] = states["winner"] == 0
    return wins[1:].mean(axis=1).round(2).tolist()


def items(train):
    """Return how often the item taken has more attack, where they differ only in that."""
    game = "dungeon,goal=1,monsters=1,distance=3,lava=0,walls=0,strength=18,loot="
    run = train("dungeon", {"game": f"{game}5", "tasks": {"space": {"strength": [6, 28]}}})
    found = {}
    for loot in (5, 10):
        *_, states = followed(f"{game}{loot}", run)
        attacks, armours = states["items"].transpose(2, 0, 1)
        took = (states["signs"][:, rules.ITEMS_AT :] == 0).any(axis=1)
        counted = took & (armours[:, 0] == armours[:, 1]) & (attacks[:, 0] != attacks[:, 1])
        found[loot] = round(
            float((states["heroes"][:, 0, 2] == 2 + attacks.max(axis=1))[counted].mean()), 2
        )
    return found


def cost(train):
    """Return the speed of a batch with a task for each slot, over that with one task."""
    seconds = {1: [], 2048: []}
    for tasks in [*seconds] * 6:
        (env := arena.make_env(arena.load_game("dungeon"), 2048)).set_tunables(
            {"distance": [6] * tasks}
        )
        env.reset(0)
        start = time.process_time()
        for _ in range(100):
            env.step(random_step(env))
        seconds[tasks].append(time.process_time() - start)
    return round(min(seconds[1]) / min(seconds[2048]), 3)


def negotiation(train):
    found = {}
    for sharing in (1, 0, -1):
        run = train("negotiation", {"game": (game := f"negotiation,sharing={sharing}")})
        record = arena.match(game, [run, run], games=4000).players[0]
        found[sharing] = {
            k: round(v, 2) for k, v in ({"score": record.mean_return} | record.terms).items()
        }
    return found


if __name__ == "__main__":
    main(
        {
            each.__name__: each
            for each in (teachers, forgetting, adaptation, items, cost, negotiation)
        },
        __doc__,
    )
