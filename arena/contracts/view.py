"""How a game is shown. A view draws on a canvas, and so imports no graphics library."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

from arena.errors import ArenaError, explain

Colour: TypeAlias = tuple[int, int, int]
Point: TypeAlias = tuple[float, float]
# For each number of a continuous action: the keys that make it -1, and those that make it 1.
STICK_KEYS = (
    *(({"left", "a"}, {"right", "d"}), ({"up", "w"}, {"down", "s"})),
    *(({"j"}, {"l"}), ({"i"}, {"k"}), ({"z"}, {"x"}), ({"c"}, {"v"})),
)


class Palette:
    """Holds the colours that views share, each as (red, green, blue) from 0 to 255.

    Attributes:
        GROUND: The dark background.
        PANEL: The background of the side panel.
        BOARD: A board or a pitch.
        LINE: Grid lines and outlines.
        DIM: Secondary text.
        TEXT: Ordinary text.
        SEATS: A colour for each seat. They are Okabe and Ito's, which colour-blind eyes tell apart.
    """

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
        """Return a seat's colour, faded into the board below a strength of 1."""
        full = cls.SEATS[seat % len(cls.SEATS)]
        red, green, blue = (
            round(b + (f - b) * strength) for f, b in zip(full, cls.BOARD, strict=True)
        )
        return red, green, blue


class Box(NamedTuple):
    """A rectangle, in the view's own units.

    Attributes:
        x: Its left edge.
        y: Its top edge.
        width: Its extent to the right.
        height: Its extent downwards.
    """

    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        """Its middle."""
        return self.x + self.width / 2, self.y + self.height / 2

    def shrunk(self, margin: float) -> "Box":
        """Return the box with a margin taken off every side."""
        return Box(
            self.x + margin, self.y + margin, self.width - 2 * margin, self.height - 2 * margin
        )

    def holds(self, point: Point) -> bool:
        """Return whether the point is inside."""
        return 0 <= point[0] - self.x < self.width and 0 <= point[1] - self.y < self.height


class Canvas(ABC):
    """Draws smooth shapes, in the view's own units, with y running down."""

    @abstractmethod
    def box(self, box: Box, colour: Colour, radius: float = 0) -> None:
        """Draw a filled rectangle, with round corners if given a radius."""

    @abstractmethod
    def circle(self, centre: Point, radius: float, colour: Colour, width: float = 0) -> None:
        """Draw a disc or, if given a width, a ring."""

    @abstractmethod
    def line(self, start: Point, end: Point, colour: Colour, width: float) -> None:
        """Draw a line with round ends."""

    @abstractmethod
    def polygon(self, corners: Sequence[Point], colour: Colour) -> None:
        """Draw a filled shape."""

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
        """Draw a line of text, centred vertically on `at`, and cut short at `width`."""

    @abstractmethod
    def picture(self, pixels: Any, box: Box) -> None:
        """Draw an array [height, width, 3] uint8, stretched over the box."""

    def dots(self, xs: Any, ys: Any, radius: float, colour: Colour) -> None:
        """Draw a disc at each of many points, much faster than one by one."""
        for x, y in zip(xs, ys, strict=True):
            self.circle((x, y), radius, colour)

    def tiles(self, kinds: Any, colours: Sequence[Colour], box: Box) -> None:
        """Fill the box with a map [rows, columns], whose numbers are indices into `colours`."""
        width, height = box.width / len(kinds[0]), box.height / len(kinds)
        for y, row in enumerate(kinds):
            start = 0
            for end in range(1, len(row) + 1):
                if end == len(row) or row[end] != row[start]:
                    run = Box(
                        box.x + start * width, box.y + y * height, (end - start) * width, height
                    )
                    self.box(run, colours[row[start]])
                    start = end


@dataclass(frozen=True, kw_only=True)
class Scene:
    """Holds one moment of one game, for a `View` to draw.

    Attributes:
        state: The game's state, as its rules see it.
        viewer: The seat whose knowledge may be shown, or None for a spectator, who sees all.
        acting: The seats that must act. It is empty once the game is over.
        last: The last step's action of each seat that acted.
        choices: The viewer's legal actions, while a person is asked for one. Of a `MultiDiscrete`
            action, they are the legal options of one part, by their places in the mask.
        pointed: The choice under the mouse or the keyboard's cursor.
        picked: The clicks so far, of a choice that takes several.
        opening: Whether the last step was part of a random opening.
        resigned: The seats that have just ended the game by resigning. Nothing was played then.
        cut: Whether the step limit has just ended the game.
        mouse: Where the mouse points, in the view's units, if it has moved since a key was pressed.
    """

    state: Any
    viewer: int | None = None
    acting: tuple[int, ...] = ()
    last: Mapping[int, int] = field(default_factory=dict)
    choices: tuple[int, ...] = ()
    pointed: int | None = None
    picked: tuple[Box, ...] = ()
    opening: bool = False
    resigned: tuple[int, ...] = ()
    cut: bool = False
    mouse: Point | None = None


class View(ABC):
    """Draws a game, and says where a person clicks to play. It is built with the game.

    Attributes:
        size: The picture's width and height, in units of the view's choosing.
        keys: Actions by the name of a key, such as "1" or "f".
        pace: Steps a second, if the game runs in real time. It then plays on while a person thinks.
        controls: One line that tells a person how to play in real time.
        notation: The suffix of the files that `transcribe` writes, such as ".pgn".
        separator: What stands between two games in such a file, if anything.
    """

    size: Point
    keys: ClassVar[Mapping[str, int]] = {}
    pace: float | None = None
    controls: ClassVar[str] = ""
    notation: ClassVar[str] = ""
    separator: ClassVar[str] = ""

    def __init__(self, game: Any) -> None:
        self.game = game

    @abstractmethod
    def draw(self, canvas: Canvas, scene: Scene) -> None:
        """Draw the position."""

    @abstractmethod
    def text(self, scene: Scene) -> str:
        """Return the position as text, for a terminal."""

    def targets(self, scene: Scene) -> Mapping[int, Box | Sequence[Box]]:
        """Return where a click, or several in turn, plays each action. Others get a button."""
        return {}

    def held(self, keys: Set[str], scene: Scene) -> int:
        """Return the choice that these held keys make, in a real-time game: one for each part."""
        wanted = [action for key, action in self.keys.items() if key in keys]
        return next((action for action in wanted if action in scene.choices), scene.choices[0])

    def stick(self, keys: Set[str], scene: Scene) -> Sequence[float]:
        """Return the `Continuous` action that these held keys and `scene.mouse` make.

        By default its first two numbers are the arrow keys, or the mouse's way from the middle of
        the picture, right and down. The next are the keys J and L, I and K, Z and X, and C and V.
        """
        numbers = [float(bool(keys & more) - bool(keys & less)) for less, more in STICK_KEYS]
        if scene.mouse:
            numbers[:2] = (
                2 * at / size - 1 for at, size in zip(scene.mouse, self.size, strict=True)
            )
        count = self.game.spec.actions.count
        return (numbers + [0.0] * count)[:count]

    def locate(self, scene: Scene, seat: int) -> Point | None:
        """Return where a seat is in the picture, or None. The window can then follow it."""
        return None

    def steers(self, observation: Any) -> bool:
        """Return whether a person steers the seat that sees this, or else the scripted bot."""
        return True

    def ending(self, scene: Scene) -> str:
        """Return a few words on why the rules ended this game, such as "checkmate", or "".

        The viewer itself names a resignation, and a cut at the step limit.
        """
        return ""

    def transcribe(self, scenes: Sequence[Scene], players: Sequence[str]) -> str:
        """Return a whole game in its `notation`. `choices` are the first acting seat's."""
        raise NotImplementedError


def own_view(game: Any) -> View | None:
    """Return a compiled game's view, if it has one."""
    if not game.view:
        return None
    try:
        view = (pkgutil.resolve_name(game.view) if isinstance(game.view, str) else game.view)(game)
    except Exception as error:
        raise ArenaError(
            f"The view of '{game.spec.name}' cannot be made: {explain(error)}"
        ) from error
    if not isinstance(view, View):
        raise ArenaError(f"The view of '{game.spec.name}' must be an arena.View.")
    return view
