"""Which device is chosen on a machine that lacks something, and what is said of it."""

import sys
from pathlib import Path

import pytest
import torch

from arena.engine import devices
from tests.support import SMALL, flags

BENCH = "bench", "tictactoe", "--seconds=0.01"


class Driver:
    def __init__(self, cards=1, release=13_000):
        self.cuInit = lambda _: 0
        self.cuDeviceGetCount = lambda count: setattr(count._obj, "value", cards)
        self.cuDriverGetVersion = lambda found: setattr(found._obj, "value", release)


@pytest.fixture
def machine(monkeypatch):
    def equip(driver=None, package=True, torch_cuda=True):
        def load(name, real=devices.ctypes.CDLL):
            if "cuda" not in str(name):
                return real(name)
            if driver is None:
                raise OSError(name)
            return driver

        monkeypatch.setattr(devices.ctypes, "CDLL", load)
        monkeypatch.setattr(devices, "find_spec", lambda _: package)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: torch_cuda)

    return equip


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({}, "No NVIDIA driver"),
        ({"driver": Driver(cards=0)}, "finds no GPU"),
        ({"driver": Driver(release=12_080)}, "Upgrade it"),
        ({"driver": Driver(), "package": False}, "Install the `cuda` extra"),
        ({"driver": Driver(), "torch_cuda": False}, "build of torch"),
    ],
)
def test_cuda_is_refused_with_the_cause_and_auto_says_why_not(cli, machine, parts, cause):
    machine(**parts)
    assert cause in cli.error(*BENCH, "--device=cuda")
    said = cli(*BENCH).stderr
    assert said.startswith("Device: cpu.")
    assert cause in said


def test_a_broken_compiler_and_a_failed_check_leave_the_cpu_working(cli, machine, monkeypatch):
    machine(Driver())
    with monkeypatch.context() as broken:
        broken.setitem(sys.modules, "arena.engine.cuda", None)
        assert "numba-cuda cannot be imported" in cli.error(*BENCH, "--device=CUDA")
    monkeypatch.setattr(devices, "import_module", lambda _: None)
    monkeypatch.setattr(devices, "disagreement", lambda *_: "`masks` differs")
    assert "failed its check against the CPU: `masks` differs" in cli.error(*BENCH, "--device=cuda")
    assert cli.json(*BENCH)["device"] == "cpu"


def test_auto_leaves_a_small_league_on_the_cpu(cli, machine, monkeypatch):
    machine(Driver())
    monkeypatch.setattr(devices, "import_module", lambda _: None)
    monkeypatch.setattr(devices, "disagreement", lambda *_: "it was tried")
    league = "league", "run", "rps", "--rounds=1", *flags(SMALL)
    assert "should win only from 16,384 `num_envs`" in cli(*league, "--out=small").stderr
    assert (
        "it was tried"
        in cli(*league, "--set=members.main.agent.num_envs=16384", "--out=large").stderr
    )


def test_a_refused_league_leaves_nothing_behind(cli, machine):
    machine()
    assert "--device cpu" in cli.error("league", "run", "rps", "--device=cuda")
    assert not Path("runs").exists()
    assert "not a compiled game" in cli.error(
        "league", "run", "pettingzoo-connect4", "--device=cuda"
    )
