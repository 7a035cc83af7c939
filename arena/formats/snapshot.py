"""A frozen policy: the game it plays, the agent that can play it, and its weights."""

from dataclasses import astuple, dataclass, field
from typing import Any, Self

import numpy as np

from arena.contracts.spec import Continuous, Discrete, Entities, MultiDiscrete, Seat, Spec
from arena.errors import ArenaError
from arena.formats.packing import pack, unpack

ACTIONS: dict[str, Any] = {kind.__name__: kind for kind in (Discrete, MultiDiscrete, Continuous)}
FIELDS = {"agent": str, "settings": dict, "weights": dict, "shares": dict, "options": dict}
OPTIONAL: dict[str, Any] = {"options": {}}  # what a file may leave out


@dataclass(frozen=True, kw_only=True)
class Part:
    """One trained policy. It names its agent plugin and holds no code."""

    agent: str
    settings: dict[str, Any]
    weights: dict[str, Any]
    shares: dict[str, float] = field(default_factory=dict)  # of a mixture's games, by role
    options: dict[str, Any] = field(default_factory=dict)  # that it plays with, unless given others


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """One policy, or a mixture of them."""

    game: dict[str, Any]  # from `identify`
    interface: dict[str, Any]  # from `outline`
    parts: list[Part]
    source: str = field(default="the snapshot", compare=False)  # for messages; not stored

    def to_bytes(self) -> bytes:
        """Return the contents of a snapshot file."""
        return pack(
            "snapshot",
            {
                "game": self.game,
                "interface": self.interface,
                "parts": [
                    {
                        key: value
                        for key, value in vars(part).items()
                        if value or key not in OPTIONAL
                    }
                    for part in self.parts
                ],
            },
        )

    @classmethod
    def from_bytes(cls, data: bytes, source: str) -> Self:
        """Read the contents of a snapshot file."""

        def fields(table: Any, kinds: dict[str, Any]) -> dict[str, Any]:
            table = OPTIONAL | table if isinstance(table, dict) else {}
            for name, kind in kinds.items():
                if not isinstance(table.get(name), kind):
                    raise ArenaError(f"{source} is not a whole snapshot: it lacks its {name}.")
            return {name: table[name] for name in kinds}

        body = fields(
            unpack("snapshot", data, source), {"game": dict, "interface": dict, "parts": list}
        )
        parts = [Part(**fields(part, FIELDS)) for part in body["parts"] or [None]]
        return cls(game=body["game"], interface=body["interface"], parts=parts, source=source)

    def spec(self) -> Spec:
        """Return enough of the spec to rebuild a network or a rating, without the game."""
        try:
            given = dict(self.interface)
            kind, size = given.pop("actions")
            parts = [
                (name, np.dtype((base, tuple(shape))))
                for name, base, shape in given.pop("observed")
            ]
            return Spec(
                name=self.game["name"],
                seats=tuple(Seat(*seat) for seat in given.pop("seats")),
                observation=np.dtype(parts) if given.pop("named") else parts[0][1],
                actions=ACTIONS[kind](tuple(size) if isinstance(size, list) else size),
                score_range=tuple(given.pop("score_range")),
                entities=Entities(*given.pop("entities")) if "entities" in given else None,
                **given,
            )
        except (LookupError, TypeError, ValueError) as error:
            raise ArenaError(f"{self.source} does not describe its game in full.") from error

    def check_game(self, spec: Spec) -> None:
        """Refuse a game that is not the one it learnt."""
        # How many entities it can read is for the network to say.
        resized = "entities" in self.interface and not shape_difference(self.spec(), spec)
        for trait, wanted in identify(spec).items():
            if self.game.get(trait) != wanted and (trait in ("name", "version") or not resized):
                raise ArenaError(
                    f"{self.source} was trained on a game with {trait} {self.game.get(trait)!r}, "
                    f"not {wanted!r}. Use the same game and options."
                )


def identify(spec: Spec) -> dict[str, Any]:
    """Return what must agree between the game that a policy learnt and the one that it plays."""
    parts = [f"{name} {part.base.name}{list(part.shape)}" for name, part in spec.observed.items()]
    return {
        "name": spec.name,
        "version": spec.version,
        "observation": ", ".join(parts),
        "actions": spec.actions.count if isinstance(spec.actions, Discrete) else repr(spec.actions),
    }


def shape_difference(then: Spec, now: Spec) -> str | None:
    """Say why a network for one game cannot play the other, or return None if it can."""
    shapes = [[list(part.shape) for part in spec.observed.values()] for spec in (then, now)]
    if now.entities and then.entities == now.entities and _per_entity(then) == _per_entity(now):
        return None
    if shapes[0] != shapes[1]:
        before, after = (" and ".join(map(str, each)) for each in shapes)
        return f"the observation's shape was {before}, and is {after}"
    if then.actions != now.actions:
        return f"the actions were {then.actions}, and are {now.actions}"
    return None


def _per_entity(spec: Spec) -> object:
    """Describe the observation and the actions, but for what the number of entities decides."""
    assert spec.entities
    shapes = [part.shape[name == spec.entities.part :] for name, part in spec.observed.items()]
    if spec.entities.pointer is None or isinstance(spec.actions, Continuous):
        return shapes, spec.actions
    return shapes, spec.actions.bounds[:-1]


def outline(spec: Spec) -> dict[str, Any]:
    """Return the spec as plain data, for `Snapshot.spec`."""
    entities = {"entities": astuple(spec.entities)} if spec.entities else {}
    return (
        entities
        | {
            "seats": [astuple(seat) for seat in spec.seats],
            "observed": [
                (name, part.base.name, part.shape) for name, part in spec.observed.items()
            ],
            "named": spec.observation.names is not None,
            "actions": (type(spec.actions).__name__, *astuple(spec.actions)),
        }
        | {
            key: getattr(spec, key)
            for key in (
                "step_limit",
                "score_range",
                "zero_sum",
                "channels_last",
                "auxiliary_targets",
            )
        }
    )
