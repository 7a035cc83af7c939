"""Files that are not installed, and the modules beside them."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

from arena import import_file
from arena.plugins.files import Bundle
from tests import zoo

PLUGIN = """
import arena

@arena.hookimpl
def register_opponents(register):
    register("{name}", "bots:Thrower")
"""
BOTS = """
import arena, numpy

class Thrower(arena.Policy):
    def __init__(self, game):
        pass

    def act(self, request):
        from tables.throws import THROW
        return arena.Decision(action=numpy.full(len(request.mask), THROW))
"""


def write(folder, **files):
    for name, source in files.items():
        path = Path(folder, *name.split("__")).with_suffix(".py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)


def thrower(name, throw):
    write(name, plugin=PLUGIN.format(name=name), bots=BOTS, tables__throws=f"THROW = {throw}")
    return "--plugin", f"{name}/plugin.py"


def test_each_plugin_gets_its_own_neighbours(cli, monkeypatch):
    plugins = *thrower("rock", 0), *thrower("paper", 1)
    for _ in range(2):
        played = cli.json(*plugins, "match", "rps", "rock", "paper", "--games", 4, "--opening", 0)
        assert [player["wins"] for player in played["players"]] == [0, 4]
        monkeypatch.syspath_prepend("rock")  # as if it were the folder of a script


def test_every_form_of_import_and_an_edit():
    source = "import kit.part, kit.part as p, json\nfrom . import own\nfrom kit import part\n"
    write("a", main=source, own="from kit.part import N", kit__part="N = 1", json="1 / 0")
    module = import_file("a/main.py")
    assert module.kit.part is module.p is module.part
    assert (module.own.N, module.json.dumps(1)) == (1, "1")
    write("a", kit__part="N = 2")
    assert import_file("a/main.py").own.N == 2


def test_a_neighbour_hides_nothing_installed_and_serves_no_other_folder(cli):
    write("a", click="import click, only_here\nOK = click.echo", only_here="N = 3")
    assert import_file("a/click.py").only_here is importlib.import_module("only_here")
    write("b", main="import only_here")
    assert "No module named 'only_here'" in cli.error("--plugin", "b/main.py", "list")


def test_plugin_check_finds_the_neighbours(cli):
    write(
        "a", main=PLUGIN.format(name="first"), bots="from tests.toys import FirstLegal as Thrower"
    )
    assert cli.json("plugin", "check", "a/main.py")["passed"]


def test_a_bundle_holds_what_may_be_imported_and_stands_in_for_a_lost_folder(cli):
    _, file = thrower("paper", 1)
    write("paper", unrelated="")
    bundle = Bundle.of(Path(file).absolute())
    assert set(bundle.sources) == set(map(Path, ["plugin.py", "bots.py", "tables/throws.py"]))
    shutil.rmtree("paper")
    bundle.install(Path("spare").absolute())
    bots = importlib.import_module(f"{import_file(bundle.named).__package__}.bots")
    assert Path(bots.__file__).is_relative_to(Path("spare").absolute())


@pytest.mark.slow
def test_workers_that_cannot_see_the_files_are_sent_them(cli, monkeypatch):
    write("game", env="from scripted import Logged", scripted=Path(zoo.__file__).read_text())
    plugin = thrower("paper", 1)

    def gather_and_lose(file, gather=Bundle.of):
        bundle = gather(file)
        shutil.rmtree(bundle.file.parent)
        return bundle

    monkeypatch.setattr(Bundle, "of", gather_and_lose)
    settings = ["threads=1", "members.main.steps=256", "evaluation.games=4", "method=self_play"]
    settings += ["members.own.kind=anchor", "members.own.player=paper"]
    table = cli.json(
        *plugin,
        "league",
        "run",
        "pettingzoo:game/env.py:Logged,workers=0",
        "--rounds=1",
        "--workers=2",
        *(f"--set={setting}" for setting in settings),
    )
    assert "own" in [member["name"] for member in table["members"]]
    events = [line.split() for line in Path("log").read_text().splitlines()]
    opened, closed = (
        sorted(p for e, p in events if e == own and int(p) != os.getpid())
        for own in ("opened", "closed")
    )
    assert opened == closed != []
