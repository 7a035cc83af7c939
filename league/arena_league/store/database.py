"""The SQLite file of a run. A round is one transaction: it is there whole or not at all."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from arena import ArenaError
from arena.formats.packing import check_version
from arena.play.results import Result
from arena_league.jobs import RolloutStats
from arena_league.leaderboard import Standings
from arena_league.rating.results import EvaluationResults
from arena_league.state import LeagueState, LearnerState, MemberState, PolicyRef

VERSION = 1

# Lineups, scores, returns, players, roles and the `data` columns are JSON.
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
    """Each call opens its own connection, so that readers hold the writer up only briefly."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def create(self, plugins: Mapping[str, str]) -> None:
        """Lay the tables out if they are missing, and note the plugins that the run needs."""
        with transaction(self._path, VERSION, create=True) as tables:
            for statement in () if tables.version else SCHEMA:
                tables.execute(statement)
            tables.put("facts", [("plugins", json.dumps(plugins))])

    def fact(self, key: str) -> Any:
        """The run's `standings` or `plugins`, or None if it has not got that far."""
        if not self._path.exists():
            return None
        with transaction(self._path, VERSION) as tables:
            facts = dict(tables.rows("facts")) if tables.version else {}
            return json.loads(facts[key]) if key in facts else None

    def members(self) -> dict[str, MemberState]:
        """By name, oldest first."""
        with transaction(self._path, VERSION) as tables:
            return _members(tables.rows("members", "ORDER BY place"))

    def load(self) -> LeagueState:
        """The league after its last committed round."""
        state = LeagueState()
        with transaction(self._path, VERSION) as tables:
            tables.check()
            for row in tables.rows("rounds", "ORDER BY round DESC LIMIT 1"):
                state.round, state.steps, state.seconds, state.minutes_spent, _ = row
            state.members = _members(tables.rows("members", "ORDER BY place"))
            for name, text in tables.rows("learners", "ORDER BY name"):
                data = json.loads(text)
                carried = {label: PolicyRef(**player) for label, player in data["carried"].items()}
                state.learners[name] = LearnerState(**data | {"carried": carried})
            steps = tables.rows("lineage", "ORDER BY rowid")
            state.lineage = [json.loads(text) for _, text in steps]
            state.ledger = EvaluationResults(
                [_result(*row) for row in tables.rows("evaluation_games")]
            )
        return state

    def history(self) -> tuple[list[Any], list[Any], list[tuple[int, str, Result]]]:
        """Rows of rounds (round, steps, seconds, exploitability), figures and training games."""
        with transaction(self._path, VERSION) as tables:
            rounds = tables.rows("rounds", "ORDER BY round")
            figures, games = tables.rows("figures"), tables.rows("training_games")
            return (
                [(*row[:3], row[4]) for row in rounds],
                [(number, learner, json.loads(data)) for number, learner, _, data in figures],
                [(number, learner, _result(*rest)) for number, learner, *rest in games],
            )

    def commit(
        self,
        state: LeagueState,
        standings: Standings,
        played: Mapping[str, RolloutStats],
        stale: int,
    ) -> None:
        """Store a finished round. Training games of the rounds up to `stale` are dropped."""
        summary = {key: value for key, value in standings.to_json().items() if key != "folder"}
        now, ledger = state.round, state.ledger
        totals = now, state.steps, state.seconds, state.minutes_spent, standings.exploitability
        with transaction(self._path, VERSION) as tables:
            tables.put("facts", [("standings", json.dumps(summary))])
            tables.put("rounds", [totals])
            tables.put(
                "lineage", [(now, json.dumps(s)) for s in state.lineage if s["round"] == now]
            )
            retired = {
                place for (place,) in tables.execute("SELECT place FROM members WHERE retired")
            }
            changed = (
                (place, *_member(entry))
                for place, entry in enumerate(state.members.values())
                if entry.round == now or (entry.retired and place not in retired)
            )
            tables.put("members", changed)
            tables.put("learners", [(n, json.dumps(asdict(t))) for n, t in state.learners.items()])
            for name, output in played.items():
                tables.put("figures", [(now, name, output.steps, json.dumps(output.figures))])
                tables.put("training_games", [(now, name, *_columns(r)) for r in output.results])
            tables.execute("DELETE FROM training_games WHERE round <= ?", stale)
            for lineup in sorted(ledger.changed):
                tables.execute("DELETE FROM evaluation_games WHERE lineup = ?", json.dumps(lineup))
            tables.put("evaluation_games", [(*_columns(r), r.distinct) for r in ledger.changes()])
        ledger.changed.clear()


def _member(e: MemberState) -> tuple[Any, ...]:
    player, roles = json.dumps(asdict(e.player)), json.dumps(e.roles)
    return e.name, e.kind, e.parent, e.round, player, e.rated, roles, e.retired


def _members(rows: list[Any]) -> dict[str, MemberState]:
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


def _columns(result: Result) -> tuple[Any, ...]:
    return *map(json.dumps, (result.lineup, result.scores, result.returns)), result.games


def _result(
    lineup: str, scores: str, returns: str, games: int, distinct: int | None = None
) -> Result:
    return Result(
        lineup=tuple(json.loads(lineup)),
        scores=tuple(json.loads(scores)),
        returns=tuple(json.loads(returns)),
        games=games,
        distinct=distinct,
    )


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
