"""The SQLite file of a run. A round is one transaction: it is there whole or not at all."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from arena import ArenaError
from arena.formats.packing import check_version
from arena.play.results import Result
from arena_league.jobs import Played
from arena_league.rating.ledger import Ledger
from arena_league.state import Entry, LeagueState, Player, Trainee
from arena_league.table import Standings

VERSION = 1

# Lineups, scores, returns, players, roles and the `data` columns are JSON.
SCHEMA = f"""
BEGIN;
CREATE TABLE facts (key TEXT PRIMARY KEY, data TEXT);
CREATE TABLE rounds (
    round INTEGER PRIMARY KEY, steps INTEGER, seconds REAL, minutes_spent REAL,
    exploitability REAL);
CREATE TABLE members (
    name TEXT UNIQUE, kind TEXT, parent TEXT, round INTEGER, player TEXT, rated INTEGER,
    roles TEXT, retired INTEGER);
CREATE TABLE lineage (round INTEGER, data TEXT);
CREATE TABLE learners (name TEXT PRIMARY KEY, data TEXT);
CREATE TABLE figures (round INTEGER, learner TEXT, steps INTEGER, data TEXT);
CREATE TABLE training_games (
    round INTEGER, learner TEXT, lineup TEXT, scores TEXT, returns TEXT, games INTEGER);
CREATE INDEX training_games_by_round ON training_games (round);
CREATE TABLE evaluation_games (
    lineup TEXT, scores TEXT, returns TEXT, games INTEGER, distinct_games INTEGER,
    PRIMARY KEY (lineup, scores));
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Database:
    """Each call opens its own connection, so that readers hold the writer up only briefly."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def create(self, plugins: Mapping[str, str]) -> None:
        """Lay the tables out if they are missing, and note the plugins that the run needs."""
        with self._connect("rwc") as (connection, version):
            if version == 0:
                connection.executescript(SCHEMA)
                connection.execute("BEGIN")
            connection.execute("REPLACE INTO facts VALUES ('plugins', ?)", [json.dumps(plugins)])

    def fact(self, key: str) -> Any:
        """The run's `standings` or `plugins`, or None if it has not got that far."""
        if not self._path.exists():
            return None
        with self._connect() as (connection, version):
            query = "SELECT data FROM facts WHERE key = ?"
            row = connection.execute(query, [key]).fetchone() if version else None
            return json.loads(row[0]) if row else None

    def load(self) -> LeagueState:
        """The league after its last committed round."""
        state = LeagueState()
        with self._connect() as (connection, _):
            for row in connection.execute("SELECT * FROM rounds ORDER BY round DESC LIMIT 1"):
                state.round, state.steps, state.seconds, state.minutes_spent, _ = row
            for row in connection.execute("SELECT * FROM members ORDER BY rowid"):
                name, kind, parent, round_, player, rated, roles, retired = row
                state.members[name] = Entry(
                    name=name,
                    kind=kind,
                    parent=parent,
                    roles=tuple(json.loads(roles)),
                    round=round_,
                    player=Player(**json.loads(player)),
                    rated=bool(rated),
                    retired=bool(retired),
                )
            for name, text in connection.execute("SELECT * FROM learners"):
                data = json.loads(text)
                carried = {label: Player(**player) for label, player in data["carried"].items()}
                state.trainees[name] = Trainee(**data | {"carried": carried})
            steps = connection.execute("SELECT data FROM lineage ORDER BY rowid")
            state.lineage = [json.loads(text) for (text,) in steps]
            rows = connection.execute("SELECT * FROM evaluation_games")
            state.ledger = Ledger([_result(*row) for row in rows])
        return state

    def history(self) -> tuple[list[Any], list[Any], list[tuple[int, str, Result]]]:
        """Rows of rounds (round, steps, seconds, exploitability), figures and training games."""
        with self._connect() as (connection, _):
            run = connection.execute
            rounds = run("SELECT round, steps, seconds, exploitability FROM rounds ORDER BY round")
            figures = run("SELECT round, learner, data FROM figures")
            games = run("SELECT * FROM training_games")
            return (
                rounds.fetchall(),
                [(number, learner, json.loads(data)) for number, learner, data in figures],
                [(number, learner, _result(*rest)) for number, learner, *rest in games],
            )

    def commit(
        self, state: LeagueState, standings: Standings, played: Mapping[str, Played], stale: int
    ) -> None:
        """Store a finished round. Training games of the rounds up to `stale` are dropped."""
        summary = {key: value for key, value in standings.to_json().items() if key != "folder"}
        with self._connect() as (connection, _):
            run, many = connection.execute, connection.executemany
            run("REPLACE INTO facts VALUES ('standings', ?)", [json.dumps(summary)])
            totals = state.round, state.steps, state.seconds, state.minutes_spent
            run("INSERT INTO rounds VALUES (?, ?, ?, ?, ?)", [*totals, standings.exploitability])
            new = [json.dumps(step) for step in state.lineage if step["round"] == state.round]
            many("INSERT INTO lineage VALUES (?, ?)", [(state.round, step) for step in new])
            many(
                "INSERT INTO members VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) "
                "ON CONFLICT (name) DO UPDATE "
                "SET round = ?4, player = ?5, rated = ?6, retired = ?8",
                [_member(e) for e in state.members.values() if e.round == state.round or e.retired],
            )
            for name, trainee in state.trainees.items():
                run("REPLACE INTO learners VALUES (?, ?)", [name, json.dumps(asdict(trainee))])
            for name, output in played.items():
                figures = state.round, name, output.steps, json.dumps(output.figures)
                run("INSERT INTO figures VALUES (?, ?, ?, ?)", figures)
                games = [(state.round, name, *_columns(result)) for result in output.results]
                many("INSERT INTO training_games VALUES (?, ?, ?, ?, ?, ?)", games)
            run("DELETE FROM training_games WHERE round <= ?", [stale])
            changed = [[json.dumps(lineup)] for lineup in sorted(state.ledger.changed)]
            many("DELETE FROM evaluation_games WHERE lineup = ?", changed)
            games = [(*_columns(result), result.distinct) for result in state.ledger.changes()]
            many("INSERT INTO evaluation_games VALUES (?, ?, ?, ?, ?)", games)
        state.ledger.changed.clear()

    @contextmanager
    def _connect(self, mode: str = "rw") -> Iterator[tuple[sqlite3.Connection, int]]:
        """One transaction, and the file's format: 0 if it has no tables yet."""
        # Readers ask to write too: after a crash, whoever comes first rolls the journal back.
        address = f"{self._path.absolute().as_uri()}?mode={mode}"
        try:
            connection = sqlite3.connect(address, timeout=60, uri=True, isolation_level=None)
            with closing(connection), connection:
                connection.execute("BEGIN")
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                check_version(version, VERSION, str(self._path))
                yield connection, version
        except sqlite3.Error as error:
            raise ArenaError(f"Cannot use {self._path}: {error}.") from error
        except (LookupError, TypeError, ValueError) as error:
            raise ArenaError(f"{self._path} is damaged. Restore it from a copy.") from error


def _member(entry: Entry) -> tuple[Any, ...]:
    player, roles = json.dumps(asdict(entry.player)), json.dumps(entry.roles)
    return (
        entry.name,
        entry.kind,
        entry.parent,
        entry.round,
        player,
        entry.rated,
        roles,
        entry.retired,
    )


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
