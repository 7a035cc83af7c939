"""The core's own plugin: its commands, and snapshot files as players."""

import os
from pathlib import Path

from arena.formats.files import read_bytes
from arena.plugins.hooks import Register, hookimpl

MAX_SNAPSHOT_BYTES = 1 << 31


@hookimpl
def register_commands(register: Register) -> None:
    register("analyze", "arena.cli.analyze:analyze", "Ask a player about positions in a file.")
    register("bench", "arena.cli.bench:bench", "Measure how fast a game simulates.")
    register("doctor", "arena.cli.doctor:doctor", "Check this installation.")
    register("export", "arena.cli.export:export", "Write a player as a snapshot or as ONNX.")
    register("info", "arena.cli.describing:info", "Describe one game, player or scenario.")
    register("list", "arena.cli.catalogue:list_", "List what the plugins offer.")
    register("match", "arena.cli.match:match", "Play games between players.")
    register("play", "arena.cli.watch:play", "Play against a player.")
    register("replay", "arena.cli.watch:replay", "Step through a saved game.")
    register("watch", "arena.cli.watch:watch", "Watch matches, or follow a league as it trains.")
    register("plugin", "arena.cli.plugin:plugin", "Start a plugin, or check one.")


@hookimpl(trylast=True)
def resolve_name(kind: str, name: str) -> object:
    if kind == "opponent" and os.path.isfile(name):
        from arena.formats.snapshot import Snapshot  # NumPy is slow to import

        return Snapshot.from_bytes(read_bytes(Path(name), MAX_SNAPSHOT_BYTES), name)
    return None
