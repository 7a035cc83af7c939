"""Stored playthroughs tell a change of play from noise."""

from dataclasses import replace

import numpy as np
import pytest

import arena
from arena.play.playthroughs import Playthrough, compare_playthroughs, record_playthroughs

pytestmark = pytest.mark.slow

RARE, LATE, MASK, MOVER, SEEN, SCORE, ENDING, RATE = range(1, 9)


@arena.rule
def reset(state, rng):
    state.card, state.x = arena.draw(rng, 400), 0.1 + 0.8 * arena.uniform(rng) + state.noise


@arena.rule
def acts(state, seat):
    return (state.moves + (state.edit == MOVER and state.moves == 3)) % 2 == seat


@arena.rule
def legal(state, seat, mask):
    mask[0], mask[1], mask[2] = True, True, state.edit != MASK or state.moves != 2


@arena.rule
def step(state, actions, rewards, rng):
    """Action 0 ends the game, so uniform play reaches step 60 once in 10**10 games."""
    stopped = actions[0 if acts(state, 0) else 1] == 0
    state.moves += 1
    state.x *= (3.9 + 0.001 * (state.edit == RATE)) * (1 - state.x)  # chaos doubles any noise
    rewards[0] = (state.edit == RARE and state.card == 7) or (
        state.edit == LATE and state.moves == 60
    )
    return stopped or state.moves == 80 - (state.edit == ENDING)


@arena.rule
def observe(state, seat, out):
    out[1 if state.edit == SEEN else 0] = state.x


@arena.rule
def outcome(state, scores):
    scores[0] = (state.x > 0.5) * (1 - 0.01 * (state.edit == SCORE))


def edited(edit=0, noise=0.0):
    fields = [("moves", "i8"), ("card", "i8"), ("x", "f8"), ("edit", "i8"), ("noise", "f8")]
    return arena.Game(
        spec=arena.Spec(
            name="chaos",
            seats=arena.rivals(2),
            observation=np.dtype(("f4", (2,))),
            actions=arena.Discrete(3),
            step_limit=100,
            chance=True,
        ),
        state=np.dtype(fields),
        tunables={"edit": edit, "noise": noise},
        **{rule.__name__: rule for rule in (reset, acts, legal, step, observe, outcome)},
    )


def no_hurry():
    return True


@pytest.fixture(scope="module")
def stored():
    return [Playthrough.from_data(p.to_data()) for p in record_playthroughs(edited(), no_hurry)]


def test_the_same_game_is_exact_and_amplified_noise_is_no_change(stored):
    assert compare_playthroughs(edited(), stored, no_hurry) == (None, True)
    for noise in (1e-15, 1e-8):
        assert compare_playthroughs(edited(noise=noise), stored, no_hurry) == (None, False)


@pytest.mark.parametrize(
    ("edit", "found"),
    [
        (RARE, "the rewards at step 1"),
        (LATE, "the rewards at step 60"),
        (MASK, "which actions are legal at step 2"),
        (MOVER, "who acts at step 3"),
        (SEEN, "what a seat observes at step 0"),
        (SCORE, "the scores"),
        (ENDING, "when a game ends at step 79"),
        (RATE, "what a seat observes at step 1"),
    ],
)
def test_each_kind_of_edit_is_found_and_named(stored, edit, found):
    assert found in compare_playthroughs(edited(edit), stored, no_hurry).change


def test_noise_does_not_hide_an_edit(stored):
    assert "who acts" in compare_playthroughs(edited(MOVER, 1e-8), stored, no_hurry).change


def test_a_slow_game_is_recorded_as_far_as_time_allows(stored):
    ticks = iter(range(9, -99, -1))
    (cut,) = record_playthroughs(edited(), lambda: next(ticks) > 0)
    assert (len(cut.actions), cut.longest) == (10, np.inf)
    assert max(each.longest for each in stored) == 80
    longer = replace(game := edited(), spec=replace(game.spec, step_limit=200))
    assert compare_playthroughs(longer, [cut], no_hurry) == (None, True)
