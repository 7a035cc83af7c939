"""The root command. Its subcommands come from plugins, and are imported only when run."""

import io
import sys
from pathlib import Path
from typing import Any

import click

from arena.cli.interrupts import exiting_if_stuck
from arena.cli.output import logging_to_stderr, printable, say
from arena.errors import ArenaError, UnknownNameError, suggest
from arena.garbage import collect_rarely
from arena.plugins.registry import registry

EXIT_USAGE, EXIT_INTERRUPTED = 2, 130


class RootGroup(click.Group):
    """Finds its subcommands in the registry, and turns each `ArenaError` into one message."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        collect_rarely()
        if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe lacks most letters
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(registry().entries["command"])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if entry := registry().entry("command", cmd_name):
            command: click.Command = entry.load()
            return command
        hint = suggest(cmd_name, self.list_commands(ctx))
        raise click.UsageError(printable(f"There is no command '{cmd_name}'. {hint}"), ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        commands = registry().entries["command"]
        with formatter.section("Commands"):
            formatter.write_dl([(name, commands[name].summary) for name in sorted(commands)])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # People add these two flags to the end of a command that has just failed, so they are
        # moved to the front.
        end = args.index("--") if "--" in args else len(args)
        ordered = sorted(args[:end], key=lambda word: word not in ("--debug", "--interpret"))
        rest = super().parse_args(ctx, ordered + args[end:])
        ctx.meta["command"] = (ordered + args[end:])[-len(rest) - 1 :]  # without the root's flags
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        ctx.with_resource(logging_to_stderr())
        ctx.with_resource(exiting_if_stuck(EXIT_INTERRUPTED))
        if ctx.params["interpret"]:
            from arena.engine.kernel import interpreting_rules  # NumPy is slow to import

            ctx.with_resource(interpreting_rules())
        try:
            for path in ctx.params["plugin"]:
                registry().add_file(path)
            return super().invoke(ctx)
        except ArenaError as error:
            if ctx.params["debug"]:
                raise
            failure = click.ClickException(
                printable(_how_to_load(error, ctx.meta["command"]) or str(error))
            )
            failure.exit_code = EXIT_USAGE  # type: ignore[misc]
            raise failure from error
        except KeyboardInterrupt:
            say("Stopped.", stderr=True)
            sys.exit(EXIT_INTERRUPTED)


def _how_to_load(error: BaseException | None, words: list[str]) -> str | None:
    """If an unknown name caused the error, say what the runs in the command know of its plugin."""
    while error and not isinstance(error, UnknownNameError):
        error = error.__cause__
    if not isinstance(error, UnknownNameError):
        return None
    message: str | None = registry().hook._how_to_load(
        kind=error.kind, name=error.name, words=words
    )
    return message


@click.group("arena", cls=RootGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--plugin",
    multiple=True,
    metavar="FILE.py",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Load an unpackaged plugin. May be repeated.",
)
@click.option("--debug", is_flag=True, help="Show the traceback of an error.")
@click.option("--interpret", is_flag=True, help="Run rules as plain Python, for a debugger.")
@click.version_option(package_name="arena-league")
def main(plugin: tuple[Path, ...], debug: bool, interpret: bool) -> None:
    """Train self-play leagues on compiled games, and rate the players."""
