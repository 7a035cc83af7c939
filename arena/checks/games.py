"""The checks of a game. `docs/tutorial.md` says when each of them fails."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from arena.arrays import Array
from arena.checks.against import check_against
from arena.checks.findings import QUICK, Finding, InconclusiveError, require, run_check
from arena.checks.rewards import check_rewards
from arena.checks.traces import TraceStep, first_difference, play_randomly, record_step
from arena.contracts.game import AnyGame, ForeignGame, Game
from arena.contracts.spec import Discrete
from arena.engine.bench import steps_per_second
from arena.engine.environment import CompiledEnvironment, make_env
from arena.engine.kernel import Kernel, flattened, linked
from arena.engine.rng import child_keys
from arena.engine.sampling import random_step
from arena.engine.trial import TrialGames, play_trial, time_limit
from arena.errors import ArenaError, CompileError, NoActionError
from arena.play.summary import MANY_CUT
from arena.solving.enumeration import observation_keys
from arena.viewer.views import Renderer

GAMES, STEPS = 256, 200_000  # games and steps in all, for the checks of compiled rules
TRACE_BYTES = 1 << 28  # a game with large observations or masks is traced in fewer games
FEW_GAMES, FEW_STEPS = 16, 2000  # for the checks that are slower
INTERPRETED_WRITES = 2000  # numbers that one step of all the interpreted games may write
STUCK_SECONDS = 120.0  # for all the interpreted games
TRIAL_SECONDS, QUICK_TRIAL_SECONDS = 20.0, 2.0
SLOW_CHECKS = ("interpreted against compiled", "symmetries", "view", "CUDA", "speed")
SLOW_RATE = 50_000  # steps a second, below which a game gets a warning


def check_game(
    subject: str, game: AnyGame, *, quick: bool = False, against: AnyGame | None = None
) -> Iterator[Finding]:
    """Yield the finding of each check of a game.

    The first three must pass before the rest run, since compiled code would crash on their faults.
    With `quick`, the slow checks are skipped and the trial is shorter.
    """
    comparison: dict[str, Callable[[], str | None]] = (
        {f"against {against.spec.name}": partial(check_against, game, against)} if against else {}
    )
    if not isinstance(game, Game):
        for name, foreign_check in (_foreign_checks(game) | comparison).items():
            yield run_check(subject, name, foreign_check)
        return
    checks = _GameChecks(game, quick=quick)
    first = {"bounds": checks.bounds, "masks": checks.masks, "compiles": checks.compiles}
    for name, check in first.items():
        yield (finding := run_check(subject, name, check))
        if finding.status == "failed":
            return
    rest: dict[str, Callable[[], str | None]] = {
        **comparison,
        "interpreted against compiled": checks.agreement,
        "determinism": checks.determinism,
        "termination": checks.termination,
        "rewards": checks.rewards,
        "traits": checks.traits,
        "symmetries": checks.symmetries,
        "hidden information": partial(_check_leaks, game),
        "view": checks.view,
        "CUDA": checks.cuda,
        "speed": checks.speed,
    }
    for name, check in rest.items():
        skipped = quick and name in SLOW_CHECKS
        yield (
            Finding(subject, name, "skipped", QUICK) if skipped else run_check(subject, name, check)
        )


def _foreign_checks(game: ForeignGame) -> dict[str, Callable[[], str | None]]:
    """Return the checks of a game that is not compiled. A class can be checked in more ways."""
    checks: dict[str, Callable[[], str | None]] = {
        "determinism": partial(_check_determinism, game, FEW_GAMES)
    }
    if not game.derived:
        return checks
    return checks | {
        "termination": partial(_check_endings, game),
        "copies": partial(_check_copies, game),
        "hidden information": partial(_check_leaks, game),
        "speed": lambda: f"{steps_per_second(game, FEW_GAMES, seconds=0.2):,.0f} steps a second",
    }


def _check_endings(game: ForeignGame) -> str:
    """Play more games than a class's survey did, which also tries what was derived from it."""
    env, ended = make_env(game, FEW_GAMES), 0
    env.reset(1)
    for _ in range(min(game.spec.step_limit, FEW_STEPS // 2)):
        env.step(random_step(env))
        ended += int(env.terminated.any(axis=1).sum())
    if not ended:
        raise InconclusiveError("no random game came to an end", "warning")
    return f"{ended} random games ended"


def _check_copies(game: ForeignGame) -> None:
    """Check that a copy shows what its game does, and that playing on it leaves the game alone."""
    if not game.mirror:
        raise InconclusiveError("it cannot be searched")
    env, steps = make_env(game, FEW_GAMES), FEW_STEPS // FEW_GAMES
    undisturbed, slots = list(play_randomly(env, steps)), np.arange(FEW_GAMES)
    for step, traced in enumerate(play_randomly(env, steps)):
        copies = env.fork(slots, child_keys(step, slots))
        fault = first_difference([traced], undisturbed[step:], FEW_GAMES)
        same = np.array_equal(copies.masks[env.acting], env.masks[env.acting])
        require(
            same and not fault,
            f"After {step} steps, a copy is not independent of its game. Keep all of a game's "
            "state in the object's own fields, and none in its class or in globals.",
        )
        copies.step(traced.actions)


def _check_leaks(game: AnyGame) -> None:
    """Check that `resample` changes something, and nothing that the seat can see."""
    if not game.spec.hidden_information:
        raise InconclusiveError("none is declared")
    rules = game.mirror and game.mirror() if isinstance(game, ForeignGame) else game
    if not (rules and rules.resample):
        raise InconclusiveError("without `resample`, leaks cannot be found", "warning")
    env, changed, crowding = make_env(game, FEW_GAMES), False, game.spec.crowding
    for step, _ in enumerate(play_randomly(env, FEW_STEPS // FEW_GAMES)):
        slots, seats = (each[step % crowding :: crowding] for each in np.nonzero(env.acting))
        if not len(slots):
            break
        rows = np.arange(len(slots))
        resampled, kept = (env.fork(slots, child_keys(step, rows), to) for to in (seats, None))
        changed |= not np.array_equal(resampled.save()["states"], kept.save()["states"])
        for what in ("acting", "observations", "masks"):
            seen: Array = getattr(resampled, what)[rows, seats]
            require(
                np.array_equal(seen, getattr(env, what)[slots, seats]),
                f"After {step} steps, `resample` changes a seat's own {what}. Either that "
                "gives a secret away, or `resample` changes something that the seat knows.",
            )
    require(changed, "`resample` never changes anything, so a search would see the secrets.")


def compile_for_cuda(game: Game) -> list[str]:
    """Return the PTX of each of a game's kernels. It needs no GPU."""
    from arena.engine.cuda import to_ptx

    compiled = []

    class Compiling(CompiledEnvironment):
        def _run(self, kernel: Kernel, *arguments: Any) -> None:
            given = self.records, self._faults, *arguments
            compiled.append(to_ptx(linked(kernel.body, given), *flattened(given)))

    env = Compiling(game, 2)
    env.step(np.zeros(env.acting.shape, game.spec.actions.dtype))
    env.reset(0)
    env.restore(env.save())
    return compiled


def _check_determinism(game: AnyGame, games: int) -> None:
    """Check that the first two games are the same in a large batch as in a batch of two."""
    steps = FEW_STEPS // FEW_GAMES
    many, few = (list(play_randomly(make_env(game, n), steps)) for n in (games, 2))
    fault = first_difference(many, few, slots=2)
    require(
        not fault, f"The same seed gave different games: {fault}. Use only the game's own chance."
    )


class _GameChecks:
    """A method for each check of a compiled game. They share a trial and a trace of games."""

    def __init__(self, game: Game, *, quick: bool = False) -> None:
        self._game, self._spec, self._quick = game, game.spec, quick
        self._faults: dict[str, ArenaError] = {}  # that `bounds` met, by the check to report them
        step_bytes = len(game.spec.seats) * (
            game.spec.observation.itemsize + game.spec.actions.count
        )
        fitting = TRACE_BYTES * GAMES // (STEPS * step_bytes)
        self._traced = min(max(fitting, FEW_GAMES // game.spec.crowding, 2), GAMES)
        # As plain Python, one step of a crowd takes as long as a whole game of another kind.
        self._slow_steps = max(FEW_STEPS // FEW_GAMES // game.spec.crowding, 3)

    @cached_property
    def _trial(self) -> TrialGames:
        seconds = QUICK_TRIAL_SECONDS if self._quick else TRIAL_SECONDS
        return play_trial(self._game, GAMES, seconds, thorough=True)

    @cached_property
    def _trace(self) -> list[TraceStep]:
        return list(play_randomly(make_env(self._game, self._traced), STEPS // GAMES))

    def bounds(self) -> str:
        """Play games to their end with every index checked. The usual kernels check none."""
        try:
            played = self._trial
        except (CompileError, NoActionError) as error:
            check = "compiles" if isinstance(error, CompileError) else "masks"
            self._faults[check] = error
            raise InconclusiveError(f"see `{check}`") from error
        if played.unfinished:
            raise InconclusiveError(f"{played.unfinished} games had no time to end", "warning")
        return f"{len(played.cut)} games played to their end"

    def masks(self) -> None:
        """Report a missing mover or legal action, which the engine found during `bounds`."""
        if "compiles" in self._faults:
            raise InconclusiveError("see `compiles`")
        if fault := self._faults.get("masks"):
            raise fault

    def compiles(self) -> str:
        """Compile the rules and play random games."""
        if fault := self._faults.get("compiles"):
            raise fault
        return f"{sum(traced.over.sum() for traced in self._trace)} random games played"

    def agreement(self) -> None:
        """Check that interpreted and compiled rules play the same games."""
        # As plain Python, a step takes time in proportion to what it writes.
        written = self._spec.actions.count + len(self._spec.seats) * self._spec.features
        games = min(max(INTERPRETED_WRITES // written, 2), FEW_GAMES)
        compiled, env = self._trace, make_env(self._game, games, interpret=True)
        with time_limit(STUCK_SECONDS):
            fault = first_difference(play_randomly(env, self._slow_steps), compiled, games)
        require(not fault, f"{fault}. Look for an integer that overflows, or mixes with uint64.")

    def determinism(self) -> None:
        """Check that a copy of a game plays on alike, whatever is in its scratch space."""
        _check_determinism(self._game, self._traced)
        env = CompiledEnvironment(self._game, FEW_GAMES)
        twin = CompiledEnvironment(self._game, FEW_GAMES)
        env.reset(0)
        for _ in range(FEW_STEPS // FEW_GAMES):
            saved, actions = env.save(), random_step(env)
            twin.restore(saved)
            twin.observe_all()
            same = np.array_equal(twin.save()["states"], saved["states"])
            require(same, "`acts`, `legal` or `observe` changes the state. Only `step` may.")
            for name in self._game.scratch.names or ():
                twin.records["game"]["state"][name] = 1
            env.step(actions)
            twin.step(actions)
            fault = first_difference([record_step(env)], [record_step(twin)], FEW_GAMES)
            require(not fault, "A rule reads scratch space that it has not filled itself.")

    def termination(self) -> str:
        """Check that most games end by their rules, and not at the step limit."""
        if not len(cut := self._trial.cut):
            raise InconclusiveError("no game had time to end", "warning")
        require(
            not cut.all(),
            "Every game ran into `step_limit`. `step` must return True when one is over.",
        )
        detail = f"{cut.mean():.0%} of games reach the step limit"
        if cut.mean() >= MANY_CUT:
            raise InconclusiveError(
                f"{detail}, so they are cut short. Unless only random play takes that long, raise "
                f"`step_limit` from {self._spec.step_limit}",
                "warning",
            )
        return detail

    def rewards(self) -> None:
        """Check that the rewards are paid, are of the scores' size, and agree with the scores."""
        check_rewards(self._spec, self._trial)

    def traits(self) -> None:
        """Check the random games against what the spec declares."""
        spec, trace = self._spec, self._trace
        scores = np.concatenate([traced.outcomes[traced.over] for traced in trace])
        numbers = [
            scores,
            *(t.rewards for t in trace),
            *(spec.flatten(t.observations) for t in trace),
        ]
        require(
            all(np.isfinite(n).all() for n in numbers),
            "A score, reward or observation is not finite.",
        )
        inside = (spec.score_range[0] <= scores) & (scores <= spec.score_range[1])
        require(inside.all(), f"The scores {scores[~inside][:3]} are outside `score_range`.")
        least, greatest = spec.observation_range or (-np.inf, np.inf)
        for seen in (spec.flatten(t.observations[t.acting]) for t in trace):
            stray = seen[(seen < least) | (seen > greatest)][:3]
            require(not len(stray), f"The observed {stray} are outside `observation_range`.")
        balanced = np.allclose(scores.sum(axis=1), 0, atol=1e-4)
        require(balanced or not spec.zero_sum, "Scores do not add up to 0. Set zero_sum=False.")
        draws = any(traced.draws.any() for traced in trace)
        require(spec.chance or not draws, "The rules draw random numbers. Set chance=True.")
        together = any((traced.acting.sum(axis=1) > 1).any() for traced in trace)
        require(spec.simultaneous or not together, "Seats act at once. Set simultaneous=True.")
        hides = spec.hidden_information or not self._game.resample
        require(hides, "There is a `resample` rule. Set hidden_information=True.")
        if spec.perfect_recall and isinstance(spec.actions, Discrete):
            self._check_perfect_recall()

    def _check_perfect_recall(self) -> None:
        """Check that an observation always follows the same observation and action of its seat."""
        pasts = np.zeros((self._traced, len(self._spec.seats)), np.uint64)
        past_of = dict[int, int]()
        for traced in self._trace:
            if not len(seats := np.nonzero(acting := traced.acting)[1]):
                continue
            seen = observation_keys(traced.observations[acting], seats)
            for key, past in zip(seen.tolist(), pasts[acting].tolist(), strict=True):
                require(
                    past_of.setdefault(key, past) == past,
                    "A seat's observation forgets what it saw or did. Set perfect_recall=False.",
                )
            pasts[acting] = child_keys(seen, traced.actions[acting])

    def symmetries(self) -> str:
        """Check that mirrored actions give mirrored observations and masks, and the same scores."""
        spec, followed = self._spec, 0
        for number, symmetry in enumerate(spec.symmetries):
            twin, inverse = make_env(self._game, self._traced), np.argsort(symmetry.actions)
            twin.reset(0, numbers=np.arange(self._traced))
            for step, traced in enumerate(self._trace):
                acting = traced.acting
                image = spec.flatten(traced.observations[acting])[:, symmetry.features]
                same = (
                    np.array_equal(acting, twin.acting)
                    and np.allclose(image, spec.flatten(twin.observations[acting]), atol=1e-4)
                    and np.array_equal(
                        traced.masks[acting][:, symmetry.actions], twin.masks[acting]
                    )
                    and np.allclose(traced.outcomes[twin.over], twin.outcomes[twin.over], atol=1e-4)
                )
                if not same and (spec.chance or step == 0):
                    break  # the start or the dice are not mirrored, so the games may differ
                require(same, f"Symmetry {number} does not hold after {step} steps.")
                twin.step(inverse[traced.actions])
            else:
                followed += 1
        if not spec.symmetries:
            raise InconclusiveError("none are declared")
        detail = f"{followed} of {len(spec.symmetries)} could be followed from the start"
        if followed < len(spec.symmetries):
            raise InconclusiveError(detail, "warning")
        return detail

    def view(self) -> None:
        """Check that the view's picture and text change as a game goes on."""
        if not self._game.view:
            raise InconclusiveError("there is none, so its state is shown as text")
        env, renderer = make_env(self._game, 1), Renderer(self._game)
        shown = [
            (renderer.picture(env).tobytes(), renderer.text(env)) for _ in play_randomly(env, 60)
        ]
        for part, name in enumerate(("picture", "text")):
            require(len({each[part] for each in shown}) > 1, f"Its {name} never changes.")

    def cuda(self) -> str:
        """Compile the game's kernels for CUDA, and assemble them if `ptxas` is installed."""
        if not find_spec("numba_cuda"):
            raise InconclusiveError("numba-cuda is not installed")
        from arena.engine.cuda import assemble

        assembled = [assemble(ptx) for ptx in compile_for_cuda(self._game)]
        return "compiled and assembled" if all(assembled) else "compiled; there is no ptxas"

    def speed(self) -> str:
        """Measure random play, and warn if it is slow."""
        crowding = self._spec.crowding
        rate = steps_per_second(self._game, max(GAMES // crowding, 2), seconds=0.2)
        if rate < SLOW_RATE / crowding:
            raise InconclusiveError(f"only {rate:,.0f} steps a second", "warning")
        return f"{rate:,.0f} steps a second"
