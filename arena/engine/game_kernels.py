"""The kernels that wrap a game's rules: starting, stepping and copying the game in one slot."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arena.arrays import Array
from arena.contracts.game import Game, Rng, State, rule
from arena.engine.kernel import Kernel, RulesKernel
from arena.engine.layout import Record, observation_dtype, state_words
from arena.engine.rng import derive

# What went wrong in a slot; 0 if nothing did.
ILLEGAL_ACTION, NO_LEGAL_ACTION, NOBODY_ACTS = 1, 2, 3
NO_SEAT = -1


class GameKernels(NamedTuple):
    """A game, batched."""

    start: Kernel
    advance: Kernel
    branch: Kernel
    survey: Kernel
    oversee: Kernel


@rule
def always_alive(state: State, seat: int) -> bool:
    return True


@rule
def nothing_hidden(state: State, seat: int, rng: Rng) -> None:
    pass


@rule
def nothing_to_say(state: State, seat: int, out: Array) -> None:
    pass


def look_of(game: Game) -> Callable[[State, int, Record], None]:
    """The rule `(state, seat, observation)` that clears an observation's record, and fills it."""
    observe, words = game.observe, observation_dtype(game)["words"].shape[0]

    @rule
    def look(state: State, seat: int, observation: Record) -> None:
        for word in range(words):
            observation.words[word] = 0
        observe(state, seat, observation.value)

    return look


@lru_cache(maxsize=32)
def game_kernels(game: Game) -> GameKernels:
    """Close the engine's loops over one game's rules and sizes."""
    reset, step, outcome = game.reset, game.step, game.outcome
    acts, legal, look = game.acts, game.legal, look_of(game)
    alive, resample = game.alive or always_alive, game.resample or nothing_hidden
    seats, action_count = len(game.spec.seats), game.spec.actions.count
    terms, global_state = game.terms or nothing_to_say, game.global_state or nothing_to_say
    term_count = len(game.spec.reward_terms)
    words = state_words(game)

    @rule
    def present(slot: Record) -> int:
        """Work out who acts, and what they see and may do."""
        state, fault = slot.game.state, NOBODY_ACTS
        for seat in range(seats):
            slot.flags.acting[seat] = acts(state, seat)
            if slot.flags.acting[seat]:
                look(state, seat, slot.observations[seat])
                mask, choices = slot.masks[seat], np.uint8(0)
                for action in range(action_count):
                    mask[action] = 0
                legal(state, seat, mask)
                for action in range(action_count):
                    mask[action] = mask[action] != 0
                    choices = np.uint8(choices | mask[action])
                if not choices:
                    return NO_LEGAL_ACTION
                fault = 0
        return fault

    @rule
    def begin(slot: Record, blank: Array, seed: int) -> None:
        slot.steps = 0
        slot.rng.key = np.uint64(slot.number) if slot.rng.span else derive(seed, slot.number)
        slot.rng.count = 0
        for word in range(words):
            slot.game.words[word] = blank[word]
        for seat in range(seats):
            slot.flags.eliminated[seat] = False
        reset(slot.game.state, slot.rng)

    @rule
    def settle(slot: Record, ended: bool, step_limit: int) -> None:
        """Say whose game has stopped and how, and score it if it is over."""
        state, flags = slot.game.state, slot.flags
        flags.over = ended or slot.steps >= step_limit
        for seat in range(seats):
            if flags.eliminated[seat]:
                continue
            if ended or not alive(state, seat):
                flags.terminated[seat] = flags.eliminated[seat] = True
            elif flags.over:
                flags.truncated[seat] = True
                look(state, seat, slot.final_observations[seat])
        if flags.over:
            for seat in range(seats):
                slot.outcomes[seat] = 0
            outcome(state, slot.outcomes)

    @rule
    def add_terms(slot: Record, sign: int) -> None:
        for seat in range(seats if term_count else 0):
            for term in range(term_count):
                slot.totals[term] = 0
            terms(slot.game.state, seat, slot.totals)
            for term in range(term_count):
                slot.terms[seat, term] += sign * slot.totals[term]

    def start(index: int, slots: Array, faults: Array, blank: Array, seed: int) -> None:
        if not slots[index].flags.idle:
            begin(slots[index], blank, seed)
            faults[index] = present(slots[index])

    def advance(
        index: int,
        slots: Array,
        faults: Array,
        actions: Array,  # [slots, seats]
        blank: Array,  # [words]
        seed: int,
        stride: int,  # from a slot's game number to its next; 0 if it plays only one
        step_limit: int,
    ) -> None:
        slot = slots[index]
        flags = slot.flags
        flags.over = False
        for seat in range(seats):
            slot.rewards[seat] = 0
            flags.terminated[seat] = flags.truncated[seat] = False
            for term in range(term_count):
                slot.terms[seat, term] = 0
        if flags.idle or faults[index]:  # on a GPU, a fault waits until the rollout is read
            return
        for seat in range(seats):
            action = actions[index, seat]
            if flags.acting[seat] and not (0 <= action < action_count and slot.masks[seat, action]):
                faults[index], slot.refused[0], slot.refused[1] = ILLEGAL_ACTION, seat, action
                return
        slot.steps += 1
        add_terms(slot, -1)
        settle(slot, step(slot.game.state, actions[index], slot.rewards, slot.rng), step_limit)
        add_terms(slot, 1)
        if flags.over:
            if stride == 0:
                flags.idle = True
                for seat in range(seats):
                    flags.acting[seat] = False
                return
            slot.number += stride
            begin(slot, blank, seed)
        faults[index] = present(slot)

    def branch(
        index: int,
        copies: Array,
        faults: Array,
        originals: Array,
        sources: Array,  # [copies]: the slot that each is a copy of
        keys: Array,  # [copies]
        viewers: Array,  # [copies]: the seat whose knowledge is kept, or NO_SEAT for everything
    ) -> None:
        copy, original = copies[index], originals[sources[index]]
        copy.steps, copy.flags.idle = original.steps, original.flags.idle
        copy.rng.key = keys[index]
        for word in range(words):
            copy.game.words[word] = original.game.words[word]
        for seat in range(seats):
            copy.flags.eliminated[seat] = original.flags.eliminated[seat]
        if not copy.flags.idle:
            if viewers[index] != NO_SEAT:
                resample(copy.game.state, viewers[index], copy.rng)
            faults[index] = present(copy)

    def survey(index: int, slots: Array, faults: Array, seen: Array) -> None:
        for seat in range(seats):
            look(slots[index].game.state, seat, seen[index, seat])

    def oversee(row: int, slots: Array, places: Array, viewers: Array, seen: Array) -> None:
        global_state(slots[places[row]].game.state, viewers[row], seen[row])

    bodies: list[Callable[..., None]] = [start, advance, branch, survey, oversee]
    return GameKernels(*map(RulesKernel, bodies))
