"""How long people wait for a served agent, when all of them move at once, time after time."""

import argparse
import asyncio
import random
import subprocess
import sys
import time
from statistics import median

import aiohttp

MOVES = 30


async def wait_times(session, url):
    """Play at random, and return the seconds from each move to the agent's answer."""
    waits, frame = [], {"scores": True}
    async with session.ws_connect(f"{url}table") as connection:

        async def ask(**request):
            await connection.send_json(request)
            return await connection.receive_json()

        while len(waits) < MOVES:
            frame = await ask(type="new", team=0) if frame["scores"] else frame
            began, move = time.perf_counter(), [random.choice(frame["choices"])[0]]
            frame = await ask(type="step", parts=move)
            while not (frame["choices"] or frame["scores"]):
                frame = await ask(type="step")
            waits.append(time.perf_counter() - began)
    return waits


async def crowd(url, people):
    async with aiohttp.ClientSession() as session:
        found = await asyncio.gather(*(wait_times(session, url) for _ in range(people)))
    return [seconds for own in found for seconds in own]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("player", help="with an option, if it is a run, so that it has one level")
    parser.add_argument("--people", type=int, default=20)
    given = parser.parse_args()
    command = [sys.executable, "-m", "arena", "serve", given.game, given.player, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            waits = asyncio.run(crowd(server.stdout.readline().strip(), given.people))
        finally:
            server.terminate()
    print(f"{len(waits)} replies: median {median(waits):.3f} s, slowest {max(waits):.3f} s")


if __name__ == "__main__":
    main()
