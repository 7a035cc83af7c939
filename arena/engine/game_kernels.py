"""The kernels that wrap a game's rules: resetting, stepping and copying the game in each slot."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.environment import RESIGN
from arena.contracts.game import Game, Rng, State, rule
from arena.contracts.spec import Actions, Continuous, Discrete
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import Record, observation_dtype, state_words
from arena.engine.rng import derive

# What went wrong in a slot; 0 if nothing did.
ILLEGAL_ACTION, NO_LEGAL_ACTION, NOBODY_ACTS = 1, 2, 3
NO_SEAT = -1


class GameKernels(NamedTuple):
    """One game's kernels, each named after the method of `Environment` that launches it."""

    reset: Kernel
    step: Kernel
    fork: Kernel
    observe_all: Kernel
    global_state: Kernel
    term_totals: Kernel


class Episodes(NamedTuple):
    """How the slots go from one game to the next."""

    blanks: Array  # [tasks, words] uint64: states as `reset` finds them, for game numbers in turn
    seed: int
    stride: int  # from a slot's game number to its next; 0 if it plays only one
    step_limit: int
    action_repeat: int
    worst: float  # the score of a team that resigns
    best: float  # and of the others


class Forks(NamedTuple):
    """The games to copy."""

    originals: Array  # [slots]: the records of another batch
    sources: Array  # [copies]: the slot that each is a copy of
    keys: Array  # [copies] uint64: the key of each copy's future chance
    viewers: Array  # [copies]: the seat whose knowledge is kept, or NO_SEAT for everything


@rule
def always_alive(state: State, seat: int) -> bool:
    return True


@rule
def nothing_hidden(state: State, seat: int, rng: Rng) -> None:
    pass


@rule
def writes_nothing(state: State, seat: int, out: Array) -> None:
    pass


def observer_of(game: Game) -> Callable[[State, int, Record], None]:
    """Return a rule `(state, seat, observation)` that clears an observation and fills it."""
    observe, words = game.observe, observation_dtype(game)["words"].shape[0]

    @rule
    def observe_into(state: State, seat: int, observation: Record) -> None:
        for word in range(words):
            observation.words[word] = 0
        observe(state, seat, observation.value)

    return observe_into


def flattener_of(game: Game, parts: int | None = None) -> Callable[[Record, Array], int]:
    """Return a rule that copies a `flat_observation_dtype` to features, and counts them."""
    last = (len(game.spec.observed) if parts is None else parts) - 1
    earlier, name = flattener_of(game, last) if last else _flatten_nothing, f"part{last}"

    @rule
    def flatten(observation: Record, features: Array) -> int:
        start, numbers = earlier(observation, features), observation[name]
        for index in range(len(numbers)):
            features[start + index] = numbers[index]
        return start + len(numbers)

    return flatten


@rule
def _flatten_nothing(observation: Record, features: Array) -> int:
    return 0


class ActionRules(NamedTuple):
    """The rules that differ between the kinds of action."""

    is_legal: Callable[[Array, Any], bool]
    """(mask, action): return whether the mask allows it."""
    culprit: Callable[[Array, Any], int]
    """(mask, illegal action): return the action or, if it has parts, the first illegal part."""
    resigns: Callable[[Any], bool]
    """(action): return whether it is RESIGN."""
    leaves_a_choice: Callable[[Array], bool]
    """(mask that is not empty): return whether every part has a legal option."""


def action_rules(kind: Actions) -> ActionRules:
    """Build the rules for one kind of action."""
    count, parts = kind.count, math.prod(kind.dtype.shape)
    bounds = np.array((0,) if isinstance(kind, Continuous) else kind.bounds)

    @rule
    def allows(mask: Array, action: Any) -> Any:
        return action == RESIGN or (0 <= action < count and mask[action] != 0)

    @rule
    def itself(mask: Array, action: Any) -> Any:
        return action

    @rule
    def is_resignation(action: Any) -> Any:
        return action == RESIGN

    @rule
    def always(mask: Array) -> bool:
        return True

    if isinstance(kind, Discrete):
        return ActionRules(allows, itself, is_resignation, always)

    @rule
    def first_nan(mask: Array, action: Array) -> int:
        for part in range(parts):
            if math.isnan(action[part]):
                return part
        return parts

    @rule
    def first_forbidden(mask: Array, action: Array) -> int:
        for part in range(parts):
            option = bounds[part] + action[part]
            if not (bounds[part] <= option < bounds[part + 1] and mask[option]):
                return part
        return parts

    @rule
    def no_part_is_empty(mask: Array) -> bool:
        for part in range(parts):
            options = 0
            for option in range(bounds[part], bounds[part + 1]):
                options += mask[option]
            if not options:
                return False
        return True

    floats = isinstance(kind, Continuous)
    culprit = first_nan if floats else first_forbidden

    @rule
    def allows_each_part(mask: Array, action: Array) -> bool:
        return culprit(mask, action) == parts

    @rule
    def never(action: Array) -> bool:
        return False

    return ActionRules(allows_each_part, culprit, never, always if floats else no_part_is_empty)


@lru_cache(maxsize=32)
def game_kernels(game: Game) -> GameKernels:
    """Build one game's kernels, with its rules and sizes as compile-time constants."""
    reset, step, outcome = game.reset, game.step, game.outcome
    acts, legal, observe_into = game.acts, game.legal, observer_of(game)
    alive, resample = game.alive or always_alive, game.resample or nothing_hidden
    seats, action_count = len(game.spec.seats), game.spec.actions.count
    terms, global_state = game.terms or writes_nothing, game.global_state or writes_nothing
    term_count, respawns = len(game.spec.reward_terms), game.spec.respawns
    words, team_of_seat = state_words(game), np.array(game.spec.team_of_seat)
    is_legal, culprit, resigns, leaves_a_choice = action_rules(game.spec.actions)

    @rule
    def update_turn(slot: Record) -> int:
        """Write who acts, with their observations and masks. Return a fault, or 0."""
        state, fault = slot.game.state, NOBODY_ACTS
        for seat in range(seats):
            slot.flags.acting[seat] = acts(state, seat)
            if slot.flags.acting[seat]:
                observe_into(state, seat, slot.observations[seat])
                mask, choices = slot.masks[seat], np.uint8(0)
                for action in range(action_count):
                    mask[action] = 0
                legal(state, seat, mask)
                for action in range(action_count):
                    mask[action] = mask[action] != 0
                    choices = np.uint8(choices | mask[action])
                if not (choices and leaves_a_choice(mask)):
                    return NO_LEGAL_ACTION
                fault = 0
        return fault

    @rule
    def new_game(slot: Record, episodes: Episodes) -> None:
        seed, blanks = episodes.seed, episodes.blanks
        task = slot.number % len(blanks) if len(blanks) > 1 else 0
        slot.steps = 0
        slot.rng.key = np.uint64(slot.number) if slot.rng.span else derive(seed, slot.number)
        slot.rng.count = 0
        for word in range(words):
            slot.game.words[word] = blanks[task, word]
        for seat in range(seats):
            slot.flags.eliminated[seat] = False
        reset(slot.game.state, slot.rng)
        if respawns:  # some may not be born yet
            for seat in range(seats):
                slot.flags.eliminated[seat] = not alive(slot.game.state, seat)

    @rule
    def finish_step(slot: Record, ended: bool, step_limit: int) -> None:
        """Flag the seats that are terminated or truncated, and score a game that is over."""
        state, flags = slot.game.state, slot.flags
        flags.over = ended or slot.steps >= step_limit
        for seat in range(seats):
            living = alive(state, seat)
            if flags.eliminated[seat] and not living:
                continue
            if respawns and flags.eliminated[seat]:
                flags.born[seat] = True
            flags.terminated[seat] = flags.eliminated[seat] = ended or not living
            if flags.over and not flags.eliminated[seat]:
                flags.truncated[seat] = True
                observe_into(state, seat, slot.final_observations[seat])
        if flags.over:
            for seat in range(seats):
                slot.outcomes[seat] = 0
            outcome(state, slot.outcomes)

    @rule
    def concede(slot: Record, actions: Array, episodes: Episodes) -> None:
        """End a game in which some seat resigns, and pay the scores as rewards."""
        flags = slot.flags
        flags.over = True
        for seat in range(seats):
            slot.outcomes[seat] = episodes.best
        for mate in range(seats):
            if flags.acting[mate] != 0 and resigns(actions[mate]):
                for seat in range(seats):
                    if team_of_seat[mate] == team_of_seat[seat]:
                        slot.outcomes[seat] = episodes.worst
        for seat in range(seats):
            if not flags.eliminated[seat]:
                flags.terminated[seat] = flags.eliminated[seat] = True
                slot.rewards[seat] = slot.outcomes[seat]

    @rule
    def add_terms(slot: Record, sign: int) -> None:
        for seat in range(seats):
            for term in range(term_count):
                slot.totals[term] = 0
            terms(slot.game.state, seat, slot.totals)
            for term in range(term_count):
                slot.terms[seat, term] += sign * slot.totals[term]

    @rule
    def first_refused(slot: Record, actions: Array) -> int:
        """Return the first acting seat whose action is neither legal nor RESIGN, or NO_SEAT."""
        for seat in range(seats):
            if slot.flags.acting[seat] and not is_legal(slot.masks[seat], actions[seat]):
                return seat
        return NO_SEAT

    @rule
    def advance(slot: Record, actions: Array, episodes: Episodes) -> int:
        """Play one step, and start the slot's next game if that one is over. Return a fault."""
        flags, resigned = slot.flags, False
        for seat in range(seats):
            resigned |= flags.acting[seat] != 0 and resigns(actions[seat])
        slot.steps += 1
        if resigned:
            concede(slot, actions, episodes)
        else:
            if term_count:
                add_terms(slot, -1)
            ended = step(slot.game.state, actions, slot.rewards, slot.rng)
            finish_step(slot, ended, episodes.step_limit)
            if term_count:
                add_terms(slot, 1)
        if flags.over:
            if episodes.stride == 0:
                flags.idle = True
                for seat in range(seats):
                    flags.acting[seat] = False
                return 0
            slot.number += episodes.stride
            new_game(slot, episodes)
        return update_turn(slot)

    def reset_slot(index: int, slots: Array, faults: Array, episodes: Episodes) -> None:
        if not slots[index].flags.idle:
            new_game(slots[index], episodes)
            faults[index] = update_turn(slots[index])

    def step_slot(
        index: int,
        slots: Array,
        faults: Array,
        actions: Array,  # [slots, seats, ...]
        episodes: Episodes,
    ) -> None:
        slot, own = slots[index], actions[index]
        flags = slot.flags
        flags.over = False
        for seat in range(seats):
            slot.rewards[seat] = 0
            flags.terminated[seat] = flags.truncated[seat] = flags.born[seat] = False
            for term in range(term_count):
                slot.terms[seat, term] = 0
        if flags.idle or faults[index]:  # on a GPU, a fault waits until the rollout is read
            return
        refused = first_refused(slot, own)
        if refused != NO_SEAT:
            faults[index], slot.refused[0] = ILLEGAL_ACTION, refused
            slot.refused[1] = culprit(slot.masks[refused], own[refused])
            return
        for left in range(episodes.action_repeat - 1, -1, -1):
            for seat in range(seats):
                slot.earned[seat], slot.rewards[seat] = slot.rewards[seat], 0
            faults[index] = advance(slot, own, episodes)
            for seat in range(seats):
                slot.rewards[seat] += slot.earned[seat]
            if not left or flags.over or faults[index] or first_refused(slot, own) != NO_SEAT:
                return

    def fork_slot(index: int, copies: Array, faults: Array, forks: Forks) -> None:
        copy, original = copies[index], forks.originals[forks.sources[index]]
        copy.steps, copy.flags.idle = original.steps, original.flags.idle
        copy.rng.key = forks.keys[index]
        for word in range(words):
            copy.game.words[word] = original.game.words[word]
        for seat in range(seats):
            copy.flags.eliminated[seat] = original.flags.eliminated[seat]
        if not copy.flags.idle:
            if forks.viewers[index] != NO_SEAT:
                resample(copy.game.state, forks.viewers[index], copy.rng)
            faults[index] = update_turn(copy)

    def observe_slot(index: int, slots: Array, faults: Array, seen: Array) -> None:
        for seat in range(seats):
            observe_into(slots[index].game.state, seat, seen[index, seat])

    def total_slot(index: int, slots: Array, faults: Array, totals: Array) -> None:
        for seat in range(seats):
            terms(slots[index].game.state, seat, totals[index, seat])

    def global_state_row(
        row: int, slots: Array, sources: Array, viewers: Array, seen: Array
    ) -> None:
        global_state(slots[sources[row]].game.state, viewers[row], seen[row])

    return GameKernels(
        reset=RulesKernel(reset_slot),
        step=RulesKernel(step_slot),
        fork=RulesKernel(fork_slot),
        observe_all=RulesKernel(observe_slot),
        global_state=RulesKernel(global_state_row),
        term_totals=RulesKernel(total_slot),
    )
