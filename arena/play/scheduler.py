"""Many policies in one batch of games: one call to each policy a step."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import Environment
from arena.contracts.league import Lineup
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.rng import child_keys
from arena.errors import ArenaError, IllegalActionError, explain
from arena.play.kernels import OPENER, TABLE, close_step, pay_terms, queue_turns, scatter
from arena.play.lineups import Uniform, usual_opening
from arena.play.results import Result, Tally


class Turn(NamedTuple):
    """One policy's part in one step."""

    name: str  # empty for a random opening
    places: Array  # [rows]: slot * seats + seat; on a GPU, NOWHERE for a stand-in
    request: Request
    decision: Decision


class Rows(NamedTuple):
    """The seats that one policy is asked about."""

    slots: Array  # [rows], like the rest
    seats: Array
    places: Array
    keys: Array
    start: Array


class Scheduler:
    """Steps an environment with a lineup in each slot. A seat keeps its policy for a whole game."""

    def __init__(
        self,
        env: Environment,
        policies: Mapping[str, Policy],
        lineups: Sequence[Lineup],
        *,
        training: bool = False,
        opening: int | None = None,
    ) -> None:
        """The first `opening` steps are random; by default only where games could not differ."""
        self.env, self.lineups, self._training = env, list(lineups), training
        self._policies = [("", Uniform(env.spec.actions)), *policies.items()]
        self._index = index = {name: place for place, name in enumerate(policies, start=1)}
        self._seated = np.array([[index[name] for name in lineup] for lineup in lineups])

        varied = training or env.spec.chance
        # [lineups] bool: whether nothing but the opening makes its games differ
        self.repeatable = repeatable = np.array(
            [not varied and all(policies[name].deterministic for name in each) for each in lineups]
        )
        if opening is None:
            self._openings = repeatable * (usual_opening(env) if repeatable.any() else 0)
        else:
            self._openings = np.full(len(lineups), opening)

        device, shape = env.device, (env.slots, len(env.spec.seats))
        slots, places = env.slots, math.prod(shape)
        memory_size = max(policy.memory_size for policy in policies.values())
        self._tally, self._lineups = Tally(shape[1], slots, repeatable), device.put(self._seated)
        self._tables = device.zeros(slots, TABLE)
        self._returns = device.zeros(shape, np.float64)
        self._fresh = device.full(shape, True, bool)
        self._memory = device.zeros((places, memory_size), np.float32)
        self._actions = device.full(shape, -1, env.spec.actions.dtype)  # [slots, seats, ...]
        self._action_words = self._actions.reshape(slots, -1).view(device.xp.int64)
        self._action_rows = self._actions.reshape(-1, *self._actions.shape[2:])
        self._ends = np.zeros(len(self._policies), np.int64)
        self._places, self._keys = np.zeros((2, places), np.int64), np.zeros(places, np.uint64)
        self._observations, self._masks = _gather(env.observations), _gather(env.masks)

    def deal(self, seed: int, numbers: Array, lineups: Array) -> None:
        """Start the games of these numbers, one a slot, with these lineups (both [games] int)."""
        self.env.reset(seed, numbers=numbers)
        self.seat(np.resize(lineups, self.env.slots))

    def seat(self, lineups: Array) -> None:
        """Give each slot a lineup ([slots] int) for games that are about to start."""
        self._tables["lineup"] = self.env.device.put(lineups)
        self.seat_next(lineups)

    def seat_next(self, lineups: Array) -> None:
        """Give each slot a lineup ([slots] int) for when its present game has ended."""
        self._tables["next_lineup"] = self.env.device.put(lineups)

    def step(self, played: Array | None = None) -> list[Turn]:
        """Ask each policy for the actions of its seats, and play them.

        If given, `played` ([slots, seats, ...]) gets the actions, with -1 where nobody acted.
        """
        turns = [self._ask(*queued) for queued in self._queue()]
        if played is not None:
            played[...] = self._actions
        with self._naming_players():
            self.env.step(self._actions)
        self._close()
        return turns

    def catch_up(self) -> None:
        """At the end of a rollout: a GPU's results are read only here."""

    def pay_terms(self, name: str, weights: Array, rewards: Array, totals: Array) -> None:
        """Add the last step's reward terms to `rewards`, and a policy's share to `totals`."""
        env, seating = self.env, (self._tables, self._lineups, self._index[name])
        pay_terms(env.slots, env.terms, weights, env.over, *seating, rewards, totals)

    def value_truncated(self, name: str) -> Array:
        """[slots, seats]: a policy's values of the games that the step limit has just cut short."""
        env, place = self.env, self._index[name]
        policy, (slots, seats) = self._policies[place][1], self._truncated(place)
        values, device = env.device.zeros(env.acting.shape, np.float32), env.device
        if len(slots):
            request = Request(
                observation=env.final_observations[slots, seats],
                mask=device.full((len(slots), env.spec.actions.count), True, bool),
                seat=seats,
                start=device.zeros(len(slots), bool),
                key=device.zeros(len(slots), np.uint64),
                memory=self._memory[slots * values.shape[1] + seats, : policy.memory_size],
            )
            values[slots, seats] = policy.evaluate(request)
        return values

    def results(self) -> list[Result]:
        """The games finished so far."""
        return self._tally.results(self.lineups)

    def last_traces(self) -> Array:
        """[slots] uint64: a hash of the actions in each slot's last finished game."""
        return self._tables["last_trace"]

    def save(self) -> dict[str, Any]:
        """The unfinished games, with their lineups."""
        get = self.env.device.get
        playing, seating = np.unique(get(self._tables["lineup"]), return_inverse=True)
        return {
            "env": self.env.save(),
            "lineups": [self.lineups[lineup] for lineup in playing],
            "seating": seating,
            "returns": get(self._returns),
            "fresh": get(self._fresh),
            "memory": get(self._memory),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`. Its lineups must be among this scheduler's."""
        self.env.restore(saved["env"])
        places = np.array([self.lineups.index(tuple(lineup)) for lineup in saved["lineups"]])
        self.seat(places[saved["seating"]])
        put, width = self.env.device.put, min(self._memory.shape[1], saved["memory"].shape[1])
        self._returns[:], self._fresh[:] = put(saved["returns"]), put(saved["fresh"])
        self._memory[:, :width] = put(saved["memory"][:, :width])

    def _queue(self) -> Iterator[tuple[int, Rows]]:
        """Each policy that has something to decide, with its rows."""
        env, start = self.env, 0
        queue_turns(
            1,
            *(env.acting, env.steps, env.keys, self._tables, self._lineups, self._openings),
            *(self._ends, self._places, self._keys),
        )
        for policy, end in enumerate(self._ends.tolist()):
            if end > start:
                slots, seats = self._places[:, start:end]
                places = slots * self._actions.shape[1] + seats
                fresh = self._fresh.take(places)
                yield policy, Rows(slots, seats, places, self._keys[start:end], fresh)
            start = end

    def _close(self) -> None:
        env, tally = self.env, self._tally
        tally.make_room()
        close_step(
            1,
            *(env.over, env.rewards, env.outcomes, self._action_words),
            *(self._tables, self._returns, self._fresh, tally.buffer, tally.filled),
        )

    def _truncated(self, policy: int) -> tuple[Array, ...]:
        lineups = np.where(self.env.over, self._tables["last_lineup"], self._tables["lineup"])
        return np.nonzero(self.env.truncated & (self._seated[lineups] == policy))

    def _ask(self, index: int, rows: Rows) -> Turn:
        env, (name, policy), device = self.env, self._policies[index], self.env.device
        slots, seats, places, keys, start = rows
        memory = device.zeros((len(slots), 0), np.float32)
        if policy.memory_size:
            memory = device.xp.where(start[:, None], 0, self._memory[places, : policy.memory_size])
        central = policy.uses_global_state and self._training
        request = Request(
            observation=self._observations(slots, seats),
            mask=self._masks(slots, seats),
            seat=seats,
            start=start,
            key=keys,
            memory=memory,
            training=self._training,
            simulator=env.fork(slots, child_keys(keys, 0), seats) if policy.searches else None,
            global_state=env.global_state(slots, seats) if central else None,
        )
        try:
            decision = policy.act(request)
            action = decision.action
        except Exception as error:
            raise ArenaError(f"Player '{name}' failed: {explain(error)}") from error
        scatter(self._action_rows, places, self._checked(name, action, len(slots)))
        if index != OPENER:
            scatter(self._fresh.reshape(-1), places, device.zeros(len(slots), bool))
        if policy.memory_size:
            kept = memory if decision.memory is None else decision.memory
            scatter(self._memory[:, : policy.memory_size], places, kept)
        return Turn(name, places, request, decision)

    def _checked(self, name: str, action: Array, rows: int) -> Array:
        action = action if self.env.device.is_gpu else np.asarray(action)
        wanted, kind = (rows, *self._actions.shape[2:]), str(action.dtype)
        whole = "int" in str(self._actions.dtype)
        if action.shape != wanted or not ("int" in kind or ("float" in kind and not whole)):
            raise ArenaError(
                f"Player '{name}' must give {rows} {'integer' if whole else 'float'} "
                f"actions in an array of shape {wanted}, not {kind} of {tuple(action.shape)}."
            )
        return action

    @contextmanager
    def _naming_players(self) -> Iterator[None]:
        try:
            yield
        except IllegalActionError as error:
            name = self.lineups[int(self._tables["lineup"][error.slot])][error.seat]
            raise ArenaError(f"Player '{name}' made an illegal move. {error}") from error


def _gather(source: Array) -> Callable[[Array, Array], Array]:
    """`source[slots, seats]`. NumPy is much faster if each row is one block of bytes."""
    if not isinstance(source, np.ndarray):
        return lambda slots, seats: source[slots, seats]
    flat = source.reshape((*source.shape[:2], -1), copy=False)
    blocks = flat.view((np.void, flat.shape[2] * flat.itemsize))[..., 0]
    shape = -1, *source.shape[2:]
    return lambda slots, seats: blocks[slots, seats].view(source.dtype).reshape(shape)


def ask(
    policy: Policy,
    env: Environment,
    slots: Array,
    seats: Array,
    memory: Array | None = None,
    start: Array | None = None,
    repeat: int = 0,
) -> Decision:
    """The policy's decision for these acting seats, by default as if it had not acted before.

    Each `repeat` asks with other random keys.
    """
    streams = child_keys(~env.keys[slots], repeat)
    keys = child_keys(streams, env.steps[slots] * len(env.spec.seats) + seats)
    blank = np.zeros((len(slots), policy.memory_size), np.float32)
    request = Request(
        observation=env.observations[slots, seats],
        mask=env.masks[slots, seats],
        seat=seats,
        start=np.ones(len(slots), bool) if start is None else start,
        key=keys,
        memory=blank if memory is None else memory,
        simulator=env.fork(slots, child_keys(keys, 0), seats) if policy.searches else None,
    )
    return policy.act(request)
