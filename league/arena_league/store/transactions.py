"""SQLite, with a checksum on every row. By itself it notices damage only to its structure."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from arena import ArenaError
from arena.formats.packing import check_version


class Tables:
    """Within one transaction. Each table's last column is its `crc`, which callers never see."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.version: int = self.execute("PRAGMA user_version").fetchone()[0]  # 0: no tables yet

    def execute(self, statement: str, *values: Any) -> sqlite3.Cursor:
        """Anything but reading or writing whole rows."""
        return self._connection.execute(statement, values)

    def put(self, table: str, rows: Iterable[Sequence[Any]]) -> None:
        """A row replaces any that has its key."""
        if sealed := [(*row, _checksum(row)) for row in rows]:
            marks = ", ".join("?" * len(sealed[0]))
            self._connection.executemany(f"REPLACE INTO {table} VALUES ({marks})", sealed)

    def rows(self, table: str, clause: str = "") -> list[Any]:
        """Each is checked."""
        found = self.execute(f"SELECT * FROM {table} {clause}").fetchall()
        if any(_checksum(row[:-1]) != row[-1] for row in found):
            raise ValueError("wrong checksum")
        return [row[:-1] for row in found]

    def check(self) -> None:
        """The structure of the whole file."""
        if self.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise ValueError("broken structure")


@contextmanager
def transaction(path: Path, newest: int, *, create: bool = False) -> Iterator[Tables]:
    """On a file whose format is at most the `newest`. Whatever goes wrong names the file."""
    # Readers ask to write too: after a crash, whoever comes first rolls the journal back.
    address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        connection = sqlite3.connect(address, timeout=60, uri=True, isolation_level=None)
        with closing(connection), connection:
            connection.execute("BEGIN")
            check_version((tables := Tables(connection)).version, newest, str(path))
            yield tables
    except sqlite3.Error as error:
        raise ArenaError(f"Cannot use {path}: {error}.") from error
    except (LookupError, TypeError, ValueError) as error:
        raise ArenaError(f"{path} is damaged. Restore it from a copy.") from error


def _checksum(row: Sequence[Any]) -> int:
    """SQLite may give a number back as another type, and drops the sign of a zero."""
    values = [value + 0.0 if isinstance(value, int | float) else value for value in row]
    return zlib.crc32(json.dumps(values).encode())
