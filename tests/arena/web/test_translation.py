"""Translated code gives what Python gives: every shipped view, and the language's corners."""

import base64
import json
import math
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pytest

import arena
from arena.engine.interpreter import plain_data
from arena.engine.sampling import random_step
from arena.viewer.views import scene_after, view_of
from arena.web.module import _layout
from arena.web.page import views_of
from arena.web.pictures import Board, picture_of
from arena.web.translation import translate
from tests.arena.web.browsing import needs_node, node
from tests.support import GAMES, tiered

pytestmark = needs_node
SCENES = 24
KEYS = [], ["left", "k"], ["up", "right"], ["down", "l"]


def as_json(value):
    return json.loads(json.dumps(value, default=lambda each: each.tolist()))


def flat(value):
    return [x for part in value for x in flat(part)] if isinstance(value, list) else [value]


def assert_same(found, wanted):
    """Numbers may differ as float32 and float64 do."""
    for own, other in zip(flat(found), flat(as_json(wanted)), strict=True):
        assert own == other or math.isclose(own, other, rel_tol=1e-5, abs_tol=1e-5)


def scenes_of(game, view):
    """Return some moments of a random game, its last among them, each with its state's bytes."""
    env, scenes, actions = arena.make_env(game, 1), [], None
    env.reset(3, numbers=np.zeros(1, int))
    while not scenes or scenes[-1][0].acting:
        scene = scene_after(env, 0, view, scenes[-1][0] if scenes else None, actions)
        if scene.acting and len(scenes) % 3:
            legal = np.flatnonzero(env.masks[0, scene.acting[-1]]).tolist()
            scene = replace(scene, viewer=scene.acting[-1], choices=tuple(legal), pointed=legal[-1])
            if isinstance(path := view.targets(scene).get(legal[0]), tuple) and len(path) < 4:
                scene = replace(scene, picked=path[:1])
        scenes.append((scene, env.records["game"]["state"].tobytes()))
        actions = random_step(env)[0] if scene.acting else actions
        env.step(actions[None])
    return scenes[:: -(1 + 3 * (len(scenes) // SCENES // 3))], env.records.dtype["game"]["state"]


@pytest.mark.parametrize("name", tiered(GAMES))
def test_a_shipped_view_draws_and_answers_the_same(name):
    game = arena.load_game(name)
    view, plain = view_of(game), Board(game)
    (scenes, dtype), wanted, cases = scenes_of(game, view), [], []
    method = "stick" if isinstance(game.spec.actions, arena.Continuous) else "held"
    for scene, raw in scenes:
        held = [getattr(view, method)(set(keys), scene) for keys in KEYS if scene.choices]
        wanted.append([picture_of(view, scene), "" if scene.acting else view.ending(scene), held])
        fields = translate({"scene": replace(scene, state=None)}, vars(scene))
        cases.append(f"[{fields}.scene, '{base64.b64encode(raw).decode()}']")
    found = node(f"""
        const {{ own, picture_of }} = {views_of(view, plain)};
        const toPython = (x, type) =>
          type === "array" ? py.asTable(x) : /int/.test(type) ? BigInt(x) : x;
        const ask = (name, ...given) => py.call(py.attribute(own, name), given);
        const result = [{", ".join(cases)}].map(([scene, raw]) => {{
          const bytes = new DataView(Uint8Array.from(Buffer.from(raw, "base64")).buffer);
          scene.state = read(bytes, {json.dumps(_layout(dtype, (), 0))}, toPython);
          scene.picked = scene.picked.map((box) => [...box]);
          const keys = scene.choices.length ? {json.dumps(KEYS)} : [];
          const held = keys.map((each) => ask("{method}", new py.Set(each), scene));
          return [picture_of(own, scene), scene.acting.length ? "" : ask("ending", scene), held];
        }});
    """)
    assert_same(found, wanted)


def test_the_plain_board_draws_the_same():
    kuhn = arena.load_game("kuhn")
    (env := arena.make_env(kuhn, 1)).reset(0)
    for game, state in (
        (kuhn, plain_data(env.state(0))),
        (
            arena.load_game("connect4"),
            {"observation": np.eye(12, 7, dtype=int).reshape(2, 6, 7).tolist()},
        ),
    ):
        view = Board(game)
        view._listed = list(state)
        scene = arena.Scene(state=state, viewer=1, choices=(0, 1), pointed=1)
        code = translate({"view": view, "scene": scene, "picture_of": picture_of}, ())
        found = node(f"const all = {code}, result = all.picture_of(all.view, all.scene);")
        assert_same(found, picture_of(view, scene))


class Piece(IntEnum):
    NONE, KING = 0, 2


class Spot(NamedTuple):
    x: int
    y: int = 4

    @property
    def far(self):
        return math.hypot(self.x, self.y)


@dataclass
class Style:
    gap: float

    def twice(self, *more, times=2):
        return self.gap * times + sum(more)


STYLE, TABLE = Style(0.25), np.arange(12).reshape(3, 4)


def squares(count):
    for number in range(count):
        if number % 2:
            continue
        yield number**2


def corners():
    first, *middle, (a, b) = 1, 2, 3, "xy"
    grid, total = [[0] * 2 for _ in range(2)], 0
    grid[1][-1] += 5
    alias = grid[0]
    alias += [7]

    def add(amount=3):
        nonlocal total
        total += amount

    add()
    add(amount=-10)
    while total < 0:
        total += 4
    return [
        [first, middle, a, b, grid, total, -7 // 2, -7 % 3, 7 % -3, -7.5 // 2, 2**-1, 1 / 4],
        [str((1 << 63 | 5) >> 61), True + True, 1 < 2 <= 2 != 3, 0 or "" or None, 2 and [3]],
        [round(0.5), round(1.5), round(2.675, 2), int(-2.7), str(2.0), divmod(-9, 4)],
        [f"{0.25:.1f} {3:+d} {1234567:,} {0.5:.0%} {7:03} {'a':^4}|{-1.50:g} {12:<4}|{None}"],
        ["abcdef"[::-2], ["a", "b"], " x ".strip(), f"{1} {2:.2f}", "ab" * 2],
        [sorted(["bb", "a", "cc"], key=len, reverse=True), max([], default=4), min((2, 1), (2, 0))],
        [{(1, 2): "x"}[1, 2], 1.0 in {1}, sorted({1, 2, 3} - {2} | {9}), {"a": 1}.get("b", 2)],
        [Spot(3).far, Spot(1)._replace(y=9), Piece.KING.value, STYLE.twice(1, 2, times=4)],
        [TABLE[1:, ::2].tolist(), (TABLE.T * 2 - 1)[3].tolist(), TABLE[TABLE > 9].tolist()],
        [TABLE.shape, int((TABLE % 2 == 0).sum()), [*np.ndindex(2, 2)], list(squares(5))],
        [[n for n in range(3) if (last := n)], last, [*enumerate("ab", start=1)], "</script>"],
    ]


def test_the_corners_of_the_language():
    code = translate({"corners": corners}, ())
    assert "</" not in code
    assert node(f"const result = {code}.corners();") == as_json(corners())


def untranslatable(reached):
    if reached:
        with open("secret"):  # noqa: PTH123
            return 1
    return len(np.linalg.norm([3, 4])) if reached is None else 0


def test_what_cannot_be_translated_fails_only_when_reached_and_says_what():
    assert node(f"""
        const {{ f }} = {translate({"f": untranslatable}, ())};
        const result = [false, true, null].map((x) => {{
          try {{ return f(x); }} catch (error) {{ return error.message; }}
        }});
    """) == [0, "it needs `with` in untranslatable", "it needs np.norm"]
