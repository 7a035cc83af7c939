"""Finds the results that one Elo scale cannot explain: a clear favourite that lost.

A lead that is only smaller or larger than the ratings expect leaves their order true, and passes.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, rel_entr

from arena_league.rating.ratings import Ratings

FALSE_ALARMS = 0.002  # at most this chance of one, over all pairs, when the scale does fit
FAVOURITE = 0.6  # expected points
WIDE_MISS = 0.3  # in points; a narrower one counts only if the loss is itself sure
SURE = 2.0  # standard errors


class Upset(NamedTuple):
    """The games of a pair, from the side of the favourite that lost them."""

    favourite: str
    winner: str
    score: float
    expected: float


def find_upsets(ratings: Ratings) -> list[Upset]:
    """Return the pairs whose favourite lost, and by more than chance allows, the worst first."""
    first, second, points, games, first_team, second_team = ratings.comparisons
    count, logits = len(ratings.players), ratings.logits
    leads = (
        logits[first] + logits[count + first_team] - logits[second] - logits[count + second_team]
    )
    # Each row is seen from the side of its higher rated player.
    ranks = np.argsort(logits[:count], kind="stable").argsort()
    turned = ranks[first] < ranks[second]
    points, predicted = np.where(turned, 1 - points, points), expit(np.where(turned, -leads, leads))
    cells = np.where(turned, second * count + first, first * count + second)
    cells, pair = np.unique(cells, return_inverse=True)
    higher, lower = np.divmod(cells, count)
    played = np.bincount(pair, games)
    score, expected, square_miss, square_lead = (
        np.bincount(pair, games * each) / played
        for each in (points, predicted, (points - predicted) ** 2, (points - 0.5) ** 2)
    )

    # Chernoff's bound suits few games. The normal one suits draws and margins, which vary less.
    miss, chance = expected - score, expected.clip(1e-9, 1 - 1e-9)
    divergence = rel_entr(score, chance) + rel_entr((1 - score).clip(0), 1 - chance)
    surprise = played * np.maximum(divergence, miss**2 / (2 * square_miss + 0.5 / played))
    doubt = np.sqrt((ratings.variances[higher] + ratings.variances[lower]).clip(0))
    ahead = (expected > 0.5) & (logits[higher] - logits[lower] > SURE * doubt)
    surely_lost = 0.5 - score > SURE * np.sqrt((square_lead + 0.25 / played) / played)
    upsets = np.flatnonzero(
        (ahead | (expected >= FAVOURITE))
        & (surely_lost | ((score < 0.5) & (miss >= WIDE_MISS)))
        & (surprise > np.log(max(len(cells), 1) / FALSE_ALARMS))
    )
    names = list(ratings.players)
    return [
        Upset(names[higher[i]], names[lower[i]], score[i], expected[i])
        for i in upsets[np.argsort(-miss[upsets], kind="stable")]
    ]
