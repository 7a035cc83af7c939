from .api import resume, run, standings
from .assessing.comparing import compare
from .assessing.exploiting import exploit
from .assessing.tournament import tournament
from .imported.rating import rate
from .reporting.page import report
from .table import Standings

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
