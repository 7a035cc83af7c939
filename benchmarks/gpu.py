"""The CPU against a GPU over batch sizes, beside pgx where it is installed, and a PPO league."""

import os
import sys
import tempfile
from importlib.util import find_spec

from arena import load_game
from arena.arrays import simulating
from arena.engine.devices import missing_for_gpu
from arena.engine.environment import MAX_BYTES
from arena.engine.layout import slot_dtype
from benchmarks import peers
from benchmarks.common import arena_json

BATCHES = 1 << 12, 1 << 16, 1 << 18, 1 << 20
GAMES = "connect4", "leduc", "othello", "hex", "go", "chess", "fighter", "football"
LEAGUE = {
    "agent.num_envs": 1 << 17,
    "agent.rollout": 1 << 21,
    "agent.minibatch": 1 << 17,
    "members.main.steps": 1 << 26,
    "members.exploiter.steps": 1 << 21,
    "members.league.steps": 1 << 21,
}


def simulation(game):
    """Print the steps a second on each device, in one line for each batch size."""
    for batch in BATCHES:
        if batch * slot_dtype(load_game(game)).itemsize > MAX_BYTES:
            return
        rates = {
            device: arena_json("bench", game, "--batch", batch, "--device", device)[
                "steps_per_second"
            ]
            for device in ("cpu", "cuda")
        }
        if (
            game in peers.PGX
            and find_spec("pgx")
            and batch <= peers.PGX_BATCH_AT_MOST.get(game, batch)
        ):
            import jax

            rates[f"pgx on {jax.default_backend()}"] = peers.pgx(game, batch)(2)
        print(
            f"{game}, batch {batch:,}:",
            ", ".join(f"{k} {v:,.0f}" for k, v in rates.items()),
            flush=True,
        )


if __name__ == "__main__":
    if cause := "The simulator is not a GPU." if simulating() else missing_for_gpu():
        sys.exit(f"It needs a GPU. {cause}")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX would take most of the card
    with tempfile.TemporaryDirectory() as folder:
        changes = [f"--set={key}={value}" for key, value in LEAGUE.items()]
        run = "league", "run", "connect4-ppo", "--device=cuda", "--minutes=1", f"--out={folder}"
        table = arena_json(*run, *changes)
    print(f"connect4-ppo: {table['steps'] / table['seconds']:,.0f} steps a second")
    for game in GAMES:
        simulation(game)
