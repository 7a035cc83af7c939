"""The public interface, pinned. Names may be added to interface.txt, but not changed or removed."""

import inspect
import pkgutil
import re
import shutil
import tomllib
from pathlib import Path

import click

import arena
import arena_league
import arena_pettingzoo
from arena import testing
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
    spelt = [f"{k}={p.default!r}" if defaults else k for k, p in parameters(factory).items()]
    return " ".join([f"{title}:", *spelt])


def plugged_in():
    for kind in ("environment", "agent", "opponent", "matchmaker"):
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


def spelt(parameter):
    if not isinstance(parameter, click.Option):
        return parameter.name.upper()
    shown = parameter.show_default and not parameter.is_flag
    return parameter.opts[0] + (f"={parameter.default}" if shown else "")


def commands(command, path):
    yield " ".join([path, *map(spelt, command.params)])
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
        "bench tictactoe --seconds 0.01",
        "list",
        "info rps",
        "plugin check self",
        "compare run --against other --games 2",
    )
    lines = [
        *python_names(),
        *(
            f"hook {name}{call(hook)}"
            for name, hook in vars(hooks).items()
            if hasattr(hook, "arena_spec") and not name.startswith("_")
        ),
        *commands(main, "arena"),
        *(
            f"json of {c.split()[0]}: {' '.join(sorted(keys(cli.json(*c.split()))))}"
            for c in printed
        ),
        f"json of doctor: {' '.join(cli.json('doctor'))}",
        *(
            f"scenario {t.__name__}: {' '.join(t.model_fields)}"
            for t in model.Table.__subclasses__()
        ),
        *plugged_in(),
    ]
    Path("interface.txt").write_text("\n".join([*lines, ""]))
    assert lines == PINNED.read_text().splitlines(), (
        f"It is now in {Path('interface.txt').resolve()}"
    )


def test_the_manual_has_every_command_and_flag():
    rows = (ROOT / "docs" / "commands.md").read_text().splitlines()
    for line in commands(main, "arena"):
        words = [word.partition("=")[0] for word in line.split()]
        name = " ".join(word for word in words if word.islower() and word[0] != "-")
        row = " ".join(row for row in rows if re.match(rf"\| `{name}\b", row))
        assert row, name
        assert [word for word in words if word[0] == "-" and word not in row] == [], name
