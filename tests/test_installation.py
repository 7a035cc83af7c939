"""The package as a user gets it, run from another folder."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT


@pytest.fixture(autouse=True)
def _no_borrowed_source(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(requirement, folder):
    """A new environment that has Arena of its own, and borrows the dependencies from this one."""
    venv.create(folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin" / "python"]
    call(*pip, "install", "--no-deps", requirement)
    site = next(folder.glob("lib/*/site-packages"))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    origin = call(
        folder / "bin" / "python", "-c", "import arena; print(arena.__file__)", cwd=folder
    )
    assert origin.startswith(str(site))
    return folder / "bin"


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The working tree as a repository of its own, so that builds leave nothing here."""
    copy = tmp_path_factory.mktemp("checkout") / "arena"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "runs")
    shutil.copytree(ROOT, copy, ignore=ignored)
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        call(*git, *command)
    return copy


@pytest.fixture(scope="module")
def wheel(checkout):
    call(sys.executable, "-m", "build", "--outdir", checkout.parent, checkout)
    return next(checkout.parent.glob("*.whl"))


def test_the_wheel_runs_the_readme(wheel, tmp_path):
    tops = {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert all(top.startswith("arena") for top in tops)
    scripts = install(wheel, tmp_path / "environment")
    bare = os.environ | {"PATH": str(scripts)}  # no compiler

    readme = (ROOT / "README.md").read_text()
    commands = re.findall(r"^arena .*", readme, re.MULTILINE)
    assert len(commands) >= 4
    for command in commands:
        quick = re.sub(r"--minutes [\d.]+", "--minutes 0.01", command)
        assert call(*shlex.split(quick, comments=True), env=bare)
    for code in re.findall(r"```python\n(.*?)```", readme, re.DOTALL):
        assert call("python", "-c", re.sub(r"minutes=[\d.]+", "minutes=0.01", code), env=bare)
    assert Path("runs").is_dir()


def test_a_git_url_installs_a_working_league(checkout, tmp_path):
    scripts = install(f"git+{checkout.as_uri()}", tmp_path / "environment")
    table = call(scripts / "arena", "league", "run", "rps", "--rounds", 1, "--json")
    assert json.loads(table)["rounds"] == 1


@pytest.mark.parametrize("kind", ["game", "agent", "opponent", "matchmaker"])
def test_a_new_plugin_installs_beside_the_wheel_and_trains(wheel, kind, tmp_path):
    scripts = install(wheel, tmp_path / "environment")
    call(scripts / "arena", "plugin", "new", "My-Own", "--kind", kind, "--out", "source")
    assert "No check failed" in call(scripts / "arena", "plugin", "check", "source")
    assert all(len(file.read_text().splitlines()) < 100 for file in Path("source").rglob("*.py"))
    call(
        sys.executable,
        "-m",
        "pip",
        "--python",
        scripts / "python",
        "install",
        "--no-deps",
        "./source",
    )
    assert "2 passed" in call(scripts / "python", "-m", "pytest", "source/tests")
    assert "my-own" in call(scripts / "arena", "list", kind)
