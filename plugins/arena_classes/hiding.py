"""Finds out whether a class's view hides anything, in which case a search of it would cheat.

A secret comes from a move or from chance. So the alternatives to some steps are played out, and
each seat must be able to tell them all apart. Where that cannot be shown, something is hidden.
"""

from collections.abc import Sequence
from typing import Any

from arena_classes.playing import ClassRules

POSITIONS, MOVES, SAMPLES = 60, 8, 48


def hides_something(rules: ClassRules, positions: Sequence[bytes]) -> bool:
    """Return whether a seat may fail to see all of a game, as these frozen ones show it."""
    if rules.protocol.simultaneous or not _all_told_apart(rules, _outcomes(rules, None, 0)):
        return True
    for frozen in positions[:: 1 + len(positions) // POSITIONS]:
        (legal,) = rules.choices(rules.thaw(frozen)).values()
        actions = sorted(legal)[:: 1 + len(legal) // MOVES]
        by_action = [_outcomes(rules, frozen, action) for action in actions]
        after: dict[bytes, Any] = {
            k: game for each in by_action for k, game in (each or {}).items()
        }
        if None in by_action or not _all_told_apart(rules, after):
            return True
    return False


def _outcomes(rules: ClassRules, frozen: bytes | None, action: int) -> dict[bytes, Any] | None:
    """Return the games that a start or an action leads to, or None if they are too many."""
    found = {}
    for sample in range(SAMPLES):
        rules.seed(sample)
        game = rules.start() if frozen is None else rules.thaw(frozen)
        if frozen is not None:
            rules.apply(game, rules.choices(game), [action] * len(rules.labels))
        drew, found[rules.freeze(game)] = rules.drew(), game
        if not drew:
            break
    return found if len(found) <= 3 * SAMPLES // 4 else None


def _all_told_apart(rules: ClassRules, games: dict[bytes, Any] | None) -> bool:
    if games is None:
        return False
    going = [game for game in games.values() if not rules.protocol.is_over(game)]
    return all(
        len({rules.observe(game, seat).tobytes() for game in going}) == len(going)
        for seat in range(len(rules.labels))
    )
