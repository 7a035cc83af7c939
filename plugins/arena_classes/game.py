"""Loading a plain class: its options, the spec that a survey gives it, and its host."""

import inspect
import json
import math
import pkgutil
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arena import (
    ActionTable,
    ArenaError,
    Array,
    Discrete,
    ForeignGame,
    Seat,
    Spec,
    explain,
    import_file,
    suggest,
)
from arena_classes.chance import Chance
from arena_classes.freezing import Freezer
from arena_classes.hiding import hides_something
from arena_classes.moves import MoveTable, Parts, warn_once
from arena_classes.observations import GivenObserver, Observer
from arena_classes.playing import ClassRules, ClassShard
from arena_classes.protocol import Scoring, read
from arena_classes.survey import Survey
from arena_hosting.environment import Host
from arena_hosting.options import parse_literal
from arena_hosting.shards import BatchArrays, Shard
from arena_hosting.workers import Recipe

MIN_STEP_LIMIT = 1000
BATCH_SECONDS = 1e-3  # of a batch's step, from which workers save more than their messages cost
DEALT = 5  # numbers that a constructor draws, from which it has probably shuffled something


def class_in(file: str, name: str) -> type:
    """Run a file, and return its class of that name."""
    try:
        with redirect_stdout(sys.stderr):  # stdout is for a command's results
            module = import_file(file)
    except (Exception, SystemExit) as error:
        raise ArenaError(f"Cannot load {file}: {explain(error)}") from error
    classes = {key: each for key, each in vars(module).items() if isinstance(each, type)}
    if name not in classes:
        own = [key for key, each in classes.items() if each.__module__ == module.__name__]
        raise ArenaError(f"{file} has no class '{name}'. {suggest(name, own)}")
    return classes[name]


def _own_options(
    *,
    workers: Annotated[int, Field(ge=0, le=256)] | None = None,
    step_limit: Annotated[int, Field(ge=1)] | None = None,
) -> None:
    """Hold the signature of the options that Arena adds to a constructor's."""


def factory_of(cls: type) -> Callable[..., ForeignGame]:
    """Return a game's factory, whose options are the constructor's and a few of Arena's."""
    try:
        theirs = inspect.signature(cls, eval_str=True).parameters
    except NameError:  # an annotation that only a type checker can read
        plain = inspect.signature(cls).parameters.items()
        theirs = {name: each.replace(annotation=each.empty) for name, each in plain}  # type: ignore[assignment]
    ours = {n: p for n, p in inspect.signature(_own_options).parameters.items() if n not in theirs}

    def factory(**options: Any) -> ForeignGame:
        own, given = {name: options.pop(name) for name in ours}, {}
        for name, value in options.items():
            parameter = theirs.get(name)
            if not (parameter and value is parameter.default):
                given[name] = value if parameter and _has_type(parameter) else parse_literal(value)
        host = ClassHost(cls, given, own.get("step_limit"))
        host.workers = own.get("workers")
        for note in host.warnings:
            warn_once(note)
        return host.game(host.derived)

    kinds = inspect.Parameter
    named = [
        p.replace(kind=kinds.KEYWORD_ONLY)
        for p in theirs.values()
        if p.kind not in (kinds.VAR_POSITIONAL, kinds.VAR_KEYWORD)
    ]
    rest = [p for p in theirs.values() if p.kind is kinds.VAR_KEYWORD]
    factory.__signature__ = inspect.Signature([*named, *ours.values(), *rest])  # type: ignore[attr-defined]
    factory.__doc__ = inspect.getdoc(cls) or f"The class {cls.__name__}."
    return factory


def _has_type(parameter: inspect.Parameter) -> bool:
    """Return whether Arena has already converted the option, by its annotation or its default."""
    no_default = parameter.default is None or parameter.default is parameter.empty
    return parameter.annotation is not parameter.empty or not no_default


class ClassHost(Host):
    """Hosts the games of one class with one set of options.

    Attributes:
        derived: What was worked out, as `ForeignGame` holds it.
        warnings: What the author should know of it.
    """

    def __init__(self, cls: type, options: dict[str, Any], step_limit: int | None = None) -> None:
        self._cls, self._options, self.warnings = cls, options, list[str]()
        chance, began = Chance(cls), time.process_time()
        new, freezer = _constructor(cls, options, chance), Freezer(chance)
        with chance.installed():
            survey = Survey(new, chance, freezer)
            seconds = (time.process_time() - began) / survey.steps
            self._rules = rules = _rules_of(new, survey, chance, freezer)
            self.spec = self._spec(survey, freezer, step_limit)
        self.agents, self.action_names = rules.labels, rules.table.names
        self.slots_for_workers = max(8, round(2 * BATCH_SECONDS / max(seconds, 1e-6)))
        if isinstance(self.spec.actions, Discrete) and not freezer.obstacle:
            self.copies = rules
        self.derived = {
            "actions": [" ".join(self.action_names)],
            "observation": rules.observer.lines,
            "traits": self._describe_traits(survey, freezer),
        }

    def _spec(self, survey: Survey, freezer: Freezer, step_limit: int | None) -> Spec:
        rules, protocol, cls = self._rules, survey.protocol, self._cls
        first = freezer.thaw(survey.positions[0])
        scores = np.array([rules.scoring(each) for each in survey.endings] or [[0.0]])
        by_scores = rules.scoring.result == "scores"
        bound = 2.0 ** math.ceil(math.log2(max(1.0, np.abs(scores).max())))
        teams = rules.scoring.teams
        if by_scores and len(teams) > 1 and np.ptp(scores) and not np.ptp(scores, axis=1).any():
            teams = [0] * len(teams)  # all always score alike, so they play together
        hidden = getattr(first, "hidden_information", None)
        if hidden is None:
            hidden = protocol.source != "fields" and hides_something(rules, survey.positions)
        if (
            protocol.source == "fields"
            and survey.first_draws >= DEALT
            and not protocol.simultaneous
        ):
            self.warnings.append(
                f"{protocol.name} has no `view(seat)`, so every player sees all its fields, even "
                "those that it shuffled. If any is a secret, add a view that leaves it out."
            )
        longest = max(MIN_STEP_LIMIT, 1 << (2 * survey.longest).bit_length())
        identity = rules.table.names, rules.observer.lines
        return Spec(
            name=cls.__name__,
            seats=tuple(map(Seat, teams)),
            observation=rules.observer.dtype,
            actions=rules.table.kind,
            step_limit=step_limit or getattr(first, "step_limit", None) or longest,
            # A snapshot must not play a game whose numbers have come to mean something else.
            version=zlib.crc32(repr(identity).encode()) >> 1,
            score_range=(0.0 if by_scores and scores.min() >= 0 else -bound, bound),
            zero_sum=len(set(teams)) > 1 and bool(np.allclose(scores.sum(axis=1), 0)),
            simultaneous=protocol.simultaneous,
            hidden_information=bool(hidden),
            chance=bool(survey.first_draws or survey.draws_later or freezer.has_generator),
        )

    def _describe_traits(self, survey: Survey, freezer: Freezer) -> list[str]:
        spec, rules = self.spec, self._rules
        lines = [
            f"from {survey.games} random games, of {survey.steps} steps in all",
            f"seats {list(rules.labels)}, scored by `{rules.scoring.result}`",
        ]
        if spec.hidden_information:
            search = "deal it anew by" if rules.resamples else "are refused, since it has no"
            lines.append(
                f"its {survey.protocol.source} seems to hide something, and searches {search} "
                "`resample(seat)`. If it hides nothing, set hidden_information = False"
            )
        return lines + [f"it cannot be searched: {freezer.obstacle}"] * bool(freezer.obstacle)

    def shard(self, arrays: BatchArrays, slots: range, drawn: bool) -> Shard:
        return ClassShard(self._rules, arrays, slots, hidden=self.spec.hidden_information)

    def recipe(self) -> Recipe:
        cls, options = self._cls, self._options
        module = inspect.getmodule(cls)
        if "<" in cls.__qualname__ or cls.__module__ == "__main__" or not module:
            raise ArenaError("its class must be at the top of a file that is not the main script.")
        if not _is_plain(options):
            raise ArenaError("its options must be numbers, text, or lists of those.")
        where = {"module": cls.__module__, "file": module.__file__, "name": cls.__qualname__}
        return Recipe(
            f"{__name__}:reopen", where | {"options": options, "version": self.spec.version}
        )

    def check_observations(self, observations: Array, acting: Array) -> None:
        if not math.isfinite(observations.view(np.float32).sum()):
            raise ArenaError(f"A seat of {self.spec.name} sees a number that is NaN or infinite.")


def reopen(module: str, file: str, name: str, options: dict[str, Any], version: int) -> Host:
    """Open a host in a worker, which derives everything again."""
    try:
        cls = pkgutil.resolve_name(f"{module}:{name}")
    except ImportError:
        cls = class_in(file, name)
    host = ClassHost(cls, options)
    if host.spec.version != version:
        raise ArenaError("its file has been edited, or it does not play alike in every process.")
    return host


def _constructor(cls: type, options: dict[str, Any], chance: Chance) -> Callable[[], Any]:
    """Return what starts a game. A `seed` that has a default is given one for each game."""
    seed = inspect.signature(cls).parameters.get("seed")
    if seed is None or "seed" in options or seed.default is None:
        return partial(cls, **options)
    return lambda: cls(**options, seed=chance.getrandbits(31))


def _rules_of(
    new: Callable[[], Any], survey: Survey, chance: Chance, freezer: Freezer
) -> ClassRules:
    """Derive the seats, the scoring, the actions and the observation."""
    protocol, positions = survey.protocol, list(map(freezer.thaw, survey.positions))
    example = (survey.endings or positions)[0]
    result = protocol.result_of(example)
    counted = len(read(example, result)) if result == "scores" and survey.endings else None
    labels = _labels(list(survey.labels), counted or survey.seats)
    scoring = Scoring(example, result, labels, _teams(example, len(labels)))

    table: MoveTable | Parts | None = survey.parts
    if not table and protocol.declared is not None:
        remedy = f"Add it to `{'actions' if protocol.simultaneous else 'all_moves'}`"
        table = MoveTable(protocol.name, ActionTable(survey.declared).names, 0, remedy)
    table = table or MoveTable.surveyed(protocol.name, survey.games_of, survey.all_ended)
    if survey.equal_moves and isinstance(table, MoveTable):
        table.tell_types_apart()

    rules = ClassRules(new, survey, table, labels, scoring, chance, freezer)
    with suppress(Exception):  # `scores` may work only at the end
        rules.pays_early = (
            result == "scores" and protocol.simultaneous and all(map(scoring, positions))
        )
    rules.resamples = hasattr(example, "resample")
    rules.capacity = 1 << (4 * max(map(len, survey.positions)) + 1024).bit_length()
    seats = range(len(labels) if protocol.source != "fields" else 1)
    samples = [rules.seen_by(game, seat) for game in positions + survey.endings for seat in seats]
    rules.observer = (
        GivenObserver(protocol.name, samples)
        if protocol.source == "observation"
        else Observer(protocol.name, samples, len(labels))
    )
    return rules


def _labels(seen: list[Any], count: int | None) -> Sequence[Any]:
    """Return what the class calls each seat: 0, 1 and so on, or whatever `current` showed."""
    if not all(type(label) is int and label >= 0 for label in seen):
        return seen
    if 0 in seen or not seen:
        return range(max(count or 0, *(label + 1 for label in seen), 1))
    return sorted(seen)


def _teams(game: Any, seats: int) -> list[int]:
    """Return each seat's team: as `teams = (0, 1, 0, 1)` says, or else one of its own."""
    teams: Any = getattr(game, "teams", None)
    stated = isinstance(teams, tuple | list) and all(type(team) is int for team in teams)
    valid = stated and len(teams) == seats and set(teams) == set(range(len(set(teams))))
    return list(teams if valid else range(seats))


def _is_plain(options: dict[str, Any]) -> bool:
    try:
        return bool(
            json.loads(json.dumps(options)) == options
            and all(type(v).__module__ == "builtins" for v in options.values())
        )
    except TypeError:
        return False
