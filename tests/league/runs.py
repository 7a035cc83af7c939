"""A small league, and ways to run it in other processes."""

import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import arena
import arena_league
from tests.support import ARENA, SMALL, essence, flags

SETTINGS = SMALL | {"members.league.steps": 512, "members.main.agent": "ppo", "best": "rating"}
RUN = ["league", "run", "tictactoe", *flags(SETTINGS)]
TAUGHT = {"threads": 1, "agent.num_envs": 64, "agent.rollout": 1024, "agent.width": 8}
TAUGHT |= {"members.main.steps": 2048, "evaluation.games": 2, "schedule_rounds": 100}


def run(out, rounds, settings=None, **more):
    settings = SETTINGS | (settings or {})
    return arena_league.run("tictactoe", out=out, rounds=rounds, settings=settings, **more)


def contents(folder):
    """Everything stored, timings aside."""
    with closing(sqlite3.connect(Path(folder, "league.sqlite"))) as connection:
        tables = ["members", "learners", "figures", "training_games", "evaluation_games"]
        rows = [sorted(map(repr, connection.execute(f"SELECT * FROM {name}"))) for name in tables]
    files = sorted(path.name for path in Path(folder).glob("*/*"))
    return essence(arena_league.standings(folder)), rows, files


def wait_for_round(folder, number, process):
    while process.poll() is None:
        with suppress(arena.ArenaError):
            if arena_league.standings(folder).rounds >= number:
                return
        time.sleep(0.01)


def start(*arguments):
    return subprocess.Popen(
        [*ARENA, *arguments],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def children_of(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for task in tasks for child in task.read_text().split()]


def has_ended(pid, seconds=10):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z":
                return True
        except OSError:
            return True
        time.sleep(0.05)
    return False


def in_namespaces(kinds, script, *arguments):
    """Run a shell script with a network or mounts of its own, or return None if that is refused."""
    unshare = ["unshare", f"-r{kinds}"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        return None
    command = [*unshare, "sh", "-ec", script, "sh", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)
