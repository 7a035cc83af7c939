"""Running one check, and recording its result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from arena.errors import ArenaError, explain

Status = Literal["passed", "failed", "warning", "skipped"]
QUICK = "left out by --quick"


@dataclass(frozen=True)
class Finding:
    """The result of one check of one registered name."""

    subject: str
    check: str
    status: Status
    detail: str = ""


class InconclusiveError(Exception):
    """Raised by a check that does not apply, or that has only a warning to give."""

    def __init__(self, detail: str, status: Status = "skipped") -> None:
        super().__init__(detail)
        self.status = status


def require(condition: object, fault: str) -> None:
    """Fail the check unless the condition holds."""
    if not condition:
        raise ArenaError(fault)


def run_check(subject: str, name: str, check: Callable[[], str | None]) -> Finding:
    """Run a check. It passes by returning None or a remark, and fails by raising an error."""
    try:
        return Finding(subject, name, "passed", check() or "")
    except InconclusiveError as error:
        return Finding(subject, name, error.status, str(error))
    except Exception as error:
        return Finding(subject, name, "failed", explain(error))
