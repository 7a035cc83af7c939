"""Helpers that several test modules use."""

import sys
from pathlib import Path

import numpy as np
import pytest

from arena import Request, child_keys, load_game, make_env
from arena.plugins.registry import registry

ROOT = Path(__file__).parent.parent
TOYS = ROOT / "tests" / "toys.py"
ARENA = [sys.executable, "-m", "arena"]
GAMES = sorted(
    name for name, each in registry().entries["environment"].items() if each.plugin == "arena_games"
)
STUDIES = sorted(registry().entries["environment"].keys() - GAMES)
# These take long to compile, so CI compiles each once, for its playthrough and its own tests.
LARGE_GAMES = [
    *("backgammon", "battle", "colorgrid", "dungeon", "economy", "hanabi", "mahjong"),
    *("minigames", "negotiation", "overcooked", "shogi", "skirmish", "survival"),
]
# Those that are quick to play out, even as plain Python.
SHORT_GAMES = ["coin_game", "connect4", "goofspiel", "ipd", "kuhn", "leduc", "rps", "tictactoe"]
# CI runs `plugin check` on these. `make exhaustive` runs it on the rest.
CHECKED_GAMES = ["air_hockey", "connect4", "kuhn", "phantom_ttt", "rps", "tictactoe"]

# Settings that shrink any shipped PPO scenario with a main and an exploiter to a moment a round.
SMALL = {
    "threads": 1,
    "agent.num_envs": 64,
    "agent.rollout": 512,
    "agent.minibatch": 256,
    "agent.width": 16,
    "members.main.steps": 1024,
    "members.exploiter.steps": 512,
    "evaluation.games": 16,
    "evaluation.exploitability": False,
}


def flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def random_actions(env, generator):
    """Return [slots, seats]: a legal action for each acting seat, without Arena's sampler."""
    return (generator.random(env.masks.shape) * env.masks).argmax(axis=2)


def position(game, moves, copies=1, seed=0):
    """Return an environment whose slots have all played these moves."""
    env = make_env(load_game(game), copies)
    env.reset(seed, numbers=np.arange(copies))
    for move in moves:
        env.step(np.full(env.acting.shape, move))
    return env


def ask(policy, env, seed=0, training=False, limits=None):
    """Return a policy's decision for every acting seat."""
    slots, seats = np.nonzero(env.acting)
    keys = child_keys(seed, np.arange(len(slots)))
    request = Request(
        observation=env.observations[slots, seats],
        mask=env.masks[slots, seats],
        seat=seats,
        start=np.ones(len(slots), bool),
        key=keys,
        memory=np.zeros((len(slots), policy.memory_size), np.float32),
        training=training,
        limits=limits,
        simulator=env.fork(slots, ~keys, seats) if policy.searches else None,
    )
    return policy.act(request)


def essence(standings):
    """Return the parts of a run's standings that must not depend on stops and resumes."""
    table = standings if isinstance(standings, dict) else standings.to_json()
    return {key: table[key] for key in ("rounds", "steps", "best", "members", "seat_advantage")}


def tiered(names, usual=(), large=LARGE_GAMES):
    """Return games as a test's parameters, with the large ones in the exhaustive tier."""
    return [pytest.param(n, marks=pytest.mark.exhaustive if n in large else usual) for n in names]
