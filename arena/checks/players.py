"""The checks of bots, agents and matchmakers."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from arena.checks.diagnostics import diagnostic_games
from arena.checks.findings import Finding, NoVerdictError, attempt, demand
from arena.contracts.game import AnyGame
from arena.contracts.league import LeagueView, Matchmaker, Member
from arena.contracts.learner import Agent, Learner
from arena.contracts.policy import Policy
from arena.engine.cpu import using_threads
from arena.errors import ArenaError, explain
from arena.formats.packing import pack, unpack
from arena.play.lineups import Uniform, check_lineups, rotations
from arena.play.match import play_series
from arena.play.results import Result
from arena.play.training import LiveContext
from arena.plugins.loading import build_policy
from arena.plugins.options import check_options

GAMES = 24
SPELL, MOST_STEPS, MOST_SECONDS, WANTED = 8192, 1 << 19, 120, 0.9


def check_opponent(subject: str, factory: Any, games: Iterable[AnyGame]) -> Iterator[Finding]:
    """On the first of these games that it accepts."""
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
    def play(policy: Policy, seed: int, batch: int) -> list[Result]:
        players = {"player": policy, "random": Uniform(game.spec.actions)}
        lineups = rotations(game.spec, list(players))
        return play_series(game, players, [lineups], GAMES, seed, batch=batch)

    def legal() -> None:
        play(make(), 1, GAMES)

    def forgets() -> None:
        used = make()
        play(used, 2, GAMES)
        demand(
            play(used, 1, 5) == play(make(), 1, GAMES),
            "Its play depends on earlier games, or on the batch. Keep what it remembers in "
            "`Request.memory`, and take all randomness from `Request.key`.",
        )

    yield (finding := attempt(subject, "legal actions", legal))
    if finding.status == "passed":
        yield attempt(subject, "memory cleared between games", forgets)


def check_agent(subject: str, factory: Any) -> Iterator[Finding]:
    """With its default settings."""
    games = diagnostic_games()
    game = games["a delayed reward"]

    def agent() -> Agent:
        made = factory(**check_options(subject, factory, {}))
        demand(isinstance(made, Agent), "An agent must be an arena.Agent.")
        return made  # type: ignore[no-any-return]

    def frozen(learner: Learner, game: AnyGame) -> Policy:
        return build_policy(subject, agent().player(_stored(learner.weights())), {}, game)

    def restores() -> None:
        learner, twin = agent().learner(game, 0), agent().learner(game, 1)
        unfinished = _train(game, learner, 0)
        weights, before = learner.weights(), pack("check", learner.weights())
        twin.restore(_stored(learner.save()))
        for each in (learner, twin):
            _train(game, each, 1, _stored(unfinished))
        demand(pack("check", weights) == before, "Training changed an earlier copy of its weights.")
        demand(
            pack("check", learner.weights()) == pack("check", twin.weights()),
            "A restored learner trains differently. `save` must hold all of its state, and all "
            "randomness must come from `Context.seed`.",
        )

    def learns(game: AnyGame) -> str:
        learner, unfinished, score, began = agent().learner(game, 0), None, 0.0, time.monotonic()
        for spell in range(MOST_STEPS // SPELL):
            unfinished = _train(game, learner, spell, unfinished)
            players = {"learner": frozen(learner, game), "random": Uniform(game.spec.actions)}
            results = play_series(game, players, [[("learner", "random")]], 200, seed=0)
            if (score := sum(r.games for r in results if r.scores[0] > 0) / 200) >= WANTED:
                return f"wins {score:.0%} after {spell + 1} spells"
            if time.monotonic() - began > MOST_SECONDS:
                raise NoVerdictError(f"wins only {score:.0%} after {MOST_SECONDS} s", "warning")
        raise ArenaError(f"It wins {score:.0%} of games that it could always win.")

    yield from _check_play(subject, game, lambda: frozen(agent().learner(game, 0), game))
    yield attempt(subject, "save and restore", restores)
    for ability, each in games.items():
        yield attempt(subject, f"learns from {ability}", partial(learns, each))


def _train(game: AnyGame, learner: Learner, seed: int, unfinished: Any = None) -> Any:
    lineups = dict.fromkeys(rotations(game.spec, ["learner", "random"]), 1.0)
    rival = {"random": Uniform(game.spec.actions)}
    spell = LiveContext(
        game, "learner", learner, rival, lineups, steps=SPELL, seed=seed, unfinished=unfinished
    )
    with using_threads(1):
        learner.train(spell)
    return spell.unfinished()


def _stored(data: Any) -> Any:
    return unpack("check", pack("check", data), "What it saved")


def check_matchmaker(subject: str, factory: Any) -> Iterator[Finding]:
    """In a league that has just begun, and in older ones where it wins or loses everything."""
    main, spec = Member(name="main", kind="main"), diagnostic_games()["an instant reward"].spec
    pool = tuple(Member(name=f"main-{age}", kind="main", parent="main") for age in range(3))

    def lineups() -> None:
        made = factory(**check_options(subject, factory, {}))
        demand(isinstance(made, Matchmaker), "A matchmaker must be an arena.Matchmaker.")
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

    yield attempt(subject, "lineups", lineups)
