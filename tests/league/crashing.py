"""Kills a run with SIGKILL again and again: `python -m tests.league.crashing KILLS [TEACHER]`.

Each attempt is a fork of this process, so that none has to import anything. Half die at a random
moment, and half just before or after a random one of their writes.
"""

import multiprocessing
import os
import random
import signal
import sys
import time
from contextlib import suppress

os.environ["NUMBA_THREADING_LAYER"] = "workqueue"  # the one that survives a fork

import arena
import arena_league
from arena_league.store import database
from tests.league import runs
from tests.league.runs import contents


def die_at_write(number):
    def count():
        nonlocal number
        if (number := number - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted(real):
        def write(*arguments, **keywords):
            count()
            result = real(*arguments, **keywords)
            count()
            return result

        return write

    os.fsync, os.replace, os.unlink = map(counted, (os.fsync, os.replace, os.unlink))
    database._result_columns = counted(database._result_columns)  # within a transaction


def rounds_of(folder):
    with suppress(arena.ArenaError):
        return arena_league.standings(folder).rounds
    return -1


def main(kills, teacher=None):
    def run(out, rounds):
        if not teacher:
            return runs.run(out, rounds)
        settings = runs.TAUGHT | {"tasks.teacher": teacher}
        return arena_league.run("dungeon", out=out, rounds=rounds, settings=settings)

    # Or Numba makes a lock that all forks share, and one that died holding it would block the rest.
    multiprocessing.set_start_method("spawn")
    rounds, moments = 3 * kills, random.Random(0)
    run("warm", 1)
    began = time.perf_counter()
    arena_league.resume("warm", rounds=2)
    startup, began = time.perf_counter() - began, time.perf_counter()
    run("whole", rounds)
    pace, reached = (time.perf_counter() - began) / rounds, -1
    for kill in range(kills):
        write, wait = moments.randrange(1, 200), moments.uniform(0, startup + 3 * pace)
        if not (child := os.fork()):
            try:
                if kill % 2:
                    die_at_write(write)
                arena_league.resume("cut") if os.path.exists("cut/scenario.toml") else run(
                    "cut", rounds
                )
            finally:
                os._exit(1)
        if not kill % 2:
            time.sleep(wait)
            os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        before, reached = reached, rounds_of("cut")
        assert before <= reached < rounds
    arena_league.resume("cut")
    assert reached > 0
    assert contents("cut") == contents("whole")
    print(f"{kills} kills in {reached} rounds: the same league")


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
