"""Records what the scheduler plays as rollouts for one learner."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from arena.aliases import accepts_old_names
from arena.arrays import Array, Device
from arena.contracts.learner import NO_ROW, Rollout
from arena.contracts.policy import Policy
from arena.engine.kernel import Kernel
from arena.play.kernels import scatter
from arena.play.scheduler import Scheduler, Turn

EXTRA = "extra:"  # keeps a policy's own columns apart from the standard ones


class Recorder:
    """Cuts endless play into rollouts, without losing the decisions that straddle a cut."""

    def __init__(self, scheduler: Scheduler, name: str, policy: Policy) -> None:
        self._scheduler, self._name, env = scheduler, name, scheduler.env
        self._device = device = env.device
        self._last: tuple[Rollout, dict[str, Array]] | None = None  # with its columns
        self._carried: dict[str, Any] = {
            "places": device.zeros(0, np.int64),
            "values": device.zeros(0, np.float32),
            "rewards": device.zeros(0, np.float32),
            "columns": {
                "observation": device.zeros(0, env.spec.observation),
                "mask": device.zeros((0, env.spec.actions.count), bool),
                "action": device.zeros(0, env.spec.actions.dtype),
            },
        }
        # A GPU cannot say when a game is cut short, but no slot's are closer together than this.
        self._valued_every = env.spec.step_limit if device.is_gpu and not policy.memory_size else 1
        self.term_totals = device.zeros((env.slots, len(env.spec.reward_terms) + 1), np.float64)

    def record(self, time_steps: int, term_weights: Array) -> Rollout:
        """Step every slot `time_steps` times. `term_weights` is [reward terms]."""
        env, device, carried = self._scheduler.env, self._device, self._open_decisions()
        shape, weights = (1 + time_steps, *env.acting.shape), device.put(term_weights)
        row = device.full(shape, NO_ROW, np.int32)
        played = device.full(shape, -1, env.spec.actions.dtype)
        values, outcomes = (device.full(shape, np.nan, np.float32) for _ in range(2))
        rewards, final_values = (device.zeros(shape, np.float32) for _ in range(2))
        ended, cut = (device.zeros(shape, bool) for _ in range(2))

        rows, valued = len(carried["places"]), 0
        if rows:
            scatter(row[0].ravel(), carried["places"], device.arange(rows))
            scatter(values[0].ravel(), carried["places"], carried["values"])
            scatter(rewards[0].ravel(), carried["places"], carried["rewards"])
        parts = {key: [column] for key, column in carried["columns"].items()}

        for time in range(1, 1 + time_steps):
            for turn in self._scheduler.step(played[time]):
                if turn.decision.value is not None:
                    scatter(values[time].ravel(), turn.places, turn.decision.value)
                if turn.name == self._name:
                    scatter(row[time].ravel(), turn.places, rows + device.arange(len(turn.places)))
                    rows += len(turn.places)
                    for key, column in _columns(turn, device).items():
                        parts.setdefault(key, []).append(column)
            stepped = env.rewards, env.terminated, env.truncated, env.over, env.outcomes
            note_step(env.slots, *stepped, rewards[time], ended[time], cut[time], outcomes[time])
            if len(weights):
                self._scheduler.pay_terms(self._name, weights, rewards[time], self.term_totals)
            if time in (valued + self._valued_every, time_steps):
                since, valued = slice(valued + 1, time + 1), time
                if device.is_gpu or cut[since].any():
                    worth = self._scheduler.value_truncated(self._name)
                    final_values[since] = device.xp.where(cut[since], worth, 0)
        self._scheduler.catch_up()

        columns = {key: device.concatenate(part) for key, part in parts.items()}
        rollout = Rollout(
            observation=columns["observation"],
            mask=columns["mask"],
            action=columns["action"],
            extras={k.removeprefix(EXTRA): v for k, v in columns.items() if k.startswith(EXTRA)},
            row=row,
            played=played,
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
        seen, columns = self._scheduler.env.spec.observation, dict(carried["columns"])
        columns["observation"] = columns["observation"].astype(seen.base)  # stored without gaps
        self._carried, self._last = moved(carried | {"columns": columns}, self._device.put), None

    def carried(self) -> dict[str, Any]:
        """Each seat's last decision, where its game goes on, as plain data."""
        return moved(self._open_decisions(), self._device.get)

    def _open_decisions(self) -> dict[str, Any]:
        if self._last is None:
            return self._carried
        (rollout, columns), device = self._last, self._device
        timeline = rollout.row, rollout.values, rollout.rewards, rollout.ended
        row, values, rewards, ended = (array.reshape(len(array), -1) for array in timeline)
        times, owed = device.empty(row.shape[1], np.int64), device.empty(row.shape[1], np.float32)
        find_open_decision(len(times), row, rewards, ended, times, owed)
        places = device.where_true(times != NO_ROW)
        rows = row[times[places], places]
        return {
            "places": places,
            "values": values[times[places], places],
            "rewards": owed[places],
            "columns": {key: device.take(column, rows) for key, column in columns.items()},
        }


def moved(arrays: dict[str, Any], move: Callable[[Array], Array]) -> dict[str, Any]:
    """Nested tables of arrays, with each array moved."""
    return {k: moved(v, move) if isinstance(v, dict) else move(v) for k, v in arrays.items()}


def _columns(turn: Turn, device: Device) -> dict[str, Array]:
    # A policy may reuse its arrays, so they are copied. The request's are new at each step.
    return {
        "observation": turn.request.observation,
        "mask": turn.request.mask,
        "action": device.copy(turn.decision.action),
    } | {EXTRA + key: device.copy(extra) for key, extra in turn.decision.extras.items()}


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
    cut: Array,
    outcomes: Array,
) -> None:
    for seat in range(paid.shape[1]):
        rewards[slot, seat], cut[slot, seat] = paid[slot, seat], truncated[slot, seat]
        ended[slot, seat] = terminated[slot, seat] | truncated[slot, seat]
        if over[slot]:
            outcomes[slot, seat] = scores[slot, seat]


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


class Estimates(NamedTuple):
    """What a rollout says of the learner's decisions."""

    rows: Array  # the decisions whose sequel is known; the others return in the next rollout
    advantages: Array  # [rollout's rows] float32
    returns: Array  # [rollout's rows] float32: the targets for the values


@accepts_old_names
def estimate_advantages(rollout: Rollout, discount: float, gae_lambda: float) -> Estimates:
    """Rewards between a seat's turns are summed, and `discount` applies once a turn."""
    count, device = len(rollout.action), Device.of(rollout.row)
    known = device.zeros(count, bool)
    advantages, returns = device.zeros(count, np.float32), device.zeros(count, np.float32)
    timeline = rollout.row, rollout.values, rollout.rewards, rollout.ended, rollout.final_values
    by_place = [array.reshape(len(array), -1) for array in timeline]
    sweep_back(
        by_place[0].shape[1],
        *by_place,
        *(float(discount), float(gae_lambda)),
        *(known, advantages, returns),
    )
    return Estimates(device.where_true(known), advantages, returns)


@Kernel
def sweep_back(
    place: int,
    row: Array,  # [time, places], like the next four
    values: Array,
    rewards: Array,
    ended: Array,
    final_values: Array,
    discount: float,
    gae_lambda: float,
    known: Array,  # out, [rows], like the next two
    advantages: Array,
    returns: Array,
) -> None:
    has_sequel, reward, ahead = False, 0.0, 0.0
    for time in range(len(row) - 1, -1, -1):
        if ended[time, place]:
            has_sequel, reward, ahead = True, 0.0, final_values[time, place]
        reward += rewards[time, place]
        decision = row[time, place]
        if decision != NO_ROW:
            value = values[time, place]
            target = reward + discount * ahead if has_sequel else value
            known[decision], returns[decision] = has_sequel, target
            advantages[decision] = target - value
            has_sequel, reward, ahead = True, 0.0, value + gae_lambda * (target - value)
