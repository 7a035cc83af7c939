"""Turns pages of Numba's output into the author's line, the cause and the usual remedy."""

import linecache
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

ALLOCATES = (
    "it needs a new array or new text",
    "Assign arithmetic on arrays to a slice, as in `out[:] = a + b` or `row[:] += 1`, or reduce "
    "it, as in `(a + b).sum()`. Write any other NumPy call as a loop.",
)
LOOK_IT_UP = "The tutorial has a table of what compiles."
MARK = "Arena refuses this: "  # starts what the primitives say, which is a cause and its remedy
# (what Numba says, the cause, the remedy). The first that matches is used.
CAUSES = (
    (rf"{MARK}([^|\n]+)\|([^\n]+)", "{0}", "{1}"),
    (r"NRT required|requires NRT|function (?:zeros|ones|empty|full|array)\w*>", *ALLOCATES),
    (
        r"[Uu]nknown attribute '(\w+)' of type Record|Field '(\w+)' was not found",
        "the state has no field '{}'",
        "Add it to the state, or mend the spelling. Write a method as a function of the state.",
    ),
    (
        r"Cannot resolve setattr: \(Record.*?\)\.(\w+) = ",
        "the state's field '{}' is missing, or cannot hold that",
        "Check its name and its type. To copy a list or an array, write `state.{}[:] = other`.",
    ),
    (
        r"name '(\w+)' is not defined|Untyped global name '(\w+)'",
        "'{}' is not defined, or is not known to the compiler",
        "Define it above, as a number, a list, a set, a dict or a function.",
    ),
    (
        r"expected bool, got none|OptionalType|Optional\(",
        "a rule sometimes returns nothing",
        "Return a value on every path.",
    ),
    (
        r"Can(?:no|')t unify",
        "one variable or result has two different types",
        "Give it one type on every path. Use -1 in place of None.",
    ),
    (
        r"(?:get|set)item\(.*?, float\d+",
        "an index is a float",
        "Use // for /, or int(...). A uint64 mixed with a signed integer becomes a float.",
    ),
    (
        r"(?:shift|and_|or_|xor)\(.*float\d+",
        "a bit operation is given a float",
        "A uint64 mixed with a signed integer becomes a float: keep both the same.",
    ),
    (
        r"(?:get|set)item\((?:u?int|float|bool|Literal)",
        "it indexes a number",
        "Check which fields are lists, and how many dimensions each has.",
    ),
    (
        r"(?:get|set)item\(.*?, (?:array|nestedarray|readonly array)\(",
        "it indexes with an array, or stores an array in one element",
        "Write a loop or, to copy a row, a slice: `table[row][:] = other`.",
    ),
    (
        r"Function\(<(?:built-in function (?:eq|ne)|class 'bool')>",
        "it compares whole lists or rows",
        "Compare item by item: `all(a[n] == b[n] for n in range(len(a)))`.",
    ),
    (
        r"(?:No implementation of function|Invalid use of) Function\(<"
        r"(?:built-in |class ')?(?:function |ufunc ')?([\w.]+)",
        "`{}` does not compile for these values",
        "Write it as a loop over the items, and use numbers for text.",
    ),
    (
        r"Only accept returning of array",
        "it returns a row or a slice, or calls a NumPy function that makes a new array",
        "Return an index, and let the caller take the row. Write the NumPy call as a loop.",
    ),
    (
        r"cannot be determined|Field '\$",
        "it uses `:=`, or a variable that has no value yet",
        "Assign the variable on a line of its own beforehand.",
    ),
    (r"Unknown attribute '(\w+)'", "'{}' is not available in compiled code", "Write it as a loop."),
    (
        r"missing a required argument|too many positional|not enough arguments",
        "a rule is called with the wrong number of arguments",
        "Compare its signature with the one in arena.Game.",
    ),
    (
        r"[Uu]nsupported|not supported",
        "it uses Python that cannot be compiled",
        LOOK_IT_UP,
    ),
)
OURS = Path(__file__).parent.parent


class Problem(NamedTuple):
    """One thing that cannot be compiled. Its line is 0 if it is on none of the author's."""

    file: str
    line: int
    cause: str
    remedy: str

    @property
    def place(self) -> tuple[str, int]:
        """Its file and line."""
        return self.file, self.line

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}: " * bool(self.line)
        quoted = (
            f"\n    {text}" if (text := linecache.getline(self.file, self.line).strip()) else ""
        )
        return f"{where}a rule cannot be compiled: {self.cause}.{quoted}\n{self.remedy}"


def report_of(problems: Iterable[Problem]) -> str:
    """Return the message that lists some problems, in the order of their lines."""
    listed = sorted(set(problems))
    advice = "--interpret runs the rules as plain Python, and --debug shows the compiler's report."
    if len(listed) == 1:
        return f"{listed[0]} {advice}"
    return "\n\n".join([f"{len(listed)} things cannot be compiled.", *map(str, listed), advice])


def diagnose(report: str) -> Problem:
    """Return the problem that a compiler's report is about."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", report)
    first = next((line for line in text.splitlines() if not line.startswith("Failed in")), text)
    cause, remedy = first.strip().rstrip("."), LOOK_IT_UP
    for pattern, known_cause, known_remedy in CAUSES:
        if found := re.search(pattern, text):
            words = list(filter(None, found.groups()))
            cause, remedy = known_cause.format(*words), known_remedy.format(*words)
            break
    locations = re.findall(r'File "(.+?)", line (\d+)|(/\S+\.py) \((\d+)\)', text)
    lines = [(a or c, int(b or d)) for a, b, c, d in locations]
    authors = (
        (str(path), line)
        for file, line in lines
        if "numba" not in (path := Path(file).resolve()).parts and not path.is_relative_to(OURS)
    )
    return Problem(*next(authors, ("", 0)), cause, remedy)
