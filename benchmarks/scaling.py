"""One worker against two, and what each job costs the driver."""

import pickle
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager

import arena_league
from arena_league.executors.processes import Process

ROUNDS = 6
PPO = {
    "threads": 1,
    "method": "population",
    "population.every": 1000,
    "members.main.steps": 1 << 19,
}
SEARCH = {"threads": 1, "method": "self_play", "members.main.agent": "alphazero,width=160,depth=3"}
SEARCH |= {"members.main.steps": 1 << 16, "members.main.collectors": 2}


@contextmanager
def weighing():
    """The bytes that go to workers and come back, by kind of job."""
    sizes, ask = defaultdict(list), Process.ask

    def weighed(process, order):
        reply = ask(process, order)
        sizes[type(order.job).__name__].append(len(pickle.dumps((order, reply))))
        return reply

    Process.ask = weighed
    try:
        yield sizes
    finally:
        Process.ask = ask


def measure(scenario, settings, workers):
    """Seconds a round, and the driver's own processor seconds a round, once it is warm."""
    marks = []
    with tempfile.TemporaryDirectory() as folder:
        arena_league.run(
            scenario,
            out=folder,
            rounds=ROUNDS,
            settings=settings,
            workers=workers,
            on_round=lambda _: marks.append((time.perf_counter(), time.process_time())),
        )
    return [(end - start) / (ROUNDS - 2) for start, end in zip(marks[2], marks[-1], strict=True)]


if __name__ == "__main__":
    for title, scenario, settings in (
        ("four PPO learners", "connect4-ppo", PPO),
        ("one AlphaZero learner with two collectors", "connect4", SEARCH),
    ):
        alone, _ = measure(scenario, settings, 1)
        with weighing() as sizes:
            together, driver = measure(scenario, settings, 2)
        jobs = sum(map(len, sizes.values())) / ROUNDS
        print(f"{title}: {alone:.2f} s a round, {together:.2f} s on two: {alone / together:.2f}x")
        print(f"  driver: {1000 * driver / jobs:.0f} ms a job, 1/{alone / driver:.0f} of the work")
        for kind, each in sizes.items():
            print(f"  {kind}: {sum(each) / len(each) / 1e6:.2f} MB")
