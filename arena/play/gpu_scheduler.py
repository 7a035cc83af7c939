"""The scheduler of training games on a GPU, which must never wait for it within a rollout.

Which seats act is known only on the GPU. So each policy is asked about a fixed set of rows: all
that it could have. Where it is not its turn, whoever does act stands in, and the answer is dropped.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from arena.arrays import Array, Device
from arena.contracts.environment import Environment
from arena.contracts.league import Lineup
from arena.contracts.policy import Decision, Policy, Request
from arena.engine.environment import CompiledEnvironment
from arena.engine.kernel import Kernel
from arena.play.kernels import NOWHERE, file_game, key_of_turn, note_play
from arena.play.scheduler import Rows, Scheduler

ANY_SEAT = -1  # where seats take turns, one row serves a whole slot
UNFINISHED = -1  # the lineup of a game that goes on


class GpuScheduler(Scheduler):
    """It plays the very games that the CPU's would, in slots that are never idle."""

    def __init__(
        self, env: Environment, policies: Mapping[str, Policy], lineups: Sequence[Lineup]
    ) -> None:
        able = {name: each if each.tensors else OnCpu(each) for name, each in policies.items()}
        super().__init__(env, able, lineups, training=True)
        self._candidates: dict[int, tuple[Array, Array]] = {}  # slots and seats, by policy
        self._finished: list[Array] = []  # for each step, [slots] like the tally's buffer

    def seat_next(self, lineups: Array) -> None:
        super().seat_next(lineups)
        self._plan()

    def catch_up(self) -> None:
        device = self.env.device
        with self._naming_players():
            self.env.check()
        games, self._finished = device.concatenate(self._finished), []
        self._tally.add(device.get(games[device.where_true(games["lineup"] != UNFINISHED)]))
        if self._changing:
            self._plan()

    def _plan(self) -> None:
        """A policy could have the seats that it has in a slot's present lineup, or in its next."""
        device, tables = self.env.device, self.env.device.get(self._tables)
        now, later = self._seated[tables["lineup"]], self._seated[tables["next_lineup"]]
        self._changing, self._candidates = not np.array_equal(now, later), {}
        for policy in np.union1d(now, later).tolist():
            slots, seats = np.nonzero((now == policy) | (later == policy))
            if not self.env.spec.simultaneous:
                slots = np.unique(slots)
                seats = np.full(len(slots), ANY_SEAT)
            self._candidates[policy] = device.put(slots), device.put(seats)

    def _queue(self) -> Iterator[tuple[int, Rows]]:
        env = self.env
        for policy, (slots, wanted) in self._candidates.items():
            made = [env.device.empty(len(slots), kind) for kind in (int, int, np.uint64, bool)]
            games = env.acting, env.steps, env.keys, self._tables, self._lineups, self._fresh
            find_turn(len(slots), slots, wanted, policy, *games, *made)
            yield policy, Rows(slots, *made)

    def _close(self) -> None:
        env = self.env
        self._finished.append(env.device.empty(env.slots, self._tally.buffer.dtype))
        close_slot(
            env.slots,
            *(env.over, env.rewards, env.outcomes, self._action_words),
            *(self._tables, self._returns, self._fresh, self._finished[-1]),
        )

    def _truncated(self, policy: int) -> tuple[Array, ...]:
        places, seats = self.env.device.arange(len(self._memory)), len(self.env.spec.seats)
        return places // seats, places % seats


class OnCpu(Policy):
    """A NumPy policy in games on a GPU. Each of its turns is copied out, so each has to wait."""

    tensors = True

    def __init__(self, policy: Policy) -> None:
        self._policy, self.memory_size, self.searches = policy, policy.memory_size, policy.searches

    def act(self, request: Request) -> Decision:
        device, games = Device.of(request.seat), request.simulator
        names = ("observation", "mask", "seat", "start", "key", "memory")
        copies: dict[str, Any] = {name: device.get(getattr(request, name)) for name in names}
        copies["simulator"] = games.on_cpu() if isinstance(games, CompiledEnvironment) else None
        decision = self._policy.act(replace(request, **copies))
        kept = {name: getattr(decision, name) for name in ("action", "memory", "value")}
        moved: dict[str, Any] = {k: device.put(v) for k, v in kept.items() if v is not None}
        return Decision(**moved)


@Kernel
def find_turn(
    row: int,
    slots: Array,  # [rows]
    wanted: Array,  # [rows]: a seat, or ANY_SEAT
    policy: int,
    acting: Array,  # [slots, seats]
    steps: Array,  # [slots]
    game_keys: Array,  # [slots]
    tables: Array,  # [slots] TABLE
    lineups: Array,  # [lineups, seats]: policies
    fresh: Array,  # [slots, seats]
    seats: Array,  # out, [rows], like the rest
    places: Array,
    keys: Array,
    start: Array,
) -> None:
    slot, seat, count = slots[row], wanted[row], acting.shape[1]
    if seat == ANY_SEAT or not acting[slot, seat]:
        seat = 0
        while seat < count - 1 and not acting[slot, seat]:
            seat += 1
    lineup = tables[slot].lineup
    own = lineups[lineup, seat] == policy and (wanted[row] == ANY_SEAT or wanted[row] == seat)
    seats[row], places[row] = seat, slot * count + seat if own else NOWHERE
    keys[row] = key_of_turn(game_keys[slot], policy, lineup, steps[slot] * count + seat)
    start[row] = fresh[slot, seat] or not own  # so that a stand-in gets a blank memory


@Kernel
def close_slot(
    slot: int,
    over: Array,  # like `close_step`'s, down to `fresh`
    rewards: Array,
    outcomes: Array,
    actions: Array,
    tables: Array,
    returns: Array,
    fresh: Array,
    finished: Array,  # out, [slots]
) -> None:
    note_play(tables[slot], rewards[slot], actions[slot], returns[slot])
    finished[slot].lineup = UNFINISHED
    if over[slot]:
        file_game(finished[slot], tables[slot], outcomes[slot], returns[slot], fresh[slot])
