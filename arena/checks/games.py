"""The checks of a compiled game."""

from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from arena.arrays import Array
from arena.checks.findings import Finding, NoVerdictError, attempt, demand, time_limit
from arena.checks.traces import Moment, differences, moment_of, play_randomly
from arena.contracts.game import AnyGame, Game
from arena.contracts.spec import Discrete
from arena.engine.bench import steps_per_second
from arena.engine.environment import CompiledEnvironment, make_env
from arena.engine.kernel import Kernel, flattened, linked
from arena.engine.rng import child_keys
from arena.engine.sampling import random_actions, sample_uniform
from arena.errors import ArenaError
from arena.solving.enumeration import view_keys
from arena.viewer.views import Renderer

GAMES, STEPS = 256, 200_000  # compiled
FEW_GAMES, FEW_STEPS = 16, 2000  # interpreted
PLAIN_NUMBERS = 2000  # written in one step of the interpreted games
STUCK_SECONDS = 10.0
SLOW = 50_000  # steps a second


def check_game(subject: str, game: AnyGame) -> Iterator[Finding]:
    """The first few must pass before the rest run: compiled code would crash on their faults."""
    if not isinstance(game, Game):
        yield attempt(subject, "determinism", lambda: _check_determinism(game, FEW_GAMES))
        return
    checks = _Checks(game)
    first = {"bounds": checks.bounds, "masks": checks.masks, "compiles": checks.compiles}
    for name, check in first.items():
        yield (finding := attempt(subject, name, check))
        if finding.status == "failed":
            return
    rest = {
        "interpreted against compiled": checks.agreement,
        "determinism": checks.determinism,
        "termination": checks.termination,
        "traits": checks.traits,
        "symmetries": checks.symmetries,
        "hidden information": checks.leaks,
        "view": checks.view,
        "CUDA": checks.cuda,
        "speed": checks.speed,
    }
    yield from (attempt(subject, name, check) for name, check in rest.items())


def compile_for_cuda(game: Game) -> list[str]:
    """The PTX of each of a game's kernels. It needs no GPU."""
    from arena.engine.cuda import to_ptx

    compiled = []

    class Compiling(CompiledEnvironment):
        def _run(self, kernel: Kernel, *arguments: Any) -> None:
            given = self.records, self._faults, *arguments
            compiled.append(to_ptx(linked(kernel.body, given), *flattened(given)))

    env = Compiling(game, 2)
    env.step(np.zeros(env.acting.shape, np.int64))
    env.reset(0)
    env.restore(env.save())
    return compiled


def _check_determinism(game: AnyGame, games: int) -> None:
    many, few = (
        list(play_randomly(make_env(game, size), FEW_STEPS // size)) for size in (games, 2)
    )
    fault = differences(many, few, slots=2)
    demand(not fault, f"The same seed gave different games: {fault}.")


class _Checks:
    def __init__(self, game: Game) -> None:
        self._game, self._spec = game, game.spec
        self._interpreted: list[Moment] = []
        self._fault: ArenaError | None = None
        # As plain Python, a step takes time in proportion to what it writes.
        written = game.spec.actions.count + len(game.spec.seats) * game.spec.features
        self._plain_games = min(max(PLAIN_NUMBERS // written, 2), FEW_GAMES)

    @cached_property
    def _played(self) -> list[Moment]:
        return list(play_randomly(make_env(self._game, GAMES), STEPS // GAMES))

    def bounds(self) -> None:
        """As plain Python, every index is checked. Compiled code checks none."""
        env = make_env(self._game, self._plain_games, interpret=True)
        moments = play_randomly(env, FEW_STEPS // FEW_GAMES)
        # The sampler is compiled first, so that this does not count as a rule's time.
        sample_uniform(Discrete(2), np.ones((2, 2), bool), np.zeros(2, np.uint64))
        try:
            while True:
                with time_limit(STUCK_SECONDS, "a rule seems to loop for ever"):
                    if not (moment := next(moments, None)):
                        return
                    self._interpreted.append(moment)
                    env.observe_all()
                    if self._game.global_state:
                        env.global_state(*np.nonzero(env.acting))
                    if self._game.resample and len(slots := np.flatnonzero(env.acting.any(axis=1))):
                        env.fork(slots, env.keys[slots], env.acting[slots].argmax(axis=1))
        except ArenaError as error:
            self._fault = error

    def masks(self) -> None:
        if self._fault:
            raise self._fault

    def compiles(self) -> str:
        return f"{sum(moment.over.sum() for moment in self._played)} random games played"

    def agreement(self) -> None:
        fault = differences(self._interpreted, self._played, self._plain_games)
        demand(not fault, f"{fault}. Look for an integer that overflows, or mixes with uint64.")

    def determinism(self) -> None:
        """A game must carry on alike from a copy of its state, whatever is in its scratch space."""
        _check_determinism(self._game, GAMES)
        env = CompiledEnvironment(self._game, FEW_GAMES)
        twin = CompiledEnvironment(self._game, FEW_GAMES)
        env.reset(0)
        for _ in range(FEW_STEPS // FEW_GAMES):
            saved, actions = env.save(), np.zeros(env.acting.shape, np.int64)
            twin.restore(saved)
            twin.observe_all()
            same = np.array_equal(twin.save()["states"], saved["states"])
            demand(same, "`acts`, `legal` or `observe` changes the state. Only `step` may.")
            for name in self._game.scratch.names or ():
                twin.records["game"]["state"][name] = 1
            actions[env.acting] = random_actions(env)
            env.step(actions)
            twin.step(actions)
            fault = differences([moment_of(env)], [moment_of(twin)], FEW_GAMES)
            demand(not fault, "A rule reads scratch space that it has not filled itself.")

    def termination(self) -> str:
        ended = sum((m.over & m.terminated.any(axis=1)).sum() for m in self._played)
        cut = sum(moment.truncated.any(axis=1).sum() for moment in self._played)
        if not ended + cut:
            raise NoVerdictError(f"no game ended within {len(self._played)} steps", "warning")
        demand(ended, "Every game ran into `step_limit`. `step` must return True when one is over.")
        return f"{cut / (ended + cut):.0%} of games reach the step limit"

    def traits(self) -> None:
        spec, played = self._spec, self._played
        scores = np.concatenate([moment.outcomes[moment.over] for moment in played])
        numbers = [
            scores,
            *(m.rewards for m in played),
            *(spec.flatten(m.observations) for m in played),
        ]
        demand(
            all(np.isfinite(n).all() for n in numbers),
            "A score, reward or observation is not finite.",
        )
        inside = (spec.score_range[0] <= scores) & (scores <= spec.score_range[1])
        demand(inside.all(), f"The scores {scores[~inside][:3]} are outside `score_range`.")
        balanced = np.allclose(scores.sum(axis=1), 0, atol=1e-4)
        demand(balanced or not spec.zero_sum, "Scores do not add up to 0. Set zero_sum=False.")
        draws = any(moment.draws.any() for moment in played)
        demand(spec.chance or not draws, "The rules draw random numbers. Set chance=True.")
        together = any((moment.acting.sum(axis=1) > 1).any() for moment in played)
        demand(spec.simultaneous or not together, "Seats act at once. Set simultaneous=True.")
        hides = spec.hidden_information or not self._game.resample
        demand(hides, "There is a `resample` rule. Set hidden_information=True.")
        if spec.perfect_recall:
            self._recall()

    def _recall(self) -> None:
        pasts, past_of = np.zeros((GAMES, len(self._spec.seats)), np.uint64), dict[int, int]()
        for moment in self._played:
            if not len(seats := np.nonzero(acting := moment.acting)[1]):
                continue
            seen = view_keys(moment.observations[acting], seats)
            for view, past in zip(seen.tolist(), pasts[acting].tolist(), strict=True):
                demand(
                    past_of.setdefault(view, past) == past,
                    "A seat's observation forgets what it saw or did. Set perfect_recall=False.",
                )
            pasts[acting] = child_keys(seen, moment.actions[acting])

    def symmetries(self) -> str:
        """The image of a game must be a game, with the images of its observations."""
        spec, followed = self._spec, 0
        for number, symmetry in enumerate(spec.symmetries):
            twin, opposite = make_env(self._game, GAMES), np.argsort(symmetry.actions)
            twin.reset(0, numbers=np.arange(GAMES))
            for step, moment in enumerate(self._played):
                acting = moment.acting
                image = spec.flatten(moment.observations[acting])[:, symmetry.features]
                same = (
                    np.array_equal(acting, twin.acting)
                    and np.allclose(image, spec.flatten(twin.observations[acting]), atol=1e-4)
                    and np.array_equal(
                        moment.masks[acting][:, symmetry.actions], twin.masks[acting]
                    )
                    and np.allclose(moment.outcomes[twin.over], twin.outcomes[twin.over], atol=1e-4)
                )
                if not same and (spec.chance or step == 0):
                    break  # the start or the dice are not mirrored, so there is no image to follow
                demand(same, f"Symmetry {number} does not hold after {step} steps.")
                twin.step(opposite[moment.actions])
            else:
                followed += 1
        if not spec.symmetries:
            raise NoVerdictError("none are declared")
        detail = f"{followed} of {len(spec.symmetries)} could be followed from the start"
        if followed < len(spec.symmetries):
            raise NoVerdictError(detail, "warning")
        return detail

    def leaks(self) -> None:
        """Whatever `resample` changes, the seat must not notice."""
        if not self._spec.hidden_information:
            raise NoVerdictError("none is declared")
        if not self._game.resample:
            raise NoVerdictError("without `resample`, leaks cannot be found", "warning")
        env, changed = make_env(self._game, FEW_GAMES), False
        for step, _ in enumerate(play_randomly(env, FEW_STEPS // FEW_GAMES)):
            if not len((places := np.nonzero(env.acting))[0]):
                break
            (slots, seats), rows = places, np.arange(len(places[0]))
            dealt = env.fork(slots, child_keys(step, rows), seats)
            changed |= not np.array_equal(dealt.save()["states"], env.save()["states"][slots])
            for what in ("acting", "observations", "masks"):
                seen: Array = getattr(dealt, what)[rows, seats]
                demand(
                    np.array_equal(seen, getattr(env, what)[slots, seats]),
                    f"After {step} steps, `resample` changes a seat's own {what}. Either that "
                    "gives a secret away, or `resample` changes something that the seat knows.",
                )
        demand(changed, "`resample` never changes anything, so a search would see the secrets.")

    def view(self) -> None:
        if not self._game.view:
            raise NoVerdictError("there is none, so its state is shown as text")
        env, renderer = make_env(self._game, 1), Renderer(self._game)
        shown = [
            (renderer.picture(env).tobytes(), renderer.text(env)) for _ in play_randomly(env, 60)
        ]
        for part, name in enumerate(("picture", "text")):
            demand(len({each[part] for each in shown}) > 1, f"Its {name} never changes.")

    def cuda(self) -> str:
        if not find_spec("numba_cuda"):
            raise NoVerdictError("numba-cuda is not installed")
        from arena.engine.cuda import assemble

        assembled = [assemble(ptx) for ptx in compile_for_cuda(self._game)]
        return "compiled and assembled" if all(assembled) else "compiled; there is no ptxas"

    def speed(self) -> str:
        rate = steps_per_second(self._game, GAMES, 0.2)
        if rate < SLOW:
            raise NoVerdictError(f"only {rate:,.0f} steps a second", "warning")
        return f"{rate:,.0f} steps a second"
