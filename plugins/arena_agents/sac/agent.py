"""The agent `sac`, which makes the learner of a game that suits it."""

from dataclasses import dataclass

from arena import AnyGame, ArenaError, Learner, MultiDiscrete
from arena_agents.sac.config import SACConfig


@dataclass(frozen=True, kw_only=True)
class SAC(SACConfig):
    """Learns two action-value critics from a replay buffer, and a policy that is soft-best by them.

    `learning_rate` is a number, or [start, end] over the run.
    """

    def learner(self, game: AnyGame, seed: int) -> Learner:
        from arena_agents.sac.learner import SACLearner  # imports torch, which is slow

        if isinstance(game.spec.actions, MultiDiscrete):
            raise ArenaError("sac needs one discrete action, or continuous ones. Use ppo.")
        return SACLearner(self, game, seed)
