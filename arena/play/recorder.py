"""Records what the scheduler plays as rollouts for one learner."""

from typing import Any

import numpy as np

from arena.contracts.learner import NO_ROW, Rollout
from arena.contracts.spec import Array
from arena.engine.kernel import Kernel
from arena.play.scheduler import Scheduler, Turn

EXTRA = "extra:"  # keeps a policy's own columns apart from the standard ones


class Recorder:
    """Cuts endless play into rollouts, without losing the decisions that straddle a cut."""

    def __init__(self, scheduler: Scheduler, name: str) -> None:
        self._scheduler, self._name = scheduler, name
        spec = scheduler.env.spec
        self._last: tuple[Rollout, dict[str, Array]] | None = None  # with its columns
        self._carried: dict[str, Any] = {
            "places": np.zeros(0, np.int64),
            "values": np.zeros(0, np.float32),
            "rewards": np.zeros(0, np.float32),
            "columns": {
                "observation": np.zeros(0, spec.observation),
                "mask": np.zeros((0, spec.actions.count), bool),
                "action": np.zeros(0, spec.actions.dtype),
            },
        }

    def record(self, time_steps: int) -> Rollout:
        """Step every slot `time_steps` times."""
        env, carried = self._scheduler.env, self.carried()
        shape = (1 + time_steps, *env.acting.shape)
        row, values = np.full(shape, NO_ROW, np.int32), np.full(shape, np.nan, np.float32)
        rewards, final_values = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        ended, outcomes = np.zeros(shape, bool), np.full(shape, np.nan, np.float32)

        rows = len(carried["places"])
        row[0].put(carried["places"], np.arange(rows))
        values[0].put(carried["places"], carried["values"])
        rewards[0].put(carried["places"], carried["rewards"])
        parts = {key: [column] for key, column in carried["columns"].items()}

        any_truncated = np.zeros(1, bool)
        for time in range(1, 1 + time_steps):
            for turn in self._scheduler.step():
                if turn.decision.value is not None:
                    values[time].put(turn.places, turn.decision.value)
                if turn.name == self._name:
                    row[time].put(turn.places, np.arange(rows, rows + len(turn.places)))
                    rows += len(turn.places)
                    for key, column in _columns(turn).items():
                        parts.setdefault(key, []).append(column)
            stepped = env.rewards, env.terminated, env.truncated, env.over, env.outcomes
            noted = rewards[time], ended[time], outcomes[time]
            note_step(env.slots, *stepped, *noted, any_truncated)
            if any_truncated[0]:
                any_truncated[0] = False
                final_values[time] = self._scheduler.value_truncated(self._name)

        columns = {key: np.concatenate(part) for key, part in parts.items()}
        rollout = Rollout(
            observation=columns["observation"],
            mask=columns["mask"],
            action=columns["action"],
            extras={k.removeprefix(EXTRA): v for k, v in columns.items() if k.startswith(EXTRA)},
            row=row,
            values=values,
            rewards=rewards,
            ended=ended,
            final_values=final_values,
            outcomes=outcomes,
        )
        self._last = rollout, columns
        return rollout

    def resume(self, carried: dict[str, Any]) -> None:
        """Carry on from `carried`."""
        self._carried, self._last = carried, None

    def carried(self) -> dict[str, Any]:
        """Each seat's last decision, where its game goes on, as plain data."""
        if self._last is None:
            return self._carried
        rollout, columns = self._last
        timeline = rollout.row, rollout.values, rollout.rewards, rollout.ended
        row, values, rewards, ended = (array.reshape(len(array), -1) for array in timeline)
        times, owed = np.empty(row.shape[1], np.int64), np.empty(row.shape[1], np.float32)
        find_open_decision(len(times), row, rewards, ended, times, owed)
        places = np.flatnonzero(times != NO_ROW)
        rows = row[times[places], places]
        return {
            "places": places,
            "values": values[times[places], places],
            "rewards": owed[places],
            "columns": {key: column.take(rows, axis=0) for key, column in columns.items()},
        }


def _columns(turn: Turn) -> dict[str, Array]:
    # A policy may reuse its arrays, so they are copied. The request's are new at each step.
    return {
        "observation": turn.request.observation,
        "mask": turn.request.mask,
        "action": np.array(turn.decision.action),
    } | {EXTRA + key: np.array(extra) for key, extra in turn.decision.extras.items()}


@Kernel
def note_step(
    slot: int,
    paid: Array,  # [slots, seats], like all that give no shape
    terminated: Array,
    truncated: Array,
    over: Array,  # [slots]
    scores: Array,
    rewards: Array,  # out, like the rest
    ended: Array,
    outcomes: Array,
    any_truncated: Array,  # [1]
) -> None:
    for seat in range(paid.shape[1]):
        rewards[slot, seat] = paid[slot, seat]
        ended[slot, seat] = terminated[slot, seat] | truncated[slot, seat]
        if over[slot]:
            outcomes[slot, seat] = scores[slot, seat]
        if truncated[slot, seat]:
            any_truncated[0] = True


@Kernel
def find_open_decision(
    place: int,
    row: Array,  # [time, places], like rewards and ended
    rewards: Array,
    ended: Array,
    times: Array,  # out, [places]: when the seat last decided, or NO_ROW if that game has ended
    owed: Array,  # out, [places]: its rewards since
) -> None:
    times[place], owed[place] = NO_ROW, 0
    for time in range(len(row) - 1, -1, -1):
        if ended[time, place]:
            return
        owed[place] += rewards[time, place]
        if row[time, place] != NO_ROW:
            times[place] = time
            return
