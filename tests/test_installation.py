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

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _no_borrowed_source(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip_install(scripts, *requirements):
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    call(*pip, "install", "--no-deps", *requirements)


def install(requirement, folder):
    """Install Arena in a new environment that borrows this one's dependencies. Return its `bin`."""
    venv.create(folder)
    pip_install(folder / "bin", requirement)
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


@pytest.fixture(scope="module")
def scripts(wheel):
    """The `bin` folder of an environment that has the wheel installed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        return install(wheel, wheel.parent / "environment")


def test_the_wheel_runs_the_readme(wheel, scripts):
    tops = {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert all(top.startswith("arena") for top in tops)
    bare = os.environ | {"PATH": str(scripts)}  # no compiler

    readme = (ROOT / "README.md").read_text()
    commands = re.findall(r"^arena .*", readme, re.MULTILINE)
    assert len(commands) >= 4
    for command in commands:
        quick = re.sub(r"--minutes [\d.]+", "--minutes 0.01", command)
        quick = re.sub(r"(export \S+)", r"\1,simulations=0", quick)  # one level, and no search
        assert call(*shlex.split(quick, comments=True), env=bare)
    for code in re.findall(r"```python\n(.*?)```", readme, re.DOTALL):
        assert call("python", "-c", re.sub(r"minutes=[\d.]+", "minutes=0.01", code), env=bare)
    assert Path("runs").is_dir()


def test_a_git_url_installs_a_working_league(checkout, tmp_path):
    scripts = install(f"git+{checkout.as_uri()}", tmp_path / "environment")
    table = call(scripts / "arena", "league", "run", "rps", "--rounds", 1, "--json")
    assert json.loads(table)["rounds"] == 1


@pytest.mark.exhaustive
def test_new_plugins_install_beside_the_wheel_and_train(scripts):
    """Each plugin's own two tests run `plugin check` on it, and train its scenario."""
    kinds = ["game", "agent", "opponent", "matchmaker"]
    for kind in kinds:
        call(scripts / "arena", "plugin", "new", f"My-{kind}", "--kind", kind, "--out", kind)
    assert "No check failed" in call(scripts / "arena", "plugin", "check", "./matchmaker")
    pip_install(scripts, "--no-build-isolation", *(f"./{kind}" for kind in kinds))
    tests = [f"{kind}/tests" for kind in kinds]
    assert "8 passed" in call(scripts / "python", "-m", "pytest", *tests)
    for kind in kinds:
        assert f"my-{kind}" in call(scripts / "arena", "list", kind)
