"""The commands for the authors of plugins: `arena plugin new` and `arena plugin check`."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from arena.checks import targets
from arena.checks.findings import Finding
from arena.cli.output import json_option, print_json, say
from arena.plugins.suggestions import quoted
from arena.scaffold.templates import KINDS, write_plugin


@click.group()
def plugin() -> None:
    """Start a plugin, or check one."""


@plugin.command()
@click.argument("name")
@click.option(
    "--kind", type=click.Choice(KINDS, case_sensitive=False), default="game", show_default=True
)
@click.option("--out", metavar="DIR", type=click.Path(path_type=Path), help="[default: NAME]")
def new(name: str, kind: str, out: Path | None) -> None:
    """Write an installable package that already works, with a scenario and tests."""
    folder, registered = write_plugin(name, kind, out)
    path = quoted(folder.as_posix() if folder.is_absolute() else f"./{folder.as_posix()}")
    say(f"Wrote the {kind} '{registered}' to {folder}. Next:\n")
    say(f"  arena plugin check {path}\n  pip install -e {path}\n  arena league run {registered}")


@plugin.command()
@click.argument("target")
@click.option("--quick", is_flag=True, help="Leave out the slow checks, for use between edits.")
@click.option("--against", metavar="GAME", help="Play it beside this game, such as FILE.py:CLASS.")
@json_option
def check(target: str, quick: bool, against: str | None, as_json: bool) -> None:
    """Check all that a folder, a file or a registered name offers. A fault exits with 1."""
    findings: list[Finding] = []
    for finding in targets.check(target, quick=quick, against=against):
        if not as_json:
            if not findings or finding.subject != findings[-1].subject:
                say(finding.subject)
            detail = f": {finding.detail}".replace("\n", "\n" + " " * 10) * bool(finding.detail)
            say(f"  {finding.status:<8}{finding.check}{detail}")
        findings.append(finding)
    failed = sum(finding.status == "failed" for finding in findings)
    if as_json:
        print_json({"passed": not failed, "checks": [asdict(finding) for finding in findings]})
    else:
        say(f"\n{failed} of {len(findings)} checks failed." if failed else "\nNo check failed.")
    sys.exit(1 if failed else 0)
