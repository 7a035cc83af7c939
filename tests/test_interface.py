"""The public interface, pinned.

interface.txt only grows: a line that gains an argument, a flag or a key is added again, and the
old line stays, as what earlier programs rely on.
"""

import inspect
import pkgutil
import re
import shutil
import tomllib
from pathlib import Path
from typing import Any

import click
import pytest

import arena
import arena_league
import arena_pettingzoo
from arena import testing
from arena.aliases import ALIASES
from arena.cli.root import main
from arena.plugins import hooks
from arena.plugins.options import parameters
from arena.plugins.registry import registry
from arena_agents.ppo.agent import PPO
from arena_league.scenario import model
from arena_league.scenario.overrides import METHODS
from arena_pettingzoo.importing.game import foreign_game
from tests.league.runs import run
from tests.support import GAMES, ROOT

PINNED = Path(__file__).with_name("interface.txt")


def call(function):
    def bare(p):
        plain = p.default is p.empty or isinstance(p.default, int | float | str | tuple | None)
        return p.replace(annotation=p.empty, default=p.default if plain else ...)

    parameters = map(bare, inspect.signature(function).parameters.values())
    return str(inspect.Signature(list(parameters))).replace("=Ellipsis", "=...")


def options(title, factory, *, defaults=True):
    """A run spells out its agents' and matchmakers' options, so their defaults may improve."""
    written = [f"{k}={p.default!r}" if defaults else k for k, p in parameters(factory).items()]
    return " ".join([f"{title}:", *written])


def plugged_in():
    for kind in ("environment", "agent", "opponent", "matchmaker", "teacher"):
        for name, entry in sorted(registry().entries[kind].items()):
            yield options(f"{kind} {name}", entry.load(), defaults=kind[0] in "eo")
    for name in GAMES:
        if bot := arena.load_game(name).scripted:
            yield options(f"scripted in {name}", pkgutil.resolve_name(bot))
    yield options("a foreign game", foreign_game)
    yield options("a trained player", PPO().player({}))
    yield " ".join(["scenarios:", *sorted(registry().entries["scenario"])])
    yield " ".join(["methods:", *tomllib.loads(METHODS.read_text())])


def python_names():
    for module in (arena, testing, arena_league, arena_pettingzoo):
        for name in module.__all__:
            value, full = getattr(module, name), f"{module.__name__}.{name}"
            ours = getattr(value, "__module__", "").startswith("arena")
            if not (ours and inspect.isclass(value)):
                yield full + (call(value) if ours and inspect.isfunction(value) else "")
                continue
            plain = {n: getattr(m, "__func__", m) for n, m in vars(value).items()}
            methods = {n: m for n, m in plain.items() if inspect.isfunction(m)}
            main_call = methods.get("__call__" if name == "Register" else "__init__")
            yield full + (call(main_call) if main_call else "")
            for member in sorted({*vars(value), *inspect.get_annotations(value)}):
                if not member.startswith("_") and member not in getattr(
                    value, "__dataclass_fields__", ()
                ):
                    yield f"{full}.{member}" + (call(methods[member]) if member in methods else "")


def written(parameter):
    if not isinstance(parameter, click.Option):
        return parameter.name.upper()
    shown = parameter.show_default and not parameter.is_flag
    return parameter.opts[0] + (f"={parameter.default}" if shown else "")


def commands(command, path):
    yield " ".join([path, *map(written, command.params)])
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name), f"{path} {name}")


def keys(data):
    if isinstance(data, list):
        return sorted({key for each in data for key in keys(each)})
    return (
        [f"{k}.{inner}" for k, v in data.items() for inner in keys(v)] + list(data)
        if isinstance(data, dict)
        else []
    )


def subject(command):
    first, second, *_ = f"{command} -".split()
    return second if second in ("history", "payoffs") else first


def test_the_interface_is_the_pinned_one(cli):
    run(
        "run",
        2,
        {"evaluation.exploitability": True, "members.main.count": 2, "population.every": 1},
    )
    shutil.copytree("run", "other")
    Path("lines").write_text("start")
    Path("games.csv").write_text("first,second,result\na,b,1-0\n")
    printed = (
        "league standings run",
        "match tictactoe random greedy --sprt 0 400",
        "tournament tictactoe random greedy",
        "rate games.csv",
        "analyze tictactoe greedy lines",
        "exploit kuhn random",
        "balance kuhn random --games 8 --by cards",
        "bench tictactoe --seconds 0.01",
        "list",
        "info rps",
        "plugin check self",
        "compare run --against other --games 2",
        "league history run",
        "league payoffs run",
        "sweep rps --seeds 1 --steps 1 --games 2 --out sweep",
    )
    lines = [
        *python_names(),
        *(
            f"hook {name}{call(hook)}"
            for name, hook in vars(hooks).items()
            if hasattr(hook, "arena_spec") and not name.startswith("_")
        ),
        *commands(main, "arena"),
        *(f"json of {subject(c)}: {' '.join(sorted(keys(cli.json(*c.split()))))}" for c in printed),
        f"json of doctor: {' '.join(cli.json('doctor'))}",
        *(
            f"scenario {t.__name__}: {' '.join(t.model_fields)}"
            for t in model.Table.__subclasses__()
        ),
        *plugged_in(),
    ]
    lines += [old for line in lines if (old := with_old_names(line))]
    pinned = PINNED.read_text().splitlines()
    assert [old for old in pinned if not any(keeps(old, new) for new in lines)] == []
    added = "\n".join(line for line in lines if line not in pinned)
    assert not added, f"Append these lines to interface.txt:\n{added}"


def with_old_names(line):
    """The line in the spellings of the first release. test_aliases.py checks that they work."""
    owner = re.match(r"(?:agent |arena\.)(\w+)[:(]", line)
    if not (owner and owner[1] in ALIASES):
        return None
    old_names = {usual: old for old, usual in ALIASES[owner[1]].items()}
    return re.sub(r"\w+", lambda word: old_names.get(word[0], word[0]), line)


def keeps(old, new):
    """Whether a program that relies on the old line works with the new one."""
    if old == new:
        return True
    if "(" in old and ":" not in old:
        return old.partition("(")[0] == new.partition("(")[0] and accepts_every_call(old, new)
    subject = re.match(r"[^:]+:|arena( [a-z]+)*(?= |$)|$", old)
    return bool(subject and subject[0] and new.startswith(subject[0])) and words(old) <= words(new)


def words(line):
    """Positional arguments, in capitals, count with their order."""
    positional = tuple(word for word in line.split() if word.isupper())
    return {*line.split(), positional}


def same_or_optional(old, new):
    return old in (new, new.replace(default=new.empty))


def accepts_every_call(old, new):
    before, after = (
        inspect.signature(eval(f"lambda {line.partition('(')[2][:-1]}: None")).parameters
        for line in (old, new)
    )
    positional = [name for name, p in before.items() if p.kind < p.KEYWORD_ONLY]
    return (
        list(after)[: len(positional)] == positional
        and all(name in after and same_or_optional(p, after[name]) for name, p in before.items())
        and all(p.default is not p.empty for name, p in after.items() if name not in before)
    )


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("arena.f(a, b=1)", "arena.f(a, b=1, *, c=2)", True),
        ("arena.f(a, b=1)", "arena.f(a, c=2, b=1)", False),
        ("arena.f(a, b=1)", "arena.f(a, b=2)", False),
        ("arena.f(a, b=1)", "arena.f(a, b=1, *, c)", False),
        ("arena.f(a)", "arena.f(a=None)", True),
        ("arena.f(a=None)", "arena.f(a)", False),
        ("arena.f(a)", "arena.g(a)", False),
        ("arena.f", "arena.f.g", False),
        ("arena rate FILE --csv", "arena rate FILE --pairs --csv", True),
        ("arena rate FILE --csv", "arena rate FILE --json", False),
        ("arena match GAME PLAYERS", "arena match PLAYERS GAME", False),
        ("opponent mcts: simulations=1000", "opponent mcts: simulations=1000 seconds=None", True),
        ("opponent mcts: simulations=1000", "opponent mcts: simulations=10", False),
        ("json of match: games", "json of rate: games", False),
    ],
)
def test_only_additions_keep_a_line(old, new, kept):
    assert keeps(old, new) == kept


def test_help_shows_the_fields_of_every_public_class():
    missing = []
    for module in (arena, arena_league, arena_pettingzoo):
        for name in module.__all__:
            if inspect.isclass(value := getattr(module, name)) and value is not Any:
                fields = [f for f in inspect.get_annotations(value) if not f.startswith("_")]
                missing += [f"{name}.{f}" for f in fields if f" {f}: " not in value.__doc__]
    assert missing == []


def test_the_manual_has_every_command_and_flag():
    rows = (ROOT / "docs" / "commands.md").read_text().splitlines()
    for line in commands(main, "arena"):
        words = [word.partition("=")[0] for word in line.split()]
        name = " ".join(word for word in words if word.islower() and word[0] != "-")
        row = " ".join(row for row in rows if re.match(rf"\| `{name}\b", row))
        assert row, name
        assert [word for word in words if word[0] == "-" and word not in row] == [], name
