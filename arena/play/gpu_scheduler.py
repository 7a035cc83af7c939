"""The scheduler of training games on a GPU, which must never wait for it within a rollout.

Which seats act is known only on the GPU. So each policy is asked about a fixed set of rows: all
that it could have. Where it is not its turn, whoever does act stands in, and the answer is dropped.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array, Device
from arena.contracts.environment import Environment
from arena.contracts.league import Lineup
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.environment import CompiledEnvironment
from arena.engine.kernel import Kernel
from arena.play.kernels import (
    DROPPED,
    Games,
    Step,
    Turns,
    key_of_turn,
    record_game,
    record_step,
    scatter,
    scatter_all,
)
from arena.play.scheduler import Rows, Scheduler

ANY_SEAT = -1  # where seats take turns, one row serves a whole slot
UNFINISHED = -1  # the lineup of a game that goes on


class _Candidates(NamedTuple):
    """The rows that the policies are asked about, one policy's after another's."""

    slots: Array
    seats: Array  # or ANY_SEAT
    policies: Array


class GpuScheduler(Scheduler):
    """Plays the same games on a GPU as the CPU's scheduler would. No slot may be idle."""

    def __init__(
        self, env: Environment, policies: Mapping[str, Policy], lineups: Sequence[Lineup]
    ) -> None:
        on_gpu = {name: each if each.tensors else OnCpu(each) for name, each in policies.items()}
        super().__init__(env, on_gpu, lineups, training=True)
        self._candidates = _Candidates(*np.zeros((3, 0), int))
        self._shares: dict[int, slice] = {}  # of the candidates, by policy
        self._chosen: list[tuple[Array, Array]] = []  # this step's indices and actions so far
        self._finished: list[Array] = []  # for each step, [slots] rows as in a `ResultBuffer`

    def seat_next(self, lineups: Array) -> None:
        super().seat_next(lineups)
        self._plan()

    def synchronise(self) -> None:
        device = self.env.device
        with self._naming_players():
            self.env.check()
        games, self._finished = device.concatenate(self._finished), []
        self._finished_games.add(
            device.get(games[device.where_true(games["lineup"] != UNFINISHED)])
        )
        if self._changing:
            self._plan()

    def _plan(self) -> None:
        """Fix each policy's rows: its seats in each slot's present lineup, and in its next."""
        device, seating = self.env.device, self.env.device.get(self._seating)
        now, later = self._seated[seating["lineup"]], self._seated[seating["next_lineup"]]
        self._changing, self._shares, parts, end = not np.array_equal(now, later), {}, [], 0
        for policy in np.union1d(now, later).tolist():
            slots, seats = np.nonzero((now == policy) | (later == policy))
            if not self.env.spec.simultaneous:
                slots = np.unique(slots)
                seats = np.full(len(slots), ANY_SEAT)
            parts.append([slots, seats, np.full(len(slots), policy)])
            self._shares[policy] = slice(end, end := end + len(slots))
        self._candidates = _Candidates(*map(device.put, np.hstack(parts)))

    def _queue(self) -> Iterator[tuple[int, Rows]]:
        """Yield each policy's rows. One launch finds them all, and two more store the answers."""
        device, count = self.env.device, len(self._candidates.slots)
        rows = Rows(
            slots=self._candidates.slots,
            seats=device.empty(count, int),
            indices=device.empty(count, int),
            keys=device.empty(count, np.uint64),
            start=device.empty(count, bool),
        )
        find_turn(count, self._candidates, self._turns(), self._first_turn, rows)
        self._chosen = []
        for policy, share in self._shares.items():
            yield policy, Rows(*(array[share] for array in rows))
        scatter_all(self._action_rows, self._chosen)
        scatter(self._first_turn.reshape(-1), rows.indices, device.zeros(count, bool))

    def _note_actions(self, policy: int, indices: Array, actions: Array) -> None:
        self._chosen.append((indices, actions))

    def _finish_step(self) -> None:
        env = self.env
        self._finished.append(env.device.empty(env.slots, self._finished_games.buffer.dtype))
        finish_slot(env.slots, self._last_step(), self._games, self._finished[-1])

    def _truncated(self, policy: int) -> tuple[Array, ...]:
        indices, seats = self.env.device.arange(len(self._memory)), len(self.env.spec.seats)
        return indices // seats, indices % seats


class OnCpu(Policy):
    """Lets a NumPy policy play in games on a GPU. Each turn is copied out, and so waits."""

    tensors = True

    def __init__(self, policy: Policy) -> None:
        self._policy, self.memory_size, self.searches = policy, policy.memory_size, policy.searches
        self.uses_team_key = policy.uses_team_key

    def act(self, request: Request) -> Decision:
        device, games = Device.of(request.seat), request.simulator
        names: tuple[str, ...] = ("observation", "mask", "seat", "start", "key", "memory")
        names += ("team_key",) * (request.team_key is not None)
        copies: dict[str, Any] = {name: device.get(getattr(request, name)) for name in names}
        copies["simulator"] = games.on_cpu() if isinstance(games, CompiledEnvironment) else None
        decision = self._policy.act(replace(request, **copies))
        kept = {name: getattr(decision, name) for name in ("action", "memory", "value", "resign")}
        moved: dict[str, Any] = {k: device.put(v) for k, v in kept.items() if v is not None}
        return Decision(**moved)


@Kernel
def find_turn(
    row: int,
    candidates: _Candidates,
    turns: Turns,
    first_turn: Array,  # [slots, seats]
    rows: Rows,  # its `slots` are given, and the rest is filled in
) -> None:
    acting, steps, game_keys, seating, lineups = turns
    slots, seats, indices, keys, start = rows
    wanted, policy = candidates.seats, candidates.policies[row]
    slot, seat, count = slots[row], wanted[row], acting.shape[1]
    if seat == ANY_SEAT or not acting[slot, seat]:
        seat = 0
        while seat < count - 1 and not acting[slot, seat]:
            seat += 1
    lineup = seating[slot].lineup
    own = lineups[lineup, seat] == policy and (wanted[row] == ANY_SEAT or wanted[row] == seat)
    seats[row], indices[row] = seat, slot * count + seat if own else DROPPED
    keys[row] = key_of_turn(game_keys[slot], policy, lineup, steps[slot] * count + seat)
    start[row] = first_turn[slot, seat] or not own  # so that a stand-in gets a blank memory


@Kernel
def finish_slot(slot: int, step: Step, games: Games, finished: Array) -> None:
    """Record a step, and write the slot's game to `finished` [slots] if it has ended."""
    record_step(step, games, slot)
    finished[slot].lineup = UNFINISHED
    if step.over[slot]:
        record_game(step, games, slot, finished[slot])
