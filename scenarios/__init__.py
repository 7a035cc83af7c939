"""The shipped scenarios. A file's first line is its summary."""

from pathlib import Path

from arena import Register, hookimpl

__all__: list[str] = []


@hookimpl
def register_scenarios(register: Register) -> None:
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        summary = path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
        register(path.stem, path, summary)
