"""The hooks that a plugin may implement. Built-in plugins use the same ones."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import pluggy

if TYPE_CHECKING:
    from arena.contracts.league import LeagueEvent

PROJECT = "arena"  # also the entry-point group
API_VERSION = 1  # a plugin may say which is the oldest that it needs, as `ARENA_API = 1`

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


class Register(Protocol):
    """The function that a registration hook calls for each thing that it offers."""

    def __call__(self, name: str, target: Any, summary: str = "") -> None:
        """Offer `target` under `name`. A `module:attribute` string is imported when needed."""


@hookspec
def register_environments(register: Register) -> None:
    """Register games: factories `(*, options...) -> Game`."""


@hookspec
def register_agents(register: Register) -> None:
    """Register training methods: `Agent` classes."""


@hookspec
def register_networks(register: Register) -> None:
    """Register networks for the built-in agents: factories `(spec, outputs) -> torch.nn.Module`."""


@hookspec
def register_opponents(register: Register) -> None:
    """Register fixed bots: factories `(game, *, options...) -> Policy`."""


@hookspec
def register_matchmakers(register: Register) -> None:
    """Register `Matchmaker` classes."""


@hookspec
def register_teachers(register: Register) -> None:
    """Register `Teacher` classes."""


@hookspec
def register_scenarios(register: Register) -> None:
    """Register scenarios: the `Path` of a TOML file."""


@hookspec
def register_commands(register: Register) -> None:
    """Register subcommands of `arena`: click commands."""


@hookspec(firstresult=True)
def resolve_name(kind: str, name: str) -> Any:
    """Return what would have been registered under a name, or None to let others try.

    `kind` is "environment", "opponent", "agent" or "matchmaker". Later releases may add others.
    """


@hookspec
def on_league_event(event: "LeagueEvent") -> None:
    """Observe a league after it has committed a round."""


# These are private. They let the core load classes and functions, and show and guard runs, of which
# it knows nothing.


@hookspec(firstresult=True)
def _factory_of(cls: type) -> Any:
    """Return the factory of the game that a plain class is."""


@hookspec(firstresult=True)
def _player_of(player: Any) -> Any:
    """Return the factory of the policy that a plain function or a torch module is."""


@hookspec(firstresult=True)
def _playlist_of(name: str) -> Any:
    """Return the games to show, if the name is that of a run."""


@hookspec(firstresult=True)
def _ladder_of(name: str, game: Any) -> Any:
    """Return a player's ladder of difficulty, if it is a member of a run."""


@hookspec(firstresult=True)
def _progress_of(name: str) -> Any:
    """Return a run's table and curves as plain data, if the name is that of a run."""


@hookspec(firstresult=True)
def _rating_of(name: str) -> float | None:
    """Return the Elo of a player, if it is a member of a run."""


@hookspec(firstresult=True)
def _run_that_owns(path: Path) -> Path | None:
    """Return the folder of a run, if the absolute path is that of one of its own files."""


@hookspec(firstresult=True)
def _how_to_load(kind: str, name: str, words: Sequence[str]) -> str | None:
    """Say how to load an unknown name, if a command's words name a run that knows its plugin."""
