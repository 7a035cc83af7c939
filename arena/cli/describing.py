"""`arena info`."""

import inspect
import textwrap
from typing import Any

import click

from arena.cli.catalogue import LISTED, summary_of
from arena.cli.output import console, json_option, print_json, say, table
from arena.contracts.game import AnyGame, action_names
from arena.errors import ArenaError, suggest
from arena.formats.files import read_text
from arena.formats.snapshot import identify
from arena.plugins.loading import load_game
from arena.plugins.options import parameters, split_options
from arena.plugins.registry import NOUNS, Entry, registry

TRAITS = ("zero_sum", "simultaneous", "hidden_information", "perfect_recall", "chance")


@click.command()
@click.argument("name")
@json_option
def info(name: str, as_json: bool) -> None:
    """Describe all that is registered as NAME: its options, a game's spec, a scenario's text."""
    bare, options = split_options(name)
    entries = [entry for kind in LISTED if (entry := registry().entry(kind, bare))]
    if not entries and (factory := registry().hook.resolve_name(kind="environment", name=bare)):
        entries = [Entry("environment", bare, factory, "a game that a plugin opens", "")]
    if not entries:
        names = {known for kind in LISTED for known in registry().entries[kind]}
        raise ArenaError(f"Nothing is called '{bare}'. {suggest(bare, names)}")
    described = {entry.kind: _describe(entry, options) for entry in entries}
    if as_json:
        print_json(described)
        return
    for place, (kind, facts) in enumerate(described.items()):
        say("\n" * bool(place) + f"{facts['name']} ({NOUNS[kind]}): {facts['summary']}\n")
        say(facts["description"].rstrip())
        if "spec" in facts:
            say("")
            console().print(
                table(
                    ["spec", ""],
                    [(k, textwrap.shorten(str(v), 300)) for k, v in facts["spec"].items()],
                    left=2,
                )
            )
        if facts.get("options"):
            say("")
            console().print(table(["option", "default"], facts["options"].items(), left=2))


def _describe(entry: Entry, options: dict[str, str]) -> dict[str, Any]:
    target = entry.load()
    if entry.kind == "scenario":
        return summary_of(entry) | {"description": read_text(target, 1 << 20)}
    facts = summary_of(entry) | {
        "description": inspect.getdoc(target) or "",
        "options": {
            name: "(required)" if parameter.default is parameter.empty else parameter.default
            for name, parameter in parameters(target).items()
        },
    }
    if entry.kind == "environment":
        facts["spec"] = _describe_game(load_game(entry.name, **options))
    return facts


def _describe_game(game: AnyGame) -> dict[str, Any]:
    spec = game.spec
    return identify(spec) | {
        "action_names": list(action_names(game, 0)) if game.action_names else [],
        "seats": len(spec.seats),
        "teams": spec.teams,
        "step_limit": spec.step_limit,
        "score_range": list(spec.score_range),
        "traits": [trait for trait in TRAITS if getattr(spec, trait)],
        "symmetries": len(spec.symmetries),
        "roles": list(spec.roles),
        "reward_terms": list(spec.reward_terms),
    }
