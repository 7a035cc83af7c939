"""Population-based training (Jaderberg et al., 2017) among the mains that play the same roles.

The weakest copy the weights and settings of one of the strongest, and all but the strongest mutate
their settings.
"""

import math
from copy import deepcopy
from typing import Any

import numpy as np

from arena import Agent, ArenaError, Spec
from arena.engine.rng import child_seed
from arena.play.match import Z_95
from arena.plugins.loading import build
from arena_league.rating.ratings import ELO_PER_LOGIT, Ratings
from arena_league.rating.results import lead_in_return
from arena_league.scenario.model import Scenario, split_table
from arena_league.state import LeagueState

FACTORS = 1.1, 1.5  # a mutation multiplies or divides by a number between these


def evolve(scenario: Scenario, state: LeagueState, spec: Spec, ratings: Ratings) -> None:
    """Copy and mutate learners in `state` as a round starts, once in `population.every` rounds."""
    rule = scenario.population
    if not rule or state.round == 1 or (state.round - 1) % rule.every:
        return
    generator = np.random.default_rng(child_seed(scenario.seed, "evolution", state.round))
    populations: dict[frozenset[str], list[str]] = {}
    for name, plan in scenario.learners.items():
        if plan.kind == "main":
            populations.setdefault(frozenset(plan.roles), []).append(name)

    for names in populations.values():
        fitness = {name: _fitness(name, scenario, state, spec, ratings) for name in names}
        ranked = sorted(names, key=lambda name: -fitness[name])
        cutoff = max(1, min(math.ceil(rule.share * len(names)), len(names) // 2))
        for rank, name in enumerate(ranked[cutoff:], start=cutoff):
            learner, donor = state.learners[name], ranked[generator.integers(cutoff)]
            if (gap := rule.gap) is None:
                gap = Z_95 * _error_of_lead((donor, name), scenario, state, spec, ratings)
            copies = rank >= len(names) - cutoff and fitness[donor] - fitness[name] > gap
            source = donor if copies else name
            agent = scenario.members[source].agent | state.learners[source].settings
            settings = {key: deepcopy(agent[key]) for key in rule.mutate}
            for key in rule.mutate:
                if generator.random() < rule.chance:
                    settings[key] = _mutated(agent | settings, key, generator)
            if copies:
                original = state.learners[donor]
                learner.checkpoint, learner.actor = original.checkpoint, original.actor
                learner.stage, learner.stage_rounds, learner.payoffs = original.stage, 0, {}
                learner.drop_games()
            learner.settings = settings
            step = {"learner": name, "donor": donor if copies else None, "settings": settings}
            state.lineage.append({"round": state.round, **step})


def _fitness(
    name: str, scenario: Scenario, state: LeagueState, spec: Spec, ratings: Ratings
) -> float:
    """Return the Elo of a learner's newest version, or its mean return if returns decide."""
    newest = state.newest(name)
    if scenario.best == "return":
        played = state.evaluation.mean_returns().get(newest.name)
        return played.own if played else math.nan  # unrated, so it neither copies nor is copied
    labels = newest.labels(spec)
    return ELO_PER_LOGIT * sum(map(ratings.logit, labels)) / len(labels)


def _error_of_lead(
    names: tuple[str, str], scenario: Scenario, state: LeagueState, spec: Spec, ratings: Ratings
) -> float:
    """Return the standard error of the difference in two learners' fitness."""
    first, second = map(state.newest, names)
    if scenario.best == "return":
        seats = np.ones(len(spec.seats), bool)
        lead = lead_in_return(state.evaluation.table, first.name, second.name, seats)
        return lead[1] if lead else math.inf
    share = 1 / len(first.labels(spec))
    weights = dict.fromkeys(first.labels(spec), share) | dict.fromkeys(second.labels(spec), -share)
    return ratings.weighted_sum(weights)[1] if all(map(ratings.estimate, weights)) else math.inf


def _mutated(agent: dict[str, Any], key: str, generator: np.random.Generator) -> Any:
    """Return a setting scaled by a random factor, or unchanged if the agent would refuse that."""
    factor = generator.uniform(*FACTORS) ** generator.choice((-1, 1))
    scaled = np.multiply(agent[key], factor).tolist()
    try:
        build("agent", *split_table(agent | {key: scaled}), Agent)
    except ArenaError:
        return agent[key]
    return scaled
