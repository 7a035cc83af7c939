"""Stages of a curriculum: the game that each is played on, and when a learner has passed it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from arena import AnyGame, ArenaError, Game, Spec, load_game
from arena.contracts.game import RULES, compiled
from arena.engine.linker import Linked
from arena.formats.snapshot import outline
from arena.play.results import Result
from arena.plugins.options import normal_key, split_options
from arena_league.rating.comparisons import compare, name_and_role
from arena_league.scenario.model import Stage


def tuned(game: AnyGame, written: str, options: Mapping[str, Any]) -> AnyGame:
    """The game, which is `written` so, with other values of tunable options. Nothing recompiles."""
    if not options:
        return game
    game, (name, own) = compiled(game, "A curriculum's `options`"), split_options(written)
    other = load_game(
        name, **{normal_key(key): value for key, value in own.items()} | dict(options)
    )
    assert isinstance(other, Game)
    if _machinery(other) != _machinery(game):
        raise ArenaError(
            f"one of {sorted(options)} changes the game's rules, so it is not tunable."
        )
    return replace(game, tunables=other.tunables)


def _machinery(game: Game) -> object:
    """All that kernels, networks and ratings depend on."""
    rules = [Linked(rule).fingerprint for part in RULES if (rule := getattr(game, part))]
    return rules, game.state, outline(game.spec)


def has_passed(
    stage: Stage, rounds: int, name: str, results: Sequence[Result], spec: Spec, points: str
) -> bool:
    """By the learner's training games of its last round, the `rounds`-th in this stage."""
    earned = games = 0.0
    for first, second, share, count, *_ in compare(results, spec, points):
        sides = [name_and_role(each)[0] == name for each in (first, second)]
        if sides[0] != sides[1]:
            earned, games = earned + count * (share if sides[0] else 1 - share), games + count
    seats = sum(result.games * result.lineup.count(name) for result in results)
    returns = sum(
        total for r in results for n, total in zip(r.lineup, r.returns, strict=True) if n == name
    )
    return (
        (stage.score is not None and games > 0 and earned / games >= stage.score)
        or (stage.mean_return is not None and seats > 0 and returns / seats >= stage.mean_return)
        or (stage.max_rounds is not None and rounds >= stage.max_rounds)
    )
