"""A two-step look-ahead, written on the public simulator."""

import numpy as np

from arena import AnyGame, Array, Decision, Environment, Policy, Request, child_keys, sample


class Greedy(Policy):
    """Wins at once if it can. Otherwise avoids losing at once or to the next move.

    It chooses at random among equals. What it cannot see or foresee (cards, dice, simultaneous
    moves) it guesses once.
    """

    searches = True

    def __init__(self, game: AnyGame) -> None:
        self._team_of = np.array(game.spec.team_of_seat)

    def act(self, request: Request) -> Decision:
        assert request.simulator is not None
        rows, actions = np.nonzero(request.mask)
        seats, keys = request.seat[rows], child_keys(request.key[rows], 1)
        moved = _play(request.simulator, rows, seats, actions, keys)
        worth = self._verdicts(moved, seats)  # [moves]

        rivals = moved.acting & (self._team_of != self._team_of[seats, None])
        moves, repliers, replies = np.nonzero(moved.masks & rivals[..., None])
        if len(moves):
            answered = _play(moved, moves, repliers, replies, child_keys(keys[moves], 1))
            worth[moves[self._verdicts(answered, seats[moves]) < 0]] = -1

        by_action = np.full(request.mask.shape, -np.inf, np.float32)
        by_action[rows, actions] = worth
        best = by_action == by_action.max(axis=1, keepdims=True)
        drawn = sample(np.zeros_like(by_action), best, request.key)
        return Decision(action=drawn.action, probabilities=drawn.probabilities)

    def _verdicts(self, games: Environment, seats: Array) -> Array:
        """[games]: 1 where the seat has just won, -1 where it has lost, and otherwise 0."""
        friends = self._team_of == self._team_of[seats, None]  # [games, seats]
        own = np.where(friends, games.outcomes, -np.inf).max(axis=1)
        others = np.where(friends, -np.inf, games.outcomes).max(axis=1)
        verdicts: Array = np.sign(own - others) * games.over
        return verdicts


def _play(
    games: Environment, slots: Array, seats: Array, actions: Array, keys: Array
) -> Environment:
    """Copies of the games in `slots` after one action each. Others who act do so at random."""
    copies = games.fork(slots, keys)
    joint = np.zeros(copies.acting.shape, np.int64)
    if games.spec.simultaneous:
        slot, seat = np.nonzero(copies.acting)
        masks = copies.masks[slot, seat]
        guesses = sample(np.zeros(masks.shape), masks, child_keys(~keys[slot], seat))
        joint[slot, seat] = guesses.action
    joint[np.arange(len(slots)), seats] = actions
    copies.step(joint)
    return copies
