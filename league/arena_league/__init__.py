"""Self-play leagues with exploiters and honest ratings."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arena_league.api import Standings, resume, run, standings

__all__ = ["Standings", "resume", "run", "standings"]


def __getattr__(name: str) -> Any:
    # Every `arena` command loads this package as a plugin, and most need none of it.
    if name not in __all__:
        raise AttributeError(f"module 'arena_league' has no attribute '{name}'")
    from arena_league import api

    return getattr(api, name)
