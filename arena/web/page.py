"""The page that a browser gets: one file, whether it is served or exported."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from string import Template, ascii_lowercase
from typing import Any

from arena.contracts.game import AnyGame, Game
from arena.contracts.spec import Continuous
from arena.contracts.view import Box, Scene, View
from arena.engine.environment import make_env
from arena.viewer.views import action_name, choices_by_part, is_real_time, scene_of, view_of
from arena.web.pictures import Board, picture_of
from arena.web.translation import literal, translate

STATIC = Path(__file__).with_name("static")
ARROWS = {"left": "\u2190", "up": "\u2191", "down": "\u2193", "right": "\u2192"}
STICK_PACE = 15.0  # the steps a second of a real-time game whose view gives no pace


def static(name: str) -> str:
    """Return one of the page's own files."""
    return (STATIC / name).read_text(encoding="utf-8")


def seats_of_person(game: AnyGame, view: View, team: int) -> list[int]:
    """Return a person's seats: the whole team's, if the view says which one they steer."""
    seats = [seat for seat, own in enumerate(game.spec.team_of_seat) if own == team]
    return seats if type(view).steers is not View.steers else seats[:1]


def about(
    game: AnyGame, view: View, opponents: Sequence[str], usual: Sequence[int]
) -> dict[str, Any]:
    """Return what the page must know of a game. `usual` are the agents that it starts with."""
    spec, real_time = game.spec, is_real_time(game, view)
    numbered = (f"play side {team + 1}" for team in range(spec.teams))
    by_role = (f"play {role}" for role in spec.role_of_team)
    is_long = spec.simultaneous and spec.step_limit > 100
    return {
        "teams": list(by_role if len(spec.roles) == spec.teams > 1 else numbered),
        "seats": [seats_of_person(game, view, team) for team in range(spec.teams)],
        "opponents": opponents,
        "usual": usual,
        "hidden": spec.hidden_information,
        "bounds": None if isinstance(spec.actions, Continuous) else spec.actions.bounds,
        "real_time": real_time,
        "pace": view.pace or (STICK_PACE if real_time or is_long else None),
        "controls": view.controls,
        "keys": {key: int(action) for key, action in view.keys.items()},
        "pad": _pad(game, view) if real_time and isinstance(game, Game) else [],
    }


def _pad(game: Game, view: View) -> list[tuple[str, str]]:
    """Return each touch button's key and label, by asking the view what the keys do."""
    if isinstance(game.spec.actions, Continuous):
        return []  # a finger is the mouse
    (env := make_env(game, 1)).reset(0)
    start = scene_of(env, 0, view, viewer=0)
    scenes = [
        replace(start, choices=c) for c in choices_by_part(game, range(game.spec.actions.count))
    ]
    idle, buttons = tuple(view.held(set(), each) for each in scenes), dict[Any, tuple[str, str]]()
    for key in dict.fromkeys([*ARROWS, *view.keys, *ascii_lowercase, "space"]):
        if (chosen := tuple(view.held({key}, each) for each in scenes)) != idle:
            flag = next(own for own, usual in zip(chosen, idle, strict=True) if own != usual)
            buttons.setdefault(chosen, (key, ARROWS.get(key) or action_name(game, 0, flag)))
    return list(buttons.values())


def served_page(name: str, facts: dict[str, Any]) -> str:
    """Return the page that plays on its server's tables."""
    script = static("board.js") + static("online.js") + f"connect({literal(facts)});"
    return _page(name, script, "connect-src 'self'")


def offline_page(game: Game, module: bytes, levels: Sequence[str]) -> str:
    """Return a page that holds the module, and needs nothing else."""
    plain = Board(game)
    view, strongest = view_of(game) if game.view else plain, len(levels) - 1
    facts = literal(about(game, view, levels, (strongest, strongest)))
    start = f"playOffline({facts}, '{base64.b64encode(module).decode()}', {views_of(view, plain)});"
    wrapper = re.sub(r"(?m)^export ", "", static("agent.mjs"))
    script = wrapper + "".join(map(static, ("python.js", "board.js", "offline.js"))) + start
    return _page(game.spec.name, script, "", "'wasm-unsafe-eval'")


def views_of(own: View, plain: Board) -> str:
    """Return the JavaScript of a game's view and its plain board, and of what calls them."""
    values = {"own": own, "plain": plain, "Scene": Scene(state=None), "Box": Box}
    return translate(
        values | {"picture_of": picture_of}, ("steers", "ending", "stick", "held", "from_state")
    )


def _page(title: str, script: str, more_policy: str, more_scripts: str = "") -> str:
    """Fill the template in. Its policy lets this one script run, and nothing be fetched."""
    script = f'"use strict";\n{script}'
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    policy += f"script-src 'sha256-{digest}' {more_scripts}; {more_policy}"
    parts = {"title": escape(title), "style": static("page.css"), "script": script}
    return Template(static("page.html")).substitute(parts, policy=policy)
