"""A daemon's record of its jobs, in SQLite. Rows hold protobuf messages as JSON."""

import errno
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from google.protobuf.json_format import MessageToJson, Parse

from fedloom_core.errors import FedloomError
from fedloom_core.store.files import check_format, storage_error
from fedloom_protos.v1.jobs_pb2 import RUNNING, WAITING, JobStatus
from fedloom_protos.v1.node_pb2 import Event

FORMAT = 1
OPEN = (WAITING, RUNNING)
_SCHEMA = f"""
BEGIN;
CREATE TABLE jobs (id TEXT PRIMARY KEY, state INTEGER NOT NULL, status TEXT NOT NULL);
CREATE TABLE members (name TEXT NOT NULL, job TEXT NOT NULL, PRIMARY KEY (name, job));
CREATE TABLE events (job TEXT NOT NULL, event TEXT NOT NULL);
CREATE INDEX jobs_by_state ON jobs (state);
CREATE INDEX events_by_job ON events (job);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class JobStore:
    def __init__(self, folder: Path) -> None:
        path = folder / "jobs.sqlite"
        try:
            self._db = sqlite3.connect(path)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            raise FedloomError(f"cannot open {path} ({error}); restore it from a backup") from error
        check_format(version, FORMAT, str(path))
        if not version:
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def save(
        self, job: JobStatus, members: Iterable[str] = (), events: Iterable[Event] = ()
    ) -> None:
        with self._transaction():
            self._db.execute(
                "INSERT INTO jobs VALUES (?, ?, ?) ON CONFLICT (id) "
                "DO UPDATE SET state = excluded.state, status = excluded.status",
                (job.id, job.state, MessageToJson(job, indent=None)),
            )
            self._db.executemany(
                "INSERT INTO members VALUES (?, ?)", [(m, job.id) for m in members]
            )
            self._db.executemany(
                "INSERT INTO events VALUES (?, ?)",
                [(job.id, MessageToJson(event, indent=None)) for event in events],
            )

    def find(self, job_id: str) -> JobStatus | None:
        return next(iter(self._select("WHERE id = ?", job_id)), None)

    def unsettled(self) -> list[JobStatus]:
        return self._select("WHERE state IN (?, ?) ORDER BY rowid", *OPEN)

    def counts(self) -> dict[int, int]:
        """By state."""
        return dict(self._db.execute("SELECT state, count(*) FROM jobs GROUP BY state"))

    def latest(self, limit: int) -> list[JobStatus]:
        return self._select("ORDER BY rowid DESC LIMIT ?", limit)

    def latest_of(self, member: str, limit: int) -> list[JobStatus]:
        clause = "JOIN members ON job = id WHERE name = ? ORDER BY jobs.rowid DESC LIMIT ?"
        return self._select(clause, member, limit)

    def has_member(self, job_id: str, member: str) -> bool:
        query = "SELECT 1 FROM members WHERE name = ? AND job = ?"
        return self._db.execute(query, (member, job_id)).fetchone() is not None

    def events(self, job_id: str) -> list[Event]:
        rows = self._db.execute("SELECT event FROM events WHERE job = ? ORDER BY rowid", (job_id,))
        return [Parse(text, Event()) for (text,) in rows]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._db:
                yield
        except sqlite3.OperationalError as error:
            number = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
            raise storage_error(OSError(number, str(error))) from error

    def _select(self, clause: str, *values: str | int) -> list[JobStatus]:
        rows = self._db.execute(f"SELECT status FROM jobs {clause}", values)
        return [Parse(text, JobStatus()) for (text,) in rows]
