"""The check of a game's rewards against its scores.

Learners such as PPO maximise the rewards, while ratings go by the scores. If the two disagree, a
league trains for one thing and is judged on another.
"""

import numpy as np

from arena.arrays import Array
from arena.checks.findings import InconclusiveError, require
from arena.contracts.spec import Spec
from arena.engine.trial import TrialGames

HUGE = 100  # times the largest score, which is the unit that networks predict returns in
SIGMAS = 4  # by which a correlation must be negative, so that chance does not fail a game
PAY_THE_OUTCOME = "The simplest remedy is to call `outcome(state, rewards)` in the last step."


def check_rewards(spec: Spec, games: TrialGames) -> None:
    """Fail rewards that are absent, huge, or contrary to the scores in these games."""
    largest, unit = np.abs(games.returns).max(initial=0), max(map(abs, spec.score_range))
    require(
        largest < HUGE * unit,
        f"A seat's rewards add up to {largest:,.4g} in one game, but scores reach only {unit:g}. "
        "Scale the rewards down, or widen `score_range`.",
    )
    # A game that is cut short has a score, but no last step that could have paid it.
    returns, scores = games.returns[~games.cut], games.scores[~games.cut]
    if not games.rewarded.any():
        if spec.reward_terms:
            raise InconclusiveError("none is paid, so a scenario must weight its terms", "warning")
        require(not scores.any(), f"No reward is ever paid. {PAY_THE_OUTCOME}")
        raise InconclusiveError("random play never earned a reward or a score", "warning")
    middle = sum(spec.score_range) / 2
    for seat in range(len(spec.seats)):
        own = scores[:, seat]
        wins_and_loses = (own > middle).any() and (own < middle).any()
        require(
            games.rewarded[:, seat].any() or not wins_and_loses,
            f"Seat {seat} wins and loses, but is never paid a reward. {PAY_THE_OUTCOME}",
        )
        require(
            not _are_opposed(returns[:, seat], own),
            f"The rewards are contrary to `outcome`: the higher seat {seat} scores, the less it is "
            f"paid. {PAY_THE_OUTCOME}",
        )
    require(
        not _pays_the_loser(returns, scores),
        f"The rewards are contrary to `outcome`: losers earn more than winners. {PAY_THE_OUTCOME}",
    )


def _are_opposed(returns: Array, scores: Array) -> bool:
    """Return whether two columns [games] are negatively correlated, beyond doubt."""
    if len(scores) < 2 or not (np.ptp(returns) and np.ptp(scores)):
        return False
    return bool(np.corrcoef(returns, scores)[0, 1] * np.sqrt(len(scores)) < -SIGMAS)


def _pays_the_loser(returns: Array, scores: Array) -> bool:
    """Return whether the winner of a game nearly always earns less than its loser.

    This finds what the correlation cannot: a seat that loses every random game, and is paid for it.
    """
    rows = np.flatnonzero(np.ptp(scores, axis=1))
    leads = returns[rows, scores[rows].argmax(axis=1)] - returns[rows, scores[rows].argmin(axis=1)]
    return len(rows) >= SIGMAS**2 and bool((leads < 0).mean() > 0.9)
