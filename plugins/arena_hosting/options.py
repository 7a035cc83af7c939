"""Options for code that Arena knows nothing about, as a command line gives them."""

import ast
from contextlib import suppress
from typing import Any


def parse_literal(value: Any) -> Any:
    """Parse text from a command line as a number, a flag or a list (split by spaces), if it is."""
    if not isinstance(value, str):
        return value
    words = {"true": True, "false": False, "none": None}
    if value.lower() in words:
        return words[value.lower()]
    if value[:1] + value[-1:] in ("[]", "()"):
        return [parse_literal(part) for part in value[1:-1].split()]
    with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
        if isinstance(plain := ast.literal_eval(value), int | float | str):
            return plain
    return value
