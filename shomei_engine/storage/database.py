"""SQLite with one writer and a pool of reading connections."""

import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from shomei_engine.errors import Unavailable
from shomei_engine.storage.files import faults_of, means_damage, open_private, storage_fault
from shomei_engine.storage.migrations import MIGRATIONS

Row = tuple[Any, ...]

# Matches against a list of any length passed as one parameter, made by `many`.
IN = "IN (SELECT value FROM json_each(?))"
# How long a checkpoint waits for readers. Ours read a page at a time, in milliseconds.
_BUSY_SECONDS = 5.0
# Each has a page cache and two descriptors, so a burst of threads must not leave its own behind.
_IDLE_READERS = 8


def many(values: Iterable[str | int]) -> str:
    return msgspec.json.encode(list(values)).decode()


def hex_range(prefix: str) -> tuple[str, str]:
    """Bounds for `id >= ? AND id < ?` that match the hex ids which start this way."""
    return prefix, prefix + "g"


def decode_sound[T](decode: Callable[[bytes], T], values: Iterable[bytes]) -> list[T]:
    """A damaged value costs itself alone."""
    sound = []
    for value in values:
        with suppress(TypeError, ValueError):
            sound.append(decode(value))
    return sound


def copy_database(source: sqlite3.Connection, path: Path) -> None:
    os.close(open_private(path))
    with closing(sqlite3.connect(path)) as copy:
        # A copy that is cut short is thrown away, so it needs no journal.
        copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
        source.backup(copy)


def is_sound(path: Path) -> bool:
    """Whether SQLite finds the file's structure whole. It reads every page."""
    try:
        with closing(sqlite3.connect(path)) as database:
            return database.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
    except UnicodeDecodeError:  # SQLite's complaint quotes the damaged schema.
        return False
    except sqlite3.DatabaseError as error:
        if means_damage(error):
            return False
        raise  # A full disk or a lock says nothing about the database.


def _run_all(actions: Collection[Callable[[], None]]) -> None:
    """One failure must not spare a key its destruction, or a view its update."""
    with ExitStack() as stack:
        for action in reversed(list(actions)):
            stack.callback(action)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.RLock()
        # Set while the database lags a committed ledger entry: what it says may not be served.
        self.fault: Unavailable | None = None
        self.before_commit: Callable[[], None] = lambda: None
        self._idle_readers: list[sqlite3.Connection] = []
        self._pool_lock = threading.Lock()
        self._closed = False
        self._writing: int | None = None
        # Ordered sets: asking twice for the same action runs it once.
        self._on_commit: dict[Callable[[], None], None] = {}
        self._on_rollback: dict[Callable[[], None], None] = {}
        with faults_of(path):
            if not path.exists():
                os.close(open_private(path))  # SQLite gives its side files this file's mode.
            self._writer = self._connect()
            try:
                self._migrate()
            except BaseException:
                self._writer.close()
                raise

    @property
    def in_transaction(self) -> bool:
        return self._writing == threading.get_ident()

    @contextmanager
    def transaction(self, *, mending: bool = False) -> Iterator[None]:
        """All or nothing. A nested use joins the transaction that is already open."""
        with self.lock:
            if self._writing:
                yield
                return
            if not mending or self._closed:
                self.raise_fault()
            self._writing, self._on_commit, self._on_rollback = threading.get_ident(), {}, {}
            try:
                with faults_of(self.path):
                    self._writer.execute("BEGIN IMMEDIATE")
                    yield
                    self.before_commit()
                    self._writer.execute("COMMIT")
            except BaseException:
                self._writer.rollback()
                _run_all(self._on_rollback)
                raise
            finally:
                self._writing = None
            self.fault = None
            _run_all(self._on_commit)

    def after_commit(self, action: Callable[[], None]) -> None:
        self._on_commit[action] = None

    def after_rollback(self, action: Callable[[], None]) -> None:
        self._on_rollback[action] = None

    def write(self, sql: str, *parameters: object) -> sqlite3.Cursor:
        with self.transaction():
            return self._writer.execute(sql, parameters)

    def write_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._writer.executemany(sql, rows)

    def rows(self, sql: str, *parameters: object) -> list[Row]:
        """Read, seeing this thread's open transaction if it has one."""
        if self.in_transaction:
            return self._writer.execute(sql, parameters).fetchall()
        return self.committed_rows(sql, *parameters)

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def committed_rows(self, sql: str, *parameters: object) -> list[Row]:
        self.raise_fault()
        try:
            reader = self._borrow_reader()
            try:
                return reader.execute(sql, parameters).fetchall()
            finally:
                self._return_reader(reader)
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

    def copy_to(self, path: Path) -> None:
        with self.lock, faults_of(path):
            copy_database(self._writer, path)

    def close(self) -> None:
        """A read that is under way finishes. Whatever comes later is refused."""
        with self.lock, self._pool_lock:
            self._closed, self.fault = True, Unavailable("The store has been closed.")
            for connection in (*self._idle_readers, self._writer):
                connection.close()
            self._idle_readers.clear()

    def _borrow_reader(self) -> sqlite3.Connection:
        with self._pool_lock:
            if self._idle_readers:
                return self._idle_readers.pop()
        reader = self._connect()
        # Each commit empties a reader's cache anyway, and the system has the pages.
        reader.executescript("PRAGMA query_only = ON; PRAGMA cache_size = -256;")
        return reader

    def _return_reader(self, reader: sqlite3.Connection) -> None:
        with self._pool_lock:
            if not self._closed and len(self._idle_readers) < _IDLE_READERS:
                self._idle_readers.append(reader)
                return
        reader.close()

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
               PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608;
               PRAGMA fullfsync = ON;"""
        )
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._writer.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
