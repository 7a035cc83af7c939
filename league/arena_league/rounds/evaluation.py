"""Plays the evaluation games and keeps the ratings. Training games never count."""

from itertools import combinations

import numpy as np

from arena import Lineup, Spec
from arena.engine.rng import child_seed
from arena.play.lineups import rotations
from arena_league.executors.executor import Executor
from arena_league.jobs import PlayJob
from arena_league.rating.pairing import choose_opponents, choose_rematches, rematch_candidates
from arena_league.rating.ratings import Ratings, fit_games
from arena_league.rating.results import Pair, ResultTable, label, name_and_role
from arena_league.scenario.model import RANDOM, Scenario
from arena_league.state import LeagueState, MemberState

PAIRINGS_A_JOB = 6  # however many workers there are, so that their number changes no result
FINALISTS = 4
FINAL_GAMES = 8  # times the usual number


class EvaluationRunner:
    """`ratings` is always the fit to the state's ledger as the last evaluation left it.

    It pairs labels: members or, where roles differ, members in a role.
    """

    def __init__(
        self, scenario: Scenario, state: LeagueState, spec: Spec, executor: Executor
    ) -> None:
        self._scenario, self._state, self._spec, self._executor = scenario, state, spec, executor
        self.ratings = self._fit()

    def evaluate(self) -> None:
        """Place the round's newcomers among the frozen members; firm up the vaguest ratings."""
        state, plan = self._state, self._scenario.evaluation
        rated = [entry for entry in state.active() if entry.rated]
        if self._scenario.best == "return":
            self._play(
                self._field([e for e in rated if e.round == state.round]), plan.games, "field"
            )
            return
        # Live members make no opponents: their games are dropped when their weights change.
        pool = self._labels([e for e in rated if not e.member.live and e.round < state.round])
        pool = pool or self._origins()
        generator = np.random.default_rng(self._seed("pairing"))
        vague = rematch_candidates(pool, self.ratings, generator)
        spent = state.ledger.exhausted_pairs(self._spec, vague)
        if len(self._spec.roles) > 1:
            spent |= {pair for pair in combinations(vague, 2) if not _can_meet(*pair)}
        pairs = choose_rematches(vague, self.ratings, plan.rematches, plan.games, spent)
        for own in self._labels([entry for entry in rated if entry.round == state.round]):
            rivals = [rival for rival in pool if _can_meet(own, rival)]
            placed = own, self._guess(own), rivals, self.ratings, plan.opponents, generator
            pairs += [pair for pair in choose_opponents(*placed) if pair[::-1] not in pairs]
        self._play([*map(self._lineups, pairs)], plan.games, "evaluation")

    def hold_final(self) -> None:
        """A long round robin among those who may be the best, so that luck does not choose."""
        learnt = [e for e in self._state.active() if e.rated and e.kind != "anchor"]
        games = FINAL_GAMES * self._scenario.evaluation.games
        if self._scenario.best == "return":
            returns = self._state.ledger.mean_returns()
            learnt.sort(key=lambda entry: -returns[entry.name].own)
            self._play(self._field(learnt[:FINALISTS]), games, "final")
            return
        by_role: dict[str | None, list[str]] = {}
        for each in sorted(self._labels(learnt), key=self.ratings.logit, reverse=True):
            by_role.setdefault(name_and_role(each)[1], []).append(each)
        finalists = [each for side in by_role.values() for each in side[:FINALISTS]]
        pairs = [pair for pair in combinations(finalists, 2) if _can_meet(*pair)]
        self._play([*map(self._lineups, pairs)], games, "final")

    def _play(self, pairings: list[list[Lineup]], games: int, purpose: str) -> None:
        jobs, count = [], -(-len(pairings) // PAIRINGS_A_JOB)
        for number in range(count):
            own = pairings[number::count]
            names = dict.fromkeys(name for each in own for name in each[0])
            players = {name: self._state.members[name].player for name in names}
            seed = child_seed(self._seed(purpose), number)
            jobs.append(PlayJob(players=players, pairings=own, games=games, seed=seed))
        self._state.ledger.add([result for each in self._executor.run(jobs) for result in each])
        self.ratings = self._fit()

    def _lineups(self, pair: Pair) -> list[Lineup]:
        spec = self._spec
        if len(spec.roles) == 1:
            return rotations(spec, pair)
        cast = {role: name for name, role in map(name_and_role, pair)}
        return [tuple(cast.get(role, RANDOM) for role in spec.role_of_seat)]

    def _field(self, entries: list[MemberState]) -> list[list[Lineup]]:
        """Each plays itself and every anchor, so that all returns are earned in like company."""
        spec, pairings = self._spec, [self._alone(entry) for entry in entries]
        anchors = [entry for entry in self._state.active() if entry.kind == "anchor"]
        if spec.teams == 1:
            return pairings
        pairs = {
            tuple(sorted((own, other))): None
            for own in self._labels(entries)
            for other in self._labels(anchors)
            if name_and_role(own)[0] != name_and_role(other)[0] and _can_meet(own, other)
        }
        return pairings + [self._lineups((first, second)) for first, second in pairs]

    def _alone(self, entry: MemberState) -> list[Lineup]:
        """The member in every seat that it can take."""
        roles = self._spec.role_of_seat
        return [tuple(entry.name if entry.member.plays(role) else RANDOM for role in roles)]

    def _fit(self) -> Ratings:
        state = self._state
        labels = self._labels([e for e in state.members.values() if e.rated]) or self._origins()
        games = ResultTable.of([]) if self._scenario.best == "return" else state.ledger.sheet
        return fit_games(labels, games, self._spec, self._scenario.points, RANDOM)

    def _guess(self, newcomer: str) -> float:
        """The rating of the learner's last rated version, as a logit."""
        name, role = name_and_role(newcomer)
        learner = self._state.members[name].parent or name
        versions = [e.name for e in self._state.members.values() if e.parent == learner]
        labels = (label(self._spec, version, role or "") for version in [*versions, learner])
        known = [each for each in labels if each in self.ratings.players]
        return self.ratings.logit(known[-1]) if known else 0.0

    def _labels(self, entries: list[MemberState]) -> list[str]:
        return [each for entry in entries for each in entry.labels(self._spec)]

    def _origins(self) -> list[str]:
        return [label(self._spec, RANDOM, role) for role in self._spec.roles]

    def _seed(self, purpose: str) -> int:
        return child_seed(self._scenario.seed, purpose, self._state.round)


def _can_meet(first: str, second: str) -> bool:
    roles = name_and_role(first)[1], name_and_role(second)[1]
    return first != second and (roles[0] is None or roles[0] != roles[1])
