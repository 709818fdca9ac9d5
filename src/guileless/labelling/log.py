"""The label log: every action, appended to a SQLite file. docs/model-file.md has its format."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from filelock import FileLock, Timeout

from guileless.atomic import check_writable, hidden_beside
from guileless.errors import InputError
from guileless.features.cells import storable

LOG_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"GLSS")
_PRIVATE = 0o600
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {LOG_VERSION};
CREATE TABLE events (
    number INTEGER PRIMARY KEY, action INTEGER NOT NULL, time TEXT NOT NULL, kind TEXT NOT NULL,
    detail TEXT NOT NULL, id TEXT, text TEXT, how TEXT
);
CREATE TRIGGER no_updates BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END;
CREATE TRIGGER no_deletes BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END;
COMMIT;
"""

Kind = Literal["start", "class", "join", "remove", "label", "skip", "undo", "model"]
# How a text came before the user: drawn at random, picked as a class's first row or as a close
# call, found by a search, listed among the doubts, or opened from the history or by its id.
How = Literal["check", "first", "close", "search", "review", "edit"]


class Event(NamedTuple):
    """One change. Those of one action are written, and undone, together."""

    kind: Kind
    detail: dict[str, Any]
    id: str | None = None  # of the text that it is about
    text: str | None = None
    how: How | None = None
    action: int = 0


class Log:
    """The file is made by the first `append`. Only one thread may write at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._is_dropped = False
        self.events = self._read() if path.exists() and path.stat().st_size else []

    @property
    def start(self) -> dict[str, Any]:
        """How the file was read last time. It is empty for a new log."""
        return next((each.detail for each in reversed(self.events) if each.kind == "start"), {})

    def drop_if_unused(self) -> None:
        """If nothing was ever done on its page, the next `append` starts a new file."""
        if all(each.kind == "start" or "origin" in each.detail for each in self.events):
            self.events, self._is_dropped = [], True

    def append(self, events: Sequence[Event]) -> list[Event]:
        """As one action. It returns once they are on disk, and else has written none."""
        if self._is_dropped:
            self.close()
            self.path.unlink(missing_ok=True)
            self._connection, self._is_dropped = None, False
        action = self.events[-1].action + 1 if self.events else 1
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        numbered = [event._replace(action=action) for event in events]
        with self._connect() as connection:
            connection.executemany(
                "INSERT INTO events (action, time, kind, detail, id, text, how) "
                "VALUES (?, ?, ?, ?, ?, ?, ?)",
                [
                    (action, time, kind, json.dumps(detail), id, text and storable(text), how)
                    for kind, detail, id, text, how, _ in numbered
                ],
            )
        self.events += numbered
        return numbered

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, _PRIVATE))
            self._connection = sqlite3.connect(self.path, check_same_thread=False)
            # With a rollback journal, and no write-ahead log, the one file holds every label.
            self._connection.execute("PRAGMA synchronous = EXTRA")
            self._connection.execute("PRAGMA fullfsync = ON")  # macOS's fsync stops at the cache.
            if not self._connection.execute("SELECT 1 FROM sqlite_schema").fetchone():
                self.path.chmod(_PRIVATE)
                self._connection.executescript(_SCHEMA)
        return self._connection

    def _read(self) -> list[Event]:
        try:
            connection = self._connect()
            application, version = (
                connection.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
            if application != _APPLICATION_ID:
                raise ValueError("it is another program's database")
            if version > LOG_VERSION:
                raise ValueError(f"it has format {version}, so it needs a newer guileless")
            found = connection.execute(
                "SELECT kind, detail, id, text, how, action FROM events ORDER BY number"
            )
            rows = [(kind, json.loads(detail), *rest) for kind, detail, *rest in found]
            return msgspec.convert(rows, list[Event])
        except (sqlite3.Error, ValueError) as error:
            self.close()
            raise InputError(
                f"Can't read the label log {self.path}: {error}. It is unchanged."
            ) from error


@contextmanager
def opened_log(path: Path) -> Iterator[Log]:
    """No other process can open it meanwhile. The lock goes with a process that is killed."""
    check_writable(path)
    lock = FileLock(hidden_beside(Path(os.path.realpath(path)), "lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another guileless label is using {path}. Go to its page, or stop it first."
        ) from None
    try:
        log = Log(path)
        try:
            yield log
        finally:
            log.close()
    finally:
        with suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()
