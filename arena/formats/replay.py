"""One game, as the seed and the actions that lead through it."""

import os
from dataclasses import dataclass, field, fields
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import RESIGN
from arena.errors import ArenaError
from arena.formats.files import read_bytes
from arena.formats.packing import pack, unpack
from arena.formats.writing import write_atomically

MAX_BYTES = 1 << 28
SUFFIX = ".replay"
ANNOTATIONS = "thoughts"  # their key in a file


class MoveAnnotation(NamedTuple):
    """A player's value and likeliest actions at one of its turns."""

    step: int
    seat: int
    value: float | None
    likeliest: list[tuple[int, float]]  # a few actions with their probabilities


@dataclass(frozen=True, kw_only=True)
class Replay:
    """A recorded game. It holds no position, since the game's own rules play it again."""

    game: str  # with its options
    identity: dict[str, Any]  # from `identify`
    tunables: dict[str, Any]  # numbers, or lists of them
    players: list[str]  # for each seat
    ratings: dict[str, float]  # Elo by player, where known
    seed: int
    number: int
    actions: Array  # [steps, seats, ...]; 0 where a seat does not act, and RESIGN where it resigns
    opening: int  # how many of the steps were played at random
    annotations: list[MoveAnnotation]
    checksum: int  # of all that the seats saw and earned
    replies: list[tuple[int, int, str]] = field(default_factory=list)  # step, seat and words
    source: str = field(default="the replay", compare=False)  # for messages; not stored

    @property
    def names_code(self) -> bool:
        """Whether loading its game would run a module or a file, as `FILE.py:CLASS` does."""
        return self.game.count(":") > 1 or ".py:" in self.game.lower()

    def to_bytes(self) -> bytes:
        """Return the contents of a replay file."""
        body = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        body = {ANNOTATIONS if key == "annotations" else key: v for key, v in body.items()}
        narrow = self.actions
        if narrow.dtype.kind == "i":
            narrow = narrow.astype(np.int32 if (narrow == RESIGN).any() else np.uint16)
        return pack("replay", body | {"actions": narrow})

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a replay file."""
        body = unpack("replay", read_bytes(path, MAX_BYTES), str(path))
        try:
            annotations = [
                MoveAnnotation(
                    int(step),
                    int(seat),
                    value and float(value),
                    [(int(a), float(p)) for a, p in pairs],
                )
                for step, seat, value, pairs in body[ANNOTATIONS]
            ]
            return cls(
                game=str(body["game"]),
                identity=dict(body["identity"]),
                tunables={
                    str(key): np.asarray(value, float).tolist()
                    for key, value in body["tunables"].items()
                },
                players=[str(name) for name in body["players"]],
                ratings={str(key): float(value) for key, value in body["ratings"].items()},
                actions=body["actions"].astype(float if body["actions"].dtype.kind == "f" else int),
                annotations=annotations,
                replies=[(int(at), int(by), str(text)) for at, by, text in body.get("replies", ())],
                source=str(path),
                **{key: int(body[key]) for key in ("seed", "number", "opening", "checksum")},
            )
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise ArenaError(f"{path} is not a whole replay.") from error


class ReplayWriter:
    """Saves replays in a folder, or under numbered names that follow from a first one."""

    def __init__(self, destination: str) -> None:
        in_folder = os.path.isdir(destination) or destination.endswith(("/", os.sep))
        first = Path(destination, f"game{SUFFIX}") if in_folder else Path(destination)
        if not (in_folder or os.path.isdir(first.parent)):
            raise ArenaError(f"Cannot write {first}: there is no folder {first.parent}.")
        later = (
            first.with_stem(f"{first.stem}-{number}") for number in count(1 if in_folder else 2)
        )
        self._first = [] if in_folder else [first]
        self._later = (path for path in later if not os.path.lexists(path))

    def keep(self, replay: Replay) -> Path:
        """Save a replay, and return its path. Only the file that was named is ever replaced."""
        path = self._first.pop() if self._first else next(self._later)
        write_atomically(path, replay.to_bytes())
        return path
