"""A game and its players as one WebAssembly module. `static/agent.mjs` is its wrapper."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import Game, action_names, rule
from arena.contracts.parts import ITEMS, LENGTH
from arena.contracts.policy import Policy
from arena.contracts.spec import Continuous
from arena.engine import wasm
from arena.engine.game_kernels import Episodes, Forks, flattener_of, game_kernels, observer_of
from arena.engine.layout import blank_states, flat_observation_dtype, observation_dtype, slot_dtype
from arena.engine.rng import derive, fraction
from arena.engine.wasm import Call, Export
from arena.play.kernels import TEAM_TURNS, key_of_turn
from arena.play.mixture import EACH_MOVE, Mixture

VERSION = 1  # of the module's interface
POLICY, LINEUP = 1, 0  # whose keys it draws, as a scheduler numbers them


class Turn(NamedTuple):
    """What the rule of `Policy.as_rule` reads and writes."""

    seat: Array  # [1]
    features: Array  # [features] float32
    mask: Array  # [actions] uint8
    uniforms: Array  # [1 + 2 * actions] float64
    memory: Array  # [seats, size] float32, zero when a game starts
    slots: Array  # [1]: a copy of the game, with what the seat cannot see dealt anew
    action: Array  # [parts] float64
    probabilities: Array  # [actions] float32, zero at first
    value: Array  # [1] float32


class Table(NamedTuple):
    """The one game that a module plays."""

    slots: Array  # [1], see `slot_dtype`
    faults: Array  # [2]: its own, and its copy's
    actions: Array  # [1, seats, ...]
    seen: Array  # [1], see `observation_dtype`
    flat: Array  # the same memory, as a `flat_observation_dtype`


class Choices(NamedTuple):
    """Which of the module's policies plays. A level mixes parts, which each blend two rungs."""

    policies: Array  # [levels, parts, 2]: the index of each rung's policy
    stronger: Array  # [levels]: the share of moves that the second rung makes
    parts: Array  # [seats, parts]: each part's share of the games


def build_module(game: Game, levels: Mapping[str, Policy]) -> bytes:
    """Return a module in which these policies play, the last by default."""
    spec, seats = game.spec, len(game.spec.seats)
    leaves, choices = _flattened(list(levels.values()), seats)
    seen = np.zeros(1, observation_dtype(game))
    table = Table(
        slots=np.zeros(1, slot_dtype(game)),
        faults=np.zeros(2, np.uint8),
        actions=np.zeros((1, seats), spec.actions.dtype),
        seen=seen,
        flat=seen.view(flat_observation_dtype(game)),
    )
    searches = any(leaf.searches for leaf in leaves)
    turn = Turn(
        seat=np.zeros(1, int),
        features=np.zeros(spec.features, np.float32),
        mask=np.zeros(spec.actions.count, np.uint8),
        uniforms=np.zeros(1 + 2 * spec.actions.count),
        memory=np.zeros((seats, max(leaf.memory_size for leaf in leaves)), np.float32),
        slots=np.zeros(1, table.slots.dtype),
        action=np.zeros(spec.actions.dtype.shape or 1),
        probabilities=np.zeros(spec.actions.count, np.float32),
        value=np.zeros(1, np.float32),
    )
    forks = Forks(table.slots, np.zeros(1, int), np.zeros(1, np.uint64), turn.seat)
    worst, best = map(float, spec.score_range)
    episodes = Episodes(blank_states(game), 0, 0, spec.step_limit, 1, worst, best)
    reset, step, observe, prepare = _entry_rules(game, searches)
    branches = [Call(act, (data, turn)) for act, data in (leaf.as_rule() for leaf in leaves)]
    exports = {
        "reset": Export(2, Call(reset, (table, episodes, turn.memory))),
        "step": Export(0, Call(step, (table, episodes, turn.memory))),
        "observe": Export(1, Call(observe, (table,))),
        "choose": Export(2, Call(prepare, (table, turn, forks, choices)), branches),
    }
    memory = wasm.Memory()
    code = wasm.object_code(exports, memory)
    interface = _interface(game, list(levels), _regions(table, turn), memory)
    return wasm.assemble(code, memory, {"arena": json.dumps(interface).encode()})


def _flattened(levels: Sequence[Policy], seats: int) -> tuple[list[Policy], Choices]:
    """Return the policies that are no mixtures, and how the levels choose among them."""
    leaves, indices, stronger, shares = list[Policy](), [], [], np.ones((seats, 1))
    for level in levels:
        parts, share = [level], 0.0
        if isinstance(level, Mixture) and not level.each_move:
            parts, shares = level.parts, level.shares
        for part in parts:
            first = len(leaves)
            leaves += part.parts if isinstance(part, Mixture) else [part]
            share = part.shares[0, 1] if isinstance(part, Mixture) else 0.0
            indices.append((first, len(leaves) - 1))
        stronger.append(share)
    return leaves, Choices(np.reshape(indices, (len(levels), -1, 2)), np.array(stronger), shares)


def _entry_rules(game: Game, searches: bool) -> tuple[Callable[..., int], ...]:
    """Return the rules behind the module's four functions."""
    reset_slot, step_slot, fork_slot = (rule(each.body) for each in game_kernels(game)[:3])
    observe_into, flatten = observer_of(game), flattener_of(game)
    seats, team_of_seat = len(game.spec.seats), np.array(game.spec.team_of_seat)

    @rule
    def reset(seed: int, number: int, table: Table, usual: Episodes, memory: Array) -> Any:
        slot = table.slots[0]
        slot.number, slot.flags.idle, slot.flags.over = number, False, False
        for seat in range(seats):
            slot.rewards[seat] = slot.outcomes[seat] = 0
            for index in range(memory.shape[1]):
                memory[seat, index] = 0
        blank, _, _, step_limit, _, worst, best = usual
        reset_slot(
            0, table.slots, table.faults, Episodes(blank, seed, 0, step_limit, 1, worst, best)
        )
        return np.int64(table.faults[0])

    @rule
    def step(table: Table, episodes: Episodes, memory: Array) -> Any:
        table.faults[0] = 0
        if not table.slots[0].flags.idle:
            step_slot(0, table.slots, table.faults, table.actions, episodes)
        for seat in range(seats):
            for index in range(memory.shape[1] * table.slots[0].flags.born[seat]):
                memory[seat, index] = 0
        return np.int64(table.faults[0])

    @rule
    def observe(seat: int, table: Table) -> int:
        if not 0 <= seat < seats:
            return wasm.RAISED
        observe_into(table.slots[0].game.state, seat, table.seen[0])
        return 0

    @rule
    def copy_game(turn: Turn, faults: Array, forks: Forks) -> None:
        turn.slots[0].rng.count = 0
        fork_slot(0, turn.slots, faults, forks)

    @rule
    def copy_nothing(turn: Turn, faults: Array, forks: Forks) -> None:
        pass

    fork = copy_game if searches else copy_nothing

    @rule
    def prepare(
        seat: int, level: int, table: Table, turn: Turn, forks: Forks, choices: Choices
    ) -> int:
        """Fill a turn in, and return the index of the policy that is to take it."""
        slot = table.slots[0]
        if not (
            0 <= seat < seats and slot.flags.acting[seat] and 0 <= level < len(choices.stronger)
        ):
            return wasm.RAISED
        key = key_of_turn(slot.rng.key, POLICY, LINEUP, slot.steps * seats + seat)
        turn.seat[0], turn.uniforms[0], forks.keys[0] = seat, fraction(key), derive(key, 0)
        for index in range(1, len(turn.uniforms)):
            turn.uniforms[index] = fraction(derive(key, index - 1))
        for action in range(len(turn.mask)):
            turn.mask[action], turn.probabilities[action] = slot.masks[seat, action], 0
        observe(seat, table)
        flatten(table.flat[0], turn.features)
        fork(turn, table.faults[1:], forks)

        rung = fraction(derive(key, EACH_MOVE)) > 1 - choices.stronger[level]
        left = fraction(key_of_turn(slot.rng.key, POLICY, LINEUP, TEAM_TURNS + team_of_seat[seat]))
        part = 0
        while left > choices.parts[seat, part] and part + 1 < choices.parts.shape[1]:
            left, part = left - choices.parts[seat, part], part + 1
        return choices.policies[level, part, int(rung)]  # type: ignore[no-any-return]

    return reset, step, observe, prepare


def _regions(table: Table, turn: Turn) -> dict[str, Array]:
    """Return the arrays that a host reads, and `actions`, which it writes."""
    slots, flags = table.slots, table.slots["flags"]
    return {
        "actions": table.actions[0],
        "acting": flags["acting"][0],
        "masks": slots["masks"][0],
        "rewards": slots["rewards"][0],
        "scores": slots["outcomes"][0],
        "over": flags["over"].reshape(()),
        "truncated": flags["truncated"][0],
        "steps": slots["steps"].reshape(()),
        "state": slots["game"]["state"].reshape(()),
        "observation": table.seen["value"].reshape(table.seen["value"].shape[1:]),
        "action": turn.action,
        "probabilities": turn.probabilities,
        "value": turn.value.reshape(()),
    }


def _interface(
    game: Game, levels: list[str], regions: Mapping[str, Array], memory: wasm.Memory
) -> dict[str, Any]:
    spec = game.spec
    names = [list(action_names(game, seat)) for seat in range(len(spec.seats))]
    return {
        "version": VERSION,
        "game": spec.name,
        "teams": spec.team_of_seat,
        "actions": type(spec.actions).__name__,
        "bounds": None if isinstance(spec.actions, Continuous) else spec.actions.bounds,
        "action_names": names[:1] if all(own == names[0] for own in names) else names,
        "levels": levels,
        "memory": {
            name: _layout(array.dtype, array.shape, memory.address_of(array))
            for name, array in regions.items()
        },
    }


def _layout(dtype: np.dtype[Any], shape: tuple[int, ...], offset: int) -> dict[str, Any]:
    """Describe an array in C order. A record's `fields` have offsets from its own start."""
    base, described = dtype.base, {"offset": offset, "shape": [*shape, *dtype.shape]}
    if base.fields is None:
        return described | {"type": base.name}
    fields = {name: _layout(own, (), start) for name, (own, start, *_) in base.fields.items()}
    if LENGTH in fields:
        fields = {"length": fields[LENGTH], "items": fields[ITEMS]}
    kind = "list" if LENGTH in base.fields else "record"
    return described | {"type": kind, "size": base.itemsize, "fields": fields}
