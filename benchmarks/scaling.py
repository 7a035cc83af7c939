"""One worker against two, and what each job costs the driver."""

import pickle
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from statistics import median

import arena_league
from arena_league.executors.processes import Process

ROUNDS, TRIALS = 3, 3
PPO = {"method": "population", "population.every": 1000, "members.main.steps": 1 << 19}


def collecting(simulations):
    return {
        "method": "self_play",
        "members.main.agent": f"alphazero,width=160,depth=3,simulations={simulations}",
        "members.main.steps": (1 << 20) // simulations,
        "members.main.collectors": 2,
    }


LEAGUES = {
    "four PPO learners": ("connect4-ppo", PPO),
    "one AlphaZero learner, two collectors, 16 simulations": ("connect4", collecting(16)),
    "one AlphaZero learner, two collectors, 64 simulations": ("connect4", collecting(64)),
}


@contextmanager
def measuring_sizes():
    """Record the bytes that go to workers and come back, by kind of job."""
    sizes, ask = defaultdict(list), Process.ask

    def measured(process, request):
        reply = ask(process, request)
        sizes[type(request.job).__name__].append(len(pickle.dumps((request, reply))))
        return reply

    Process.ask = measured
    try:
        yield sizes
    finally:
        Process.ask = ask


def measure(scenario, settings, workers):
    """Return the seconds a round, and the driver's own processor seconds a round, once warm."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        arena_league.run(
            scenario,
            out=folder,
            rounds=ROUNDS,
            settings=settings | {"threads": 1},
            workers=workers,
            on_round=lambda _: times.append((time.perf_counter(), time.process_time())),
        )
    return [(end - start) / (ROUNDS - 1) for start, end in zip(times[1], times[-1], strict=True)]


if __name__ == "__main__":
    for title, league in LEAGUES.items():
        trials = [(measure(*league, 1), measure(*league, 2)) for _ in range(TRIALS)]
        gains = sorted(one[0] / two[0] for one, two in trials)
        alone, driver = median(one[0] for one, _ in trials), median(two[1] for _, two in trials)
        with measuring_sizes() as sizes:
            measure(*league, 2)
        jobs = sum(map(len, sizes.values())) / ROUNDS
        print(f"{title}: {alone:.2f} s a round; on two,", ", ".join(f"{g:.2f}x" for g in gains))
        print(f"  driver: {1000 * driver / jobs:.0f} ms a job, 1/{alone / driver:.0f} of the work")
        for kind, each in sizes.items():
            print(f"  {kind}: {sum(each) / len(each) / 1e6:.2f} MB", flush=True)
