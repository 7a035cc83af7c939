"""A whole PPO league's throughput, memory and strength, and how quickly the commands start."""

import subprocess
import time
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.common import ARENA, arena_json, with_peak_memory


def seconds_until(text, *arguments):
    """Return the seconds from launching a command until it prints this text."""
    began, pipes = time.perf_counter(), {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*ARENA, *arguments], text=True, **pipes) as process:
        next(line for line in process.stdout if text in line)
        elapsed = time.perf_counter() - began
        process.kill()
    return elapsed


if __name__ == "__main__":
    for command in ("--help", "list"):
        print(f"arena {command}: {median(seconds_until('Co', command) for _ in range(5)):.2f} s")
    with TemporaryDirectory() as folder:
        for scenario in ("connect4", "connect4-ppo"):
            run = ["league", "run", scenario, "--out"]
            arena_json(*run, f"{folder}/{scenario}", "--rounds", 1)  # fills the kernel cache
            warm = seconds_until("round 0", *run, f"{folder}/{scenario}-warm")
            print(f"{scenario}: a warm run is training after {warm:.1f} s")
        table, seconds, memory = with_peak_memory(*run, f"{folder}/run", "--minutes", 2)
        match = arena_json("match", "connect4", f"{folder}/run", "random", "--games", 10_000)
        print(
            f"connect4-ppo: {table['steps'] / seconds:,.0f} steps/s over {seconds:.0f} s, "
            f"{memory:.2f} GB, {match['players'][0]['score']:.4f} against random"
        )
