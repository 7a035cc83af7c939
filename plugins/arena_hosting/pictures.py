"""Games that are observed as pictures, and frames that are resized, greyed and stacked.

Both wrap another game's batch, and replace only its observations.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from PIL import Image
from pydantic import Field

from arena import (
    AnyGame,
    ArenaError,
    Array,
    Environment,
    ForeignGame,
    Game,
    Renderer,
    Spec,
    load_game,
    make_env,
)

FRAME_OPTIONS = ("resize", "grey", "stack")
MAX_SIDE, MAX_BYTES = 2048, 4 << 30
LUMA = np.array([77, 150, 29], np.uint16)  # the weights of red, green and blue, in 256ths

Parts = dict[str, Array]  # an observation's arrays by name, each [rows, ...]
Stack = Annotated[int, Field(ge=1, le=64)]


@dataclass(frozen=True, kw_only=True)
class Frames:
    """What is done to each frame, and how many frames an observation holds."""

    resize: int | str | None = None  # a side, or WIDTHxHEIGHT
    grey: bool = False
    stack: Stack = 1

    @property
    def size(self) -> tuple[int, int] | None:
        """The width and the height that images get."""
        if self.resize is None:
            return None
        found = re.fullmatch(r"(\d{1,9})(?:\s*[xX*]\s*(\d{1,9}))?", str(self.resize))
        sides = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not all(1 <= side <= MAX_SIDE for side in sides):
            raise ArenaError(
                f"`resize` is a side such as 84, or a width and a height such as 96x64, each up to "
                f"{MAX_SIDE:,}; not '{self.resize}'."
            )
        return sides

    def process(self, batch: Array) -> Array:
        """Return a batch of arrays, resized and greyed if they are images."""
        if not _is_image(batch):
            return batch
        batch = batch.reshape(*batch.shape[:3], -1)
        if (size := self.size) and batch.shape[1:3] != size[::-1]:
            small = np.empty((len(batch), *size[::-1], batch.shape[3]), np.uint8)
            for row, each in enumerate(batch):
                image = Image.fromarray(each if each.shape[2] > 1 else each[..., 0])
                small[row] = np.atleast_3d(np.asarray(image.resize(size, Image.Resampling.BOX)))
            batch = small
        if self.grey and batch.shape[3] >= 3:
            batch = ((batch[..., :3] @ LUMA + 128) >> 8).astype(np.uint8)[..., None]
        return batch


def _is_image(batch: Array) -> bool:
    coloured = batch.ndim == 4 and batch.shape[3] in (1, 3, 4)
    return batch.dtype == np.uint8 and (batch.ndim == 3 or coloured)


def pixel_game(
    name: str,
    /,
    *,
    resize: int | str = 84,
    grey: bool = False,
    stack: Stack = 1,
    **options: Any,
) -> ForeignGame:
    """Show a game to its players as its view draws it. Options other than these go to the game.

    `resize` is the picture's side, or its WIDTHxHEIGHT. `grey` drops its colours, and `stack` shows
    a seat its last few pictures together. Beside them it is told which seat it has.
    """
    game, frames = load_game(name, **options), Frames(resize=resize, grey=grey, stack=stack)
    spec, size, seats = game.spec, frames.size, len(game.spec.seats)
    assert size
    if not _has_pictures(game):
        raise ArenaError(f"'{spec.name}' draws no picture. Give it a view, or a `render` method.")
    renderer = Renderer(game)

    def see(env: Environment, slots: Array, viewers: Array) -> Parts:
        if spec.hidden_information:
            pictures = renderer.pictures(env, slots, viewers, size)
        else:  # every seat sees the same
            once, rows = np.unique(slots, return_inverse=True)
            pictures = renderer.pictures(env, once, None, size)[rows]
        return {"pixels": frames.process(pictures), "seat": np.eye(seats, dtype=np.uint8)[viewers]}

    fields = [("pixels", "u1", (*size[::-1], stack * (1 if grey else 3))), ("seat", "u1", (seats,))]
    shown = replace(
        _with_observation(spec, np.dtype(fields)), name=f"pixels:{spec.name}", channels_last=True
    )
    return _wrapped(game, shown, see, None)


def _has_pictures(game: AnyGame) -> bool:
    if isinstance(game, Game):
        return bool(game.view)
    (env := game.make_env(1, True)).reset(0)
    return isinstance(env.frame(0), np.ndarray)


def with_frames(game: ForeignGame, frames: Frames) -> ForeignGame:
    """Return the game with its observations processed and stacked, unless nothing is asked for."""
    if frames == Frames():
        return game
    spec = game.spec
    blank = {name: np.zeros(1, part) for name, part in spec.observed.items()}
    if (frames.size or frames.grey) and not any(map(_is_image, blank.values())):
        raise ArenaError(
            f"`resize` and `grey` are for images of bytes, and '{spec.name}' observes none."
        )

    def processed(observations: Array) -> Parts:
        named = spec.observation.names
        return {n: frames.process(observations[n] if named else observations) for n in blank}

    fields = [
        (name, part.dtype, (*part.shape[1:-1], frames.stack * part.shape[-1]))
        for name, part in processed(np.zeros(1, spec.observation)).items()
    ]
    dtype = np.dtype(fields) if spec.observation.names else np.dtype(fields[0][1:])
    return _wrapped(
        game,
        _with_observation(spec, dtype),
        lambda env, slots, seats: processed(env.observations[slots, seats]),
        lambda env, slots, seats: processed(env.final_observations[slots, seats]),
    )


def _with_observation(spec: Spec, observation: np.dtype[Any]) -> Spec:
    return replace(
        spec,
        observation=observation,
        symmetries=(),
        perfect_recall=False,
        observation_range=None,
        auxiliary_targets=0,
    )


See = Callable[[Environment, Array, Array], Parts]  # (batch, slots, seats) -> their newest frames


def _wrapped(game: AnyGame, spec: Spec, see: See, see_final: See | None) -> ForeignGame:
    can_fork = isinstance(game, Game) or game.mirror
    return ForeignGame(
        spec=spec,
        make_env=partial(FramedEnvironment, game, spec, see, see_final),
        action_names=game.action_names
        if all(isinstance(n, str) for n in game.action_names)
        else (),  # type: ignore[arg-type]
        source=game if can_fork else None,
    )


class FramedEnvironment(Environment):
    """Steps another batch, and keeps each seat's last frames, the newest last on the last axis.

    A game's first frame fills the whole stack. Without `see_final`, a truncated game's last
    observation is that of the step before, since the game itself is gone by then.
    """

    def __init__(
        self, game: AnyGame, spec: Spec, see: See, see_final: See | None, slots: int, drawn: bool
    ) -> None:
        shape = slots, len(spec.seats)
        if (each := 2 * shape[1] * spec.observation.itemsize) * slots > MAX_BYTES:
            raise ArenaError(
                f"A batch of '{spec.name}' holds up to {MAX_BYTES // each:,} games, not {slots:,}."
            )
        own = isinstance(game, ForeignGame) and (drawn or not see_final)
        self._inner = inner = game.make_env(slots, True) if own else make_env(game, slots)  # type: ignore[union-attr]
        self._renderer = Renderer(game) if drawn and isinstance(game, Game) else None
        self._hides_fairly = not isinstance(game, Game) or bool(game.resample)
        vars(self).update(
            {n: getattr(inner, n) for n in Environment.__annotations__ if hasattr(inner, n)}
        )
        self.spec, self._see, self._see_final = spec, see, see_final
        self.observations, self.final_observations = np.zeros((2, *shape), spec.observation)
        self._fresh = np.ones(shape, bool)  # whether a seat is yet to see anything in its game

    def reset(self, seed: int, numbers: Array | None = None) -> None:
        self._inner.reset(seed, numbers)
        self._fresh[:] = True
        self._push(self.observations, self.acting, self._see)

    def step(self, actions: Array) -> None:
        self._inner.step(actions)
        self.final_observations[self.truncated] = self.observations[self.truncated]
        if self._see_final:
            self._push(self.final_observations, self.truncated, self._see_final)
        self._fresh |= self.over[:, None] | self.terminated | self.truncated
        self._push(self.observations, self.acting, self._see)

    def _push(self, stacks: Array, wanted: Array, see: See) -> None:
        """Add a frame to the stack of each seat that is `wanted` [slots, seats]."""
        slots, seats = np.nonzero(wanted)
        fresh, self._fresh[wanted] = self._fresh[wanted], False
        for name, frame in see(self._inner, slots, seats).items() if len(slots) else ():
            part = stacks[name] if stacks.dtype.names else stacks
            stack = np.concatenate([part[slots, seats][..., frame.shape[-1] :], frame], axis=-1)
            stack[fresh] = np.tile(frame[fresh], stack.shape[-1] // frame.shape[-1])
            part[slots, seats] = stack

    def fork(self, slots: Array, keys: Array, seats: Array | None = None) -> Environment:
        # Without `resample`, a player that looks ahead has been refused, and others only observe.
        return self._inner.fork(slots, keys, seats if self._hides_fairly else None)

    def observe_all(self) -> Array:
        """Return what each seat saw when it last acted."""
        return self.observations.copy()

    def global_state(self, slots: Array, seats: Array) -> Array:
        if self.spec.global_features:
            return self._inner.global_state(slots, seats)
        return super().global_state(slots, seats)

    def frame(self, slot: int) -> Array | str | None:
        return self.frame_for(slot, None)

    def frame_for(self, slot: int, seat: int | None) -> Array | str | None:
        if not self._renderer:
            return self._inner.frame(slot) if seat is None else self._inner.frame_for(slot, seat)
        viewers = None if seat is None else np.array([seat])
        picture: Array = self._renderer.pictures(
            self._inner, np.array([slot]), viewers, (640, 480)
        )[0]
        return picture

    def save(self) -> dict[str, Any]:
        return {
            "games": self._inner.save(),
            "seen": self.observe_all(),
            "fresh": self._fresh.copy(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self._inner.restore(saved["games"])
        self.observations[:], self._fresh[:] = saved["seen"], saved["fresh"]
