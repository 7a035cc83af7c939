"""How a game is shown. A view draws on a canvas, and so imports no graphics library."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

Colour: TypeAlias = tuple[int, int, int]
Point: TypeAlias = tuple[float, float]


class Palette:
    """A dark ground, and seats in Okabe and Ito's colours, which colour-blind eyes tell apart."""

    GROUND: Colour = (18, 21, 28)
    PANEL: Colour = (28, 33, 43)
    BOARD: Colour = (44, 52, 68)
    LINE: Colour = (78, 88, 108)
    DIM: Colour = (146, 156, 174)
    TEXT: Colour = (234, 237, 243)
    SEATS: tuple[Colour, ...] = (
        *((230, 159, 0), (86, 180, 233), (0, 158, 115), (204, 121, 167)),
        *((240, 228, 66), (213, 94, 0), (0, 114, 178)),
    )

    @classmethod
    def seat(cls, seat: int, strength: float = 1.0) -> Colour:
        """A seat's colour, faded into the board below a strength of 1."""
        full = cls.SEATS[seat % len(cls.SEATS)]
        red, green, blue = (
            round(b + (f - b) * strength) for f, b in zip(full, cls.BOARD, strict=True)
        )
        return red, green, blue


class Box(NamedTuple):
    """A rectangle, from its top left corner."""

    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        """Its middle."""
        return self.x + self.width / 2, self.y + self.height / 2

    def shrunk(self, margin: float) -> "Box":
        """With a margin taken off every side."""
        return Box(
            self.x + margin, self.y + margin, self.width - 2 * margin, self.height - 2 * margin
        )

    def holds(self, point: Point) -> bool:
        """Whether the point is inside."""
        return 0 <= point[0] - self.x < self.width and 0 <= point[1] - self.y < self.height


class Canvas(ABC):
    """Smooth shapes, in the view's own units, with y running down."""

    @abstractmethod
    def box(self, box: Box, colour: Colour, radius: float = 0) -> None:
        """A filled rectangle, with round corners if given a radius."""

    @abstractmethod
    def circle(self, centre: Point, radius: float, colour: Colour, width: float = 0) -> None:
        """A disc or, if given a width, a ring."""

    @abstractmethod
    def line(self, start: Point, end: Point, colour: Colour, width: float) -> None:
        """A stroke with round ends."""

    @abstractmethod
    def polygon(self, corners: Sequence[Point], colour: Colour) -> None:
        """A filled shape."""

    @abstractmethod
    def text(
        self,
        text: str,
        at: Point,
        height: float,
        colour: Colour = Palette.TEXT,
        align: Literal["left", "centre", "right"] = "centre",
        width: float | None = None,
    ) -> None:
        """One line, centred on `at` from top to bottom, and cut short if wider than `width`."""

    @abstractmethod
    def picture(self, pixels: Any, box: Box) -> None:
        """An array of [height, width, 3] bytes, stretched over the box."""


@dataclass(frozen=True, kw_only=True)
class Scene:
    """One moment of one game."""

    state: Any  # as the rules see it
    viewer: int | None = None  # show only what this seat may know; None for a spectator
    acting: tuple[int, ...] = ()  # empty once the game is over
    last: Mapping[int, int] = field(default_factory=dict)  # the last step's action, by seat
    choices: tuple[int, ...] = ()  # the viewer's legal actions, while it is asked for one
    pointed: int | None = None  # the choice under the mouse or the keyboard's cursor
    picked: tuple[Box, ...] = ()  # the clicks so far, of a choice that takes several


class View(ABC):
    """A game's picture, and where a person clicks to play. It is built with the game."""

    size: Point
    """The picture's width and height, in units of the view's choosing."""
    keys: ClassVar[Mapping[str, int]] = {}
    """Actions by the name of a key, such as "1" or "f"."""
    pace: float | None = None
    """Steps a second, if the game is one in real time. It then plays on while a person thinks."""
    controls: ClassVar[str] = ""
    """One line that tells a person how to play it in real time."""
    notation: ClassVar[str] = ""
    """The suffix of the files that `transcribe` writes, such as ".pgn"."""

    def __init__(self, game: Any) -> None:
        self.game = game

    @abstractmethod
    def draw(self, canvas: Canvas, scene: Scene) -> None:
        """Draw the position."""

    @abstractmethod
    def text(self, scene: Scene) -> str:
        """The position for a terminal."""

    def targets(self, scene: Scene) -> Mapping[int, Box | Sequence[Box]]:
        """Where a click, or several in turn, plays each action. Other choices get a button."""
        return {}

    def held(self, keys: Set[str], scene: Scene) -> int:
        """In real time: which of the scene's choices these held keys make."""
        wanted = [action for key, action in self.keys.items() if key in keys]
        return next((action for action in wanted if action in scene.choices), scene.choices[0])

    def steers(self, observation: Any) -> bool:
        """Whether a person plays the seat that sees this. The scripted bot plays their others."""
        return True

    def transcribe(self, scenes: Sequence[Scene], players: Sequence[str]) -> str:
        """A whole game in its `notation`. A scene's `choices` are the first acting seat's."""
        raise NotImplementedError
