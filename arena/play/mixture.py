"""A player that is several: each team draws one of them, and keeps it for the whole game."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arena.arrays import Array
from arena.contracts.policy import Decision, Policy, Request
from arena.contracts.spec import Spec
from arena.engine.rng import child_keys
from arena.engine.sampling import sample

EACH_MOVE = 1 << 32  # the child of a turn's key that no policy draws an action from


class Mixture(Policy):
    """Plays one of several policies, drawn at each seat's first turn.

    Teammates draw the same one, since a payoff table is of whole teams. The first number of its
    memory is the index of that policy. The rest is the policy's own. With `each_move` it draws anew
    for every move, so the policies must be ones that can share their memory.
    """

    def __init__(
        self, spec: Spec, parts: Sequence[Policy], shares: Array, *, each_move: bool = False
    ) -> None:
        """Mix the parts by `shares` [seats, parts], which need not add up to 1."""
        self.parts, self.shares = list(parts), shares / shares.sum(axis=1, keepdims=True)
        self._dtype, self.each_move = spec.actions.dtype, each_move
        self.memory_size = 1 + max(part.memory_size for part in parts)
        self.searches = any(part.searches for part in parts)
        self.uses_team_key = len(spec.seats) > spec.teams or any(p.uses_team_key for p in parts)
        self.deterministic = all(part.deterministic for part in parts) and bool(
            (np.count_nonzero(shares, axis=1) == 1).all()
        )

    def act(self, request: Request) -> Decision:
        shares, memory = self.shares[request.seat], request.memory.copy()
        keys = request.key if request.team_key is None else request.team_key
        keys = child_keys(request.key, EACH_MOVE) if self.each_move else child_keys(keys, 2)
        drawn = sample(np.log(shares + 1e-300), shares > 0, keys).action
        memory[:, 0] = np.where(request.start | self.each_move, drawn, memory[:, 0])
        action, value = np.zeros(len(memory), self._dtype), np.full(len(memory), np.nan, np.float32)
        probabilities = np.zeros(request.mask.shape, np.float32)
        resign = np.zeros(len(memory), bool)
        for index in np.unique(memory[:, 0]):
            part, rows = self.parts[int(index)], np.flatnonzero(memory[:, 0] == index)
            decision = part.act(_narrow(request, rows, part))
            action[rows] = decision.action
            if decision.probabilities is not None:
                probabilities[rows] = decision.probabilities
            elif action.ndim == 1:
                probabilities[rows, decision.action] = 1
            if decision.value is not None:
                value[rows] = decision.value
            if decision.resign is not None:
                resign[rows] = decision.resign
            if decision.memory is not None:
                memory[rows, 1 : 1 + part.memory_size] = decision.memory
        return Decision(
            action=action,
            memory=memory,
            probabilities=probabilities,
            value=None if np.isnan(value).any() else value,
            resign=resign if resign.any() else None,
        )


def _narrow(request: Request, rows: Array, part: Policy) -> Request:
    games = request.simulator
    return replace(
        request,
        observation=request.observation[rows],
        mask=request.mask[rows],
        seat=request.seat[rows],
        start=request.start[rows],
        key=request.key[rows],
        memory=request.memory[rows, 1 : 1 + part.memory_size],
        simulator=games.fork(rows, games.keys[rows]) if games and part.searches else None,
        team_key=None if request.team_key is None else child_keys(request.team_key[rows], 3),
    )
