"""The manual's code runs, and its references are complete."""

import ast
import re
import shlex
from pathlib import Path

import pytest

import arena
import arena_league
import arena_pettingzoo
from arena import testing
from arena_league.scenario import model
from tests.support import ROOT, SMALL

PAGES = {path.stem: path.read_text() for path in sorted((ROOT / "docs").glob("*.md"))}


@pytest.mark.slow
@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```" in text])
def test_the_code_runs(cli, page):
    names, blocks = {}, re.findall(r"```(\w+)\n(.*?)```", PAGES[page], re.DOTALL)
    assert blocks
    for language, code in blocks:
        if file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "toml":
            Path("page.toml").write_text(code)
            short = {key: value for key, value in SMALL.items() if "exploiter" not in key}
            assert arena_league.run("page.toml", rounds=1, settings=short).steps > 0
        else:
            brief = re.sub(r"--minutes [\d.]+", "--minutes 0.01", code)
            brief = re.sub(r"(sweep .*--steps) \d+", r"\1 1 --set evaluation.games=4", brief)
            brief = brief.replace("--seconds 1", "--seconds 0.01").replace("--seeds 3", "--seeds 1")
            for command in re.sub(r"--games \d+", "--games 4", brief).splitlines():
                assert cli(*shlex.split(command)[1:]).stdout


def test_every_public_name_and_scenario_key_is_described():
    public = [
        name for each in (arena, arena_league, arena_pettingzoo, testing) for name in each.__all__
    ]
    assert [name for name in public if not re.search(rf"[`.]{name}`", PAGES["api"])] == []
    keys = [key for table in model.Table.__subclasses__() for key in table.model_fields]
    assert [
        key for key in keys if not re.search(rf"[`\[ ]{key}\b[`\] .]", PAGES["scenarios"])
    ] == []


def anchors_of(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_links_lead_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


@pytest.mark.slow
def test_what_the_benchmarks_import_of_arena_exists():
    """The published figures name these commands, and no other test runs most of them."""
    imports = [
        (path, node)
        for path in (ROOT / "benchmarks").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("arena", "tests"))
    ]
    assert imports
    for path, node in imports:
        exec(compile(ast.Module([node], []), path, "exec"), {})
