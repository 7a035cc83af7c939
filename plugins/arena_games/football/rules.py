"""Football between boards, so the ball is never out. Directions are a team's own: 1 is ahead."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from arena import Array, Discrete, Game, Rng, Seat, Spec, State, rule, uniform
from arena_games.football.observations import (
    OTHERS,
    PER_PLAYER,
    global_features,
    global_state,
    observe,
    receiver_of,
)
from arena_games.football.physics import (
    BALL,
    KEEPER_IMMUNITY,
    NOBODY,
    PLAYER,
    SHOT,
    STUMBLE,
    TACKLE_CHANCE,
    TACKLE_REACH,
    attack_direction,
    first_to_ball,
    jostle,
    keeps_goal,
    kick,
    move_ball,
    norm,
    run,
)

STOP, PASS, SHOOT, TACKLE = 0, 9, 10, 11
RUNS = "ahead", "ahead_right", "right", "back_right", "back", "back_left", "left", "ahead_left"
# [actions, 2]: the direction of each.
RUN_DIRECTIONS = np.zeros((TACKLE + 1, 2))
RUN_DIRECTIONS[1:PASS] = np.round(
    [(math.cos(k * math.pi / 4), math.sin(k * math.pi / 4)) for k in range(8)], 12
)
STEPS_A_SECOND = 10

# Each team's running totals. `advance` is the ball's travel upfield while it is carried or passed,
# and `closing` the nearest player's towards a ball that the team lacks, both in half pitches.
TERMS = "advance", "closing", "possession", "passes", "shots", "tackles"
ADVANCE, CLOSING, POSSESSION, PASSES, SHOTS, TACKLES = range(len(TERMS))
# Terms that measure the position, so that no cycle of play can earn anything (Ng et al., 1999).
POTENTIALS = "territory", "control", "nearness"
TERRITORY, CONTROL, NEARNESS = range(len(TERMS), len(TERMS) + len(POTENTIALS))


@rule
def kick_off(state: State, team: int, rng: Rng) -> None:
    """Line both teams up, and give the ball to this team's last player.

    In a scattered start, all but the keepers stand anywhere, and the ball is not on the spot.
    """
    ball, size, scattered = state.ball, len(state.players) // 2, uniform(rng) < state.scatter
    for seat in range(2 * size):
        me, direction, home = (
            state.players[seat],
            attack_direction(state, seat),
            state.homes[seat % size],
        )
        x, y = home[0] + 0.04 * uniform(rng), home[1] + 0.1 * (uniform(rng) - 0.5)
        if scattered and (seat % size or size == 1):
            x, y = 1.8 * uniform(rng) - 0.9, 1.8 * uniform(rng) - 0.9
        me.x, me.y = direction * x * state.half_length, direction * y * state.half_width
        me.vx, me.vy, me.face_x, me.face_y, me.pause, me.stumble = 0, 0, direction, 0, 0, 0
    ball.owner, ball.passer, ball.peace = (team + 1) * size - 1, NOBODY, 0
    taker = state.players[ball.owner]
    if not scattered:
        taker.x, taker.y = -0.5 * taker.face_x, 0
    move_ball(state)


@rule
def reset(state: State, rng: Rng) -> None:
    kick_off(state, int(uniform(rng) < 0.5), rng)


@rule
def acts(state: State, seat: int) -> bool:
    return True


@rule
def can_tackle(state: State, seat: int) -> bool:
    me, ball, size = state.players[seat], state.ball, len(state.players) // 2
    if ball.owner == NOBODY or ball.owner // size == seat // size or ball.peace or me.pause:
        return False
    return norm(ball.x - me.x, ball.y - me.y) < TACKLE_REACH


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    for action in range(PASS):
        mask[action] = True
    mask[SHOOT], mask[TACKLE] = state.ball.owner == seat, can_tackle(state, seat)
    mask[PASS] = state.ball.owner == seat and len(state.players) > 2


@rule
def use_ball(state: State, action: int, rng: Rng) -> None:
    """Pass or shoot.

    A pass leads its receiver. A shot goes for the corner that the keeper has left more open.
    """
    ball, size = state.ball, len(state.players) // 2
    seat, team = ball.owner, ball.owner // size
    x, y, speed, spray = attack_direction(state, seat) * state.half_length, 0.0, SHOT, 0.08
    if action == PASS:
        mate = state.players[receiver_of(state, seat)]
        distance = norm(mate.x - ball.x, mate.y - ball.y)
        speed, spray, ball.passer = min(0.7 + 0.07 * distance, 2.1), 0.04, seat
        x, y = mate.x + 0.6 * distance / speed * mate.vx, mate.y + 0.6 * distance / speed * mate.vy
    else:
        keeper = state.players[(1 - team) * size]
        side = (keeper.y - ball.y) * abs(x - ball.x) + ball.y * abs(keeper.x - ball.x)
        y = math.copysign(0.75 * state.half_goal, -side)
        state.totals[team, SHOTS] += norm(x - ball.x, ball.y) < 2 * state.area
    kick(state, x, y, speed, spray, rng)


@rule
def contest_ball(state: State, actions: Array, rng: Rng) -> None:
    """Resolve any kick, and then the tackles. Whoever loses a tackle stumbles."""
    ball, size, carrier = state.ball, len(state.players) // 2, state.ball.owner
    if carrier != NOBODY and PASS <= actions[carrier] <= SHOOT:
        use_ball(state, actions[carrier], rng)
    for seat in range(2 * size):
        if actions[seat] == TACKLE and ball.owner == carrier:
            won = uniform(rng) < TACKLE_CHANCE
            loser = state.players[carrier if won else seat]
            loser.pause = loser.stumble = STUMBLE
            ball.owner = seat if won else carrier
            state.totals[seat // size, TACKLES] += won


@rule
def gap_to_ball(state: State, team: int, x: float, y: float) -> float:
    """Return the distance from a point to the team's nearest player."""
    gap, size = math.inf, len(state.players) // 2
    for seat in range(team * size, (team + 1) * size):
        gap = min(gap, (state.players[seat].x - x) ** 2 + (state.players[seat].y - y) ** 2)
    return math.sqrt(gap)


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    ball, size = state.ball, len(state.players) // 2
    x, y = ball.x, ball.y
    gaps = gap_to_ball(state, 0, x, y), gap_to_ball(state, 1, x, y)
    contest_ball(state, actions, rng)
    for seat in range(2 * size):
        direction = attack_direction(state, seat)
        run(
            state,
            seat,
            direction * RUN_DIRECTIONS[actions[seat], 0],
            direction * RUN_DIRECTIONS[actions[seat], 1],
        )
    jostle(state)
    first = first_to_ball(state) if ball.owner == NOBODY else NOBODY
    if first != NOBODY:
        completed = ball.passer not in (NOBODY, first) and ball.passer // size == first // size
        state.totals[first // size, PASSES] += completed
        ball.owner, ball.passer = first, NOBODY
        ball.peace = KEEPER_IMMUNITY if keeps_goal(state, first) else 0
    scorer = move_ball(state)

    # Paying for a shot's flight too would teach them only to hoof the ball upfield.
    moved = ball.x - x if ball.owner != NOBODY or ball.passer != NOBODY else 0.0
    for team in range(2):
        state.totals[team, ADVANCE] += (1 - 2 * team) * moved / state.half_length
        if ball.owner != NOBODY and ball.owner // size == team:
            state.totals[team, POSSESSION] += 1 / state.steps
        else:
            closed = gaps[team] - gap_to_ball(state, team, x, y)
            state.totals[team, CLOSING] += closed / state.half_length
    if scorer != NOBODY:
        state.goals[scorer] += 1
        for seat in range(2 * size):
            rewards[seat] = 1 if seat // size == scorer else -1
        kick_off(state, 1 - scorer, rng)
    state.played += 1
    return bool(state.played == state.steps)


@rule
def outcome(state: State, scores: Array) -> None:
    lead = state.goals[0] - state.goals[1]
    for seat in range(len(scores)):
        scores[seat] = attack_direction(state, seat) * (int(lead > 0) - int(lead < 0))


@rule
def terms(state: State, seat: int, totals: Array) -> None:
    ball, size = state.ball, len(state.players) // 2
    team, holder = seat // size, ball.passer if ball.owner == NOBODY else ball.owner
    for term in range(len(TERMS)):
        totals[term] = state.totals[team, term]
    totals[TERRITORY] = attack_direction(state, seat) * ball.x / state.half_length
    if holder != NOBODY:
        totals[CONTROL] = 1 if holder // size == team else -1
    totals[NEARNESS] = -gap_to_ball(state, team, ball.x, ball.y) / state.half_length


def formation(size: int) -> list[tuple[float, float]]:
    """Return each player's home, in shares of the half pitch: the keeper, then from the back."""
    outfield = size - 1
    count = 1 if outfield < 3 else 2 if outfield < 7 else 3
    homes = [(-0.92, 0.0)]
    for line, members in enumerate(np.array_split(range(outfield), count)):
        x = -0.35 if count == 1 else -0.62 + 0.42 * line / (count - 1)
        homes += [(x, 1.6 * ((k + 0.5) / len(members) - 0.5)) for k in range(len(members))]
    return homes


def football(
    *,
    players: Annotated[int, Field(ge=1, le=11)] = 3,
    seconds: Annotated[int, Field(ge=1, le=6000)] = 60,
    keeping: Annotated[float, Field(ge=0, le=1)] = 1.0,
    scatter: Annotated[float, Field(ge=0, le=1)] = 0.0,
) -> Game:
    """More goals wins, with `players` a side. Each goal pays every player 1 or -1.

    For curricula, `keeping` scales a keeper's extra reach, and `scatter` is the share of
    kick-offs at which the players start anywhere.
    """
    half_length = 8.75 + 3.75 * players
    pitch = {
        "half_length": half_length,
        "half_width": 0.64 * half_length,
        "half_goal": 2 + 0.15 * players,
        "area": 5 + players,  # its radius
    }
    return Game(
        spec=Spec(
            name="football",
            seats=tuple(Seat(team) for team in range(2) for _ in range(players)),
            observation=np.dtype((np.float32, (OTHERS + PER_PLAYER * (2 * players - 1),))),
            actions=Discrete(len(RUN_DIRECTIONS)),
            step_limit=seconds * STEPS_A_SECOND,
            simultaneous=True,
            chance=True,
            reward_terms=TERMS + POTENTIALS,
            global_features=global_features(players),
        ),
        state=np.dtype(
            [
                *((name, np.float64) for name in (*pitch, "keeping", "scatter")),
                *((name, np.int64) for name in ("steps", "played")),
                ("goals", np.int64, (2,)),
                ("totals", np.float64, (2, len(TERMS))),
                ("homes", np.float64, (players, 2)),
                ("ball", BALL),
                ("players", PLAYER, (2 * players,)),
            ]
        ),
        tunables={
            **pitch,
            "homes": formation(players),
            "steps": seconds * STEPS_A_SECOND,
            "keeping": keeping,
            "scatter": scatter,
        },
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        global_state=global_state,
        terms=terms,
        action_names=("stop", *RUNS, "pass", "shoot", "tackle"),
        view="arena_games.football.view:Pitch",
        scripted="arena_games.football.bot:scripted",
    )
