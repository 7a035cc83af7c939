"""Short training runs that between them launch every kernel, on either device."""

import numpy as np

import arena
from arena import Device
from arena.play.training import LiveContext
from arena.plugins.loading import build
from tests import toys

CPU = Device.of(np.zeros(0))
TINY = {"width": 8, "depth": 1, "num_envs": 6, "rollout": 24, "minibatch": 16}
SEARCH = {"simulations": 3, "buffer": 64, "replay_ratio": 1, "optimiser": "adam"}
BOARD = {"network": "mobilenet", "width": 16, "step_rewards": True, "auxiliary_weight": 1}
REAL_TIME = {"action_repeat": 2, "exploration": 0.3, "stagger": True}

# name: (game, agent, settings, opponent)
LEARNERS = {
    "ppo": ("tictactoe", "ppo", {"magnet": 0.5, "minimax": 0.1}, "mcts,simulations=4"),
    "alphazero": ("tictactoe", "alphazero", SEARCH, "random"),
    "shaped": (toys.orchard(), "alphazero", SEARCH | BOARD, "random"),
    "recurrent": (toys.endless(), "ppo", {"recurrent": True, "optimiser": "soap"}, "random"),
    "team": (toys.counting(), "ppo", {"critic": "central", "joint": True}, "random"),
    "real time": ("rps,rounds=3", "ppo", REAL_TIME, "random"),
    "loqa": ("rps,rounds=3", "loqa", {"critic": "central"}, "random"),
}


class Fixed(arena.Learner):
    """Plays as a bot does, so that no float can differ between the devices."""

    train = weights = save = restore = None

    def __init__(self, policy, slots):
        self.policy, self.slots = policy, slots


def learner_of(case):
    game, agent, settings, _ = LEARNERS[case]
    return build("agent", agent, TINY | settings, arena.Agent).learner(arena.load_game(game), 0)


def make_context(game, learner, opponent, device, **more):
    """Return a context in which half of the games are self-play.

    In the rest, the opponent has every team but the first.
    """
    game = arena.load_game(game)
    mixed = tuple("rival" if team else "learner" for team in game.spec.team_of_seat)
    lineups = dict.fromkeys([("learner",) * len(mixed), mixed], 1.0)
    rival = arena.load_player(game, opponent) if isinstance(opponent, str) else opponent
    weights = dict.fromkeys(game.spec.reward_terms, (0.5, 0.25))
    options = {"steps": 48, "seed": 0, "device": device, "term_weights": weights} | more
    return LiveContext(game, "learner", learner, {"rival": rival}, lineups, **options)


def train(case, device, learner=None, **more):
    """Train a case's learner briefly, and return it with its context."""
    game, *_, opponent = LEARNERS[case]
    learner = learner or learner_of(case)
    context = make_context(game, learner, opponent, device, **more)
    learner.train(context)
    return learner, context
