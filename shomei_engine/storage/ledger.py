"""An append-only, MAC-chained file. It lives apart from the database, so it outlasts a rollback."""

import hmac
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shomei_engine.errors import Unavailable
from shomei_engine.sealing import Key
from shomei_engine.storage.files import (
    faults_of,
    make_durable,
    open_private,
    write_all,
    write_private,
)

WAY_OUT = "Put back the ledger that belongs to this store, or rebuild it (`doctor --repair`)."


class Position(NamedTuple):
    seq: int
    mac: str


START = Position(0, "")


class Entry(NamedTuple):
    position: Position
    payload: bytes


class Ledger:
    """Each line is `seq mac payload`, and each MAC covers the one before it."""

    def __init__(self, path: Path, root: Key, applied: Position) -> None:
        """Check the whole chain, and leave the entries after `applied` in `pending`."""
        if not path.exists():
            raise Unavailable(f"The ledger {path} is missing. {WAY_OUT}")
        self.path = path
        self.pending: list[Entry] = []
        self._key = root.derive("ledger")
        self._last, self._end = START, 0
        reached = applied == START
        for entry, end in _read(path, self._key):
            # A rebuilt ledger starts past every earlier copy of the database, and restates all.
            reached = reached or (self._last == START and entry.position.seq > applied.seq)
            if reached:
                self.pending.append(entry)
            reached = reached or entry.position == applied
            self._last, self._end = entry.position, end
        if not reached:
            raise Unavailable(f"The ledger {path} is behind the database. {WAY_OUT}")
        self._file = open_private(path)

    def append(self, payload: bytes) -> None:
        """Once this returns, the operation has happened, whatever fails afterwards."""
        position, line = _line(self._key, self._last, payload)
        with faults_of(self.path):
            try:
                os.ftruncate(self._file, self._end)  # Drops a tail that a crash tore.
                write_all(self._file, line, self._end)
                make_durable(self._file)
            except OSError:
                os.ftruncate(self._file, self._end)
                raise
        self._last, self._end = position, self._end + len(line)
        self.pending.append(Entry(position, payload))

    def close(self) -> None:
        os.close(self._file)
        self._file = -1  # The old number may soon name another file.


def salvage(path: Path, root: Key) -> list[Entry]:
    """The entries up to the first that does not check out."""
    entries = []
    with suppress(FileNotFoundError, Unavailable):
        for entry, _ in _read(path, root.derive("ledger")):
            entries.append(entry)
    return entries


def write_ledger(path: Path, root: Key, payloads: Iterable[bytes], after: int = 0) -> None:
    """Replace the ledger with a new chain whose numbers follow `after`."""
    key, last, lines = root.derive("ledger"), Position(after, ""), []
    for payload in payloads:
        last, line = _line(key, last, payload)
        lines.append(line)
    write_private(path, b"".join(lines))


def _line(key: Key, previous: Position, payload: bytes) -> tuple[Position, bytes]:
    seq = previous.seq + 1
    mac = key.digest(f"{seq} {previous.mac}", payload)
    return Position(seq, mac), b"%d %b %b\n" % (seq, mac.encode(), payload)


def _read(path: Path, key: Key) -> Iterator[tuple[Entry, int]]:
    last, end = START, 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            # A crash cuts the last line short, and a power failure can leave a hole in it.
            # Either way it was never acknowledged.
            if not line.endswith(b"\n") or (b"\0" in line and not file.peek(1)):
                return
            seq, _, rest = line.partition(b" ")
            if number == 1 and seq.isdigit() and len(seq) < 20:
                last = Position(int(seq) - 1, "")
            payload = rest.partition(b" ")[2][:-1]
            last, expected = _line(key, last, payload)
            if not hmac.compare_digest(line, expected):
                raise Unavailable(f"Line {number} of the ledger {path} was altered. {WAY_OUT}")
            end += len(line)
            yield Entry(last, payload), end
