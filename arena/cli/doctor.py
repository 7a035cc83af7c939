"""`arena doctor`."""

from typing import Any

import click

from arena.checks.doctor import examine
from arena.cli.output import console, json_option, print_json, say, table


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Show plugins, versions, threads, GPU, display and cache, and name any problem."""
    facts = examine()
    if as_json:
        print_json(facts)
        return
    problems = facts.pop("problems")
    console().print(table(["", "found"], [(k, _words(v)) for k, v in facts.items()], left=2))
    say("\n" + "\n".join(problems or ["No problems found."]))


def _words(fact: Any) -> str:
    if isinstance(fact, dict):
        return ", ".join(f"{key.replace('_', ' ')} {_words(value)}" for key, value in fact.items())
    if isinstance(fact, list):
        return ", ".join(fact) or "none"
    if isinstance(fact, bool):
        return "yes" if fact else "no"
    return "none" if fact is None else str(fact)
