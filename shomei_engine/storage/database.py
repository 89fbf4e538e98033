"""SQLite with one writer and a reading connection for each thread."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from shomei_engine.errors import Unavailable
from shomei_engine.storage.files import faults_of, open_private, storage_fault
from shomei_engine.storage.migrations import MIGRATIONS

Row = tuple[Any, ...]

# Matches against a list of any length passed as one parameter, made by `many`.
IN = "IN (SELECT value FROM json_each(?))"
# How long a checkpoint waits for readers. Ours read a page at a time, in milliseconds.
_BUSY_SECONDS = 5.0


def many(values: Iterable[str | int]) -> str:
    return msgspec.json.encode(list(values)).decode()


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.RLock()
        # Set while the database lags a committed ledger entry: what it says may not be served.
        self.fault: Unavailable | None = None
        self.before_commit: Callable[[], None] = lambda: None
        self._local = threading.local()
        self._readers: list[sqlite3.Connection] = []
        self._writing: int | None = None
        self._on_commit: list[Callable[[], None]] = []
        self._on_rollback: list[Callable[[], None]] = []
        with faults_of(path):
            if not path.exists():
                os.close(open_private(path))  # SQLite gives its side files this file's mode.
            self._writer = self._connect()
            try:
                self._migrate()
            except BaseException:
                self._writer.close()
                raise

    @contextmanager
    def transaction(self, *, mending: bool = False) -> Iterator[None]:
        """All or nothing. A nested use joins the transaction that is already open."""
        with self.lock:
            if self._writing:
                yield
                return
            if not mending:
                self.raise_fault()
            self._writing, self._on_commit, self._on_rollback = threading.get_ident(), [], []
            try:
                with faults_of(self.path):
                    self._writer.execute("BEGIN IMMEDIATE")
                    yield
                    self.before_commit()
                    self._writer.execute("COMMIT")
            except BaseException:
                self._writer.rollback()
                for undo in self._on_rollback:
                    undo()
                raise
            finally:
                self._writing = None
            self.fault = None
            for action in self._on_commit:
                action()

    def after_commit(self, action: Callable[[], None]) -> None:
        self._on_commit.append(action)

    def after_rollback(self, action: Callable[[], None]) -> None:
        self._on_rollback.append(action)

    def write(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        with self.transaction():
            return self._writer.execute(sql, parameters)

    def write_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._writer.executemany(sql, rows)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        """Read, seeing this thread's open transaction if it has one."""
        if self._writing == threading.get_ident():
            return self._writer.execute(sql, parameters).fetchall()
        return self.committed_rows(sql, *parameters)

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def committed_rows(self, sql: str, *parameters: object) -> list[Row]:
        self.raise_fault()
        try:
            if not hasattr(self._local, "reader"):
                self._local.reader = self._connect()
                self._local.reader.execute("PRAGMA query_only = ON")
                self._readers.append(self._local.reader)
            reader: sqlite3.Connection = self._local.reader
            return reader.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise storage_fault(error, self.path) from error

    def raise_fault(self) -> None:
        if self.fault:
            raise Unavailable(str(self.fault))

    def checkpoint(self) -> None:
        """Empty the write-ahead log, which still holds the old copies of overwritten pages."""
        with self.lock, faults_of(self.path):
            blocked = self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if blocked:
            raise Unavailable(
                f"The keys are destroyed, but another program is reading {self.path}. "
                "Close it, and the receipt will be issued."
            )

    def close(self) -> None:
        with self.lock:
            for connection in (*self._readers, self._writer):
                connection.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _migrate(self) -> None:
        version = self._writer.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise Unavailable(
                f"{self.path} has format {version}, but this version reads up to "
                f"{len(MIGRATIONS)}. Upgrade; nothing was changed."
            )
        self._writer.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
               PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608;"""
        )
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._writer.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
