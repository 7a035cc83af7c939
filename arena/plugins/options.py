"""Options: the keyword arguments of whatever a plugin registers, checked against its signature."""

import inspect
import os
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from arena.aliases import other_spellings, usual_name
from arena.errors import ArenaError, suggest, type_checked

MAX_TEXT = 4096


class OptionError(ArenaError):
    """A bad option. Callers that know where it was written can say so."""

    def __init__(self, owner: str, key: str, problem: str) -> None:
        super().__init__(f"'{owner}', option '{key}': {problem}")
        self.key, self.problem = key, problem


def normal_key(key: str) -> str:
    """Return a key in lower case and with underscores for hyphens, as keys are compared."""
    return key.strip().lower().replace("-", "_")


def split_options(text: str) -> tuple[str, dict[str, str]]:
    """Split `go,size=9` into a name and its options. The name may be a path with commas in it."""
    if len(text) > MAX_TEXT:
        raise ArenaError(f"A name with its options may have up to {MAX_TEXT} characters.")
    name, options = text.strip(), dict[str, str]()
    while not _is_path(name):
        found = re.fullmatch(r"(.*),\s*([A-Za-z_][\w-]*)\s*=([^,]*)", name, re.DOTALL)
        if not found:
            break
        name, key = found[1].strip(), found[2]
        if normal_key(key) in map(normal_key, options):
            raise ArenaError(f"'{text}' gives the option '{key}' twice.")
        options[key] = found[3].strip()
    return name, dict(reversed(options.items()))


def _is_path(name: str) -> bool:
    """Return whether the name is a file or folder, or a run's member: `RUN@MEMBER`."""
    run, _, member = name.rpartition("@")
    return os.path.exists(name) or (os.path.isdir(run) and "," not in member)


def parameters(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Return a factory's options: every named parameter but the game."""
    return {
        name: parameter
        for name, parameter in inspect.signature(factory, eval_str=True).parameters.items()
        if name != "game"
        and parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    }


@type_checked
def check_options(
    owner: str, factory: Callable[..., Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """Return every option of a factory, converted to its annotated type, with defaults filled in.

    An unknown key or a bad value raises `ArenaError`, which names the `owner`. If the factory takes
    `**options`, other keys pass through as they were written.
    """
    known = parameters(factory)
    by_key = {normal_key(name): name for name in known}
    checked = {name: parameter.default for name, parameter in known.items()}
    kinds = {parameter.kind for parameter in inspect.signature(factory).parameters.values()}
    written = set(map(normal_key, given))
    for key, value in given.items():
        normal = normal_key(key)
        if (usual := usual_name(owner, normal)) != normal and usual in written:
            raise OptionError(owner, key, f"it is the old name of `{usual}`. Give only one.")
        if normal in by_key:
            checked[by_key[normal]] = _convert(owner, key, known[by_key[normal]], value)
        elif inspect.Parameter.VAR_KEYWORD in kinds:
            checked[key] = value
        # For any owner, since a plugin's agent may be set to play a shipped scenario.
        elif len(aliases := other_spellings(normal) & by_key.keys()) == 1:
            name = by_key[aliases.pop()]
            checked[name] = _convert(owner, key, known[name], value)
        else:
            raise OptionError(owner, key, f"unknown key. {suggest(key, known)}")
    for name, value in checked.items():
        if value is inspect.Parameter.empty:
            raise OptionError(owner, name, "a value is needed.")
    return checked


def describe_problem(problem: Mapping[str, Any]) -> str:
    """Turn one of pydantic's errors into a sentence."""
    value = problem["input"]
    if problem["type"] == "literal_error" and isinstance(value, str):
        choices = re.findall(r"'(.*?)'", problem["ctx"]["expected"])
        return f"there is no '{value}'. {suggest(value, choices)}"
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{message}, not {value!r:.80}."


def _convert(owner: str, key: str, parameter: inspect.Parameter, value: Any) -> Any:
    from pydantic import ValidationError  # slow to import, and most names have no options

    annotation = parameter.annotation
    if annotation is parameter.empty:
        annotation = (
            Any if parameter.default in (None, parameter.empty) else type(parameter.default)
        )
    problems = []
    for spelling in (value, normal_key(value)) if isinstance(value, str) else (value,):
        try:
            return _adapter(annotation).validate_python(spelling)
        except ValidationError as error:
            problems += error.errors()
        except ArenaError as error:  # from a validator that looks a name up
            raise OptionError(owner, normal_key(key), str(error)) from error
    # Of a union's complaints, the deepest is about the form that the user meant.
    problem = max(problems, key=lambda each: len(each["loc"]))
    raise OptionError(owner, normal_key(key), describe_problem(problem))


@lru_cache(maxsize=256)
def _adapter(annotation: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False))
