"""How an engine spends its clock."""

LAG_SECONDS = 0.03  # kept back from each move, for all that is not search
SAFE_SHARE = 0.8  # the most of a clock that one move may take


def within(seconds: float) -> float:
    """Return how long to search, so that the move arrives within this time."""
    return max(seconds - LAG_SECONDS, seconds / 4, 0.0)


def share_of_clock(left: float, moves: int, increment: float = 0.0) -> float:
    """Return how long to search, when the seconds `left` must last for this many moves."""
    return within(min(left / max(moves, 1) + increment, SAFE_SHARE * left))
