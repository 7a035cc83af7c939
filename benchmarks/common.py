"""Helpers that run the real command and time things."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

ARENA = [sys.executable, "-m", "arena"]


def arena_json(*arguments):
    """Return what a command prints under --json."""
    command = [*ARENA, *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def with_peak_memory(*arguments):
    """Return a command's JSON, its seconds, and its largest resident size in GB (Linux)."""
    began, command = time.perf_counter(), [*ARENA, *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return printed, time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9


def rate_of(work, seconds):
    """Return the rate a second of `work`, which returns its amount, after one call to warm up."""
    work()
    done, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        done += work()
    return done / elapsed


def bare_scenario(folder, game):
    """Write a scenario that only names its game. A shipped game's name would find its own."""
    path = Path(folder, "scenario.toml")
    path.write_text(f"game = {game!r}")
    return path


def use_processor_time(scenario, settings):
    """Make budgets count this process's processor time, so that other work does not disturb them.

    A short run of the scenario comes first, since compiling would count too.
    """
    import arena_league
    from arena.engine import cpu

    with TemporaryDirectory() as folder:
        arena_league.run(scenario, out=folder, minutes=0.01, settings=settings)
    cpu.time = SimpleNamespace(perf_counter=time.process_time)
    cpu.compat.seconds_compiling = lambda: 0.0
