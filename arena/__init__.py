"""Arena: write a game once; get compiled simulation, a self-play league and honest ratings."""

from arena.api import analyze, load_game, load_player, match
from arena.contracts.environment import Environment
from arena.contracts.game import Game, Rng, State, rule
from arena.contracts.league import LeagueEvent, LeagueView, Lineup, Matchmaker, Member
from arena.contracts.learner import Agent, Context, Learner, Rollout
from arena.contracts.policy import Decision, Policy, Request
from arena.contracts.spec import Array, Discrete, Seat, Spec, Symmetry, rivals
from arena.engine.chance import child_keys, draw, uniform
from arena.engine.environment import make_env
from arena.engine.kernel import Kernel
from arena.engine.sampling import sample
from arena.errors import ArenaError
from arena.play.advantages import estimate_advantages
from arena.plugins.hooks import Register, hookimpl
from arena.search.alphabeta import AlphaBeta
from arena.search.guided import GuidedSearch
from arena.search.rollouts import RolloutSearch
from arena.solving.cfr import CounterfactualRegret

__all__ = [
    "Agent",
    "AlphaBeta",
    "ArenaError",
    "Array",
    "Context",
    "CounterfactualRegret",
    "Decision",
    "Discrete",
    "Environment",
    "Game",
    "GuidedSearch",
    "Kernel",
    "LeagueEvent",
    "LeagueView",
    "Learner",
    "Lineup",
    "Matchmaker",
    "Member",
    "Policy",
    "Register",
    "Request",
    "Rng",
    "Rollout",
    "RolloutSearch",
    "Seat",
    "Spec",
    "State",
    "Symmetry",
    "analyze",
    "child_keys",
    "draw",
    "estimate_advantages",
    "hookimpl",
    "load_game",
    "load_player",
    "make_env",
    "match",
    "rivals",
    "rule",
    "sample",
    "uniform",
]
