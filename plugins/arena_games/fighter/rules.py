"""A fighting game. Forward is towards the opponent, and any action may be tried at any time."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Seat, Spec, State, draw, rule
from arena_games.fighter.characters import (
    ACTIVE,
    CHARACTERS,
    LIGHT,
    MOVES,
    POSES,
    RECOVERY,
    STANDING,
    STARTUP,
)
from arena_games.fighter.physics import ACTION_NAMES, FIGHTER, STAGE, is_busy, play_frame

FRAME_RATE, HEALTH, START_GAP = 60, 100, 260
Character = Literal["brawler", "ranger"]

# The features of one fighter, which follow its one-hot pose. Lengths are in metres, forwards from
# the observer. DANGER (until its attack stops being active) and BUSY are in tens of frames.
X, Y, DRIFT, RISE, DANGER, BUSY, BALL, BALL_X, LIFE, WINS, IS_RANGER, PER_FIGHTER = range(
    POSES, POSES + 12
)
# An observation is the seat's own fighter, then the other, then these.
CLOCK, RANGES = 2 * PER_FIGHTER, 2 * PER_FIGHTER + 1
RANGE_MARKS = 82, 100, 115, 125, 150, 160, 220, 320  # whether the other is within each


@rule
def start_round(state: State, rng: Rng) -> None:
    """Put the fighters at their starts. A random gap keeps fixed players from repeating a fight."""
    gap, state.frames = START_GAP + 2 * draw(rng, 32), 0
    for seat in range(2):
        me = state.fighters[seat]
        me.facing, me.health, me.pose = 1 - 2 * seat, HEALTH, STANDING
        me.x = STAGE // 2 - me.facing * gap // 2
        me.y = me.drift = me.rise = me.stun = me.ball_frames = 0


@rule
def outcome(state: State, scores: Array) -> None:
    lead = state.fighters[0].wins - state.fighters[1].wins
    scores[0] = int(lead > 0) - int(lead < 0)
    scores[1] = -scores[0]


@rule
def terms(state: State, seat: int, totals: Array) -> None:
    totals[0] = state.fighters[seat].dealt / HEALTH
    totals[1] = state.fighters[1 - seat].dealt / HEALTH


@rule
def observe_fighter(shown: Any, character: int, viewer: Any, out: Array) -> None:
    """Write the features of the fighter `shown`, relative to the fighter `viewer`."""
    move, forward = MOVES[character, shown.pose], viewer.facing / 100
    out[shown.pose], out[IS_RANGER] = 1, character
    out[X], out[Y] = (shown.x - viewer.x) * forward, shown.y / 100
    out[DRIFT], out[RISE] = shown.drift * forward * 20, shown.rise / 20
    if shown.pose >= LIGHT:
        danger = move[STARTUP] + move[ACTIVE] - shown.age
        out[DANGER], out[BUSY] = max(danger, 0) / 10, (danger + move[RECOVERY]) / 10
    else:
        out[BUSY] = shown.stun / 10
    if shown.ball_frames:
        out[BALL], out[BALL_X] = 1, (shown.ball_x - viewer.x) * forward
    out[LIFE], out[WINS] = shown.health / HEALTH, shown.wins


def fighter(
    *,
    left: Character = "brawler",
    right: Character = "ranger",
    rounds: Annotated[int, Field(ge=1, le=9)] = 2,
    seconds: Annotated[int, Field(ge=1, le=999)] = 30,
    frame_skip: Annotated[int, Field(ge=1, le=30)] = 4,
    reaction_delay: Annotated[int, Field(ge=0, le=60)] = 0,
    skip_busy: bool = False,
) -> Game:
    """The first to take `rounds` rounds wins: by a knock-out, or by health after `seconds`.

    A step holds each action for `frame_skip` frames. A seat sees its opponent as it was
    `reaction_delay` frames ago, rounded up to whole steps. The characters are the seats' roles.
    With `skip_busy`, a seat is not asked for an action that could make no difference.
    """
    lag, round_frames = -(-reaction_delay // frame_skip), seconds * FRAME_RATE

    @rule
    def has_choice(state: State, seat: int) -> bool:
        me, character = state.fighters[seat], state.characters[seat]
        return not (skip_busy and (state.decided or is_busy(me, character, frame_skip)))

    @rule
    def acts(state: State, seat: int) -> bool:
        return has_choice(state, seat) or not has_choice(state, 1 - seat)  # someone must act

    @rule
    def legal(state: State, seat: int, mask: Array) -> None:
        for action in range(len(mask) if has_choice(state, seat) else 1):
            mask[action] = True

    @rule
    def record_history(state: State) -> None:
        """Copy the fighters over the oldest of the `lag + 1` entries that a delayed view reads."""
        if lag:
            state.newest = (state.newest + 1) % (lag + 1)
            for seat in range(2):
                state.pictures[state.newest, seat] = state.fighters[seat]

    @rule
    def begin(state: State, rng: Rng) -> None:
        start_round(state, rng)
        for _ in range(lag + 1):
            record_history(state)

    @rule
    def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
        first, second = state.fighters[0], state.fighters[1]
        if state.decided:  # the last frame of a round stays for one step
            state.decided = 0
            begin(state, rng)
            return False
        held = actions[0] if acts(state, 0) else 0, actions[1] if acts(state, 1) else 0
        for _ in range(frame_skip):
            play_frame(state, held)
            state.frames += 1
            if state.frames == round_frames or min(first.health, second.health) == 0:
                first.wins += first.health >= second.health  # a tie counts for both
                second.wins += second.health >= first.health
                lead = int(first.health > second.health) - int(first.health < second.health)
                rewards[0], rewards[1], state.decided = lead / rounds, -lead / rounds, 1
                return bool(max(first.wins, second.wins) == rounds)
        record_history(state)
        return False

    @rule
    def observe(state: State, seat: int, out: Array) -> None:
        me, other = state.fighters[seat], state.fighters[1 - seat]
        if lag:
            other = state.pictures[(state.newest + 1) % (lag + 1), 1 - seat]
        observe_fighter(me, state.characters[seat], me, out)
        observe_fighter(other, state.characters[1 - seat], me, out[PER_FIGHTER:])
        out[X] = (me.x - STAGE / 2) * me.facing / 200  # its own X is its position on the stage
        out[CLOCK] = state.frames / round_frames
        for mark, reach in enumerate(RANGE_MARKS):
            out[RANGES + mark] = abs(other.x - me.x) <= reach

    return Game(
        spec=Spec(
            name="fighter",
            seats=(Seat(0, left), Seat(1, right)),
            observation=np.dtype((np.float32, (RANGES + len(RANGE_MARKS),))),
            actions=Discrete(len(ACTION_NAMES)),
            step_limit=(2 * rounds - 1) * (-(-round_frames // frame_skip) + 1),
            simultaneous=True,
            hidden_information=lag > 0,
            chance=True,
            reward_terms=("damage_dealt", "damage_taken"),
        ),
        state=np.dtype(
            [
                *((name, np.int64) for name in ("frames", "decided", "newest", "seconds", "skip")),
                ("characters", np.int64, (2,)),
                ("fighters", FIGHTER, (2,)),
                ("pictures", FIGHTER, (lag + 1, 2)),
            ]
        ),
        tunables={
            "characters": (CHARACTERS.index(left), CHARACTERS.index(right)),
            "seconds": seconds,  # these two are for the view
            "skip": frame_skip,
        },
        reset=begin,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        terms=terms,
        action_names=ACTION_NAMES,
        view="arena_games.fighter.view:FighterView",
        scripted="arena_games.fighter.bot:scripted",
    )
