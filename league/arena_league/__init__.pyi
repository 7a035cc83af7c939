from .api import resume, run, standings
from .assessment.comparison import compare
from .assessment.exploitability import exploit
from .assessment.tournament import tournament
from .html_report.page import report
from .leaderboard import Standings
from .result_files.rating import rate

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
