"""Writing a trained player as a WebAssembly module with its wrapper, or as a page."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arena.contracts.game import AnyGame, compiled
from arena.engine.trial import check_on_first_use
from arena.errors import ArenaError, naming
from arena.formats.snapshot import Snapshot
from arena.formats.writing import write_atomically
from arena.play.difficulty import LEVELS
from arena.play.variants import variant_for
from arena.plugins.loading import build_policy, calibrated
from arena.plugins.registry import registry
from arena.web.module import build_module
from arena.web.page import offline_page, static

ONLY_LEVEL = "agent"


def export_for_web(
    name: str, snapshot: Snapshot, options: Mapping[str, Any], game: AnyGame, path: Path
) -> None:
    """Write the file that the path's suffix asks for. A run without options gets its levels."""
    rules = compiled(game, "WebAssembly")
    check_on_first_use(rules := variant_for(snapshot, rules) or rules)
    wrapper, is_page = path.with_suffix(".mjs"), path.suffix.lower() == ".html"
    if not is_page:
        _check_wrapper(wrapper)
    wanted: dict[str, dict[str, Any]] = {ONLY_LEVEL: dict(options)}
    if not options and registry().hook._progress_of(name=name):
        wanted = {level: {"level": level} for level in LEVELS}
    levels = {
        level: build_policy(name, snapshot, calibrated(name, snapshot, own, rules), rules)
        for level, own in wanted.items()
    }
    with naming(f"Exporting '{name}'"):
        module = build_module(rules, levels)
    if is_page:
        write_atomically(path, offline_page(rules, module, list(wanted)).encode(errors="replace"))
    else:
        write_atomically(path, module)
        write_atomically(wrapper, static("agent.mjs").encode())


def _check_wrapper(path: Path) -> None:
    """Refuse to replace a script of the user's, whose name they did not give."""
    first_line = static("agent.mjs").partition("\n")[0].encode()
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(first_line)):
        raise ArenaError(f"Its wrapper would overwrite {path}. Choose another name.")
