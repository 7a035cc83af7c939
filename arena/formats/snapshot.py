"""A frozen policy: the game it plays, the agent that can play it, and its weights."""

from dataclasses import dataclass, field
from typing import Any, Self

from arena.contracts.spec import Spec
from arena.errors import ArenaError
from arena.formats.packing import pack, unpack

FIELDS = {"game": dict, "agent": str, "settings": dict, "weights": dict}


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """Plain data. It names its agent plugin and holds no code."""

    game: dict[str, Any]  # from `identify`
    agent: str
    settings: dict[str, Any]
    weights: dict[str, Any]
    source: str = field(default="the snapshot", compare=False)  # for messages; not stored

    def to_bytes(self) -> bytes:
        """The contents of a snapshot file."""
        return pack("snapshot", {name: getattr(self, name) for name in FIELDS})

    @classmethod
    def from_bytes(cls, data: bytes, source: str) -> Self:
        """Read the contents of a snapshot file."""
        body = unpack("snapshot", data, source)
        for name, kind in FIELDS.items():
            if not (isinstance(body, dict) and isinstance(body.get(name), kind)):
                raise ArenaError(f"{source} is not a whole snapshot: it lacks its {name}.")
        return cls(**{name: body[name] for name in FIELDS}, source=source)

    def check_game(self, spec: Spec) -> None:
        """Refuse a game that is not the one it learnt."""
        for trait, wanted in identify(spec).items():
            if self.game.get(trait) != wanted:
                raise ArenaError(
                    f"{self.source} was trained on a game with {trait} {self.game.get(trait)!r}, "
                    f"not {wanted!r}. Use the same game and options."
                )


def identify(spec: Spec) -> dict[str, Any]:
    """What must agree between the game that a policy learnt and the one that it plays."""
    parts = [f"{name} {part.base.name}{list(part.shape)}" for name, part in spec.observed.items()]
    return {
        "name": spec.name,
        "version": spec.version,
        "observation": ", ".join(parts),
        "actions": spec.actions.count,
    }
