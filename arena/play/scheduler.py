"""Many policies in one batch of games: one call to each policy a step."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from arena.contracts.actions import Actions
from arena.contracts.environment import Environment
from arena.contracts.league import Lineup
from arena.contracts.policy import Decision, Policy, Request
from arena.contracts.spec import Array
from arena.engine.chance import child_keys
from arena.engine.sampling import sample_uniform
from arena.errors import ArenaError, IllegalActionError
from arena.play.bookkeeping import OPENER, TABLE, close_step, queue_turns
from arena.play.results import Result, Tally


class Turn(NamedTuple):
    """One policy's part in one step."""

    name: str  # empty for a random opening
    places: Array  # [rows]: slot * seats + seat
    request: Request
    decision: Decision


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
            self._openings = repeatable * _usual_opening(env)
        else:
            self._openings = np.full(len(lineups), opening)

        slots, seats = shape = env.slots, len(env.spec.seats)
        memory_size = max(policy.memory_size for policy in policies.values())
        self._tally = Tally(seats, slots, repeatable)
        self._tables = np.zeros(slots, TABLE)
        self._returns = np.zeros(shape)
        self._fresh = np.ones(shape, bool)
        self._memory = np.zeros((*shape, memory_size), np.float32)
        self._actions = np.full(shape, -1, env.spec.actions.dtype)  # [slots, seats, ...]
        self._action_words = self._actions.reshape(slots, -1).view(np.int64)
        self._action_rows = self._actions.reshape(-1, *self._actions.shape[2:])
        self._ends = np.zeros(len(self._policies), np.int64)
        self._places = np.zeros((2, slots * seats), np.int64)
        self._keys = np.zeros(slots * seats, np.uint64)
        self._observations, self._masks = _Gather(env.observations), _Gather(env.masks)

    def seat(self, lineups: Array) -> None:
        """Give each slot a lineup ([slots] int) for games that are about to start."""
        self._tables["lineup"] = self._tables["next_lineup"] = lineups

    def seat_next(self, lineups: Array) -> None:
        """Give each slot a lineup ([slots] int) for when its present game has ended."""
        self._tables["next_lineup"] = lineups

    def step(self) -> list[Turn]:
        """Ask each policy for the actions of its seats, and play them."""
        env = self.env
        queue_turns(
            1,
            *(env.acting, env.steps, env.keys, self._tables, self._seated, self._openings),
            *(self._ends, self._places, self._keys),
        )
        turns, start = [], 0
        for (name, policy), end in zip(self._policies, self._ends.tolist(), strict=True):
            if end > start:
                turns.append(self._ask(name, policy, slice(start, end)))
            start = end
        try:
            env.step(self._actions)
        except IllegalActionError as error:
            name = self.lineups[self._tables["lineup"][error.slot]][error.seat]
            raise ArenaError(f"Player '{name}' made an illegal move. {error}") from error
        self._tally.make_room()
        close_step(
            1,
            *(env.over, env.rewards, env.outcomes, self._action_words),
            *(self._tables, self._returns, self._fresh, self._tally.buffer, self._tally.filled),
        )
        return turns

    def value_truncated(self, name: str) -> Array:
        """[slots, seats]: a policy's values of the games that the last step cut short, else 0."""
        env, place = self.env, self._index[name]
        policy, values = self._policies[place][1], np.zeros(env.acting.shape, np.float32)
        lineups = np.where(env.over, self._tables["last_lineup"], self._tables["lineup"])
        slots, seats = np.nonzero(env.truncated & (self._seated[lineups] == place))
        if len(slots):
            request = Request(
                observation=env.final_observations[slots, seats],
                mask=np.ones((len(slots), env.spec.actions.count), bool),
                seat=seats,
                start=np.zeros(len(slots), bool),
                key=env.keys[slots],
                memory=self._memory[slots, seats, : policy.memory_size],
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
        playing, seating = np.unique(self._tables["lineup"], return_inverse=True)
        return {
            "env": self.env.save(),
            "lineups": [self.lineups[lineup] for lineup in playing],
            "seating": seating,
            "returns": self._returns.copy(),
            "fresh": self._fresh.copy(),
            "memory": self._memory.copy(),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`. Its lineups must be among this scheduler's."""
        self.env.restore(saved["env"])
        places = np.array([self.lineups.index(tuple(lineup)) for lineup in saved["lineups"]])
        self.seat(places[saved["seating"]])
        self._returns[:], self._fresh[:] = saved["returns"], saved["fresh"]
        width = min(self._memory.shape[-1], saved["memory"].shape[-1])
        self._memory[..., :width] = saved["memory"][..., :width]

    def _ask(self, name: str, policy: Policy, rows: slice) -> Turn:
        slots, seats = self._places[:, rows]
        places = slots * self._actions.shape[1] + seats
        keys, start = self._keys[rows], self._fresh.take(places)
        memory = np.zeros((len(slots), 0), np.float32)
        if policy.memory_size:
            memory = np.where(start[:, None], 0, self._memory[slots, seats, : policy.memory_size])
        request = Request(
            observation=self._observations(slots, seats),
            mask=self._masks(slots, seats),
            seat=seats,
            start=start,
            key=keys,
            memory=memory,
            training=self._training,
            simulator=self.env.fork(slots, child_keys(keys, 0), seats) if policy.searches else None,
        )
        decision = policy.act(request)
        action, wanted = np.asarray(decision.action), (len(slots), *self._actions.shape[2:])
        whole = self._actions.dtype.kind == "i"
        if action.shape != wanted or action.dtype.kind not in ("iu" if whole else "iuf"):
            raise ArenaError(
                f"Player '{name}' must give {len(slots)} {'integer' if whole else 'float'} "
                f"actions in an array of shape {wanted}, not {action.dtype} of {action.shape}."
            )
        self._action_rows[places] = action
        if policy is not self._policies[OPENER][1]:
            self._fresh.put(places, False)
        if policy.memory_size:
            kept = memory if decision.memory is None else decision.memory
            self._memory[slots, seats, : policy.memory_size] = kept
        return Turn(name, places, request, decision)


class Uniform(Policy):
    """Random play, for openings."""

    def __init__(self, actions: Actions) -> None:
        self._actions = actions

    def act(self, request: Request) -> Decision:
        return Decision(action=sample_uniform(self._actions, request.mask, request.key))


def _usual_opening(env: Environment) -> int:
    """Enough random steps for about a thousand openings, but at most a quarter of a game."""
    enough = np.ceil(np.log(1000) / np.log(max(env.spec.actions.count, 2)))
    return min(int(enough), env.spec.step_limit // 4)


class _Gather:
    """`source[slots, seats]`, with each row copied as one block of bytes, which is much faster."""

    def __init__(self, source: Array) -> None:
        self._shape, self._dtype = source.shape[2:], source.dtype
        flat = source.reshape((*source.shape[:2], -1), copy=False)
        self._blocks = flat.view((np.void, flat.shape[2] * flat.itemsize))[..., 0]

    def __call__(self, slots: Array, seats: Array) -> Array:
        return self._blocks[slots, seats].view(self._dtype).reshape(-1, *self._shape)
