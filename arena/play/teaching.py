"""The games from which one network learns to play as a mixture of them does.

By Kuhn's theorem, a mixture plays like one policy whose probabilities at a position are the
average of the parts', weighted by each part's own chance of reaching it. A student that fits the
acting part's probabilities, in games that the teacher really plays, nears that average. The rival's
play decides only which positions come up, so it is made to vary.
"""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from arena.contracts.game import AnyGame, ForeignGame
from arena.contracts.learner import Context, Learner
from arena.contracts.policy import Decision, Policy, Request
from arena.contracts.spec import Actions
from arena.engine.rng import child_keys
from arena.engine.sampling import sample_uniform
from arena.play.lineups import AsInMatches, rotations
from arena.play.training import LiveContext

STEPS, GAMES = 1 << 21, 2048
FOREIGN_DIVISOR = 32  # of both, in a game that is not compiled


class _Teacher(AsInMatches):
    """Plays as in matches, and passes its probabilities on to the rollout."""

    def act(self, request: Request) -> Decision:
        decision = super().act(request)
        extras: Any = {"probs": decision.probabilities}
        return replace(decision, extras=extras)


class _Erratic(AsInMatches):
    """Plays a random action in place of every second one, on average."""

    def __init__(self, policy: Policy, actions: Actions) -> None:
        super().__init__(policy)
        self._actions = actions

    def act(self, request: Request) -> Decision:
        decision, errs = super().act(request), child_keys(request.key, 4) % 2 == 0
        action = np.array(decision.action)
        action[errs] = sample_uniform(self._actions, request.mask, child_keys(request.key, 5))[errs]
        return replace(decision, action=action)


class _Seated:
    """All that a context needs of a learner."""

    def __init__(self, policy: Policy, slots: int) -> None:
        self.policy, self.slots = policy, slots


def teaching_context(game: AnyGame, teacher: Policy) -> Context:
    """Return a context whose rollouts are the teacher's, with its probabilities as `probs`."""
    spec, divisor = game.spec, FOREIGN_DIVISOR if isinstance(game, ForeignGame) else 1
    against = rotations(spec, ["teacher", *["erratic"] * (spec.teams - 1)])
    lineups = {("teacher",) * len(spec.seats): 1.0} | dict.fromkeys(against, 3 / len(against))
    return LiveContext(
        game,
        name="teacher",
        learner=cast("Learner", _Seated(_Teacher(teacher), GAMES // divisor)),
        opponents={"erratic": _Erratic(teacher, spec.actions)},
        lineups=lineups,
        steps=STEPS // divisor,
        seed=0,
        progress=(0.0, 1.0),
    )
