"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class ArenaError(Exception):
    """A mistake that the user can mend. The message names the cause and the remedy."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known word, or else lists the first few."""
    choices = sorted(known)
    if close := get_close_matches(word[:100].lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    if not choices:
        return "There are none to choose from."
    return f"Choose from: {', '.join(choices[:20])}{', ...' if len(choices) > 20 else ''}."
