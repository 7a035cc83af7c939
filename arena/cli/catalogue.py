"""`arena list` and `arena info`."""

import inspect
from typing import Any

import click

from arena.api import load_game
from arena.cli.output import console, json_option, print_json, say, table
from arena.contracts.game import AnyGame
from arena.errors import ArenaError, suggest
from arena.formats.files import read_text
from arena.formats.snapshot import identify
from arena.plugins.options import parameters, split_options
from arena.plugins.registry import KINDS, NOUNS, Entry, registry

LISTED = tuple(kind for kind in KINDS if kind != "command")
TRAITS = ("zero_sum", "simultaneous", "hidden_information", "perfect_recall", "chance")


@click.command("list")
@click.argument("kind", required=False)
@click.option("--strict", is_flag=True, help="Fail if any plugin cannot be loaded.")
@json_option
def list_(kind: str | None, strict: bool, as_json: bool) -> None:
    """List environments (games), agents, opponents, matchmakers and scenarios, or one KIND."""
    found = registry()
    listing = {
        f"{each}s": [_summary(entry) for _, entry in sorted(found.entries[each].items())]
        for each in ([_kind_named(kind)] if kind else LISTED)
    }
    if as_json:
        print_json(listing | {"failures": found.failures})
    else:
        rows = [
            [heading if place == 0 else "", entry["name"], entry["summary"]]
            for heading, entries in listing.items()
            for place, entry in enumerate(entries)
        ]
        console().print(table(["kind", "name", "summary"], rows, left=3))
        for plugin, cause in found.failures.items():
            say(f"Plugin '{plugin}' failed to load: {cause}", stderr=True)
    if strict and found.failures:
        raise ArenaError(f"Mend or remove the broken plugins: {', '.join(found.failures)}.")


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
            console().print(table(["spec", ""], facts["spec"].items(), left=2))
        if facts.get("options"):
            say("")
            console().print(table(["option", "default"], facts["options"].items(), left=2))


def _kind_named(word: str) -> str:
    spellings = {f"{name}s": kind for kind in KINDS for name in (kind, NOUNS[kind])}
    if kind := spellings.get(word.lower().removesuffix("s") + "s"):
        return kind
    raise ArenaError(f"There is no kind '{word}'. {suggest(word, spellings)}")


def _summary(entry: Entry) -> dict[str, Any]:
    return {"name": entry.name, "summary": entry.summary, "plugin": entry.plugin}


def _describe(entry: Entry, options: dict[str, str]) -> dict[str, Any]:
    target = entry.load()
    if entry.kind == "scenario":
        return _summary(entry) | {"description": read_text(target, 1 << 20)}
    facts = _summary(entry) | {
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
        "action_names": list(game.action_names),
        "seats": len(spec.seats),
        "teams": spec.teams,
        "step_limit": spec.step_limit,
        "score_range": list(spec.score_range),
        "traits": [trait for trait in TRAITS if getattr(spec, trait)],
        "symmetries": len(spec.symmetries),
    }
