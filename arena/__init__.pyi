from .api import analyze, export, match, serve
from .arrays import Array, Device
from .contracts.environment import Environment
from .contracts.game import AnyGame, ForeignGame, Game, Rng, State, action_names, rule
from .contracts.league import LeagueEvent, LeagueView, Lineup, Matchmaker, Member
from .contracts.learner import Agent, Context, Demonstrations, Learner, Rollout
from .contracts.parts import ActionTable, BoundedList, named_parts
from .contracts.policy import Decision, Default, Limits, Policy, Request
from .contracts.spec import (
    Continuous,
    Discrete,
    Entities,
    MultiDiscrete,
    Seat,
    Spec,
    Symmetry,
    rivals,
)
from .contracts.teacher import Lesson, Teacher
from .contracts.view import Box, Canvas, Palette, Scene, View
from .engine.devices import choose_device
from .engine.environment import make_env
from .engine.kernel import Kernel
from .engine.neighbours import fill_grid, find_neighbours, neighbour_grid
from .engine.python_calls import PythonCall
from .engine.rng import child_keys, choice, draw, shuffle, uniform
from .engine.sampling import sample, sample_uniform
from .errors import ArenaError, IllegalActionError, explain, suggest, type_checked
from .play.experience import ReplayBuffer, transitions
from .play.rollouts import estimate_advantages
from .play.session import Session
from .plugins.files import import_file
from .plugins.hooks import API_VERSION, Register, hookimpl
from .plugins.loading import load_game, load_player
from .plugins.options import check_options
from .plugins.registry import find_registered, load_plugin
from .search.alphabeta import AlphaBeta
from .search.best_first import BestFirstSearch
from .search.guided import GuidedSearch
from .search.mcts import RolloutSearch
from .search.rewards import reward_kind
from .solving.cfr import CounterfactualRegret
from .viewer.views import Renderer

__all__ = [
    "API_VERSION",
    "ActionTable",
    "Agent",
    "AlphaBeta",
    "AnyGame",
    "ArenaError",
    "Array",
    "BestFirstSearch",
    "BoundedList",
    "Box",
    "Canvas",
    "Context",
    "Continuous",
    "CounterfactualRegret",
    "Decision",
    "Default",
    "Demonstrations",
    "Device",
    "Discrete",
    "Entities",
    "Environment",
    "ForeignGame",
    "Game",
    "GuidedSearch",
    "IllegalActionError",
    "Kernel",
    "LeagueEvent",
    "LeagueView",
    "Learner",
    "Lesson",
    "Limits",
    "Lineup",
    "Matchmaker",
    "Member",
    "MultiDiscrete",
    "Palette",
    "Policy",
    "PythonCall",
    "Register",
    "Renderer",
    "ReplayBuffer",
    "Request",
    "Rng",
    "Rollout",
    "RolloutSearch",
    "Scene",
    "Seat",
    "Session",
    "Spec",
    "State",
    "Symmetry",
    "Teacher",
    "View",
    "action_names",
    "analyze",
    "check_options",
    "child_keys",
    "choice",
    "choose_device",
    "draw",
    "estimate_advantages",
    "explain",
    "export",
    "fill_grid",
    "find_neighbours",
    "find_registered",
    "hookimpl",
    "import_file",
    "load_game",
    "load_player",
    "load_plugin",
    "make_env",
    "match",
    "named_parts",
    "neighbour_grid",
    "reward_kind",
    "rivals",
    "rule",
    "sample",
    "sample_uniform",
    "serve",
    "shuffle",
    "suggest",
    "transitions",
    "type_checked",
    "uniform",
]
