"""Dealing, for the card games."""

from typing import Any

from arena import Rng, draw, rule


@rule
def deal(rng: Rng, deck: int, taken: int) -> Any:
    """A random one of the cards 0 to `deck - 1`, except those whose bit is set in `taken`."""
    left = 0
    for card in range(deck):
        left += ~taken >> card & 1
    dealt = draw(rng, left)
    for card in range(deck):
        dealt += (card <= dealt) & taken >> card
    return dealt
