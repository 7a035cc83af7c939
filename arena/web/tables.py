"""The games behind a served page. A table answers each request of one browser with a frame.

Nothing happens between requests: the page asks for every step, at the game's pace. A frame holds
`picture`, as `picture_of` gives it; each team's `names`; the teams that are `acting`; the person's
`choices`, each a flag of the mask and its name; the `last` moves that they may know of, each a team
and a name; and once the game is over, each team's `scores` and the `ending`.
"""

import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt

from arena.contracts.game import AnyGame, ForeignGame, Game, action_names
from arena.contracts.policy import Policy
from arena.contracts.spec import Continuous
from arena.contracts.view import Box, Scene, View
from arena.engine.environment import make_env
from arena.engine.interpreter import plain_data
from arena.errors import ArenaError
from arena.play.difficulty import LEVELS
from arena.play.scheduler import Scheduler, ask
from arena.plugins.loading import load_player, load_players
from arena.plugins.options import split_options
from arena.plugins.registry import registry
from arena.viewer.game_thread import HumanPolicy
from arena.viewer.views import (
    action_from,
    action_name,
    choices_by_part,
    held_choice,
    scene_after,
    view_of,
)
from arena.web.page import seats_of_person
from arena.web.pictures import Board, picture_of

log = logging.getLogger(__name__)

PERSON, AGENT, RIVAL = "person", "agent", "rival"
MAX_UNSEEN_STEPS = 64


class RefusedError(ArenaError):
    """A request that cannot be met. Its message is for the page."""


class Request(BaseModel):
    """What a page may ask. Each type reads the fields that are listed after it."""

    type: Literal["new", "look", "step", "hint", "run"]
    # new: the person's team, or None to watch, and the agents by their places in the list
    team: NonNegativeInt | None = None
    opponent: NonNegativeInt = 0
    rival: NonNegativeInt = 0
    # look and hint: which part of an action is being chosen, and the choice so far
    part: NonNegativeInt = 0
    pointed: NonNegativeInt | None = None
    picked: Annotated[
        list[tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]], Field(max_length=16)
    ] = []
    # step: a flag of the mask for each part of the person's action or, in real time, what they hold
    parts: list[NonNegativeInt] | None = None
    keys: set[str] = set()
    mouse: tuple[FiniteFloat, FiniteFloat] | None = None


@dataclass
class Opponent:
    """An agent that the page offers."""

    name: str
    policy: Policy
    follows: str | None = None  # the run whose best it is, which may still be training
    heading: str = ""  # of that run's table, when the policy was loaded


class Club:
    """What the tables share: the game, its view and the agents. One thread uses it at a time."""

    def __init__(self, game: AnyGame, players: Sequence[str]) -> None:
        self.game, self.opponents, self.named = game, list[Opponent](), list[int]()
        self.run: str | None = None
        for player, policy in zip(players, load_players(game, players).values(), strict=True):
            self._offer(player, policy)
        # A foreign game's own picture may show what a seat cannot see.
        self.view = self.spectators_view = view_of(game)
        is_safe = isinstance(game, ForeignGame) and (
            game.derived or game.source or not game.spec.hidden_information
        )
        if not (game.view if isinstance(game, Game) else is_safe):
            self.view = Board(game)
            self.spectators_view = self.view if isinstance(game, Game) else self.spectators_view
        steered = type(self.view).steers is not View.steers
        self.teammates = (
            load_player(game, "scripted")
            if steered and isinstance(game, Game) and game.scripted
            else None
        )

    def _offer(self, player: str, policy: Policy) -> None:
        """Add a player or, for a run that is named without options, its levels."""
        name, options = split_options(player)
        progress = None if options else registry().hook._progress_of(name=name)
        own = Opponent(player, policy)
        if progress:
            self.run, prefix = self.run or name, f"{name}, " * bool(self.opponents)
            own = Opponent(f"{prefix}hard", policy, name, progress["heading"])
            try:
                for level in list(LEVELS)[:-1]:
                    weaker = load_player(self.game, name, level=level)
                    self.opponents.append(Opponent(f"{prefix}{level}", weaker))
            except ArenaError as error:
                log.warning("%s has no easier levels. %s", name, error)
        self.named.append(len(self.opponents))
        self.opponents.append(own)

    def newest(self, index: int) -> Opponent:
        """Return an opponent, with the newest weights if its run has moved on."""
        if index >= len(self.opponents):
            raise RefusedError(f"There is no agent number {index}.")
        own = self.opponents[index]
        with suppress(ArenaError):  # training may be replacing a file, and the old weights will do
            if own.follows and (heading := self.progress(own.follows)["heading"]) != own.heading:
                own.policy, own.heading = load_player(self.game, own.follows), heading
        return own

    def progress(self, run: str | None = None) -> dict[str, Any]:
        """Return the table and the curves of a run, by default the first that was named."""
        if not ((run := run or self.run) and (found := registry().hook._progress_of(name=run))):
            raise RefusedError("There is no run to show.")
        return dict(found)

    def warm_up(self) -> None:
        """Compile all that a move needs, so that no player waits for that."""
        table = Table(self)
        for index in range(len(self.opponents)):
            table.answer(Request(type="new", opponent=index, rival=index))
            table.answer(Request(type="step"))
        table.answer(Request(type="new", team=0))


class Table:
    """One browser's game."""

    def __init__(self, club: Club) -> None:
        self._club, self._game = club, (game := club.game)
        self._scheduler: Scheduler | None = None
        self._env = game.make_env(1, True) if isinstance(game, ForeignGame) else make_env(game, 1)

    def answer(self, request: Request) -> dict[str, Any]:
        """Return the frame after a request."""
        if request.type == "run":
            with suppress(ArenaError):  # training may be writing to it
                return self._club.progress()
            raise RefusedError("The run cannot be read now.")
        if request.type == "new":
            self._start(request)
        elif not self._scheduler:
            raise RefusedError("No game has been started.")
        elif request.type == "step":
            return self._step(request)
        elif request.type == "hint":
            return self._hint(request.part)
        picked = tuple(Box(*each) for each in request.picked)
        return self._frame(request.part, request.pointed, picked)

    def _start(self, request: Request) -> None:
        club, spec, team = self._club, self._game.spec, request.team
        if team is not None and team >= spec.teams:
            raise RefusedError(f"There is no team {team}.")
        agents = {AGENT: club.newest(request.opponent), RIVAL: club.newest(request.rival)}
        self._view = club.spectators_view if team is None else club.view
        seats = [] if team is None else seats_of_person(self._game, self._view, team)
        self._people = seats if club.teammates else seats[:1]
        sides = [RIVAL if team is None and side % 2 else AGENT for side in range(spec.teams)]
        lineup = [
            PERSON if seat in self._people else sides[own]
            for seat, own in enumerate(spec.team_of_seat)
        ]
        self._names = [
            "You" if side == team else agents[key].name for side, key in enumerate(sides)
        ]
        person = HumanPolicy(self._game, lambda *_: self._action, self._view.steers, club.teammates)
        policies = {key: agent.policy for key, agent in agents.items()} | {PERSON: person}
        # Only watchers need random openings, and only between agents that would repeat one game.
        self._scheduler = Scheduler(
            self._env, policies, [tuple(lineup)], opening=None if team is None else 0
        )
        self._scheduler.start_games(secrets.randbits(62), np.zeros(1, int), np.zeros(1, int))
        self._actions = np.zeros(self._env.acting.shape, spec.actions.dtype)
        self._observe(None)

    def _observe(self, before: Scene | None) -> None:
        """Keep the scene of the present position, and the seat that the person must act for."""
        env, view = self._env, self._view
        acting = [seat for seat in self._people if env.acting[0, seat]]
        steered = (
            s for s in acting if len(self._people) == 1 or view.steers(env.observations[0, s])
        )
        self._asked, viewer = next(steered, None), next(iter(acting + self._people), None)
        self._scene = scene_after(env, 0, view, before, self._actions[0], viewer=viewer)
        if isinstance(view, Board) and view.from_state:
            self._scene = replace(self._scene, state=plain_data(env.state(0)))
        elif isinstance(view, Board):
            seen = env.observe_all()[0, viewer or 0]
            parts = {name: (seen[name] if seen.dtype.names else seen) for name in view.fields}
            self._scene = replace(
                self._scene,
                state={k: v if k == view.image else v.tolist() for k, v in parts.items()},
            )

    def _choices(self) -> list[tuple[int, ...]]:
        """Return the person's legal flags for each part of an action."""
        legal = (
            [] if self._asked is None else np.flatnonzero(self._env.masks[0, self._asked]).tolist()
        )
        return choices_by_part(self._game, legal)

    def _step(self, request: Request) -> dict[str, Any]:
        """Play a step. Those that a person cannot see go with it, as their number is a secret."""
        assert self._scheduler
        is_secret, before = self._game.spec.hidden_information and self._people, None
        if self._asked is not None:
            self._action = self._action_of(request)
        elif is_secret:
            before = self._frame()["picture"]
        for _ in range(MAX_UNSEEN_STEPS):
            if self._env.acting.any():
                self._scheduler.step(self._actions)
                self._observe(self._scene)
            frame = self._frame()
            if frame["picture"] != before or frame["choices"] or frame["scores"]:
                break
        return frame

    def _action_of(self, request: Request) -> Any:
        choices, keys = self._choices(), request.keys
        scenes = [replace(self._scene, choices=part, mouse=request.mouse) for part in choices]
        if isinstance(self._game.spec.actions, Continuous):
            return self._view.stick(keys, scenes[0])
        flags = request.parts
        if flags is None and self._view.pace:
            flags = [held_choice(self._view, keys, scene) for scene in scenes]
        if (
            not flags
            or len(flags) != len(choices)
            or not all(map(tuple.__contains__, choices, flags))
        ):
            raise RefusedError("That move is not legal.")
        return action_from(self._game, flags)

    def _hint(self, part: int) -> dict[str, Any]:
        """Return the frame with the move that the first named player would make."""
        if (seat := self._asked) is None or part >= len(self._choices()):
            raise RefusedError("It is not your move.")
        adviser, kind = self._club.opponents[self._club.named[0]].policy, self._game.spec.actions
        action = ask(adviser, self._env, np.zeros(1, int), np.array([seat])).action[0]
        pointed = (
            None
            if isinstance(kind, Continuous)
            else int(kind.bounds[part] + np.ravel(action)[part])
        )
        return self._frame(part, pointed) | {
            "pointed": pointed,
            "hint": action_name(self._game, seat, action),
        }

    def _frame(
        self, part: int = 0, pointed: int | None = None, picked: tuple[Box, ...] = ()
    ) -> dict[str, Any]:
        game = self._game
        teams = np.array(self._game.spec.team_of_seat)
        over = not self._scene.acting
        choices = next(iter(self._choices()[part:]), ())
        pointed, picked = pointed if pointed in choices else None, picked if choices else ()
        scene = replace(self._scene, choices=choices, pointed=pointed, picked=picked)
        is_open = over or not (game.spec.hidden_information and self._people)
        names, scores = action_names(game, self._asked or 0), self._env.outcomes[0]
        return {
            "picture": picture_of(self._view, scene),
            "names": self._names,
            "acting": [teams[seat] for seat in scene.acting],
            "choices": [(flag, names[flag]) for flag in choices],
            "last": [
                (teams[seat], action_name(game, seat, action))
                for seat, action in scene.last.items()
                if is_open or seat in self._people
            ],
            "scores": (np.bincount(teams, scores) / np.bincount(teams)).tolist() if over else None,
            "ending": "cut at the step limit"
            if scene.cut
            else self._view.ending(scene)
            if over
            else "",
        }
