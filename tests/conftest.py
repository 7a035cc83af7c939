import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from arena.arrays import simulating
from arena.cli.root import main
from arena.engine.devices import missing_for_gpu
from arena.garbage import collect_rarely
from arena.plugins.registry import registry

# Test workers share the cores, where spinning threads would starve each other.
os.environ["OMP_WAIT_POLICY"] = "passive"
os.environ["NUMBA_NUM_THREADS"] = "2"
os.environ["ARENA_TRIAL"] = "0"  # it would compile each toy game twice; test_trial.py turns it on
collect_rarely()


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run tests/cuda/test_device.py on a GPU")


def pytest_configure(config):
    if not config.getoption("--gpu"):  # the other tests expect the CPU's exact results
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    elif cause := "The simulator is not a GPU." if simulating() else missing_for_gpu():
        raise pytest.UsageError(f"--gpu needs a card. {cause}")


def pytest_collection_modifyitems(items):
    """Start with the longest tests, or one worker would still be at them when the rest is done."""
    items.sort(key=lambda item: item.path.name != "test_installation.py")


@pytest.fixture(scope="session", autouse=True)
def _kernel_cache(tmp_path_factory, worker_id):
    """Start cold, unless a cache is named, as `make quick` does."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent
    os.environ.setdefault("ARENA_CACHE_DIR", str(shared / "kernels"))


@pytest.fixture(autouse=True)
def _own_folder_and_registry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    registry.cache_clear()


@pytest.fixture(autouse=True)
def _few_playthroughs(request, monkeypatch):
    """Every run starts by recording thousands of games, which only one module's tests look at."""
    if request.path.name != "test_changed_rules.py":
        monkeypatch.setattr("arena.play.playthroughs.MAX_GAMES", 32)


class Cli:
    """The real command, in this process."""

    def __call__(self, *arguments, status=0):
        registry.cache_clear()
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout, parse_constant=pytest.fail)

    def error(self, *arguments):
        result = self(*arguments, status=2)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture
def python():
    """Run a script in a new process, with extra environment variables."""

    def run(script, **variables):
        environment = os.environ | {key: str(value) for key, value in variables.items()}
        done = subprocess.run(
            [sys.executable, "-B", "-c", script], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    return run
