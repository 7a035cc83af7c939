"""`arena list`."""

from typing import Any

import click

from arena.cli.output import console, json_option, print_json, say, table
from arena.errors import ArenaError, suggest
from arena.plugins.registry import KINDS, NOUNS, Entry, registry

LISTED = tuple(kind for kind in KINDS if kind != "command")


@click.command("list")
@click.argument("kind", required=False)
@click.option("--strict", is_flag=True, help="Fail if any plugin cannot be loaded.")
@json_option
def list_(kind: str | None, strict: bool, as_json: bool) -> None:
    """List environments (games), agents, opponents, matchmakers and scenarios, or one KIND."""
    found = registry()
    listing = {
        f"{each}s": [summary_of(entry) for _, entry in sorted(found.entries[each].items())]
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


def _kind_named(word: str) -> str:
    spellings = {f"{name}s": kind for kind in KINDS for name in (kind, NOUNS[kind])}
    if kind := spellings.get(word.lower().removesuffix("s") + "s"):
        return kind
    raise ArenaError(f"There is no kind '{word}'. {suggest(word, spellings)}")


def summary_of(entry: Entry) -> dict[str, Any]:
    """What is known of an entry without loading it."""
    return {"name": entry.name, "summary": entry.summary, "plugin": entry.plugin}
