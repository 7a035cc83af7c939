"""The one-step economy: the planner sets a flat tax, and then each worker chooses its hours.

With skill s and l hours, a worker gets `(1 - rate) * s * l + rebate - COST * l ** 2`. If it takes
the rebate as fixed it works `(1 - rate) * s / (2 * COST)`, so revenue peaks at a rate of one half.
"""

import numpy as np

from arena import Array, Discrete, Game, Rng, Seat, Spec, State, rule
from arena_games.economy.taxes import RATES, welfare

HOURS, COST = 41, 1 / 40
IS_PLANNER, SKILL, RATE = range(3)  # the features


@rule
def reset(state: State, rng: Rng) -> None:
    """The planner moves first."""


@rule
def acts(state: State, seat: int) -> bool:
    return bool((seat == len(state.skills)) == (state.played == 0))


@rule
def legal(state: State, seat: int, mask: Array) -> None:
    for action in range(HOURS if state.played else RATES):
        mask[action] = True


@rule
def step(state: State, actions: Array, rewards: Array, rng: Rng) -> bool:
    workers = len(state.skills)
    state.played += 1
    if state.played == 1:
        state.rate = actions[workers] / (RATES - 1)
        return False
    for worker in range(workers):
        state.hours[worker] = actions[worker]
        state.rebate += state.rate * state.skills[worker] * actions[worker] / workers
    for worker in range(workers):
        state.coins[worker] = (1 - state.rate) * state.skills[worker] * actions[
            worker
        ] + state.rebate
    outcome(state, rewards)
    return True


@rule
def outcome(state: State, scores: Array) -> None:
    for worker in range(len(state.skills)):
        scores[worker] = state.coins[worker] - COST * state.hours[worker] ** 2
    scores[len(state.skills)] = state.rebate if state.for_revenue else welfare(state.coins)


@rule
def observe(state: State, seat: int, out: Array) -> None:
    if seat == len(state.skills):
        out[IS_PLANNER] = 1
    else:
        out[SKILL], out[RATE] = state.skills[seat], state.rate


def one_step_economy(workers: int, *, for_revenue: bool) -> Game:
    """Return the game. Skills rise geometrically, from a quarter to 2."""
    hours = tuple(f"{hour}h" for hour in range(HOURS))
    rates = tuple(f"{5 * rate}%" if rate < RATES else f"unused_{rate}" for rate in range(HOURS))
    return Game(
        spec=Spec(
            name="economy",
            seats=(Seat(0, "worker"),) * workers + (Seat(1, "planner"),),
            observation=np.dtype((np.float32, (RATE + 1,))),
            actions=Discrete(HOURS),
            step_limit=2,
            score_range=(-40, 80),
            zero_sum=False,
            simultaneous=True,
        ),
        state=np.dtype(
            [
                *((name, np.float64) for name in ("rate", "rebate")),
                *((name, np.int64) for name in ("played", "for_revenue")),
                *((name, np.float64, (workers,)) for name in ("skills", "hours", "coins")),
            ]
        ),
        tunables={
            "skills": np.geomspace(0.25, 2, workers).tolist(),
            "for_revenue": int(for_revenue),
        },
        reset=reset,
        step=step,
        acts=acts,
        legal=legal,
        observe=observe,
        outcome=outcome,
        action_names=(hours,) * workers + (rates,),
        view="arena_games.economy.view:Ledger",
        scripted="arena_games.economy.bot:scripted",
    )
