from .api import resume, run, standings
from .assessment.comparison import compare
from .assessment.exploitability import exploit
from .assessment.records import history, payoffs
from .assessment.regret import regret
from .assessment.tasks import tasks
from .assessment.tournament import tournament
from .balancing.report import balance
from .html_report.page import report
from .leaderboard import Standings
from .result_files.rating import rate
from .sweeps.running import sweep

__all__ = [
    "Standings",
    "balance",
    "compare",
    "exploit",
    "history",
    "payoffs",
    "rate",
    "regret",
    "report",
    "resume",
    "run",
    "standings",
    "sweep",
    "tasks",
    "tournament",
]
