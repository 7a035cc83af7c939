"""The checks of bots, agents, matchmakers and teachers."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from arena.checks.diagnostics import diagnostic_games
from arena.checks.findings import QUICK, Finding, InconclusiveError, require, run_check
from arena.contracts.game import AnyGame
from arena.contracts.league import LeagueView, Matchmaker, Member
from arena.contracts.learner import Agent, Learner
from arena.contracts.policy import Policy
from arena.contracts.teacher import Lesson, Teacher
from arena.engine.cpu import using_threads
from arena.errors import ArenaError, explain
from arena.formats.packing import pack, unpack
from arena.play.classroom import checked_tasks
from arena.play.lineups import Uniform, check_lineups, rotations
from arena.play.match import play_series
from arena.play.results import Result
from arena.play.training import LiveContext
from arena.plugins.loading import build_policy
from arena.plugins.options import check_options

GAMES = 24
# An agent is trained in short jobs, until it reaches the win rate or runs out of steps or time.
JOB_STEPS, MAX_STEPS, MAX_SECONDS, TARGET_WIN_RATE = 8192, 1 << 19, 120, 0.9


def check_opponent(subject: str, factory: Any, games: Iterable[AnyGame]) -> Iterator[Finding]:
    """Check a bot on the first of these games that it accepts."""
    refusal = ""
    for game in games:
        make = partial(build_policy, subject, factory, {}, game)
        try:
            make()
        except Exception as error:
            refusal = refusal or explain(error)
        else:
            yield from _check_play(f"{subject} at {game.spec.name}", game, make)
            return
    yield Finding(subject, "loads", "failed", f"It plays no game that was tried. {refusal}")


def _check_play(subject: str, game: AnyGame, make: Callable[[], Policy]) -> Iterator[Finding]:
    """Check that a policy plays legally, and the same whatever it played before."""

    def play(policy: Policy, seed: int, batch: int) -> list[Result]:
        players = {"player": policy, "random": Uniform(game.spec.actions)}
        lineups = rotations(game.spec, list(players))
        return play_series(game, players, [lineups], GAMES, seed, batch=batch)

    def legal() -> None:
        play(make(), seed=1, batch=GAMES)

    def clears_memory() -> None:
        used = make()
        play(used, seed=2, batch=GAMES)
        require(
            play(used, seed=1, batch=5) == play(make(), seed=1, batch=GAMES),
            "Its play depends on earlier games, or on the batch. Keep what it remembers in "
            "`Request.memory`, and take all randomness from `Request.key`.",
        )

    yield (finding := run_check(subject, "legal actions", legal))
    if finding.status == "passed":
        yield run_check(subject, "memory cleared between games", clears_memory)


def check_agent(subject: str, factory: Any, *, quick: bool = False) -> Iterator[Finding]:
    """Check an agent with its default settings: its play, its checkpoints and its learning."""
    games = diagnostic_games()
    game = games["a delayed reward"]

    def agent() -> Agent:
        made = factory(**check_options(subject, factory, {}))
        require(isinstance(made, Agent), "An agent must be an arena.Agent.")
        return made  # type: ignore[no-any-return]

    def frozen(learner: Learner, game: AnyGame) -> Policy:
        return build_policy(subject, agent().player(_round_trip(learner.weights())), {}, game)

    def restores() -> None:
        learner, twin = agent().learner(game, 0), agent().learner(game, 1)
        unfinished = _train(game, learner, 0)
        weights, before = learner.weights(), pack("check", learner.weights())
        twin.restore(_round_trip(learner.save()))
        for each in (learner, twin):
            _train(game, each, 1, _round_trip(unfinished))
        require(
            pack("check", weights) == before, "Training changed an earlier copy of its weights."
        )
        require(
            pack("check", learner.weights()) == pack("check", twin.weights()),
            "A restored learner trains differently. `save` must hold all of its state, and all "
            "randomness must come from `Context.seed`.",
        )

    def learns(game: AnyGame) -> str:
        learner, unfinished, score, began = agent().learner(game, 0), None, 0.0, time.monotonic()
        for job in range(MAX_STEPS // JOB_STEPS):
            unfinished = _train(game, learner, job, unfinished)
            players = {"learner": frozen(learner, game), "random": Uniform(game.spec.actions)}
            results = play_series(game, players, [[("learner", "random")]], 200, seed=0)
            if (score := sum(r.games for r in results if r.scores[0] > 0) / 200) >= TARGET_WIN_RATE:
                return f"wins {score:.0%} after {job + 1} training jobs"
            if time.monotonic() - began > MAX_SECONDS:
                raise InconclusiveError(f"wins only {score:.0%} after {MAX_SECONDS} s", "warning")
        raise ArenaError(f"It wins {score:.0%} of games that it could always win.")

    yield from _check_play(subject, game, lambda: frozen(agent().learner(game, 0), game))
    yield run_check(subject, "save and restore", restores)
    for ability, each in games.items():
        name = f"learns from {ability}"
        yield (
            Finding(subject, name, "skipped", QUICK)
            if quick
            else run_check(subject, name, partial(learns, each))
        )


def _train(game: AnyGame, learner: Learner, seed: int, unfinished: Any = None) -> Any:
    """Train for one job against random play, and return the games left unfinished."""
    lineups = dict.fromkeys(rotations(game.spec, ["learner", "random"]), 1.0)
    rival = {"random": Uniform(game.spec.actions)}
    context = LiveContext(
        game, "learner", learner, rival, lineups, steps=JOB_STEPS, seed=seed, unfinished=unfinished
    )
    with using_threads(1):
        learner.train(context)
    return context.unfinished()


def _round_trip(data: Any) -> Any:
    """Return data as it would be after being written to a file and read back."""
    return unpack("check", pack("check", data), "What it saved")


def check_matchmaker(subject: str, factory: Any) -> Iterator[Finding]:
    """Check a matchmaker's lineups in a new league, and in ones where it wins or loses it all."""
    main, spec = Member(name="main", kind="main"), diagnostic_games()["an instant reward"].spec
    pool = tuple(Member(name=f"main-{age}", kind="main", parent="main") for age in range(3))

    def lineups() -> None:
        made = factory(**check_options(subject, factory, {}))
        require(isinstance(made, Matchmaker), "A matchmaker must be an arena.Matchmaker.")
        for targets, score in (((), 0.5), (pool, 0.0), (pool, 0.5), (pool, 1.0)):
            mixtures = {spec.roles[0]: {targets[-1]: 1.0}} if targets else {}
            view = LeagueView(
                spec=spec,
                learner=main,
                members=(main, *targets),
                targets=targets,
                scores={member.name: score for member in targets},
                equilibrium={"nash": mixtures, "alpha_rank": mixtures}.__getitem__,
            )
            check_lineups(view, made.lineups(view), subject)

    yield run_check(subject, "lineups", lineups)


def check_teacher(subject: str, factory: Any) -> Iterator[Finding]:
    """Check a teacher's tasks for a made-up pupil, and that it keeps no state of its own."""
    rounds, count = 6, 4096

    def play(tasks: Any, games: int, untrained: bool) -> Any:
        return (tasks[:, :1] < (0.1 if untrained else 0.5)) * np.linspace(0.5, 1, games)

    def taught(*, resuming: bool) -> Any:
        teacher, memory = None, dict[str, Any]()
        for turn in range(rounds):
            if resuming or not teacher:
                teacher = factory(**check_options(subject, factory, {}))
                memory = _round_trip(memory)
                require(isinstance(teacher, Teacher), "A teacher must be an arena.Teacher.")
            lesson = Lesson(
                ordered=np.array([True, True, False]),
                memory=memory,
                generator=np.random.default_rng(turn),
                progress=turn / rounds,
                play=play,
            )
            tasks = checked_tasks(teacher, lesson, count)
            teacher.observe(lesson, tasks, play(tasks, 1, False)[:, 0], tasks[:, 1])
        return tasks

    def resumes() -> None:
        require(
            np.array_equal(taught(resuming=False), taught(resuming=True)),
            "It chose other tasks after a resume. Keep all state in `lesson.memory`, and draw only "
            "from `lesson.generator`.",
        )

    yield run_check(subject, "tasks, and resuming", resumes)
