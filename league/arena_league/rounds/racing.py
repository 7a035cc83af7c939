"""A race between two agents that may suit a game: each trains briefly, and then they play.

A short race flatters whichever starts faster, so the favourite loses only to a clear win.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from arena import Agent, AnyGame, Policy
from arena.engine.cpu import using_threads
from arena.engine.rng import child_seed
from arena.play.lineups import rotations
from arena.play.match import play_series
from arena.play.training import LiveContext
from arena.plugins.loading import build
from arena.progress import report_progress
from arena_league.rating.results import mean_points, pair_results
from arena_league.scenario.fitting import Fit, apply_fit
from arena_league.scenario.model import Scenario, split_table
from arena_league.scenario.resolution import resolve

TIME_SHARE = 0.05  # of a budget of minutes: what each trains for, and the most that the games take
MIN_SECONDS, MAX_SECONDS = 4.0, 30.0  # of that share. With less, there is no race
GAMES, BATCH = 128, 64
CLEAR_WIN = 0.8  # a slow starter that ends stronger can score as little as 0.25 in the race
FAVOURITE, CHALLENGER = "favourite", "challenger"


def race(scenario: Scenario, source: str, game: AnyGame, fits: Sequence[Fit]) -> Fit:
    """Return the first of two fits, unless the second's main beats its main clearly.

    With a budget of rounds each trains for one round's steps, so the clock has no part in it.
    """
    favourite, challenger = fits
    leagues = [resolve(apply_fit(scenario, fit), source, fit.settings) for fit in fits]
    minutes = scenario.minutes
    seconds = min(60 * minutes * TIME_SHARE, MAX_SECONDS) if minutes else math.inf
    if seconds < MIN_SECONDS:
        return favourite

    with using_threads(leagues[0].threads):
        players = {
            name: _trained_main(league, game, name, seconds)
            for name, league in zip((FAVOURITE, CHALLENGER), leagues, strict=True)
        }
        lineups, seed = rotations(game.spec, list(players)), child_seed(scenario.seed, "race")
        results = play_series(game, players, [lineups], GAMES, seed, batch=BATCH, seconds=seconds)
    score = mean_points(pair_results(CHALLENGER, results, game.spec, scenario.points))
    if score is None:
        return favourite
    winner, loser = (challenger, favourite) if score > CLEAR_WIN else (favourite, challenger)
    score = score if winner is challenger else 1 - score
    outcome = f"In a short race it scored {score:.2f} against {loser.name}"
    return replace(winner, reason=f"{winner.reason}. {outcome}")


def _trained_main(league: Scenario, game: AnyGame, name: str, seconds: float) -> Policy:
    """Train the league's first main by self-play, and return it as the league would seat it."""
    report_progress(f"racing two agents: training the {name}")
    plan = next(plan for plan in league.learners.values() if plan.kind == "main")
    agent = build("agent", *split_table(plan.agent), Agent)
    seed = child_seed(league.seed, "race", name)
    learner = agent.learner(game, seed)
    context = LiveContext(
        game,
        name=name,
        learner=learner,
        opponents={},
        lineups={(name,) * len(game.spec.seats): 1.0},
        steps=plan.steps if seconds == math.inf else 1 << 62,
        seed=seed,
        progress=(0.0, 1.0),
        seconds=seconds,
    )
    learner.train(context)
    return agent.player(learner.weights())(game, **agent.league_options)
