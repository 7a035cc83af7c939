"""Where a learner is in its curriculum, and when it moves on."""

from collections.abc import Sequence

from arena.play.results import Result
from arena_league.scenario.model import MemberPlan, Stage
from arena_league.state import Trainee

GRADUATED = Stage(score=None)  # it changes nothing, and never ends


def stage_of(plan: MemberPlan, trainee: Trainee) -> Stage:
    """The one that it is in now."""
    stages = plan.curriculum or []
    return stages[trainee.stage] if trainee.stage < len(stages) else GRADUATED


def has_passed(stage: Stage, rounds: int, score: float | None, mean_return: float | None) -> bool:
    """By the training games of the learner's last round, the `rounds`-th in this stage."""
    marks = (score, stage.score), (mean_return, stage.mean_return), (rounds, stage.max_rounds)
    return any(got is not None and wanted is not None and got >= wanted for got, wanted in marks)


def mean_return_of(name: str, results: Sequence[Result]) -> float | None:
    """For one of its seats in one game, or None if it finished none."""
    seats = sum(result.games * result.lineup.count(name) for result in results)
    total = sum(
        earned for r in results for n, earned in zip(r.lineup, r.returns, strict=True) if n == name
    )
    return total / seats if seats else None
