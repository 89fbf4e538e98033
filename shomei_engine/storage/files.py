"""Private, durable files, and one way to report a disk that fails."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from shomei_engine.errors import Unavailable


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.stat().st_mode & 0o077:
        path.chmod(0o700)
    return path


def open_private(path: Path, flags: int = 0) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | flags, 0o600)


def write_all(descriptor: int, data: bytes, offset: int) -> None:
    """A full disk first shows as a short write, and raises only on the next one."""
    view = memoryview(data)
    while view:
        written = os.pwrite(descriptor, view, offset)
        view, offset = view[written:], offset + written


def write_private(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Replace a file so that a crash leaves either the old bytes or the new."""
    draft = path.with_name(f".{path.name}.{threading.get_native_id()}")
    try:
        with open(open_private(draft, os.O_TRUNC), "wb") as file:
            yield file
            file.flush()
            make_durable(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's list of names, durable."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        make_durable(descriptor)
    finally:
        os.close(descriptor)


def make_durable(descriptor: int) -> None:
    os.fsync(descriptor)
    # On macOS that stops at the drive's cache, from which a row could land before its key.
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # Some file systems lack it.
            fcntl.fcntl(descriptor, full)


def identity(path: Path) -> int | None:
    """Differs once the name leads to another file, for as long as the first is kept open."""
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


def shred(path: Path) -> None:
    """Zero a file before removing it. Its freed blocks are beyond any later erasure."""
    if path.exists():
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))
        sync(path)
        path.unlink()


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Two writers would give the same slot to different keys. The lock ends with its process."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Unavailable(
                f"Another process is using the store in {folder}. Let it finish, or stop it."
            ) from None
        yield
    finally:
        os.close(descriptor)


def means_damage(error: Exception) -> bool:
    """A bad byte in the schema or in a text shows as a plain SQL error, or as one with no code."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    return type(error) is sqlite3.DatabaseError or (
        isinstance(error, sqlite3.OperationalError) and code == sqlite3.SQLITE_ERROR
    )


def storage_fault(error: OSError | sqlite3.Error, path: Path) -> Unavailable:
    cause = error.strerror if isinstance(error, OSError) else str(error)
    if means_damage(error):
        return Unavailable(f"{path} is damaged ({cause}). Restore it from a backup or a copy.")
    return Unavailable(
        f"Cannot use {path}: {cause}. Free some disk space or fix its permissions, then retry."
    )


@contextmanager
def faults_of(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.IntegrityError, sqlite3.ProgrammingError:
        raise  # These are mistakes in our SQL, which no change to the disk would mend.
    except (OSError, sqlite3.DatabaseError) as error:
        raise storage_fault(error, path) from error
