"""Playthroughs: seeded random games, stored so that a later change of play can be detected.

A playthrough keeps its actions, and a few numbers for each step of each slot. Whole numbers must
come out the same again. Floats may differ by the noise that reordering a sum gives.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame, ForeignGame
from arena.contracts.spec import Discrete
from arena.engine.environment import make_env
from arena.engine.rng import child_keys
from arena.engine.sampling import sample_uniform

# Limits on all the playthroughs of a game together. A step counts once for each slot.
MAX_GAMES, MAX_STEPS, MAX_NUMBERS = 4096, 1 << 17, 1 << 28
FIRST_SLOTS, FOREIGN_SLOTS, MAX_SLOTS, MAX_BATCH_NUMBERS = 16, 2, 1024, 1 << 23

# Relative errors. A float32's last bit is 1e-7.
NOISE, DRIFT, JUMP = 1e-5, 1e-4, 1e-2
# The share of slots in which noise may tip a comparison in the rules, and so cause a jump.
TIPPED_SHARE = 0.05

# A step's summary is a checksum for each of EXACT, and a weighted sum for each of INEXACT.
EXACT = "when a game ends", "who acts", "which actions are legal", "what a seat observes"
INEXACT = "the scores", "the rewards", "what a seat observes"


@dataclass(frozen=True, kw_only=True)
class Playthrough:
    """One batch of random games from a seed. Each slot starts a new game when one ends."""

    seed: int
    actions: Array  # [steps, slots, seats, ...]
    checksums: Array  # [steps + 1, EXACT, slots] uint16
    sums: Array  # [steps + 1, INEXACT, slots] float32
    games: int  # how many ended
    longest: float  # the most steps that a game took; infinite if a slot's first did not end

    def to_data(self) -> dict[str, Any]:
        """Return plain data for `pack`, with the arrays compressed."""
        return {
            key: [value.dtype.str, value.shape, zlib.compress(value.tobytes(), 1)]
            if isinstance(value, np.ndarray)
            else value
            for key, value in vars(self).items()
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Read what `to_data` made."""

        def array(dtype: str, shape: list[int], packed: bytes) -> Array:
            contents = zlib.decompressobj().decompress(packed, MAX_NUMBERS)
            return np.frombuffer(contents, dtype).reshape(shape)

        fields: dict[str, Any] = {
            k: array(*v) if isinstance(v, list) else v for k, v in data.items()
        }
        return cls(**fields)


class Comparison(NamedTuple):
    """How a game's play compares with its playthroughs."""

    change: str | None  # what differs and where, or None if play is the same
    exact: bool  # not even a float's last bit differs


def record_playthroughs(game: AnyGame, in_time: Callable[[], bool]) -> list[Playthrough]:
    """Play random games up to the limits, or for as long as `in_time` says.

    The first batch is small, so that its games end even if steps are slow. It sizes the others.
    """
    spec = game.spec
    numbers = len(spec.seats) * (spec.features + spec.actions.count)
    steps_left, games_left = min(MAX_STEPS, MAX_NUMBERS // numbers), MAX_GAMES
    widest = FOREIGN_SLOTS if isinstance(game, ForeignGame) else MAX_SLOTS
    widest = max(1, min(widest, MAX_BATCH_NUMBERS // numbers))
    slots, recorded = min(FIRST_SLOTS, widest), list[Playthrough]()
    if isinstance(game, ForeignGame):
        games_left //= 32
    while slots > 0 and games_left > 0 and (not recorded or in_time()):
        batch = _record(make_env(game, slots), len(recorded), MAX_STEPS // slots, in_time)
        recorded.append(batch)
        steps_left -= slots * len(batch.actions)
        games_left -= batch.games
        slots = min(widest, games_left, steps_left // max(1, len(batch.actions)))
    return recorded


def _record(
    env: Environment, seed: int, max_steps: int, in_time: Callable[[], bool]
) -> Playthrough:
    """Play until every slot has ended a game."""
    # Odd slots keep to a random half of the actions, which takes them where uniform play seldom
    # goes: far into a game that one action ends, for one.
    liked = np.random.default_rng(seed).random((env.slots, env.spec.actions.count)) < 0.5
    liked[::2] = True
    env.reset(seed)
    summarise = _Summariser(env)
    summaries, played = [summarise()], list[Array]()
    ended, longest = np.zeros(env.slots, int), 0
    while not ended.all() and len(played) < max_steps and (not played or in_time()):
        longest = max(longest, int(env.steps.max()) + 1)
        played.append(_random_actions(env, liked))
        env.step(played[-1])
        summaries.append(summarise())
        ended += env.over
    actions = np.array(played)
    checksums, sums, _ = map(np.array, zip(*summaries, strict=True))
    return Playthrough(
        seed=seed,
        actions=actions.astype(np.uint16) if actions.dtype.kind == "i" else actions,
        checksums=checksums,
        sums=sums,
        games=int(ended.sum()),
        longest=longest if ended.all() else math.inf,
    )


def compare_playthroughs(
    game: AnyGame, recorded: Sequence[Playthrough], in_time: Callable[[], bool]
) -> Comparison:
    """Play the recorded actions again, while `in_time`. Seats and shapes must be as they were.

    Physics amplifies noise, so a slot that drifts away little by little shows no change. A change
    is a difference that no noise came before, or a jump from mere noise in many slots.
    """
    jumps, exact = list[str](), True
    for batch in recorded:
        env = make_env(game, batch.sums.shape[-1])
        env.reset(batch.seed)
        summarise = _Summariser(env)
        worst, following = np.zeros(env.slots), np.ones(env.slots, bool)
        for step, (old_checksums, old_sums) in enumerate(
            zip(batch.checksums, batch.sums, strict=True)
        ):
            if step and not in_time():
                break
            steps = env.steps + (step > 0)
            if step:
                actions = batch.actions[step - 1].astype(env.spec.actions.dtype.base)
                if not following.all():
                    actions[~following] = _random_actions(env)[~following]
                env.step(actions)
            checksums, sums, scales = summarise()
            unequal = np.where(checksums == old_checksums, 0, np.inf)
            errors = np.vstack([unequal, np.abs(sums - old_sums) / scales])
            errors[:, ~following] = 0
            error = errors.max(axis=0)
            clean = (worst == 0) & (error > NOISE)
            jumped = (worst <= NOISE) & (error > JUMP)
            for slot in np.flatnonzero(clean if clean.any() else jumped):
                aspect = (*EXACT, *INEXACT)[np.argmax(errors[:, slot] > NOISE)]
                jumps.append(f"a stored game differs in {aspect} at step {steps[slot]}")
                if clean[slot]:
                    return Comparison(jumps[-1], exact=False)
            worst = np.maximum(worst, error)
            following &= worst <= DRIFT
        exact &= not worst.any()
    slots = sum(batch.sums.shape[-1] for batch in recorded)
    return Comparison(jumps[0] if len(jumps) > TIPPED_SHARE * slots else None, exact)


def _random_actions(env: Environment, liked: Array | None = None) -> Array:
    """Return legal actions [slots, seats, ...], among `liked` [slots, actions] where possible."""
    kind, (slots, seats) = env.spec.actions, np.nonzero(env.acting)
    masks = env.masks[slots, seats]
    if liked is not None and isinstance(kind, Discrete):
        narrowed = masks & liked[slots]
        masks = np.where(narrowed.any(axis=1, keepdims=True), narrowed, masks)
    keys = child_keys(~env.keys[slots], env.steps[slots] * env.acting.shape[1] + seats)
    actions = np.zeros(env.acting.shape, kind.dtype)
    actions[slots, seats] = sample_uniform(kind, masks, keys)
    return actions


class _Summariser:
    """Reduces what an environment shows after a step to a few numbers for each slot."""

    def __init__(self, env: Environment) -> None:
        self._env = env
        floats = sum(math.prod(p.shape) for p in env.spec.observed.values() if p.base.kind == "f")
        # Unequal weights, so that moving a number to another place changes the sum.
        places = np.arange(len(env.spec.seats) * max(1, floats))
        self._weights = 1 + child_keys(0, places) / 2.0**64

    def __call__(self) -> tuple[Array, Array, Array]:
        """Return the checksums [EXACT, slots], and the sums and their scales [INEXACT, slots]."""
        env = self._env

        def of_acting(array: Array) -> Array:
            rows = array.reshape(*env.acting.shape, -1).copy()
            rows[~env.acting] = 0
            return rows.reshape(env.slots, -1)

        names = env.spec.observation.names
        arrays = [env.observations[name] for name in names] if names else [env.observations]
        seen = list(map(of_acting, arrays))
        endings = [env.over[:, None], env.terminated, env.truncated]
        whole = [part for part in seen if part.dtype.kind != "f"]
        floats = [part for part in seen if part.dtype.kind == "f"]
        checksums = [
            self._checksums(parts)
            for parts in (endings, [env.acting], [of_acting(env.masks)], whole)
        ]
        scores = np.where(env.over[:, None], env.outcomes, 0)
        sums, scales = zip(*map(self._sums, ([scores], [env.rewards], floats)), strict=True)
        return np.array(checksums).astype(np.uint16), np.array(sums, np.float32), np.array(scales)

    def _checksums(self, parts: list[Array]) -> list[int]:
        """Return a checksum of each row of some arrays [slots, numbers]."""
        checksums = [0] * self._env.slots
        if parts:
            rows = np.hstack([np.ascontiguousarray(part).view(np.uint8) for part in parts])
            checksums = list(map(zlib.crc32, rows.view(f"V{rows.shape[1]}")[:, 0].tolist()))
        return checksums

    def _sums(self, parts: list[Array]) -> tuple[Array, Array]:
        """Return the weighted sum of each row of some arrays [slots, numbers], and its scale."""
        rows = np.hstack([np.zeros((self._env.slots, 0)), *parts])
        rows = np.fmax(np.fmin(rows, 1e30), -1e30)  # NaN too becomes a number that compares
        sums = np.einsum("sn,n->s", rows, self._weights[: rows.shape[1]])
        return sums, np.maximum(1, np.linalg.norm(rows, axis=1))
