"""LOQA's settings."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from arena import AnyGame, ArenaError, Discrete, Learner
from arena_agents.ppo.agent import PPO
from arena_agents.settings import Amount, Count, Schedule, Share


@dataclass(frozen=True, kw_only=True)
class LOQA(PPO):
    """PPO that also steers its opponent, who is taken to choose by a softmax of its action values.

    It makes the opponent's actions that are good for itself good for the opponent too. That finds
    reciprocity in social dilemmas. It needs two seats that act at once; elsewhere it is plain PPO.
    """

    num_envs: Count = 256
    rollout: Count = 12_800  # best a whole number of games, since steering stops at its end
    minibatch: Count = 4096
    learning_rate: Schedule = (2e-3, 0.0)
    discount: Share = 0.96
    gae_lambda: Share = 0.5
    entropy: Schedule = 0.0
    barrier: Schedule = (0.02, 0.004)  # retaliation is forgotten unless someone still defects

    shaping: Amount = 1.0  # the weight of steering, against that of its own return
    shaping_decay: Share = 0.5  # how far back an action is taken to answer the opponent's
    rival_temperature: Annotated[float, Field(gt=0)] = 1.0  # of that softmax, in units of return

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.loqa.learner import LOQALearner

        if len(game.spec.seats) != 2 or not isinstance(game.spec.actions, Discrete):
            raise ArenaError("loqa needs a game of two seats with discrete actions. Use ppo.")
        return LOQALearner(self, game, seed)
