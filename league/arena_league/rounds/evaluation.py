"""Evaluation in a round: chooses the games to play, runs them, and fits the ratings to them.

Training games never count towards a rating.
"""

import math
from copy import copy
from itertools import combinations, product
from typing import Self

import numpy as np

from arena import Lineup, Spec
from arena.engine.rng import child_seed
from arena.play.results import Result
from arena.play.seatings import seatings
from arena_league.executors.executor import Executor
from arena_league.jobs import PlayJob
from arena_league.rating.pairing import choose_opponents, choose_rematches, rematch_candidates
from arena_league.rating.ratings import Ratings, fit_games
from arena_league.rating.results import (
    Pair,
    PairResult,
    ResultTable,
    label,
    mean_points,
    name_and_role,
    pair_results,
)
from arena_league.rounds.exploiters import holes_to_check, note_check, par
from arena_league.rounds.standings import mains_among
from arena_league.scenario.model import RANDOM, Scenario
from arena_league.state import LeagueState, MemberState

PAIRINGS_PER_JOB = 6  # fixed, so that the number of workers changes no result
FEWEST_GAMES = 2  # of a pairing, when time is short
SAFETY = 0.7  # the share of its time that a series is planned to take
FINALISTS = 4
FINAL_GAMES, HOLE_GAMES = 8, 2  # times the usual number


class EvaluationRunner:
    """Plays evaluation games, adds their results to `state`, and keeps `ratings` fitted to them.

    Pairs are made of labels. A label is a member or, where roles differ, a member in one role.
    """

    def __init__(
        self, scenario: Scenario, state: LeagueState, spec: Spec, executor: Executor
    ) -> None:
        self._scenario, self._state, self._spec, self._executor = scenario, state, spec, executor
        self.ratings = self._fit()
        self.results: list[Result] = []  # of this round's games
        self.complete = True  # whether there was time for all of them
        self._series = 0  # that have been timed
        self._game_seconds = 0.0  # that a game took in the last of them

    def on(self, state: LeagueState) -> Self:
        """Return a runner that goes on from this one's round, but changes a copy of the state."""
        twin = copy(self)
        twin._state, twin.results = state, list(self.results)
        return twin

    def evaluate(self, seconds: float = math.inf) -> None:
        """Play each new member against frozen ones, and rematch the least certain older pairs."""
        state, plan = self._state, self._scenario.evaluation
        rated = [member for member in state.active() if member.rated]
        self.results, self.complete = [], True
        if self._scenario.best == "return":
            self._play(self._return_pairings(self._newcomers(rated)), plan.games, "field", seconds)
            return
        # Live members are not used as opponents: their games are dropped when their weights change.
        pool = self._labels([m for m in rated if not m.view.live and m.round < state.round])
        pool = [each for each in pool if self.ratings.is_linked(each)] or self._random_labels()
        generator = np.random.default_rng(self._seed("pairing"))
        candidates = rematch_candidates(pool, self.ratings, generator)
        exhausted = state.evaluation.exhausted_pairs(self._spec, candidates)
        if len(self._spec.roles) > 1:
            exhausted |= {pair for pair in combinations(candidates, 2) if not _can_meet(*pair)}
        rematches = choose_rematches(
            candidates, self.ratings, count=plan.rematches, games=plan.games, exhausted=exhausted
        )
        pairs: list[Pair] = []
        for own in self._labels(self._newcomers(rated)):
            rivals = [rival for rival in pool if _can_meet(own, rival)]
            chosen = choose_opponents(
                own,
                rivals,
                self.ratings,
                guess=self._initial_guess(own),
                count=plan.opponents,
                generator=generator,
            )
            chosen += [(own, rival) for rival in self._victims(own, rivals)]
            pairs += [pair for pair in dict.fromkeys(chosen) if pair[::-1] not in pairs]
        pairs += [pair for pair in rematches if pair not in pairs and pair[::-1] not in pairs]
        self._play([*map(self._lineups, pairs)], plan.games, "evaluation", seconds)

    def check_holes(self, seconds: float = math.inf, *, final: bool = False) -> None:
        """Play exploiters' snapshots against their targets' newest weights, and note the scores.

        These games stay out of the ratings, where a main would be marked down for meeting them.
        """
        state, spec = self._state, self._spec
        holes = [
            (exploit, state.members[exploit.exploiter], target)
            for exploit, target in holes_to_check(state, final=final)
        ]
        pairings = [
            self._lineups(pair)
            for _, exploiter, target in holes
            for pair in product(exploiter.labels(spec), target.labels(spec))
            if _can_meet(*pair)
        ]
        games = HOLE_GAMES * self._scenario.evaluation.games
        results = self._series_within(pairings, games, "last holes" if final else "holes", seconds)
        for exploit, exploiter, target in holes:
            pairs = pair_results(exploiter.name, results, spec, self._scenario.points)
            pairs = [pair for pair in pairs if pair.opponent == target.name]
            if (score := mean_points(pairs)) is not None:
                result = PairResult(target.name, score, sum(pair.games for pair in pairs))
                level = par(exploiter, target, state, spec, self.ratings)
                note_check(exploit, result, level, state.round)

    def play_final(self, seconds: float) -> None:
        """Play a long round robin among the strongest, so that noise does not choose the best."""
        trained = [m for m in self._state.active() if m.rated and m.kind != "anchor"]
        games = FINAL_GAMES * self._scenario.evaluation.games
        if self._scenario.best == "return":
            returns = self._state.evaluation.mean_returns()
            trained = sorted(
                (m for m in trained if m.name in returns), key=lambda m: -returns[m.name].own
            )
            self._play(self._return_pairings(trained[:FINALISTS]), games, "final", seconds)
            return
        if self._scenario.best == "rating":
            sides = ([m for m in trained if m.view.plays(role)] for role in self._spec.roles)
            trained = list({m.name: m for side in sides for m in mains_among(side)}.values())
        by_role: dict[str | None, list[str]] = {}
        for each in sorted(
            filter(self.ratings.is_linked, self._labels(trained)),
            key=self.ratings.logit,
            reverse=True,
        ):
            by_role.setdefault(name_and_role(each)[1], []).append(each)
        finalists = [each for side in by_role.values() for each in side[:FINALISTS]]
        pairs = [pair for pair in combinations(finalists, 2) if _can_meet(*pair)]
        self._play([*map(self._lineups, pairs)], games, "final", seconds)

    def _newcomers(self, rated: list[MemberState]) -> list[MemberState]:
        """Return this round's members, and the anchors that there has been no time to rate.

        The last pairings are left out when time is short. So `random` comes first if it has had
        to wait, since every lead is measured from it, and then the mains.
        """
        played = set(self._state.evaluation.table.names)
        new = [
            member
            for member in rated
            if member.round == self._state.round
            or (member.kind == "anchor" and member.name not in played)
        ]
        first = RANDOM if self._state.round else None
        return sorted(new, key=lambda m: (m.name != first, m.kind != "main", m.kind != "anchor"))

    def _victims(self, own: str, rivals: list[str]) -> list[str]:
        """Return the newest of the rivals that is the target of an exploiter's new snapshot."""
        state, name = self._state, name_and_role(own)[0]
        targets = {state.owner(each.target) for each in state.exploits if each.exploiter == name}
        return [rival for rival in rivals if state.owner(name_and_role(rival)[0]) in targets][-1:]

    def _play(self, pairings: list[list[Lineup]], games: int, purpose: str, seconds: float) -> None:
        """Play `games` games of each pairing, or as many as fit `seconds`, and fit the ratings."""
        results = self._series_within(pairings, games, purpose, seconds)
        self.complete &= sum(result.games for result in results) >= len(pairings) * games
        self.add(results)

    def add(self, results: list[Result]) -> None:
        """Count some evaluation games, and fit the ratings again."""
        self.results += results
        self._state.evaluation.add(results)
        self.ratings = self._fit()

    def _series_within(
        self, pairings: list[list[Lineup]], games: int, purpose: str, seconds: float
    ) -> list[Result]:
        run = self._run if seconds == math.inf else self._run_in_time
        return run(pairings, games, purpose, self._executor.clock() + seconds)

    def _run_in_time(
        self, pairings: list[list[Lineup]], games: int, purpose: str, deadline: float
    ) -> list[Result]:
        """Run the games that fit before the deadline, the first pairings first."""
        timing: list[Result] = []
        if pairings and self._series < 2:  # the first series also pays for loading the game
            few = min(games, len(pairings[0]), FEWEST_GAMES)
            timing = self._run(pairings[:1], few, f"{purpose} timing", deadline)
        results: list[Result] = []
        while pairings:
            kept, each = self._affordable(pairings, games, deadline - self._executor.clock())
            if not kept:
                break
            results += self._run(kept, each, purpose, deadline)
            pairings = pairings[len(kept) :]
        return results or timing

    def _affordable(
        self, pairings: list[list[Lineup]], games: int, seconds: float
    ) -> tuple[list[list[Lineup]], int]:
        """Return the first pairings, and the games for each, that can be expected to fit."""
        total = int(max(0, SAFETY * seconds) / (self._game_seconds or 1e-9))
        if total >= len(pairings) * games:
            return pairings, games
        seatings = min(games, max(len(pairings[0]), FEWEST_GAMES))
        kept = pairings[: total // seatings]
        return kept, min(games, total // max(len(kept), 1) // seatings * seatings)

    def _run(
        self, pairings: list[list[Lineup]], games: int, purpose: str, deadline: float
    ) -> list[Result]:
        """Run the jobs that play these games, and time them. `purpose` seeds them."""
        jobs, count, began = [], -(-len(pairings) // PAIRINGS_PER_JOB), self._executor.clock()
        for number in range(count):
            own = pairings[number::count]
            names = dict.fromkeys(name for each in own for name in each[0])
            jobs.append(
                PlayJob(
                    players={name: self._state.members[name].player for name in names},
                    pairings=own,
                    games=games,
                    seed=child_seed(self._seed(purpose), number),
                    seconds=(deadline - began) * min(1, self._executor.parallelism / count),
                )
            )
        results = [result for each in self._executor.run(jobs) for result in each]
        if jobs:
            self._series += 1
            taken, played = self._executor.clock() - began, sum(each.games for each in results)
            # A series that ran out of time shows only that a game takes longer than was thought.
            self._game_seconds = taken / (played or max(1, len(pairings) * games / 2))
        return results

    def _lineups(self, pair: Pair) -> list[Lineup]:
        """Return the lineups in which two labels meet. `random` takes any other role."""
        spec = self._spec
        if len(spec.roles) == 1:
            # Games that are left over go to the first seatings, so the two take turns at those.
            swapped = spec.teams > 2 and self._seed("seatings") % 2
            return seatings(spec, pair[::-1] if swapped else pair)
        by_role = {role: name for name, role in map(name_and_role, pair)}
        return [tuple(by_role.get(role, RANDOM) for role in spec.role_of_seat)]

    def _return_pairings(self, members: list[MemberState]) -> list[list[Lineup]]:
        """Pair each member with itself and every anchor, so that their returns are comparable."""
        spec, pairings = self._spec, [self._self_play(member) for member in members]
        anchors = [member for member in self._state.active() if member.kind == "anchor"]
        if spec.teams == 1:
            return pairings
        pairs = {
            tuple(sorted((own, other))): None
            for own in self._labels(members)
            for other in self._labels(anchors)
            if name_and_role(own)[0] != name_and_role(other)[0] and _can_meet(own, other)
        }
        return pairings + [self._lineups((first, second)) for first, second in pairs]

    def _self_play(self, member: MemberState) -> list[Lineup]:
        """Return the lineup with the member in every seat that it can take."""
        roles = self._spec.role_of_seat
        return [tuple(member.name if member.view.plays(role) else RANDOM for role in roles)]

    def _fit(self) -> Ratings:
        state = self._state
        labels = (
            self._labels([m for m in state.members.values() if m.rated]) or self._random_labels()
        )
        games = ResultTable.of([]) if self._scenario.best == "return" else state.evaluation.table
        return fit_games(labels, games, self._spec, by=self._scenario.points, anchor=RANDOM)

    def _initial_guess(self, newcomer: str) -> float:
        """Return the rating of the newcomer's last rated version, as a logit."""
        name, role = name_and_role(newcomer)
        learner = self._state.members[name].parent or name
        versions = [m.name for m in self._state.members.values() if m.parent == learner]
        labels = (label(self._spec, version, role or "") for version in [*versions, learner])
        known = [each for each in labels if each in self.ratings.players]
        return self.ratings.logit(known[-1]) if known else 0.0

    def _labels(self, members: list[MemberState]) -> list[str]:
        return [each for member in members for each in member.labels(self._spec)]

    def _random_labels(self) -> list[str]:
        return [label(self._spec, RANDOM, role) for role in self._spec.roles]

    def _seed(self, purpose: str) -> int:
        return child_seed(self._scenario.seed, purpose, self._state.round)


def _can_meet(first: str, second: str) -> bool:
    """Return whether two labels differ and, where there are roles, have different ones."""
    roles = name_and_role(first)[1], name_and_role(second)[1]
    return first != second and (roles[0] is None or roles[0] != roles[1])
