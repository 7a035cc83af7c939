"""Turns pages of Numba's output into the author's line, the cause and the usual remedy."""

import linecache
import re
from pathlib import Path

ALLOCATES = (
    "it builds a list, dict, set, string or array",
    "Rules allocate nothing: keep work space in `scratch` fields.",
)
# (what Numba says, the cause, the remedy). The first that matches is used.
CAUSES = (
    (r"NRT required|requires NRT|function (?:zeros|ones|empty|full|array)\w*>", *ALLOCATES),
    (
        r"[Uu]nknown attribute '(\w+)' of type Record|Field '(\w+)' was not found",
        "the state has no field '{}'",
        "Add it to the state's dtype, or mend the spelling.",
    ),
    (
        r"Cannot resolve setattr: \(Record.*?\)\.(\w+) = ",
        "the state's field '{}' is missing, or cannot hold that",
        "Check its name and type in the state's dtype.",
    ),
    (
        r"name '(\w+)' is not defined|Untyped global name '(\w+)'",
        "'{}' is not defined, or is not known to the compiler",
        "Rules can use numbers, tuples, arrays, `math` and other rules.",
    ),
    (
        r"expected bool, got none|OptionalType|Optional\(",
        "a rule sometimes returns nothing",
        "Return a value on every path.",
    ),
    (
        r"Can(?:no|')t unify",
        "one variable or result has two different types",
        "Give it one type on every path.",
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
    (r"Unknown attribute '(\w+)'", "'{}' is not available in compiled code", "Write it as a loop."),
    (
        r"missing a required argument|too many positional|not enough arguments",
        "a rule is called with the wrong number of arguments",
        "Compare its signature with the one in arena.Game.",
    ),
    (
        r"[Uu]nsupported|not supported",
        "it uses Python that cannot be compiled",
        "Keep to numbers, loops, arrays and other rules.",
    ),
)
OURS = Path(__file__).parent.parent


def diagnose(report: str) -> str:
    """Return one short message for a compiler's report."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", report)
    first = next((line for line in text.splitlines() if not line.startswith("Failed in")), text)
    cause = first.strip().rstrip(".")[:200]
    remedy = "Keep to numbers, loops, arrays and other rules."
    for pattern, known_cause, known_remedy in CAUSES:
        if found := re.search(pattern, text):
            cause, remedy = known_cause.format(*filter(None, found.groups())), known_remedy
            break
    locations = re.findall(r'File "(.+?)", line (\d+)|(/\S+\.py) \((\d+)\)', text)
    lines = [(Path(a or c).resolve(), int(b or d)) for a, b, c, d in locations]
    authors_lines = [
        (f, n) for f, n in lines if "numba" not in f.parts and not f.is_relative_to(OURS)
    ]
    where = quoted = ""
    for file, line in authors_lines[:1]:
        where, quoted = f"{file}:{line}: ", f"\n    {linecache.getline(str(file), line).strip()}"
    return (
        f"{where}a rule cannot be compiled: {cause}.{quoted}\n{remedy} "
        "--interpret runs the rules as plain Python, and --debug shows the compiler's report."
    )
