"""The view of mahjong."""

from collections.abc import Mapping
from typing import Any, ClassVar

from arena import Box, Canvas, Palette, Scene, View
from arena_games.mahjong import observations as o
from arena_games.mahjong import table as t
from arena_games.mahjong.rules import ENDINGS, PASS, RON, TSUMO
from arena_games.mahjong.scoring import YAKUMAN
from arena_games.mahjong.tiles import BAMBOO, CIRCLES, EAST, FIVES, KINDS, NAMES, NORTH

IVORY, BACK, RED = (240, 236, 222), (58, 108, 92), (196, 40, 36)
INKS = (130, 44, 40), (32, 76, 160), (22, 112, 60), (30, 32, 38)  # by suit, and then the honours
WINDS, TOP, ROW = ("East", "South", "West"), 1.5, 3.9


class Mat(View):
    """Draws each seat's hand, melds and river. A person clicks a tile or a call."""

    size = 18, TOP + t.SEATS * ROW + 1.1
    keys: ClassVar = {"p": PASS}

    def draw(self, canvas: Canvas, scene: Scene) -> None:
        state, boxes = scene.state, self.targets(scene)
        canvas.text(f"{t.DRAWS - state.draws} draws left", (0, 0.55), 0.5, align="left")
        canvas.text("dora indicators", (12.8, 0.55), 0.45, Palette.DIM, "right")
        for place, tile in enumerate(_indicators(state)):
            _draw_tile(canvas, Box(13 + 0.85 * place, 0, 0.8, 1.1), tile)
        for seat in range(t.SEATS):
            y = TOP + ROW * seat
            canvas.box(Box(0, y, 18, ROW - 0.15), Palette.PANEL, radius=0.2)
            canvas.text(_title(state, seat), (0.3, y + 0.45), 0.45, Palette.seat(seat), "left")
            for place, tile in enumerate(_hand(state, seat)):
                box = _hand_box(seat, place)
                lift = 0.2 * (scene.pointed is not None and boxes.get(scene.pointed) == box)
                _draw_tile(
                    canvas, box._replace(y=box.y - lift), tile if _is_shown(scene, seat) else t.NONE
                )
            for place, tile in enumerate(_laid(state, seat)[::-1]):
                _draw_tile(canvas, Box(17.2 - 0.5 * place, y + 0.12, 0.47, 0.68), tile)
            for place in range(state.discards[seat]):
                box = Box(0.3 + 0.68 * place, y + 2.6, 0.64, 0.9)
                if (seat, state.phase, place + 1) == (
                    state.mover,
                    t.DISCARDED,
                    state.discards[seat],
                ):
                    canvas.box(box.shrunk(-0.07), Palette.seat(seat), radius=0.14)
                _draw_tile(canvas, box, state.rivers[seat][place])
        for action, box in boxes.items():
            if action >= KINDS:
                canvas.box(box, Palette.LINE if action == scene.pointed else Palette.BOARD, 0.15)
                canvas.text(self.game.action_names[action].replace("_", " "), box.centre, 0.45)

    def text(self, scene: Scene) -> str:
        state = scene.state
        lines = [
            f"{t.DRAWS - state.draws} draws left, dora indicators {_names(_indicators(state))}"
        ]
        for seat in range(t.SEATS):
            hand = _names(_hand(state, seat)) if _is_shown(scene, seat) else "hidden"
            river = _names(state.rivers[seat][: state.discards[seat]])
            lines.append(
                f"{_title(state, seat)}: {hand}; "
                f"laid down: {_names(_laid(state, seat))}; river: {river}"
            )
        if state.phase >= t.DISCARDED and scene.acting:
            lines.append(f"{WINDS[state.mover]} offers {_names([state.tile])}")
        return "\n".join(lines)

    def targets(self, scene: Scene) -> Mapping[int, Box]:
        seat, calls = scene.viewer or 0, [action for action in scene.choices if action >= KINDS]
        boxes = {
            action: Box(2.6 * place, self.size[1] - 1, 2.45, 1)
            for place, action in enumerate(calls)
        }
        for place, tile in enumerate(_hand(scene.state, seat)):
            if tile // 4 in scene.choices:
                boxes[tile // 4] = _hand_box(seat, place)
        return boxes

    def steers(self, observation: Any) -> bool:
        """Leave it to the bot to pass on a tile that the person could not use."""
        kinds, flags = observation["kinds"], observation["flags"]
        wins = any(
            tile and wait for tile, wait in zip(kinds[o.IS_TILE], kinds[o.IS_WAIT], strict=True)
        )
        return bool(flags[o.OFFERS] or flags[o.CAN_CALL] or wins)

    def ending(self, scene: Scene) -> str:
        state = scene.state
        if state.ending not in (TSUMO, RON):
            return str(ENDINGS[state.ending])
        worth = [
            "yakuman" if han == YAKUMAN else f"{han} han {fu} fu" for han, fu in state.values if han
        ]
        return f"{ENDINGS[state.ending]}, {' and '.join(worth)}"


def _is_shown(scene: Scene, seat: int) -> bool:
    return scene.viewer in (None, seat) or not scene.acting


def _title(state: Any, seat: int) -> str:
    return f"{WINDS[seat]} {t.START + state.points[seat]:,}" + (
        ", riichi" if state.riichi[seat] else ""
    )


def _indicators(state: Any) -> list[int]:
    return [state.wall[t.INDICATORS - 2 * place] for place in range(state.indicators)]


def _copies(state: Any, seat: int, kind: int, count: int, where: int) -> list[int]:
    """Return tiles of one kind, with the red five first if the seat has it there."""
    red = kind in FIVES and state.reds[seat][FIVES.index(kind)] == where
    return [4 * kind + int(copy > 0 or not red) for copy in range(count)]


def _hand(state: Any, seat: int) -> list[int]:
    hand = state.hands[seat]
    return [
        tile for kind in range(KINDS) for tile in _copies(state, seat, kind, hand[kind], t.IN_HAND)
    ]


def _laid(state: Any, seat: int) -> list[int]:
    sizes = [(0, 3, 4, 4)[meld] for meld in state.melds[seat]]
    sizes[NORTH] += state.kitas[seat]
    return [
        tile for kind in range(KINDS) for tile in _copies(state, seat, kind, sizes[kind], t.MELDED)
    ]


def _is_red(tile: int) -> bool:
    return tile % 4 == 0 and tile // 4 in FIVES


def _names(tiles: Any) -> str:
    return " ".join(NAMES[tile // 4] + "r" * int(_is_red(tile)) for tile in tiles) or "-"


def _hand_box(seat: int, place: int) -> Box:
    return Box(0.3 + 1.1 * place, TOP + ROW * seat + 1, 1.04, 1.42)


def _draw_tile(canvas: Canvas, box: Box, tile: int) -> None:
    canvas.box(box, BACK if tile == t.NONE else IVORY, radius=0.1 * box.width)
    if tile != t.NONE:
        suit = sum(tile // 4 >= first for first in (CIRCLES, BAMBOO, EAST))
        canvas.text(
            NAMES[tile // 4], box.centre, 0.52 * box.width, RED if _is_red(tile) else INKS[suit]
        )
