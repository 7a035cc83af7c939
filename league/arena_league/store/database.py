"""The SQLite database of a run. A round is one transaction, so it is there whole or not at all.

Every row has a checksum, since SQLite by itself notices damage only to its structure.
"""

import json
import re
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any

from arena import ArenaError
from arena.formats.packing import check_version
from arena.play.results import Result
from arena_league.jobs import RolloutStats
from arena_league.leaderboard import Standings
from arena_league.rating.results import EvaluationResults
from arena_league.state import Exploit, LeagueState, LearnerState, MemberState, PolicyRef

VERSION = 1

# Lineups, scores, returns, players, roles and the `data` columns are JSON. The names of tables and
# columns are stored: `facts` holds metadata, `figures` metrics, and `place` a member's index.
# The `returns` of evaluation games are followed by their `squares`, if those are known.
SCHEMA = (
    "CREATE TABLE facts (key TEXT PRIMARY KEY, data TEXT, crc)",
    """CREATE TABLE rounds (
        round INTEGER PRIMARY KEY, steps INTEGER, seconds REAL, minutes_spent REAL,
        exploitability REAL, crc)""",
    """CREATE TABLE members (
        place INTEGER PRIMARY KEY, name TEXT, kind TEXT, parent TEXT, round INTEGER, player TEXT,
        rated INTEGER, roles TEXT, retired INTEGER, crc)""",
    "CREATE TABLE lineage (round INTEGER, data TEXT, crc)",
    "CREATE TABLE learners (name TEXT PRIMARY KEY, data TEXT, crc)",
    "CREATE TABLE figures (round INTEGER, learner TEXT, steps INTEGER, data TEXT, crc)",
    """CREATE TABLE training_games (
        round INTEGER, learner TEXT, lineup TEXT, scores TEXT, returns TEXT, games INTEGER, crc)""",
    "CREATE INDEX training_games_by_round ON training_games (round)",
    """CREATE TABLE evaluation_games (
        lineup TEXT, scores TEXT, returns TEXT, games INTEGER, distinct_games INTEGER, crc,
        PRIMARY KEY (lineup, scores)) WITHOUT ROWID""",
    f"PRAGMA user_version = {VERSION}",
)


class Database:
    """Reads and writes a league's state.

    Each call opens its own connection, so that readers hold the writer up only briefly.
    """

    def __init__(self, path: Path) -> None:
        self._path = path

    def create(self, plugins: Mapping[str, str], files: Mapping[str, str]) -> None:
        """Create the tables if they are missing, and record the run's plugins and their files."""
        with transaction(self._path, VERSION, create=True) as tables:
            for statement in () if tables.version else SCHEMA:
                tables.execute(statement)
            tables.put(
                "facts", [("plugins", json.dumps(plugins)), ("plugin_files", json.dumps(files))]
            )

    def metadata(self, key: str) -> Any:
        """Return the run's `standings`, `plugins`, `plugin_files` or `missing`, if it has them."""
        if not self._path.exists():
            return None
        with transaction(self._path, VERSION) as tables:
            facts = dict(tables.rows("facts")) if tables.version else {}
            return json.loads(facts[key]) if key in facts else None

    def members(self) -> dict[str, MemberState]:
        """Return the members by name, oldest first."""
        with transaction(self._path, VERSION) as tables:
            return _read_members(tables.rows("members", "ORDER BY place"))

    def load(self) -> LeagueState:
        """Return the league after its last committed round."""
        state = LeagueState()
        with transaction(self._path, VERSION) as tables:
            tables.check()
            for row in tables.rows("rounds", "ORDER BY round DESC LIMIT 1"):
                state.round, state.steps, state.seconds, state.minutes_spent, _ = row
            state.members = _read_members(tables.rows("members", "ORDER BY place"))
            facts = dict(tables.rows("facts"))
            state.missing = set(json.loads(facts.get("missing", "[]")))
            state.exploits = [Exploit(**each) for each in json.loads(facts.get("exploits", "[]"))]
            for name, text in tables.rows("learners", "ORDER BY name"):
                data = json.loads(text)
                carried = {label: PolicyRef(**player) for label, player in data["carried"].items()}
                state.learners[name] = LearnerState(**data | {"carried": carried})
            steps = tables.rows("lineage", "ORDER BY rowid")
            state.lineage = [json.loads(text) for _, text in steps]
            state.evaluation = EvaluationResults(
                [_read_result(*row) for row in tables.rows("evaluation_games")]
            )
        return state

    def history(self) -> tuple[list[Any], list[Any], list[tuple[int, str, Result]]]:
        """Return the rows of the rounds, of the metrics, and of the training games.

        They are (round, steps, seconds, exploitability), (round, learner, metrics) and (round,
        learner, result).
        """
        with transaction(self._path, VERSION) as tables:
            rounds = tables.rows("rounds", "ORDER BY round")
            metrics, games = tables.rows("figures"), tables.rows("training_games")
            return (
                [(*row[:3], row[4]) for row in rounds],
                [(number, learner, json.loads(data)) for number, learner, _, data in metrics],
                [(number, learner, _read_result(*rest)) for number, learner, *rest in games],
            )

    def commit(
        self,
        state: LeagueState,
        standings: Standings,
        stats: Mapping[str, RolloutStats],
        *,
        expired: int,
        earlier: Mapping[int, Mapping[str, RolloutStats]] | None = None,
    ) -> None:
        """Store a finished round, and drop the training games of the rounds up to `expired`.

        `earlier` has the statistics of rounds that were played without being stored.
        """
        summary = {key: value for key, value in standings.to_json().items() if key != "folder"}
        now, evaluation = state.round, state.evaluation
        totals = now, state.steps, state.seconds, state.minutes_spent, standings.exploitability
        with transaction(self._path, VERSION) as tables:
            tables.put("facts", [("standings", json.dumps(summary))])
            tables.put("facts", [("missing", json.dumps(sorted(state.missing)))])
            tables.put("facts", [("exploits", json.dumps(list(map(vars, state.exploits))))])
            tables.put("rounds", [totals])
            tables.put(
                "lineage", [(now, json.dumps(s)) for s in state.lineage if s["round"] == now]
            )
            retired = dict(tables.execute("SELECT place, retired FROM members").fetchall())
            changed = (
                (index, *_member_row(member))
                for index, member in enumerate(state.members.values())
                if member.round == now or member.retired != retired.get(index)
            )
            tables.put("members", changed)
            tables.put("learners", [(n, json.dumps(asdict(t))) for n, t in state.learners.items()])
            for number, by_learner in {**(earlier or {}), now: stats}.items():
                for name, own in by_learner.items():
                    games = [(number, name, *_result_columns(result)) for result in own.results]
                    tables.put("figures", [(number, name, own.steps, json.dumps(own.metrics))])
                    tables.put("training_games", games)
            tables.execute("DELETE FROM training_games WHERE round <= ?", expired)
            for lineup in sorted(evaluation.changed):
                tables.execute("DELETE FROM evaluation_games WHERE lineup = ?", json.dumps(lineup))
            tables.put(
                "evaluation_games",
                [
                    (*_result_columns(r, r.squares), r.distinct)
                    for r in evaluation.changed_results()
                ],
            )
        evaluation.changed.clear()


def _member_row(m: MemberState) -> tuple[Any, ...]:
    player, roles = json.dumps(asdict(m.player)), json.dumps(m.roles)
    return m.name, m.kind, m.parent, m.round, player, m.rated, roles, m.retired


def _read_members(rows: list[Any]) -> dict[str, MemberState]:
    return {
        name: MemberState(
            name=name,
            kind=kind,
            parent=parent,
            roles=tuple(json.loads(roles)),
            round=round_,
            player=PolicyRef(**json.loads(player)),
            rated=bool(rated),
            retired=bool(retired),
        )
        for _, name, kind, parent, round_, player, rated, roles, retired in rows
    }


def _result_columns(result: Result, squares: tuple[float, ...] = ()) -> tuple[Any, ...]:
    return *map(json.dumps, (result.lineup, result.scores, result.returns + squares)), result.games


def _read_result(
    lineup: str, scores: str, returns: str, games: int, distinct: int | None = None
) -> Result:
    names, sums = tuple(json.loads(lineup)), tuple(json.loads(returns))
    return Result(
        lineup=names,
        scores=tuple(json.loads(scores)),
        returns=sums[: len(names)],
        squares=sums[len(names) :],
        games=games,
        distinct=distinct,
    )


class Transaction:
    """An open transaction. It writes and checks each row's last column, `crc`, and hides it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.version: int = self.execute("PRAGMA user_version").fetchone()[0]  # 0: no tables yet

    def execute(self, statement: str, *values: Any) -> sqlite3.Cursor:
        """Execute a statement. Use `put` and `rows` instead to write or read whole rows."""
        return self._connection.execute(statement, values)

    def put(self, table: str, rows: Iterable[Sequence[Any]]) -> None:
        """Write rows with their checksums. A row replaces any other that has its key."""
        if with_checksums := [(*row, _checksum(row)) for row in rows]:
            placeholders = ", ".join("?" * len(with_checksums[0]))
            self._connection.executemany(
                f"REPLACE INTO {table} VALUES ({placeholders})", with_checksums
            )

    def rows(self, table: str, clause: str = "") -> list[Any]:
        """Return a table's rows, after checking each one's checksum."""
        found = self.execute(f"SELECT * FROM {table} {clause}").fetchall()
        if any(_checksum(row[:-1]) != row[-1] for row in found):
            raise ValueError("wrong checksum")
        return [row[:-1] for row in found]

    def check(self) -> None:
        """Check the structure of the whole file."""
        if self.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise ValueError("broken structure")


def address_of(path: PurePath) -> str:
    """Return a file's URI. SQLite refuses a host there, so a Windows share goes in the path."""
    return re.sub(r"^file://(?!/)", "file:////", path.as_uri())


@contextmanager
def transaction(path: Path, newest: int, *, create: bool = False) -> Iterator[Transaction]:
    """Open a transaction on a file whose format is at most `newest`. Any error names the file."""
    # Readers ask to write too: after a crash, whoever comes first rolls the journal back.
    address = f"{address_of(path.absolute())}?mode={'rwc' if create else 'rw'}"
    try:
        connection = sqlite3.connect(address, timeout=60, uri=True, isolation_level=None)
        with closing(connection), connection:
            # Deleting the journal is what commits, and only EXTRA syncs that.
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("PRAGMA fullfsync = ON")  # macOS: flush the drive's cache too
            connection.execute("BEGIN")
            check_version((tables := Transaction(connection)).version, newest, str(path))
            yield tables
    except sqlite3.Error as error:
        raise ArenaError(f"Cannot use {path}: {error}.") from error
    except (LookupError, TypeError, ValueError) as error:
        raise ArenaError(f"{path} is damaged. Restore it from a copy.") from error


def _checksum(row: Sequence[Any]) -> int:
    """Return a row's CRC. Numbers count as floats: SQLite may change a type, or a zero's sign."""
    values = [value + 0.0 if isinstance(value, int | float) else value for value in row]
    return zlib.crc32(json.dumps(values).encode())
