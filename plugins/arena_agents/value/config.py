"""The value learner's settings, with their defaults."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, Field

from arena_agents.config import Count, NonNegative, Schedule, Share, Simulations, known_name

OwnNetwork = Annotated[str, AfterValidator(partial(known_name, "network", ()))]


@dataclass(frozen=True, kw_only=True)
class ValueConfig:
    """The settings of the network, of its search, and of its training."""

    network: OwnNetwork | None = None  # the user's own, in place of the two settings below
    width: Annotated[int, Field(ge=16, le=256, multiple_of=16)] = 32  # units that see everything
    channels: Annotated[int, Field(ge=0, le=64, multiple_of=16)] = 16  # units at each cell

    simulations: Annotated[int, Field(ge=1, le=1 << 16)] = 1  # expansions a move in training
    league_simulations: Simulations = 4  # when its snapshots are rated or trained against
    play_simulations: Simulations = 1000  # the default size of its snapshots' searches
    visit_bonus: NonNegative = 0.2  # how far a search prefers moves that it has seldom tried

    learning_rate: Schedule = (4e-3, 0.0)
    num_envs: Count = 256  # games played at once
    rollout: Count = 4096  # steps between updates, summed over the games
    buffer: Count = 65_536  # the most positions kept for training
    minibatch: Count = 256  # positions in one gradient step
    replay_ratio: Annotated[float, Field(gt=0, le=1000)] = 3.0  # times a position is trained on
    examples: Annotated[int, Field(ge=1, le=64)] = 4  # the most that one search teaches
    exploration: Share = 0.03  # the chance of a random move
    temperature: NonNegative = 0.05  # of its choice among the moves, in training
    opening: Annotated[int, Field(ge=0)] = 4  # a game's first steps, which are random
    td_lambda: Share = 0.75  # how far value targets follow the game, rather than one search
    discount: Share = 0.995  # for each step, so that it presses on towards a win
