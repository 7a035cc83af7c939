"""GA's settings, with their defaults, and how they fit a game."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import Field

from arena import AnyGame, ArenaError, ForeignGame
from arena_agents.agent import NetworkAgent

Size = Annotated[int, Field(ge=1, le=1 << 14)]


@dataclass(frozen=True, kw_only=True)
class GAConfig(NetworkAgent):
    """The settings that GA adds to its network's."""

    tensors: ClassVar[bool] = False
    plays_greedily: ClassVar[bool] = True
    learns_values: ClassVar[bool] = False
    resizable_settings: ClassVar[tuple[str, ...]] = ("children", "games")

    width: Annotated[int, Field(ge=1, le=4096)] = 32
    depth: Annotated[int, Field(ge=1, le=64)] = 1
    children: Size = 32  # in a generation
    parents: Size = 6  # the best, which are kept
    games: Size = 64  # that measure each child. Choosing the elite takes four times as many
    mutation: Annotated[float, Field(gt=0, le=100)] = 0.07  # the noise's standard deviation

    def __post_init__(self) -> None:
        if self.parents > self.children:
            raise ArenaError("`parents` cannot be more than `children`.")

    @classmethod
    def defaults_for(cls, game: AnyGame) -> dict[str, Any]:
        slow = {"children": 16, "parents": 4, "games": 2} if isinstance(game, ForeignGame) else {}
        return super().defaults_for(game) | {"scale_inputs": True} | slow
