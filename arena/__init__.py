"""Arena: write a game once; get compiled simulation, a self-play league and honest ratings."""

from arena.api import analyze, export, load_game, load_player, match
from arena.contracts.actions import Continuous, Discrete, MultiDiscrete
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame, ForeignGame, Game, Rng, State, rule
from arena.contracts.league import LeagueEvent, LeagueView, Lineup, Matchmaker, Member
from arena.contracts.learner import Agent, Context, Demonstrations, Learner, Rollout
from arena.contracts.policy import Decision, Policy, Request
from arena.contracts.spec import Array, Seat, Spec, Symmetry, rivals
from arena.contracts.view import Box, Canvas, Palette, Scene, View
from arena.engine.chance import child_keys, draw, uniform
from arena.engine.environment import make_env
from arena.engine.kernel import Kernel
from arena.engine.sampling import sample, sample_uniform
from arena.errors import ArenaError, IllegalActionError, explain, suggest
from arena.play.advantages import estimate_advantages
from arena.plugins.hooks import API_VERSION, Register, hookimpl
from arena.plugins.registry import import_file
from arena.search.alphabeta import AlphaBeta
from arena.search.guided import GuidedSearch
from arena.search.rollouts import RolloutSearch
from arena.solving.cfr import CounterfactualRegret
from arena.viewer.renderer import Renderer

__all__ = [
    "API_VERSION",
    "Agent",
    "AlphaBeta",
    "AnyGame",
    "ArenaError",
    "Array",
    "Box",
    "Canvas",
    "Context",
    "Continuous",
    "CounterfactualRegret",
    "Decision",
    "Demonstrations",
    "Discrete",
    "Environment",
    "ForeignGame",
    "Game",
    "GuidedSearch",
    "IllegalActionError",
    "Kernel",
    "LeagueEvent",
    "LeagueView",
    "Learner",
    "Lineup",
    "Matchmaker",
    "Member",
    "MultiDiscrete",
    "Palette",
    "Policy",
    "Register",
    "Renderer",
    "Request",
    "Rng",
    "Rollout",
    "RolloutSearch",
    "Scene",
    "Seat",
    "Spec",
    "State",
    "Symmetry",
    "View",
    "analyze",
    "child_keys",
    "draw",
    "estimate_advantages",
    "explain",
    "export",
    "hookimpl",
    "import_file",
    "load_game",
    "load_player",
    "make_env",
    "match",
    "rivals",
    "rule",
    "sample",
    "sample_uniform",
    "suggest",
    "uniform",
]
