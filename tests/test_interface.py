"""The public interface, pinned. Names may be added to interface.txt, but not changed or removed."""

import inspect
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
from arena_league.scenario import model
from tests.league.runs import run

PINNED = Path(__file__).with_name("interface.txt")


def call(function):
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=")


def python_names():
    for module in (arena, testing, arena_league, arena_pettingzoo):
        for name in module.__all__:
            value, full = getattr(module, name), f"{module.__name__}.{name}"
            ours = getattr(value, "__module__", "").startswith("arena")
            if not (ours and inspect.isclass(value)):
                yield full + (call(value) if ours and inspect.isfunction(value) else "")
                continue
            methods = {n: m for n, m in vars(value).items() if inspect.isfunction(m)}
            yield full + (call(methods["__init__"]) if "__init__" in methods else "")
            for member in sorted({*vars(value), *inspect.get_annotations(value)}):
                if not member.startswith("_") and member not in getattr(
                    value, "__dataclass_fields__", ()
                ):
                    yield f"{full}.{member}" + (call(methods[member]) if member in methods else "")


def commands(command, path):
    names = [p.opts[0] if isinstance(p, click.Option) else p.name.upper() for p in command.params]
    yield " ".join([path, *names])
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
    run("run", 2, {"evaluation.exploitability": True})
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
        "list games",
    )
    lines = [
        *python_names(),
        *(
            f"hook {name}{call(hook)}"
            for name, hook in vars(hooks).items()
            if hasattr(hook, "arena_spec")
        ),
        *commands(main, "arena"),
        *(
            f"json of {c.split()[0]}: {' '.join(sorted(keys(cli.json(*c.split()))))}"
            for c in printed
        ),
        *(
            f"scenario {t.__name__}: {' '.join(t.model_fields)}"
            for t in model.Table.__subclasses__()
        ),
        *(
            " ".join([f"{kind} {name}:", *parameters(entry.load())])
            for kind in ("environment", "agent", "opponent", "matchmaker")
            for name, entry in sorted(registry().entries[kind].items())
        ),
    ]
    Path("interface.txt").write_text("\n".join([*lines, ""]))
    assert lines == PINNED.read_text().splitlines(), (
        f"It is now in {Path('interface.txt').resolve()}"
    )
