"""The contexts that a learner trains in: live games, or rollouts that collectors played."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from arena.arrays import CPU, Array, Device
from arena.contracts.environment import Environment
from arena.contracts.game import AnyGame, Game
from arena.contracts.league import Lineup
from arena.contracts.learner import Context, Learner, Rollout
from arena.contracts.policy import Policy
from arena.engine.cpu import working_clock
from arena.engine.environment import CompiledEnvironment, make_env
from arena.engine.rng import child_seed
from arena.engine.sampling import random_step
from arena.errors import ArenaError
from arena.formats.packing import pack, unpack
from arena.play.classroom import Classroom
from arena.play.gpu_scheduler import GpuScheduler
from arena.play.results import Result
from arena.play.rollouts import RolloutRecorder, moved
from arena.play.scheduler import Scheduler
from arena.progress import report_progress

MAX_ROLLOUT_BYTES = 16 << 30
MAX_STAGGER = 4096  # steps


class LiveContext(Context):
    """Seats a learner against its opponents, in blocks of slots, for a budget of steps."""

    def __init__(
        self,
        game: AnyGame,
        name: str,
        learner: Learner,
        opponents: Mapping[str, Policy],
        lineups: Mapping[Lineup, float],
        *,
        steps: int,
        seed: int,
        progress: tuple[float, float] = (0.0, 0.0),
        seconds: float = math.inf,
        unfinished: dict[str, Any] | None = None,
        device: Device = CPU,
        term_weights: Mapping[str, tuple[float, float]] | None = None,
        env: Environment | None = None,
        max_steps: float = math.inf,
        classroom: Classroom | None = None,
    ) -> None:
        """Prepare one training job.

        An earlier job's `unfinished` games go on against the opponents that they began with.
        `progress` is the run's at the job's start and end. It ends after `steps` or `seconds`,
        and at `max_steps` even a rollout is cut short. `term_weights` has the weights of reward
        terms at the run's start and end. `env` is a batch to use again, instead of a new one.
        A `classroom` gives each game its own task.
        """
        self.seed, self._progress, self.opponents = seed, progress, opponents
        self.rewarded, self.device = False, device
        self._counted_steps = 0  # collected or spent
        self._own_steps: int | None = None  # of `make_env`, since the budget was first asked about
        schedules = [(term_weights or {}).get(term, (0, 0)) for term in game.spec.reward_terms]
        self._term_weights = np.array(schedules, np.float32).reshape(-1, 2)
        self._game, self._budget, self._max_steps = game, steps, max_steps
        self._lineups, self._evaluated = lineups, list[Result]()
        self._began, self._seconds = working_clock(), seconds

        env = env or make_env(game, learner.slots, device=device)
        # A learner need not subclass `Learner`, so it may lack the optional attributes.
        env.action_repeat = getattr(learner, "action_repeat", 1)
        if isinstance(game, Game) and 0 < getattr(learner, "step_limit", 0) < game.spec.step_limit:
            env.spec = replace(game.spec, step_limit=learner.step_limit)
        # Saved states are raw bytes, which fit only the same batch of the same game.
        self._layout = repr(
            (env.slots, game.spec.version, isinstance(game, Game) and game.state.descr)
        )
        if unfinished and unfinished["layout"] != self._layout:
            unfinished = None
        earlier = map(tuple, unfinished["games"]["lineups"]) if unfinished else ()
        self._everyone = everyone = {**opponents, name: learner.policy}
        seating = env, everyone, list(dict.fromkeys([*lineups, *earlier]))
        self._scheduler = (
            GpuScheduler(*seating) if device.is_gpu else Scheduler(*seating, training=True)
        )
        self._name, self._recorder = name, RolloutRecorder(self._scheduler, name, learner.policy)

        shares = np.cumsum(list(lineups.values())) / sum(lineups.values())
        blocks = np.searchsorted(shares, (np.arange(env.slots) + 0.5) / env.slots)
        self._classroom = classroom
        if classroom:
            assert isinstance(env, CompiledEnvironment)
            classroom.open(env, learner.policy, child_seed(seed, "teacher"), progress[0])
        if unfinished:
            if classroom:
                classroom.resume()
            self._scheduler.restore(unfinished["games"])
            self._scheduler.seat_next(blocks)
            self._recorder.resume(unfinished["decisions"])
        elif classroom:
            classroom.start(child_seed(seed, "games"))
            self._scheduler.seat(blocks)
        else:
            env.reset(child_seed(seed, "games"))
            if getattr(learner, "stagger", False) and isinstance(game, Game):
                env.restore(staggered_games(game, env.slots, child_seed(seed, "games")))
            self._scheduler.seat(blocks)

    @property
    def steps_taken(self) -> int:
        """The steps that count towards the budget."""
        return self._counted_steps or self._own_steps or 0

    @property
    def progress(self) -> float:
        start, end = self._progress
        by_time = (working_clock() - self._began) / max(self._seconds, 1e-9)
        return start + (end - start) * min(1.0, max(self.steps_taken / self._budget, by_time))

    def has_budget(self) -> bool:
        first, self._own_steps = self._own_steps is None, self._own_steps or 0
        in_time = first or self._in_time()  # however late, a job trains a little
        return self.steps_taken < self._budget and in_time

    def collect(self, steps: int) -> Rollout:
        slots = self._scheduler.env.slots
        time_steps = max(1, round(steps / slots))
        spec = self._game.spec
        row_bytes = spec.observation.itemsize + 5 * spec.actions.count + 64
        if time_steps * slots * len(spec.seats) * row_bytes > MAX_ROLLOUT_BYTES:
            raise ArenaError(
                f"a rollout of {time_steps * slots:,} steps could take more than "
                f"{MAX_ROLLOUT_BYTES >> 30} GiB. Lower `rollout` or `num_envs`."
            )
        first, last = self._term_weights.T
        weights = first + (last - first) * np.float32(self.progress)
        rollout = self._recorder.record(time_steps, weights, after_step=self._count_step)
        largest = float(abs(rollout.rewards).max())
        if not math.isfinite(largest):
            raise ArenaError(f"the game '{spec.name}' gave a reward that is NaN or infinite.")
        self.rewarded |= largest > 0
        if self._classroom:
            self._classroom.review(rollout, self.progress)
        return rollout

    def _count_step(self) -> bool:
        """Count a step of every slot, and return whether the rollout may go on."""
        self._counted_steps += self._scheduler.env.slots
        report_progress(f"training {self._name}, {self.steps_taken:,} steps", detail=True)
        return self._counted_steps < self._max_steps and (self.device.is_gpu or self._in_time())

    def _in_time(self) -> bool:
        return working_clock() < self._began + self._seconds

    def _refuse_tasks(self) -> None:
        if self._classroom:
            raise ArenaError(
                "its agent plays games of its own, so it cannot have `tasks`. Use ppo."
            )

    def make_env(self, slots: int) -> Environment:
        self._refuse_tasks()
        env = make_env(self._game, slots, device=self.device)
        step = env.step

        def counted_step(actions: Array) -> None:
            step(actions)
            if self._own_steps is not None:
                self._own_steps += slots
            if not (self.rewarded or self._counted_steps):
                self.rewarded = bool(env.rewards.any())

        env.step = counted_step  # type: ignore[method-assign]
        return env

    def spend(self, steps: int) -> None:
        self._refuse_tasks()
        if steps < 0:
            raise ArenaError(f"a learner spends 0 steps or more, not {steps}.")
        self._counted_steps += int(steps)
        self.rewarded = True  # its rewards cannot be seen, so they get no blame

    def evaluate(self, policies: Sequence[Policy], games: int, seed: int) -> Array:
        self._refuse_tasks()
        if not len(policies) or games < 1:
            raise ArenaError("a learner evaluates 1 policy or more, on 1 game or more.")
        spec, names = self._game.spec, [f"{self._name}, {n}" for n in range(len(policies))]
        places = self._places(games, np.random.default_rng(seed))
        distinct = list(dict.fromkeys(places))
        lineups = [
            tuple(name if spec.team_of_seat[seat] == team else n for seat, n in enumerate(lineup))
            for name in names
            for lineup, team in distinct
        ]
        seated = np.add.outer(
            len(distinct) * np.arange(len(names)), list(map(distinct.index, places))
        ).ravel()
        env = make_env(self._game, len(seated))
        scheduler = Scheduler(
            env, self._everyone | dict(zip(names, policies, strict=True)), lineups
        )
        scheduler.start_games(seed, np.tile(np.arange(games), len(names)), seated)
        returns = np.zeros(env.acting.shape)
        while playing := int(env.acting.any(axis=1).sum()):
            scheduler.step()
            returns += env.rewards
            self._counted_steps += playing
            report_progress(f"training {self._name}, {self.steps_taken:,} steps", detail=True)
        self.rewarded |= bool(returns.any())
        for result in scheduler.results():
            lineup = tuple(self._name if each in names else each for each in result.lineup)
            self._evaluated.append(replace(result, lineup=lineup, distinct=None))
        own = np.equal.outer([team for _, team in places], spec.team_of_seat)  # [games, seats]
        by_game = (returns.reshape(len(names), *own.shape) * own).sum(axis=2) / own.sum(axis=1)
        means: Array = by_game.mean(axis=1)
        return means

    def _places(self, games: int, generator: np.random.Generator) -> list[tuple[Lineup, int]]:
        """Return a lineup and one of the learner's teams in it for each game, evenly by weight."""
        spec, weights = self._game.spec, dict[tuple[Lineup, int], float]()
        for lineup, weight in self._lineups.items():
            teams = {spec.team_of_seat[seat] for seat, n in enumerate(lineup) if n == self._name}
            weights |= {(lineup, team): weight / len(teams) for team in sorted(teams)}
        places, shares = list(weights), np.cumsum(list(weights.values())) / sum(weights.values())
        marks = (np.arange(games) + generator.random()) / games
        return [places[index] for index in np.searchsorted(shares[:-1], marks)]

    def results(self) -> list[Result]:
        """Return the games that ended during this job."""
        return self._scheduler.results() + self._evaluated

    def term_means(self) -> dict[str, float]:
        """Return each reward term, unweighted, for one of the learner's seats in 1,000 steps.

        A mean for each game would jump about, since games of fixed length end together.
        """
        *totals, steps = self.device.get(self._recorder.term_totals).sum(axis=0).tolist()
        named = zip(self._game.spec.reward_terms, totals, strict=True)
        return {term: 1000 * total / steps for term, total in named if steps}

    def unfinished(self) -> dict[str, Any]:
        """Return the games in progress, as plain data for the next job."""
        games, decisions = self._scheduler.save(), self._recorder.carried()
        return {"layout": self._layout, "games": games, "decisions": decisions}


def staggered_games(game: Game, slots: int, seed: int) -> dict[str, Any]:
    """Return a saved batch in which each slot stands at a random moment of random play.

    The play lasts until half of the slots have finished a game, and reservoir sampling picks the
    moments.
    """
    env, generator = CompiledEnvironment(game, slots), np.random.default_rng(seed)
    env.reset(seed)
    records = env.records.view(np.uint8).reshape(slots, -1)
    kept, finished = records.copy(), np.zeros(slots, bool)
    for moments in range(2, MAX_STAGGER):
        env.step(random_step(env))
        finished |= env.over
        if 2 * finished.sum() >= slots:
            break
        chosen = generator.random(slots) < 1 / moments
        kept[chosen] = records[chosen]
    records[:] = kept
    return env.save()


def pack_rollout(rollout: Rollout) -> bytes:
    """Return a rollout as bytes, from either device."""
    return pack("rollout", moved(vars(rollout), Device.of(rollout.row).get))


class CollectedContext(Context):
    """Serves a learner the rollouts that collectors played, until they or `seconds` run out."""

    def __init__(
        self,
        game: AnyGame,
        rollouts: Sequence[bytes],
        seed: int,
        progress: tuple[float, float],
        seconds: float,
        device: Device,
    ) -> None:
        self.seed, self.device, self.opponents = seed, device, {}
        self._game, self._rollouts, self._progress = game, rollouts, progress
        self._served, self._deadline = 0, working_clock() + seconds

    @property
    def progress(self) -> float:
        start, end = self._progress
        return start + (end - start) * self._served / len(self._rollouts)

    def has_budget(self) -> bool:
        return self._served < len(self._rollouts) and (
            not self._served or working_clock() < self._deadline
        )

    def collect(self, steps: int) -> Rollout:
        if self._served == len(self._rollouts):
            raise ArenaError(
                "with collectors, a learner must check its budget before each rollout."
            )
        arrays: dict[str, Any] = unpack("rollout", self._rollouts[self._served], "A rollout")
        arrays["observation"] = arrays["observation"].astype(self._game.spec.observation.base)
        self._served += 1
        return Rollout(**moved(arrays, self.device.put))

    def make_env(self, slots: int) -> Environment:
        return make_env(self._game, slots, device=self.device)
