"""The commands that describe what is installed: `arena list`, `arena info` and `arena doctor`.

`arena list` must start quickly, so whatever needs NumPy is imported where it is used.
"""

import inspect
import textwrap
from typing import TYPE_CHECKING, Any

import click

from arena.aliases import with_both_names
from arena.cli.output import console, json_option, print_json, say, table
from arena.errors import ArenaError, suggest
from arena.plugins.registry import KINDS, NOUNS, Entry, registry

if TYPE_CHECKING:
    from arena.contracts.game import AnyGame

LISTED_KINDS = tuple(kind for kind in KINDS if kind != "command")
TRAITS = ("zero_sum", "simultaneous", "hidden_information", "perfect_recall", "chance")


@click.command("list")
@click.argument("kind", required=False)
@click.option("--strict", is_flag=True, help="Fail if any plugin cannot be loaded.")
@json_option
def list_(kind: str | None, strict: bool, as_json: bool) -> None:
    """List games, agents, networks, players, matchmakers, teachers and scenarios, or one KIND."""
    installed = registry()
    listing = {
        f"{each}s": [_summary(entry) for _, entry in sorted(installed.entries[each].items())]
        for each in ([_parse_kind(kind)] if kind else LISTED_KINDS)
    }
    if as_json:
        print_json(listing | {"failures": installed.failures})
    else:
        rows = [
            [heading if index == 0 else "", entry["name"], entry["summary"]]
            for heading, entries in listing.items()
            for index, entry in enumerate(entries)
        ]
        console().print(table(["kind", "name", "summary"], rows, left=3))
        for plugin, cause in installed.failures.items():
            say(f"Plugin '{plugin}' failed to load: {cause}", stderr=True)
    if strict and installed.failures:
        raise ArenaError(f"Fix or remove the broken plugins: {', '.join(installed.failures)}.")


def _parse_kind(word: str) -> str:
    """Return the kind that a word names, in the singular or the plural."""
    kind_of = {f"{name}s": kind for kind in KINDS for name in (kind, NOUNS[kind])}
    if kind := kind_of.get(word.lower().removesuffix("s") + "s"):
        return kind
    raise ArenaError(f"There is no kind '{word}'. {suggest(word, kind_of)}")


def _summary(entry: Entry) -> dict[str, Any]:
    """Return what is known of an entry without loading it."""
    return {"name": entry.name, "summary": entry.summary, "plugin": entry.plugin}


@click.command()
@click.argument("name")
@json_option
def info(name: str, as_json: bool) -> None:
    """Describe all that is registered as NAME: its options, a game's spec, a scenario's text."""
    from arena.plugins.options import split_options

    bare, options = split_options(name)
    entries = [entry for kind in LISTED_KINDS if (entry := registry().entry(kind, bare))]
    if not entries and (factory := registry().hook.resolve_name(kind="environment", name=bare)):
        entries = [Entry("environment", bare, factory, "a game that a plugin opens", "")]
    if not entries:
        names = {known for kind in LISTED_KINDS for known in registry().entries[kind]}
        raise ArenaError(f"Nothing is called '{bare}'. {suggest(bare, names)}")
    described = {entry.kind: _describe(entry, options) for entry in entries}
    if as_json:
        if agent := described.get("agent"):  # scripts may read a setting by its old name
            agent["options"] = with_both_names(agent["name"], agent["options"])
        print_json(described)
        return
    for index, (kind, details) in enumerate(described.items()):
        say("\n" * bool(index) + f"{details['name']} ({NOUNS[kind]}): {details['summary']}\n")
        say(details["description"].rstrip())
        if "spec" in details:
            rows = [(k, textwrap.shorten(str(v), 300)) for k, v in details["spec"].items()]
            say("")
            console().print(table(["spec", ""], rows, left=2))
        for subject, lines in details.get("derived", {}).items():
            say(f"\nDerived {subject}:")
            say("\n".join(textwrap.fill(f"  {x}", 100, subsequent_indent="    ") for x in lines))
        if details.get("options"):
            say("")
            console().print(table(["option", "default"], details["options"].items(), left=2))


def _describe(entry: Entry, options: dict[str, str]) -> dict[str, Any]:
    """Load an entry, and return its summary, description, options and, for a game, its spec."""
    from arena.formats.files import read_text
    from arena.plugins.loading import load_game
    from arena.plugins.options import parameters

    target = entry.load()
    if entry.kind == "scenario":
        return _summary(entry) | {"description": read_text(target, 1 << 20)}
    details = _summary(entry) | {
        "description": inspect.getdoc(target) or "",
        "options": {
            name: "(required)" if parameter.default is parameter.empty else parameter.default
            for name, parameter in parameters(target).items()
        },
    }
    if entry.kind == "environment":
        game = load_game(entry.name, **options)
        details["spec"] = _describe_spec(game)
        if derived := getattr(game, "derived", None):
            details["derived"] = derived
    return details


def _describe_spec(game: "AnyGame") -> dict[str, Any]:
    from arena.contracts.game import action_names
    from arena.formats.snapshot import identify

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


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Show plugins, versions, threads, GPU, display and cache, and name any problem."""
    from arena.checks.installation import check_installation

    report = check_installation()
    if as_json:
        print_json(report)
        return
    problems = report.pop("problems")
    console().print(table(["", "found"], [(k, _as_text(v)) for k, v in report.items()], left=2))
    say("\n" + "\n".join(problems or ["No problems found."]))


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key.replace('_', ' ')} {_as_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ", ".join(value) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else str(value)
