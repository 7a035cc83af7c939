"""The view of `dungeon`."""

from typing import ClassVar

from arena import Box, Canvas, Palette, Scene, State, View
from arena_games.dungeon.rules import FLOOR, ITEM, ITEMS_AT, LAVA, ROW, SIGHT, WALL, WIDTH

LETTERS = "#~M!>*."
COLOURS = (
    Palette.LINE,
    (196, 84, 52),
    (226, 110, 130),
    (120, 200, 140),
    Palette.TEXT,
    (170, 140, 250),
)
GOALS = "find the stairs >", "slay a monster M", "fetch the gem *"


class Map(View):
    """Draws the room, under the goal and each hero's health. A person clicks a cell."""

    size = WIDTH + 2, WIDTH + 3
    keys: ClassVar = {"w": 0, "d": 1, "s": 2, "a": 3}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state = scene.state
        for y in range(SIGHT, SIGHT + WIDTH):
            for place in range(ROW * y + SIGHT, ROW * y + SIGHT + WIDTH):
                thing, box = state.cells[place], _box(place)
                ground = COLOURS[thing] if thing in (WALL, LAVA) else Palette.PANEL
                canvas.box(box.shrunk(0.03), ground, 0.1)
                if LAVA < thing < FLOOR:
                    canvas.text(
                        _label(state, place),
                        box.centre,
                        0.45 if thing == ITEM else 0.8,
                        COLOURS[thing],
                    )
        for seat in range(state.players):
            canvas.circle(_box(state.heroes[seat][0]).centre, 0.4 - 0.12 * seat, Palette.seat(seat))
        for row, line in enumerate(_heading(state)):
            canvas.text(line, (1, 0.5 + 0.8 * row), 0.55, Palette.TEXT, "left")

    def text(self, scene: Scene) -> str:
        state = scene.state
        cells = [LETTERS[thing] for thing in state.cells]
        for seat in range(state.players):
            cells[state.heroes[seat][0]] = "@" if seat == (scene.viewer or 0) else "&"
        rows = ["".join(cells[ROW * y + SIGHT :][:WIDTH]) for y in range(SIGHT, SIGHT + WIDTH)]
        return "\n".join([*_heading(state), *rows])

    def targets(self, scene: Scene) -> dict[int, Box]:
        here = scene.state.heroes[scene.viewer or 0][0]
        return {move: _box(here + way) for move, way in enumerate((-ROW, 1, ROW, -1, 0))}


def _box(place: int) -> Box:
    return Box(place % ROW - SIGHT + 1, place // ROW - SIGHT + 2, 1, 1)


def _label(state: State, place: int) -> str:
    """Return a thing's letter or, for an item, what it adds to attack and to armour."""
    if state.cells[place] != ITEM:
        return str(LETTERS[state.cells[place]])
    item = state.items[int(place != state.signs[ITEMS_AT])]
    return f"{1 + item[0]}/{item[1]}"


def _heading(state: State) -> list[str]:
    heroes = [
        f"health {max(hero[1], 0)}, attack {hero[2]}" for hero in state.heroes[: state.players]
    ]
    trial = f"trial {min(state.trial + 1, state.trials)} of {state.trials}"
    return [f"{GOALS[state.goal]}, {trial}", "; ".join(heroes)]
