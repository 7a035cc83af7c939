"""A folder of replays, as decisions for a learner to imitate."""

from pathlib import Path

import numpy as np

from arena.contracts.game import AnyGame
from arena.contracts.learner import Demonstrations
from arena.errors import ArenaError, suggest
from arena.formats.replay import SUFFIX, Replay
from arena.play.replays import follow

MAX_FILES = 100_000


def read_demonstrations(game: AnyGame, folder: Path, player: str = "") -> Demonstrations:
    """Every decision in the folder's replays, or only the named player's. Openings are left out."""
    files = sorted(
        path for path in folder.rglob("*") if path.suffix.lower() in (SUFFIX, ".msgpack")
    )
    if not 0 < len(files) <= MAX_FILES:
        raise ArenaError(f"{folder} must be a folder with 1 to {MAX_FILES:,} *{SUFFIX} files.")
    rows, scores, names = [], [], set[str]()
    for replay in map(Replay.read, files):
        names.update(replay.players)
        seats = []
        for step, env in enumerate(follow(game, replay)):
            for seat in np.flatnonzero(env.acting[0]):
                if step >= replay.opening and player in ("", replay.players[seat]):
                    seen = env.observations[0, seat].copy(), env.masks[0, seat].copy()
                    rows.append((*seen, replay.actions[step, seat], seat))
                    seats.append(seat)
        scores += [env.outcomes[0].copy()] * len(seats)
    if not rows:
        raise ArenaError(
            f"No replay in {folder} has a move by '{player}'. {suggest(player, names)}"
        )
    observation, mask, action, mover = map(np.array, zip(*rows, strict=True))
    return Demonstrations(
        observation=observation, mask=mask, action=action, seat=mover, scores=np.array(scores)
    )
