"""The warnings that say how a run went. Each gives what was seen, a cause, and a next step."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from arena import Spec
from arena.play.match import Z_95
from arena.play.results import Result
from arena.play.summary import MANY_CUT, warning
from arena_league.rating.ratings import Ratings
from arena_league.rating.results import label, lead_in_return
from arena_league.scenario.model import RANDOM, Scenario
from arena_league.state import LeagueState

FEWEST_GAMES = 5  # from which a share is worth a warning
TRAIN_ON = "`arena league resume` with --minutes trains on"

RunWarning = dict[str, Any]  # of `kind`, `members` and `message`


def run_warnings(
    scenario: Scenario,
    state: LeagueState,
    spec: Spec,
    *,
    ratings: Ratings,
    best: Sequence[dict[str, Any]],
    training: Sequence[Result],
    evaluation: Sequence[Result],
) -> list[RunWarning]:
    """Return the warnings of a run as it stands, given the last round's finished games."""
    if not state.steps:
        message = f"Nothing was trained, so the best is an untrained player. {TRAIN_ON}."
        return [warning("untrained", list(scenario.learners), message)]
    return [
        *_no_rewards(state, training),
        *_many_cut(spec, [*training, *evaluation]),
        *_schedule_ran_out(scenario, state),
        *_weak_best(scenario, state, spec, ratings, best),
    ]


def _no_rewards(state: LeagueState, training: Sequence[Result]) -> Iterator[RunWarning]:
    if any(learner.rewarded for learner in state.learners.values()):
        return
    if not training:
        message = (
            "No training game ended in the last round, and none has paid a reward yet, so there "
            f"was nothing to learn from. {TRAIN_ON}, and a lower `num_envs` ends games sooner."
        )
        yield warning("no_reward", list(state.learners), message)
        return
    if any(any(result.scores) for result in training):
        advice = (
            "Games were won and lost, so make `step` write `rewards` as `outcome` writes scores"
        )
    else:
        advice = "No game ended with a score either: train for longer, or pay for progress as well"
    yield warning(
        "no_reward",
        list(state.learners),
        f"Every reward in training was 0, so an agent that learns from rewards, as `ppo` does, "
        f"has learnt nothing. {advice}. `arena plugin check` tests a game's rewards.",
    )


def _many_cut(spec: Spec, results: Sequence[Result]) -> Iterator[RunWarning]:
    games, cut = sum(each.games for each in results), sum(each.cut for each in results)
    if games >= FEWEST_GAMES and cut >= MANY_CUT * games:
        yield warning(
            "cut",
            [],
            f"{cut / games:.0%} of the last round's games were cut at the step limit of "
            f"{spec.step_limit:,}, and so scored before their end. Raise the game's `step_limit`, "
            "or give the players a reason to finish.",
        )


def _schedule_ran_out(scenario: Scenario, state: LeagueState) -> Iterator[RunWarning]:
    if not scenario.rounds or state.round <= scenario.schedule_rounds:
        return
    rates = {name: plan.agent.get("learning_rate") for name, plan in scenario.learners.items()}
    ends = {name: rate[1] for name, rate in rates.items() if isinstance(rate, list | tuple)}
    if ends:
        stopped = [name for name, end in ends.items() if end == 0]
        effect = (
            f"the learning rate of {', '.join(stopped)} has been 0, which trains nothing"
            if stopped
            else "the learning rate has been at its final, lowest value"
        )
        yield warning(
            "schedule",
            stopped or list(ends),
            f"The schedules ran out after round {scenario.schedule_rounds}, and since then "
            f"{effect}. Pass --set schedule_rounds=N, with the rounds that you mean to play.",
        )


def short_schedule_notice(scenario: Scenario) -> str | None:
    """Say so if the run will end early in its schedules, with its best not yet settled."""
    rates = [plan.agent.get("learning_rate") for plan in scenario.learners.values()]
    falls = any(isinstance(rate, list | tuple) and rate[-1] < rate[0] for rate in rates)
    if not (falls and scenario.rounds and 2 * scenario.rounds <= scenario.schedule_rounds):
        return None
    return (
        f"The schedules last {scenario.schedule_rounds} rounds, so this run ends with its learning "
        f"rate still high. If you will not resume it, pass --set schedule_rounds={scenario.rounds}."
    )


def _weak_best(
    scenario: Scenario,
    state: LeagueState,
    spec: Spec,
    ratings: Ratings,
    best: Sequence[dict[str, Any]],
) -> Iterator[RunWarning]:
    """Warn of each role in which the best's lead over `random` could be 0 or less."""
    for role in spec.roles:
        weights = {each["name"]: each["weight"] for each in best if each["role"] == role}
        if not weights:
            continue
        if scenario.best == "return":
            table, seats = state.evaluation.table, np.equal(spec.role_of_seat, role)
            lead, unit = lead_in_return(table, next(iter(weights)), RANDOM, seats), "in return"
        else:
            lead, unit = _lead_in_elo(ratings, spec, role, weights), "Elo"
        who = "The best" + f" {role}" * (len(spec.roles) > 1)
        if lead is None:
            yield warning(
                "weak",
                list(weights),
                f"{who} is unrated against `random`, and may be no better: the games are too slow "
                "for this budget. `arena match` measures it, and more --minutes would too.",
            )
        elif lead[0] - Z_95 * lead[1] <= 0:
            mean, error = lead
            yield warning(
                "weak",
                list(weights),
                f"{who} is no better than `random`, as far as the games show: it leads by "
                f"{mean:+.4g} {unit}, give or take {Z_95 * error:.3g}. "
                f"It may need more time ({TRAIN_ON}), or "
                "the game's observations or rewards may not let it learn "
                "(run `arena plugin check`).",
            )


def _lead_in_elo(
    ratings: Ratings, spec: Spec, role: str, weights: dict[str, float]
) -> tuple[float, float] | None:
    """Return the mean Elo of a mixture's rated members, and its standard error."""
    labels = {label(spec, name, role): weight for name, weight in weights.items()}
    rated = {k: v for k, v in labels.items() if v and ratings.is_linked(k) and ratings.estimate(k)}
    if not rated:
        return None
    elo, error = ratings.weighted_sum({k: v / sum(rated.values()) for k, v in rated.items()})
    return round(elo), error
