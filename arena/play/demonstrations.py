"""Decisions for a learner to imitate: from replays, or from a player's games against itself."""

from pathlib import Path

import numpy as np

from arena.contracts.environment import RESIGN
from arena.contracts.game import AnyGame
from arena.contracts.learner import Demonstrations
from arena.contracts.policy import Policy
from arena.engine.environment import make_env
from arena.errors import ArenaError, suggest
from arena.formats.replay import SUFFIX, Replay
from arena.play.match import batch_size_for
from arena.play.replays import MAX_FILES, step_through
from arena.play.scheduler import Scheduler

MAX_BYTES = 1 << 31  # of the observations of a player's games


def read_demonstrations(game: AnyGame, folder: Path, player: str = "") -> Demonstrations:
    """Return the decisions in a folder's replays, or one player's, without the openings."""
    files = sorted(
        path for path in folder.rglob("*") if path.suffix.lower() in (SUFFIX, ".msgpack")
    )
    if not 0 < len(files) <= MAX_FILES:
        raise ArenaError(f"{folder} must be a folder with 1 to {MAX_FILES:,} *{SUFFIX} files.")
    rows, scores, names = [], [], set[str]()
    for replay in map(Replay.read, files):
        names.update(replay.players)
        seats = []
        for step, env in enumerate(step_through(game, replay)):
            for seat in np.flatnonzero(env.acting[0]):
                if np.any(replay.actions[step, seat] == RESIGN):
                    continue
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


def play_demonstrations(game: AnyGame, policy: Policy, games: int, seed: int) -> Demonstrations:
    """Return the decisions of a player that takes every seat, where it had a choice."""
    env = make_env(game, min(games, batch_size_for(game)))
    scheduler = Scheduler(env, {"imitated": policy}, [("imitated",) * len(game.spec.seats)])
    played = np.zeros(env.acting.shape, game.spec.actions.dtype)
    steps, scores, size = [], [], 0
    for first in range(0, games, env.slots):
        numbers = np.arange(first, min(first + env.slots, games))
        scheduler.start_games(seed, numbers, 0 * numbers)
        while env.acting.any():
            slots, seats = np.nonzero(env.acting & (env.masks.sum(axis=2) != 1))
            seen = env.observations[slots, seats], env.masks[slots, seats]
            if (size := size + seen[0].nbytes) > MAX_BYTES:
                raise ArenaError(f"{games:,} games to imitate take over 2 GB. Lower `games`.")
            scheduler.step(played)
            steps.append((*seen, played[slots, seats], seats, first + slots))
        scores.append(env.outcomes[: len(numbers)].copy())
    columns = [np.concatenate(column) for column in zip(*steps, strict=True)]
    kept = ~np.any(columns[2].reshape(len(columns[2]), -1) == RESIGN, axis=1)
    observation, mask, action, seat, number = (column[kept] for column in columns)
    return Demonstrations(
        observation=observation,
        mask=mask,
        action=action,
        seat=seat,
        scores=np.concatenate(scores)[number],
    )
