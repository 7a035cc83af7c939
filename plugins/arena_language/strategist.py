"""Strategist (Light et al., 2024): a model proposes evaluators, and a tournament keeps the best."""

import json
from collections.abc import Callable, Iterator, Mapping
from itertools import combinations
from statistics import fmean
from typing import Any

import click

from arena import AnyGame, ArenaError, load_game, match
from arena_language.chat import Chat, rules_of
from arena_language.evaluator import FUNCTIONS, Evaluator

KEPT = 4  # formulas that stay in the tournament


def prompt_for(game: AnyGame, table: Mapping[str, float], refused: Mapping[str, str]) -> str:
    """Return the request for a new formula, with how the others have done."""
    return "\n".join(
        [
            rules_of(game),
            "A player makes the move after which a formula is highest. A formula has numbers, "
            f"+ - * / **, {', '.join(FUNCTIONS)} and: {', '.join(game.spec.reward_terms)}.",
            *(
                f"`{formula}` scores {score:.2f} against the others."
                for formula, score in table.items()
            ),
            *(f"`{formula}` was dropped. {why}" for formula, why in list(refused.items())[-KEPT:]),
            "Propose a better formula. Write it alone on your last line.",
        ]
    )


def improve(
    game: AnyGame, propose: Callable[[str], str], *, rounds: int, games: int, seed: int
) -> Iterator[dict[str, Any]]:
    """Yield each round's `proposal`, any `fault` of it, and the `table` of the formulas kept."""
    if game.spec.teams != 2:
        raise ArenaError(f"The strategist needs a game of two teams, not {game.spec.teams}.")
    players, table, refused = {"0": Evaluator(game)}, {"0": 0.5}, dict[str, str]()
    scores: dict[tuple[str, str], float] = {}
    for _ in range(rounds):
        lines = propose(prompt_for(game, table, refused)).replace("`", "").strip().splitlines()
        formula, fault = "".join(lines[-1:]).strip(), None
        try:
            players[formula] = Evaluator(game, formula=formula)
        except ArenaError as error:
            refused[formula] = fault = str(error)
        else:
            field = list(dict.fromkeys([*table, formula]))
            for pair in combinations(field, 2):
                if pair not in scores:
                    played = match(game, [players[each] for each in pair], games=games, seed=seed)
                    scores[pair], scores[pair[::-1]] = (each.score for each in played.players)
            means = {a: fmean([scores[a, b] for b in field if b != a] or [0.5]) for a in field}
            ranked = sorted(means, key=means.__getitem__, reverse=True)
            table = {each: means[each] for each in ranked[:KEPT]}
            refused |= dict.fromkeys(ranked[KEPT:], "It played worse.")
        yield {"proposal": formula, "fault": fault, "table": table}


@click.command()
@click.argument("game")
@click.option("--url", default="", help="Of the model's chat API.")
@click.option("--model", default="", help="Its name there.")
@click.option("--formula", "given", multiple=True, help="Propose these, instead of asking a model.")
@click.option(
    "--rounds", type=click.IntRange(1), default=10, show_default=True, help="Of the model."
)
@click.option("--games", default=400, show_default=True, help="For each pair of formulas.")
@click.option("--seed", default=0, show_default=True, help="The same seed plays the same games.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def strategist(
    game: str,
    url: str,
    model: str,
    given: tuple[str, ...],
    rounds: int,
    games: int,
    seed: int,
    as_json: bool,
) -> None:
    """Let a model improve a formula over GAME's reward terms, for the player `evaluator`."""
    script, chat = iter(given), None if given else Chat(url, model, calls=rounds)

    def propose(prompt: str) -> str:
        return chat.reply([{"role": "user", "content": prompt}]) if chat else next(script)

    history = []
    for each in improve(
        load_game(game), propose, rounds=len(given) or rounds, games=games, seed=seed
    ):
        history.append(each)
        score = each["table"].get(each["proposal"])
        verdict = f"scores {score:.3f}" if score is not None else each["fault"] or "plays worse"
        click.echo(f"{each['proposal']!r:.80}: {json.dumps(verdict)[1:-1]}", err=True)
    best = next(iter(history[-1]["table"]))
    report = json.dumps({"best": best, "rounds": history}, indent=2)
    click.echo(report if as_json else f"The best is the player: evaluator,formula={best!r}")
