"""Self-play leagues with exploiters, and honest ways to judge what they produce."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arena_league.api import resume, run, standings
    from arena_league.assessing.comparing import compare
    from arena_league.assessing.exploiting import exploit
    from arena_league.assessing.tournament import tournament
    from arena_league.imported.rating import rate
    from arena_league.reporting.page import report
    from arena_league.table import Standings

__all__ = [
    "Standings",
    "compare",
    "exploit",
    "rate",
    "report",
    "resume",
    "run",
    "standings",
    "tournament",
]

_HOMES = {
    "Standings": "table",
    "compare": "assessing.comparing",
    "exploit": "assessing.exploiting",
    "rate": "imported.rating",
    "report": "reporting.page",
    "tournament": "assessing.tournament",
} | dict.fromkeys(("resume", "run", "standings"), "api")


def __getattr__(name: str) -> Any:
    # Every `arena` command loads this package as a plugin, and most need none of it.
    if name not in _HOMES:
        raise AttributeError(f"module 'arena_league' has no attribute '{name}'")
    return getattr(import_module(f"arena_league.{_HOMES[name]}"), name)
