"""Running JavaScript in Node, and pages in Chromium."""

import asyncio
import base64
import json
import queue
import re
import shutil
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

import arena
from arena.formats.snapshot import Part, Snapshot, identify, outline
from arena.play.scheduler import Scheduler
from arena.web.page import static
from arena.web.server import Server
from arena.web.tables import Club

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")


def node(script):
    """Return the `result` of a script, which has the wrapper and the Python runtime."""
    parts = re.sub(r"(?m)^export ", "", static("agent.mjs")), static("python.js"), script
    ending = "console.log(JSON.stringify(result, (_, x) => typeof x === 'bigint' ? Number(x) : x));"
    command = ["node", "--input-type=module"]
    done = subprocess.run(
        command, input="\n".join([*parts, ending]), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads(done.stdout)


def untrained(path, game, agent, **settings):
    """Write a snapshot with large random weights, so that its moves are far from ties."""
    game = arena.load_game(game)
    weights = arena.find_registered("agent", agent)(**settings).learner(game, 0).weights()
    generator = np.random.default_rng(0)
    for name, array in weights.items():
        if array.dtype == np.float32 and name != "knots":
            array += generator.normal(0, 0.15, array.shape)
    part = Part(agent=agent, settings=settings, weights=weights)
    snapshot = Snapshot(game=identify(game.spec), interface=outline(game.spec), parts=[part])
    Path(path).write_bytes(snapshot.to_bytes())
    return str(path)


def native_games(game, player, games, seed=5):
    """Return each game's steps as the scheduler plays them, with its scores."""
    spec, played = game.spec, []
    policies, env = {"it": arena.load_player(game, player)}, arena.make_env(game, 1)
    scheduler = Scheduler(env, policies, [("it",) * len(spec.seats)], opening=0)
    for number in range(games):
        scheduler.start_games(seed, np.array([number]), np.zeros(1, int))
        steps = []
        while env.acting.any():
            seen = spec.flatten(env.observations[env.acting]).tolist()
            (turn,) = scheduler.step()
            chosen = turn.decision
            steps.append(
                {"seen": seen, "actions": chosen.action.tolist(), "values": chosen.value.tolist()}
            )
        played.append({"steps": steps, "scores": env.outcomes[0].tolist()})
    return played


def module_games(module, played, seed=5):
    """Return what the module sees and would play at each step of those games, which it follows."""
    return node(f"""
        const game = await load(Buffer.from("{base64.b64encode(module).decode()}", "base64"));
        const flat = (seen) => Object.values(seen).flat(Infinity);
        const result = {json.dumps(played)}.map(({{ steps }}, number) => {{
          game.reset({seed}, number);
          const own = steps.map((step) => {{
            const seen = game.acting.map((seat) => flat(game.observe(seat)));
            const began = performance.now();
            const chosen = game.acting.map((seat) => game.choose(seat));
            const seconds = (performance.now() - began) / 1000;
            game.step(step.actions);
            const [actions, values] = ["action", "value"].map((key) => chosen.map((c) => c[key]));
            return {{ seen, seconds, actions, values }};
          }});
          return {{ steps: own, scores: game.over && game.scores }};
        }});
    """)


def agreement(native, exported):
    """Return the shares of the steps with the same observations, actions and values."""
    assert [each["scores"] for each in exported] == [each["scores"] for each in native]
    pairs = [
        pair
        for own, other in zip(native, exported, strict=True)
        for pair in zip(own["steps"], other["steps"], strict=True)
    ]
    limits = {"seen": 0, "actions": 1e-4, "values": 1e-3}
    return {
        key: float(np.mean([np.allclose(a[key], b[key], rtol=limit, atol=limit) for a, b in pairs]))
        for key, limit in limits.items()
    }


@contextmanager
def serving(game, *players, host="127.0.0.1"):
    """Serve from a thread, and yield the URL."""
    club, ready = Club(arena.load_game(game), players), queue.SimpleQueue()

    async def main():
        stop = asyncio.get_running_loop().call_soon_threadsafe, asyncio.current_task().cancel
        with suppress(asyncio.CancelledError):
            await server.serve(club, lambda url: ready.put((url, *stop)))

    with closing(server := Server(host, 0)):
        (thread := threading.Thread(target=lambda: asyncio.run(main()))).start()
        url, call, cancel = ready.get(timeout=200)
        try:
            yield url
        finally:
            call(cancel)
            thread.join()
