"""The core's own plugin: its commands, and snapshot files as players."""

import os
from pathlib import Path

from arena.formats.files import read_bytes
from arena.plugins.hooks import Register, hookimpl

MAX_SNAPSHOT_BYTES = 1 << 31


@hookimpl
def register_commands(register: Register) -> None:
    """Register the core's commands by import path, so that each is imported only when run."""
    register("analyze", "arena.cli.players:analyze", "Ask a player about positions in a file.")
    register("bench", "arena.cli.bench:bench", "Measure how fast a game simulates.")
    register("doctor", "arena.cli.inspect:doctor", "Check this installation.")
    register("engine", "arena.cli.engine:engine", "Run a player as a UCI or GTP engine.")
    register("export", "arena.cli.players:export", "Write a player as a file or a web page.")
    register("info", "arena.cli.inspect:info", "Describe one game, player or scenario.")
    register("list", "arena.cli.inspect:list_", "List what the plugins offer.")
    register("match", "arena.cli.players:match", "Play games between players.")
    register("play", "arena.cli.watch:play", "Play against a player.")
    register("replay", "arena.cli.watch:replay", "Step through a saved game.")
    register("serve", "arena.cli.watch:serve", "Play and watch in a browser.")
    register("watch", "arena.cli.watch:watch", "Watch matches, or follow a league as it trains.")
    register("plugin", "arena.cli.plugin:plugin", "Start a plugin, or check one.")


@hookimpl(trylast=True)
def resolve_name(kind: str, name: str) -> object:
    """Read a player's name as a snapshot file, if no other plugin has claimed it."""
    if kind == "opponent" and os.path.isfile(name):
        from arena.formats.snapshot import Snapshot  # NumPy is slow to import

        return Snapshot.from_bytes(read_bytes(Path(name), MAX_SNAPSHOT_BYTES), name)
    return None
