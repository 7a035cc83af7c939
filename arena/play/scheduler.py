"""The scheduler: many policies in one batch of games, with one call to each policy a step."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array, gather
from arena.contracts.environment import RESIGN, Environment
from arena.contracts.league import Lineup
from arena.contracts.policy import Decision, Limits, Policy, Request
from arena.engine.environment import CompiledEnvironment
from arena.engine.rng import child_keys
from arena.errors import ArenaError, IllegalActionError, explain
from arena.play.kernels import (
    OPENING_POLICY,
    SLOT_SEATING,
    TEAM_TURNS,
    Blocks,
    Games,
    Queue,
    RewardTerms,
    Step,
    Turns,
    add_reward_terms,
    find_team_key,
    finish_step,
    gather_block,
    group_by_policy,
    scatter,
)
from arena.play.lineups import Uniform, usual_opening
from arena.play.narration import narrate
from arena.play.results import Result, ResultBuffer


class Turn(NamedTuple):
    """One policy's part in one step."""

    name: str  # empty for a random opening
    indices: Array  # [rows]: slot * seats + seat; on a GPU, DROPPED for a stand-in
    request: Request
    decision: Decision


class Rows(NamedTuple):
    """The seats that one policy is asked about."""

    slots: Array  # [rows]
    seats: Array  # [rows]
    indices: Array  # [rows], as in `Turn`
    keys: Array  # [rows] uint64
    start: Array  # [rows] bool: the seat's first decision of its game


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
        """Prepare to play these lineups.

        The first `opening` steps of each game are random. By default that happens only in lineups
        whose games could not otherwise differ.
        """
        self.env, self.lineups, self._training = env, list(lineups), training
        self.term_weights: Array | None = None  # for requests, while rollouts are recorded
        self._policies = [("", Uniform(env.spec.actions)), *policies.items()]
        self._index = {name: index for index, name in enumerate(policies, start=1)}
        self._seated = np.array([[self._index[name] for name in lineup] for lineup in lineups])

        varied = training or env.spec.chance
        # [lineups] bool: whether its players and game declare that only an opening varies its games
        repeatable = np.array(
            [not varied and all(policies[name].deterministic for name in each) for each in lineups]
        )
        if opening is None:
            self._openings = repeatable * (usual_opening(env) if repeatable.any() else 0)
        else:
            self._openings = np.full(len(lineups), opening)

        device, shape = env.device, (env.slots, len(env.spec.seats))
        slots, all_seats = env.slots, math.prod(shape)
        memory_size = max(policy.memory_size for policy in policies.values())
        self._finished_games = ResultBuffer(shape[1], slots, None if training else repeatable)
        self._lineups = device.put(self._seated)
        self._seating = device.zeros(slots, SLOT_SEATING)
        self._returns = device.zeros(shape, np.float64)
        self._first_turn = device.full(shape, True, bool)
        self._memory = device.zeros((all_seats, memory_size), np.float32)
        self._actions = device.full(shape, -1, env.spec.actions.dtype)  # [slots, seats, ...]
        self._action_words = self._actions.reshape(slots, -1).view(device.xp.int64)
        self._action_rows = self._actions.reshape(-1, *self._actions.shape[2:])
        self._queued = Queue(
            ends=np.zeros(len(self._policies), np.int64),
            indices=np.zeros((2, all_seats), np.int64),
            row_keys=np.zeros(all_seats, np.uint64),
        )
        self._games = Games(self._seating, self._returns, self._first_turn)
        self._observations, self._masks = _gather(env, env.observations), _gather(env, env.masks)

    def start_games(self, seed: int, numbers: Array, lineups: Array) -> None:
        """Start the games of these numbers, one a slot, with these lineups (both [games] int)."""
        self.env.reset(seed, numbers=numbers)
        lineups = np.resize(lineups, self.env.slots)
        self._seating[:] = 0  # a slot that stood idle has gone on counting and hashing steps
        self._seating["opening"] = self._openings[lineups]
        self.seat(lineups)

    def seat(self, lineups: Array) -> None:
        """Give each slot a lineup ([slots] int) for games that are about to start."""
        self._seating["lineup"] = self.env.device.put(lineups)
        self.seat_next(lineups)

    def seat_next(self, lineups: Array) -> None:
        """Give each slot a lineup ([slots] int) for when its present game has ended."""
        self._seating["next_lineup"] = self.env.device.put(lineups)

    def step(self, played: Array | None = None) -> list[Turn]:
        """Ask each policy for the actions of its seats, and play them.

        If given, `played` ([slots, seats, ...]) gets the actions, negative where none was played.
        """
        turns = [self._ask(*queued) for queued in self._queue()]
        if played is not None:
            played[...] = self._actions
        with self._naming_players():
            self.env.step(self._actions)
        if self.env.spec.respawns:
            self._first_turn |= self.env.born
        self._finish_step()
        return turns

    def synchronise(self) -> None:
        """Read the results that a GPU has gathered. The CPU has nothing to do here."""

    def add_reward_terms(self, name: str, weights: Array, rewards: Array, totals: Array) -> None:
        """Add the last step's reward terms to `rewards`, and a policy's share to `totals`."""
        env = self.env
        shaping = RewardTerms(gains=env.terms, weights=weights, rewards=rewards, totals=totals)
        add_reward_terms(env.slots, shaping, env.over, self._turns(), self._index[name])

    def value_truncated(self, name: str) -> Array:
        """Return a policy's values [slots, seats] of the games that were just truncated."""
        env, index = self.env, self._index[name]
        policy, (slots, seats) = self._policies[index][1], self._truncated(index)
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
        """Return the games finished so far."""
        return self._finished_games.results(self.lineups)

    def last_traces(self) -> Array:
        """Return a hash [slots] uint64 of the actions in each slot's last finished game."""
        return self._seating["last_trace"]

    def save(self) -> dict[str, Any]:
        """Return the unfinished games, with their lineups."""
        get = self.env.device.get
        playing, seating = np.unique(get(self._seating["lineup"]), return_inverse=True)
        return {
            "env": self.env.save(),
            "lineups": [self.lineups[lineup] for lineup in playing],
            "seating": seating,
            "returns": get(self._returns),
            "fresh": get(self._first_turn),
            "memory": get(self._memory),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        """Carry on from `save`. Its lineups must be among this scheduler's."""
        self.env.restore(saved["env"])
        indices = np.array([self.lineups.index(tuple(lineup)) for lineup in saved["lineups"]])
        self.seat(indices[saved["seating"]])
        put, width = self.env.device.put, min(self._memory.shape[1], saved["memory"].shape[1])
        self._returns[:], self._first_turn[:] = put(saved["returns"]), put(saved["fresh"])
        self._seating["steps"] = self.env.steps
        self._memory[:, :width] = put(saved["memory"][:, :width])

    def _turns(self) -> Turns:
        env = self.env
        return Turns(env.acting, env.steps, env.keys, self._seating, self._lineups)

    def _last_step(self) -> Step:
        env = self.env
        return Step(
            over=env.over,
            rewards=env.rewards,
            outcomes=env.outcomes,
            actions=self._action_words,
            truncated=env.truncated,
            step_limit=0 if isinstance(env, CompiledEnvironment) else env.spec.step_limit,
        )

    def _queue(self) -> Iterator[tuple[int, Rows]]:
        """Yield each policy that has something to decide, with its rows."""
        queue, start = self._queued, 0
        group_by_policy(1, self._turns(), self._openings, queue)
        for policy, end in enumerate(queue.ends.tolist()):
            if end > start:
                slots, seats = queue.indices[:, start:end]
                indices = slots * self._actions.shape[1] + seats
                first_turn = self._first_turn.take(indices)
                yield policy, Rows(slots, seats, indices, queue.row_keys[start:end], first_turn)
            start = end

    def _finish_step(self) -> None:
        finished = self._finished_games
        finished.make_room()
        finish_step(1, self._last_step(), self._games, finished.buffer, finished.filled)

    def _truncated(self, policy: int) -> tuple[Array, ...]:
        lineups = np.where(self.env.over, self._seating["last_lineup"], self._seating["lineup"])
        return np.nonzero(self.env.truncated & (self._seated[lineups] == policy))

    def _ask(self, index: int, rows: Rows) -> Turn:
        env, (name, policy), device = self.env, self._policies[index], self.env.device
        slots, seats, indices, keys, start = rows
        memory = device.zeros((len(slots), 0), np.float32)
        if policy.memory_size:
            memory = device.xp.where(start[:, None], 0, self._memory[indices, : policy.memory_size])
        central = policy.uses_global_state and self._training
        state_of = Environment if policy.uses_global_state == "observations" else type(env)
        viewers = None if policy.sees_everything and self._training else seats
        request = Request(
            observation=self._observations(slots, seats),
            mask=self._masks(slots, seats),
            seat=seats,
            start=start,
            key=keys,
            memory=memory,
            training=self._training,
            simulator=env.fork(slots, child_keys(keys, 0), viewers) if policy.searches else None,
            global_state=state_of.global_state(env, slots, seats) if central else None,
            team_key=self._team_keys(slots, seats) if policy.uses_team_key else None,
            term_weights=self.term_weights,
            steps=env.steps[slots] if central else None,
            text=narrate(env, slots, seats) if policy.reads_text else None,
        )
        try:
            decision = policy.act(request)
            action = decision.action
        except Exception as error:
            raise ArenaError(f"Player '{name}' failed: {explain(error)}") from error
        action = self._checked(name, action, len(slots))
        if decision.resign is not None:
            action = self._resigning(name, action, decision.resign)
        self._note_actions(index, indices, action)
        if policy.memory_size:
            kept = memory if decision.memory is None else decision.memory
            scatter(self._memory[:, : policy.memory_size], indices, kept)
        return Turn(name, indices, request, decision)

    def _note_actions(self, policy: int, indices: Array, actions: Array) -> None:
        self._action_rows[indices] = actions
        if policy != OPENING_POLICY:
            self._first_turn.reshape(-1)[indices] = False

    def _team_keys(self, slots: Array, seats: Array) -> Array:
        device = self.env.device
        teams = device.take(device.put(np.array(self.env.spec.team_of_seat)), seats)
        keys = device.empty(len(slots), np.uint64)
        find_team_key(len(slots), self._turns(), slots, teams, keys)
        return keys

    def _checked(self, name: str, action: Array, rows: int) -> Array:
        action = action if self.env.device.is_gpu else np.asarray(action)
        wanted = (rows, *self._actions.shape[2:])
        if action.shape == wanted and action.dtype == self._actions.dtype:  # names are slow to make
            return action
        kind, whole = str(action.dtype), "int" in str(self._actions.dtype)
        if action.shape != wanted or not ("int" in kind or ("float" in kind and not whole)):
            raise ArenaError(
                f"Player '{name}' must give {rows} {'integer' if whole else 'float'} "
                f"actions in an array of shape {wanted}, not {kind} of {tuple(action.shape)}."
            )
        return action

    def _resigning(self, name: str, action: Array, resign: Array) -> Array:
        """Return the actions [rows], with RESIGN where a seat gives up."""
        device = self.env.device
        if np.shape(resign) != (len(action),):
            raise ArenaError(f"Player '{name}' must give `resign` for each of {len(action)} rows.")
        if isinstance(self.env, CompiledEnvironment) and action.ndim == 1:
            action = device.xp.where(resign, RESIGN, device.packed(action, np.int64))
        elif np.any(resign):
            raise ArenaError(f"Player '{name}' resigned, which needs a compiled, Discrete game.")
        return action

    @contextmanager
    def _naming_players(self) -> Iterator[None]:
        try:
            yield
        except IllegalActionError as error:
            name = self.lineups[int(self._seating["lineup"][error.slot])][error.seat]
            raise ArenaError(f"Player '{name}' made an illegal move. {error}") from error


def _gather(env: Environment, source: Array) -> Callable[[Array, Array], Array]:
    """Return a quick `source[slots, seats]`, which copies whole blocks of bytes."""
    if not isinstance(source, np.ndarray):
        return lambda slots, seats: gather(source, slots, seats)
    flat, shape = source.reshape((*source.shape[:2], -1), copy=False), source.shape[2:]
    size = flat.shape[2] * flat.itemsize
    if not isinstance(env, CompiledEnvironment):
        blocks = flat.view((np.void, size))[..., 0]
        return lambda slots, seats: blocks[slots, seats].view(source.dtype).reshape(-1, *shape)
    memory = env.records.view(np.uint8)
    layout = Blocks(memory, source.ctypes.data - memory.ctypes.data, *source.strides[:2])

    def gathered(slots: Array, seats: Array) -> Array:
        out = np.empty((len(slots), size), np.uint8)
        gather_block(len(slots), layout, slots, seats, out)
        return out.view(source.dtype).reshape(-1, *shape)

    return gathered


def ask(
    policy: Policy,
    env: Environment,
    slots: Array,
    seats: Array,
    memory: Array | None = None,
    start: Array | None = None,
    repeat: int = 0,
    limits: Limits | None = None,
) -> Decision:
    """Ask a policy about some acting seats, outside any scheduler.

    By default it answers as if it had not acted before. Each `repeat` asks with other random keys.
    """
    streams = child_keys(~env.keys[slots], repeat)
    keys = child_keys(streams, env.steps[slots] * len(env.spec.seats) + seats)
    blank = np.zeros((len(slots), policy.memory_size), np.float32)
    team_turns = TEAM_TURNS + np.take(env.spec.team_of_seat, seats)
    request = Request(
        observation=env.observations[slots, seats],
        mask=env.masks[slots, seats],
        seat=seats,
        start=np.ones(len(slots), bool) if start is None else start,
        key=keys,
        memory=blank if memory is None else memory,
        simulator=env.fork(slots, child_keys(keys, 0), seats) if policy.searches else None,
        limits=limits,
        text=narrate(env, slots, seats) if policy.reads_text else None,
        team_key=child_keys(streams, team_turns) if policy.uses_team_key else None,
    )
    return policy.act(request)
