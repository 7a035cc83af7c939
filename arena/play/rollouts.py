"""Rollouts: recording the scheduler's games for one learner, and estimating advantages."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from arena.aliases import accepts_old_names
from arena.arrays import Array, Device
from arena.contracts.learner import NO_ROW, Rollout
from arena.contracts.policy import Policy
from arena.engine.environment import CompiledEnvironment
from arena.engine.kernel import Kernel
from arena.errors import type_checked_on_failure
from arena.play.kernels import scatter, scatter_all
from arena.play.scheduler import Scheduler, Turn

EXTRA = "extra:"  # keeps a policy's own columns apart from the standard ones


class RolloutRecorder:
    """Cuts endless play into rollouts, without losing the decisions that straddle two."""

    def __init__(self, scheduler: Scheduler, name: str, policy: Policy) -> None:
        self._scheduler, self._name, env = scheduler, name, scheduler.env
        self._device = device = env.device
        self._keeps_terms = getattr(policy, "uses_terms", False) and bool(env.spec.reward_terms)
        self._last: tuple[Rollout, dict[str, Array]] | None = None  # with its columns
        self._carried: dict[str, Any] = {
            "places": device.zeros(0, np.int64),  # slot * seats + seat
            "values": device.zeros(0, np.float32),
            "rewards": device.zeros(0, np.float32),
            "columns": {
                "observation": device.zeros(0, env.spec.observation),
                "mask": device.zeros((0, env.spec.actions.count), bool),
                "action": device.zeros(0, env.spec.actions.dtype),
            },
        }
        # A GPU cannot say when a game is truncated, but a slot's truncations are this far apart.
        apart = max(1, env.spec.step_limit // env.action_repeat)
        self._valued_every = apart if device.is_gpu and not policy.memory_size else 1
        self.term_totals = device.zeros((env.slots, len(env.spec.reward_terms) + 1), np.float64)

    def record(
        self, time_steps: int, term_weights: Array, *, after_step: Callable[[], bool]
    ) -> Rollout:
        """Step every slot `time_steps` times, or until `after_step` returns False.

        `term_weights` is [reward terms].
        """
        env, device, carried = self._scheduler.env, self._device, self._open_decisions()
        shape, weights = (1 + time_steps, *env.acting.shape), device.put(term_weights)
        self._scheduler.term_weights = term_weights if len(term_weights) else None
        row = device.full(shape, NO_ROW, np.int32)
        played = device.full(shape, -1, env.spec.actions.dtype)
        values, outcomes = (device.full(shape, np.nan, np.float32) for _ in range(2))
        rewards, final_values = (device.zeros(shape, np.float32) for _ in range(2))
        ended, truncated = (device.zeros(shape, bool) for _ in range(2))
        terms = device.zeros((*shape, len(weights)), np.float32) if self._keeps_terms else None

        rows, valued = len(carried["places"]), 0
        if rows:
            scatter(row[0].ravel(), carried["places"], device.arange(rows))
            scatter(values[0].ravel(), carried["places"], carried["values"])
            scatter(rewards[0].ravel(), carried["places"], carried["rewards"])
        parts = {key: [column] for key, column in carried["columns"].items()}

        # A compiled game may still pay a seat that it has eliminated, or bring it back.
        whole_games = isinstance(env, CompiledEnvironment)

        for time in range(1, 1 + time_steps):
            turns = self._scheduler.step(played[time])
            told = [(t.indices, t.decision.value) for t in turns if t.decision.value is not None]
            scatter_all(values[time].ravel(), told)
            for turn in turns:
                if turn.name == self._name:
                    scatter(
                        row[time].ravel(), turn.indices, rows + device.arange(len(turn.indices))
                    )
                    rows += len(turn.indices)
                    for key, column in _columns(turn, device).items():
                        if key not in parts:  # it may be new since the carried rows were stored
                            parts[key] = [device.take(column, 0 * carried["places"])]
                        parts[key].append(column)
            stored = _Stored(rewards[time], ended[time], truncated[time], outcomes[time])
            stepped = _Stepped(env.rewards, env.terminated, env.truncated, env.over, env.outcomes)
            store_step(env.slots, stepped, int(whole_games), stored)
            if env.spec.respawns:  # the old life ends here, and not with the new one's value
                ended[time] |= env.born
                truncated[time] &= ~env.born
            if terms is not None:
                terms[time] = env.terms
            if len(weights):
                self._scheduler.add_reward_terms(
                    self._name, weights, rewards[time], self.term_totals
                )
            last = not after_step() or time == time_steps
            if last or time == valued + self._valued_every:
                since, valued = slice(valued + 1, time + 1), time
                if device.is_gpu or truncated[since].any():
                    bootstrap = self._scheduler.value_truncated(self._name)
                    final_values[since] = device.xp.where(truncated[since], bootstrap, 0)
            if last:
                break
        self._scheduler.synchronise()

        columns = {key: device.concatenate(part) for key, part in parts.items()}
        played_times = slice(time + 1)
        rollout = Rollout(
            observation=columns["observation"],
            mask=columns["mask"],
            action=columns["action"],
            extras={k.removeprefix(EXTRA): v for k, v in columns.items() if k.startswith(EXTRA)},
            row=row[played_times],
            played=played[played_times],
            values=values[played_times],
            rewards=rewards[played_times],
            ended=ended[played_times],
            final_values=final_values[played_times],
            outcomes=outcomes[played_times],
            terms=None if terms is None else terms[played_times],
        )
        self._last = rollout, columns
        return rollout

    def resume(self, carried: dict[str, Any]) -> None:
        """Carry on from `carried`."""
        seen, columns = self._scheduler.env.spec.observation, dict(carried["columns"])
        columns["observation"] = columns["observation"].astype(seen.base)  # stored without gaps
        self._carried, self._last = moved(carried | {"columns": columns}, self._device.put), None

    def carried(self) -> dict[str, Any]:
        """Return each seat's last decision, where its game goes on, as plain data."""
        return moved(self._open_decisions(), self._device.get)

    def _open_decisions(self) -> dict[str, Any]:
        if self._last is None:
            return self._carried
        (rollout, columns), device = self._last, self._device
        timeline = timeline_of(rollout)
        row, values, seats = timeline.row, timeline.values, timeline.row.shape[1]
        times, rewards_since = device.empty(seats, np.int64), device.empty(seats, np.float32)
        find_open_decision(seats, timeline, times, rewards_since)
        indices = device.where_true(times != NO_ROW)
        rows = row[times[indices], indices]
        return {
            "places": indices,
            "values": values[times[indices], indices],
            "rewards": rewards_since[indices],
            "columns": {key: device.take(column, rows) for key, column in columns.items()},
        }


def moved(arrays: dict[str, Any], move: Callable[[Array], Array]) -> dict[str, Any]:
    """Apply `move` to each array of some nested dicts, and leave out what is None."""
    given = {key: value for key, value in arrays.items() if value is not None}
    return {k: moved(v, move) if isinstance(v, dict) else move(v) for k, v in given.items()}


def _columns(turn: Turn, device: Device) -> dict[str, Array]:
    # A policy may reuse its arrays, so they are copied. The request's are new at each step.
    return {
        "observation": turn.request.observation,
        "mask": turn.request.mask,
        "action": device.copy(turn.decision.action),
    } | {EXTRA + key: device.copy(extra) for key, extra in turn.decision.extras.items()}


class _Stepped(NamedTuple):
    """The environment's arrays after a step: [slots, seats], but for `over` [slots]."""

    rewards: Array
    terminated: Array
    truncated: Array
    over: Array
    outcomes: Array


class _Stored(NamedTuple):
    """A rollout's arrays at one time, each [slots, seats]."""

    rewards: Array
    ended: Array
    truncated: Array
    outcomes: Array


@Kernel
def store_step(slot: int, env: _Stepped, whole_games: int, out: _Stored) -> None:
    """Store a step. With `whole_games`, a seat's trajectory ends only when its game does."""
    for seat in range(env.rewards.shape[1]):
        out.rewards[slot, seat] = env.rewards[slot, seat]
        out.truncated[slot, seat] = env.truncated[slot, seat]
        if whole_games:
            out.ended[slot, seat] = env.over[slot]
        else:
            out.ended[slot, seat] = env.terminated[slot, seat] | env.truncated[slot, seat]
        if env.over[slot]:
            out.outcomes[slot, seat] = env.outcomes[slot, seat]


class Timeline(NamedTuple):
    """A rollout's arrays over time, each as [time, slots * seats]."""

    row: Array
    values: Array
    rewards: Array
    ended: Array
    final_values: Array


def timeline_of(rollout: Rollout) -> Timeline:
    """Return views of a rollout's arrays, with the slots and the seats as one axis."""
    arrays = (getattr(rollout, name) for name in Timeline._fields)
    return Timeline(*(array.reshape(len(array), -1) for array in arrays))


@Kernel
def find_open_decision(
    seat: int,
    timeline: Timeline,
    times: Array,  # out, [slots * seats]: when the seat last decided, or NO_ROW if its game ended
    rewards_since: Array,  # out, [slots * seats]
) -> None:
    row, rewards, ended = timeline.row, timeline.rewards, timeline.ended
    times[seat], rewards_since[seat] = NO_ROW, 0
    for time in range(len(row) - 1, -1, -1):
        if ended[time, seat]:
            return
        rewards_since[seat] += rewards[time, seat]
        if row[time, seat] != NO_ROW:
            times[seat] = time
            return


class Estimates(NamedTuple):
    """The advantages and returns of a rollout's decisions.

    Attributes:
        rows: The decisions whose next state is known. The others come again in the next rollout.
        advantages: [rollout's rows] float32.
        returns: [rollout's rows] float32: the targets for the values.
    """

    rows: Array
    advantages: Array
    returns: Array


@accepts_old_names
@type_checked_on_failure
def estimate_advantages(rollout: Rollout, discount: float, gae_lambda: float) -> Estimates:
    """Return the `rows`, `advantages` and `returns` of a rollout, by GAE (Schulman et al., 2016).

    Along each seat's own turns, `A[t] = delta[t] + discount * gae_lambda * A[t + 1]`, where
    `delta[t] = r[t] + discount * V[t + 1] - V[t]`. The rewards between two turns are summed, and
    `discount` applies once a turn. A truncated game bootstraps from its `final_values`.
    """
    count, device, timeline = len(rollout.action), Device.of(rollout.row), timeline_of(rollout)
    out = _GaeOutputs(
        known=device.zeros(count, bool),
        advantages=device.zeros(count, np.float32),
        returns=device.zeros(count, np.float32),
    )
    config = _GaeConfig(discount=float(discount), gae_lambda=float(gae_lambda))
    compute_gae(timeline.row.shape[1], timeline, config, out)
    return Estimates(device.where_true(out.known), out.advantages, out.returns)


class _GaeConfig(NamedTuple):
    discount: float
    gae_lambda: float


class _GaeOutputs(NamedTuple):
    known: Array  # [rows] bool: the decision's next state is in this rollout
    advantages: Array  # [rows]
    returns: Array  # [rows]


@Kernel
def compute_gae(seat: int, timeline: Timeline, config: _GaeConfig, out: _GaeOutputs) -> None:
    row, values, rewards, ended, final_values = timeline
    known, advantages, returns = out
    has_next, reward, next_value = False, 0.0, 0.0
    for time in range(len(row) - 1, -1, -1):
        if ended[time, seat]:
            has_next, reward, next_value = True, 0.0, final_values[time, seat]
        reward += rewards[time, seat]
        decision = row[time, seat]
        if decision != NO_ROW:
            value = values[time, seat]
            target = reward + config.discount * next_value if has_next else value
            known[decision], returns[decision] = has_next, target
            advantages[decision] = target - value
            has_next, reward, next_value = True, 0.0, value + config.gae_lambda * (target - value)
