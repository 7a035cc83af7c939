"""A league whose games are never played: a script gives their scores, and nothing learns.

The planner, the matchmakers, the evaluation and the ratings are the real ones.
"""

import hashlib

import arena
from arena.formats.packing import pack, unpack
from arena.formats.snapshot import Part, Snapshot, identify, outline
from arena.play.results import Result
from arena_league.executors.executor import InProcess
from arena_league.jobs import PlayJob, RolloutStats, TrainOutput
from arena_league.rounds.budget import Budget
from arena_league.rounds.evaluation import EvaluationRunner
from arena_league.rounds.population import evolve
from arena_league.rounds.training import TrainingPlanner
from arena_league.rounds.warm_start import anchor_member
from arena_league.scenario.files import validate
from arena_league.scenario.resolution import resolve
from arena_league.state import LeagueState

GAMES = 1000  # that a training job finishes


def resolved(game, members, **keys):
    table = {"game": game, "agent": "dunce", "threads": 1, "rounds": 50, "members": members}
    return resolve(validate(table | keys, "test"), "test")


class Memory(dict):
    """Stands in for a run's files."""

    def put(self, kind, data):
        self[digest := hashlib.sha256(data).hexdigest()] = data
        return digest

    def get(self, kind, digest):
        return self[digest]

    def faults(self, kind, digests):
        return {}

    def ahead(self, jobs):
        """Store the checkpoint of weights that have been through this many jobs."""
        return self.put("checkpoint", pack("checkpoint", {"learner": {"jobs": jobs}}))


class ScriptedLeague:
    """Plays rounds of a game of two seats.

    `script(league, first, second)` gives the first seat's score from 0 to 1. A learner's weights
    are the number of jobs that they have been through. `jobs` keeps each learner's, by round.
    """

    def __init__(self, script, members, game="tictactoe", **keys):
        self.scenario = resolved(game, members, **keys)
        self.script, self.game = script, arena.load_game(game)
        self.state, self.blobs = LeagueState(), Memory()
        self.jobs = {name: {} for name in self.scenario.learners}
        self.metrics = {name: {} for name in self.scenario.learners}
        self.planner = TrainingPlanner(self.scenario, self.state, self, self.blobs)
        self.evaluation = EvaluationRunner(
            self.scenario, self.state, self.game.spec, InProcess(self)
        )
        for name, plan in self.scenario.members.items():
            if plan.kind == "anchor":
                self.state.members[name] = anchor_member(name, plan, self.game, self.blobs)
        self.planner.start()
        self.evaluation.evaluate()

    def play(self, rounds=50, *, rated=False):
        """Play rounds as the real loop does. Ratings are slow, so by default round 0's stay."""
        state, planner = self.state, self.planner
        for _ in range(rounds):
            progress = Budget(self.scenario, 0, lambda: 0).progress(state)
            state.round += 1
            ratings = self.evaluation.ratings
            evolve(self.scenario, state, self.game.spec, ratings)
            for job in [planner.plan(name, progress, ratings) for name in self.jobs]:
                self.jobs[job.name][state.round] = job
                stats = planner.apply_outputs(job, self.train(job), [], ratings)
                self.metrics[job.name][state.round] = stats.metrics
            planner.snapshot_and_reset(ratings, closing=False)
            if rated:
                self.evaluation.evaluate()
            self.evaluation.check_holes()
        return self

    def shares(self, learner, round_):
        """Return the share of a round's games that each opponent got. Self-play is its own."""
        lineups, found = self.jobs[learner][round_].lineups, {}
        for lineup, weight in lineups.items():
            (label,) = set(lineup) - {learner} or {learner}
            name = label.partition("@")[0]
            found[name] = found.get(name, 0) + weight / sum(lineups.values())
        return found

    def weights(self, member):
        """Return how many jobs a member's weights have been through."""
        data = self.blobs[self.state.members[member].player.snapshot]
        return Snapshot.from_bytes(data, member).parts[0].weights["jobs"]

    def run(self, job):
        assert isinstance(job, PlayJob)
        lineups = [(lineup, job.games / len(each)) for each in job.pairings for lineup in each]
        return [result for lineup, games in lineups for result in self._results(lineup, games)]

    def train(self, job):
        saved = job.checkpoint and unpack("checkpoint", self.blobs[job.checkpoint], "")["learner"]
        weights = {"jobs": (saved["jobs"] if saved else 0) + bool(job.steps)}
        spec, part = self.game.spec, Part(agent="dunce", settings={}, weights=weights)
        shares = {each: weight / sum(job.lineups.values()) for each, weight in job.lineups.items()}
        stats = RolloutStats(
            steps=job.steps,
            results=[r for each in shares for r in self._results(each, GAMES * shares[each])],
            still_playing=frozenset().union(*job.lineups),
        )
        return TrainOutput(
            checkpoint=pack("checkpoint", {"learner": weights}),
            snapshot=Snapshot(
                game=identify(spec), interface=outline(spec), parts=[part]
            ).to_bytes(),
            actor=None,
            options={},
            stats=stats,
        )

    def _results(self, lineup, games):
        names = [label.partition("@")[0] for label in lineup]
        wins = round(games * self.script(self, *names))
        counts = {(1.0, -1.0): wins, (-1.0, 1.0): round(games) - wins}
        return [
            Result(lineup=lineup, scores=scores, returns=(0.0, 0.0), games=count)
            for scores, count in counts.items()
            if count
        ]


def either_seat(score):
    """Make a script of `score(round, own, other)`, which gives None where it has no opinion."""

    def script(league, first, second):
        own, other = (
            score(league.state.round, *pair) for pair in [(first, second), (second, first)]
        )
        return own if own is not None else 0.5 if other is None else 1 - other

    return script


EVEN = either_seat(lambda *_: None)
