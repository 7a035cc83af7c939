"""Kills a run with SIGKILL again and again: `python -m tests.league.crashing KILLS [LEAGUE...]`.

A league is `exploiters`, `learners` (a main of each agent), or a teacher's name.
Each attempt is a fork of this process, so that none has to import anything. Half die at a random
moment, and half just before or after a random one of their writes.
"""

import logging
import multiprocessing
import os
import random
import signal
import sys
import time
import traceback
from contextlib import chdir, suppress
from itertools import count
from tempfile import TemporaryDirectory

os.environ["NUMBA_THREADING_LAYER"] = "workqueue"  # the one that survives a fork

import arena
import arena_league
from arena_league.store import database
from tests.league import runs
from tests.league.runs import contents
from tests.support import ROOT

ENDLESS = 1 << 20  # rounds


def die_at_write(number):
    def tick():
        nonlocal number
        if (number := number - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted(real):
        def write(*arguments, **keywords):
            tick()
            result = real(*arguments, **keywords)
            tick()
            return result

        return write

    os.fsync, os.replace, os.unlink = map(counted, (os.fsync, os.replace, os.unlink))
    database._result_columns = counted(database._result_columns)  # within a transaction


def rounds_of(folder):
    with suppress(arena.ArenaError):
        return arena_league.standings(folder).rounds
    return -1


def start(league, out, rounds):
    if league == "exploiters":
        return runs.run(out, rounds)
    if league == "learners":
        return arena_league.run(ROOT / "tests/league/learners.toml", out=out, rounds=rounds)
    settings = runs.TAUGHT | {"tasks.teacher": league}
    return arena_league.run("dungeon", out=out, rounds=rounds, settings=settings)


def kill_often(league, kills):
    moments, reached = random.Random(0), -1
    start(league, "warm", 1)
    began = time.perf_counter()
    arena_league.resume("warm", rounds=3)
    span = time.perf_counter() - began  # from a start to the end of its second round
    for kill in count():
        if kill >= kills and reached > 0:  # a few kills may all come before a round has ended
            break
        write, wait = moments.randrange(1, 200), moments.uniform(0, span)
        if not (child := os.fork()):
            try:
                if kill % 2:
                    die_at_write(write)
                if os.path.exists("cut/scenario.toml"):
                    arena_league.resume("cut")
                else:
                    start(league, "cut", ENDLESS)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        if not kill % 2:
            time.sleep(wait)
            os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        before, reached = reached, rounds_of("cut")
        assert before <= reached
    arena_league.resume("cut", rounds=reached + 1)
    start(league, "whole", reached + 1)
    assert contents("cut") == contents("whole")
    print(f"{league}, {kill} kills in {reached} rounds: the same league", flush=True)


if __name__ == "__main__":
    # Or Numba makes a lock that all forks share, and one that died holding it would block the rest.
    multiprocessing.set_start_method("spawn")
    logging.disable(logging.WARNING)  # each start would say that the schedules outlast the run
    for league in sys.argv[2:] or ["exploiters"]:
        with TemporaryDirectory() as folder, chdir(folder):
            kill_often(league, int(sys.argv[1]))
