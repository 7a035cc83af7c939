"""Plays the evaluation games and keeps the ratings. Training games never count."""

from itertools import combinations

import numpy as np

from arena.engine.chance import child_seed
from arena_league.jobs import PlayJob, Worker
from arena_league.rating.bradley_terry import Ratings, fit
from arena_league.rating.comparisons import compare
from arena_league.rating.pairing import Pair, choose_rematches, place_newcomer
from arena_league.scenario.model import RANDOM, Scenario
from arena_league.state import Entry, LeagueState

FINALISTS = 4
FINAL_GAMES = 8  # times the usual number


class Referee:
    """`ratings` is always the fit to the state's ledger as the last evaluation left it."""

    def __init__(self, scenario: Scenario, state: LeagueState, worker: Worker) -> None:
        self._scenario, self._state, self._worker = scenario, state, worker
        self.ratings = self._fit()

    def evaluate(self) -> None:
        """Place the round's newcomers among the frozen members; firm up the vaguest ratings."""
        state, plan = self._state, self._scenario.evaluation
        rated = [entry for entry in state.members.values() if entry.rated]
        # Live members make no opponents: their games are dropped when their weights change.
        pool = [e.name for e in rated if not e.member.live and e.round < state.round] or [RANDOM]
        generator = np.random.default_rng(self._seed("pairing"))
        pairs = choose_rematches(
            pool, self.ratings, plan.rematches, plan.games, state.ledger.spent_pairs()
        )
        for entry in rated:
            if entry.round == state.round and entry.name != RANDOM:
                guess = self._guess(entry)
                pairs += place_newcomer(
                    entry.name, guess, pool, self.ratings, plan.opponents, generator
                )
        self._play(pairs, plan.games, "evaluation")

    def hold_final(self) -> None:
        """A long round robin among those who may be the best, so that luck does not choose."""
        learnt = [e.name for e in self._state.members.values() if e.rated and e.kind != "anchor"]
        learnt.sort(key=lambda name: -self._logit(name))
        pairs = list(combinations(learnt[:FINALISTS], 2))
        self._play(pairs, FINAL_GAMES * self._scenario.evaluation.games, "final")

    def _play(self, pairs: list[Pair], games: int, purpose: str) -> None:
        if pairs:
            players = {name: self._state.members[name].player for pair in pairs for name in pair}
            job = PlayJob(players=players, pairs=pairs, games=games, seed=self._seed(purpose))
            self._state.ledger.add(self._worker.play(job))
        self.ratings = self._fit()

    def _fit(self) -> Ratings:
        spec = self._worker.game.spec
        names = [name for name, entry in self._state.members.items() if entry.rated] or [RANDOM]
        comparisons = compare(self._state.ledger, spec, self._scenario.points)
        return fit(names, comparisons, anchor=RANDOM, teams=spec.teams)

    def _guess(self, entry: Entry) -> float:
        """The rating of the learner's last rated version, as a logit."""
        learner = entry.parent or entry.name
        versions = [e.name for e in self._state.members.values() if e.parent == learner]
        known = [name for name in [*versions, learner] if name in self.ratings.players]
        return self._logit(known[-1]) if known else 0.0

    def _logit(self, name: str) -> float:
        return float(self.ratings.logits[self.ratings.players[name]])

    def _seed(self, purpose: str) -> int:
        return child_seed(self._scenario.seed, purpose, self._state.round)
