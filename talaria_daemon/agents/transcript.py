"""Stream a JSON Lines transcript from a watermark, in bounded memory."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from shomei_engine.errors import NotFound, Unavailable
from talaria_daemon.agents.command_output import what_matters
from talaria_daemon.agents.events import (
    Batch,
    Command,
    Event,
    Reply,
    SessionInfo,
    UserMessage,
    Watermark,
)

# Room for a prompt with a pasted screenshot. A longer line is a tool's output.
MAX_LINE_BYTES = 8 * 2**20
# About 15 ms of reading. The caller gives way between batches, and has some fixed work for each.
BATCH_BYTES = 8 * 2**20
# Several lines' worth, with their ids and times, which any rewrite would move or change.
_DIGEST_BYTES = 4096
# More calls than an agent has in flight. The oldest beyond it will never get an answer.
_MAX_WAITING = 64

# A field of an unexpected type raises the first; deep nesting and bad UTF-8 raise the others.
_MALFORMED = (msgspec.DecodeError, RecursionError, UnicodeError)


class Parser(ABC):
    """Turns one agent's lines into events. Feeding it the `waiting` lines restores its state."""

    def __init__(self, session: SessionInfo, now: float) -> None:
        self.session = session
        # The time of the latest line that gave one.
        self.now = now
        self._events: list[Event] = []

    @abstractmethod
    def feed(self, line: bytes, offset: int) -> None:
        """Take in the line that starts at `offset`."""

    @abstractmethod
    def waiting(self) -> list[int]:
        """The offsets of the lines that later ones may depend on."""

    def take(self) -> list[Event]:
        """The events since the last call."""
        events, self._events = self._events, []
        return events

    def set_time(self, time: datetime | None) -> None:
        if time is not None:
            self.now = (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()

    def add_message(self, typed: str, at: float | None = None) -> None:
        if typed:
            where = self.session
            self._events.append(UserMessage(at or self.now, typed, where.cwd, where.branch))

    def add_reply(self, text: str) -> None:
        if text := text.strip():
            self._events.append(Reply(self.now, text))

    def add_command(self, command: str, exit_code: int, output: str) -> None:
        if command:
            kept = what_matters(output) if exit_code else ""
            self._events.append(Command(self.now, command, exit_code, kept))


def put_bounded[V](waiting: dict[str, V], key: str, value: V) -> None:
    """Add an entry, and drop the oldest when there are too many."""
    waiting[key] = value
    if len(waiting) > _MAX_WAITING:
        del waiting[next(iter(waiting))]


def read_batches(path: Path, mark: Watermark | None, new_parser: type[Parser]) -> Iterator[Batch]:
    """Yield what `path` holds beyond `mark`. The last batch has the mark to start from next."""
    try:
        with path.open("rb", buffering=2**18) as file:
            parser = new_parser(SessionInfo(path.stem, "", None), os.fstat(file.fileno()).st_mtime)
            yield from _batches(file, parser, _resume(file, parser, mark))
    except FileNotFoundError:
        raise NotFound("The transcript no longer exists.") from None
    except OSError as error:
        raise Unavailable(f"A transcript cannot be read: {error.strerror}.") from None


def _resume(file: BinaryIO, parser: Parser, mark: Watermark | None) -> int:
    if mark is None or mark.digest != _digest(file, mark.offset):
        return 0
    for offset in mark.waiting:
        file.seek(offset)
        with suppress(*_MALFORMED):
            parser.feed(file.readline(MAX_LINE_BYTES), offset)
    parser.session = mark.session
    parser.take()
    return file.seek(mark.offset)


def _batches(file: BinaryIO, parser: Parser, offset: int) -> Iterator[Batch]:
    batch_end = offset + BATCH_BYTES
    while True:
        line = file.readline(MAX_LINE_BYTES)
        if line.endswith(b"\n"):
            try:  # noqa: SIM105 - suppress() would cost a tenth of the reading speed
                parser.feed(line, offset)
            except _MALFORMED:
                pass
            offset += len(line)
        elif len(line) == MAX_LINE_BYTES and _skip_line(file):
            offset = file.tell()
        else:
            break
        if offset >= batch_end:
            yield _batch(file, parser, offset)
            batch_end = offset + BATCH_BYTES
    yield _batch(file, parser, offset)


def _skip_line(file: BinaryIO) -> bool:
    """Move past the next line break. False if it has not been written yet."""
    while piece := file.readline(2**20):
        if piece.endswith(b"\n"):
            return True
    return False


def _batch(file: BinaryIO, parser: Parser, offset: int) -> Batch:
    events = parser.take()
    waiting = tuple(sorted(set(parser.waiting())))
    mark = Watermark(offset, _digest(file, offset), parser.session, waiting)
    return Batch(parser.session, events, mark)


def _digest(file: BinaryIO, offset: int) -> str:
    size = min(offset, _DIGEST_BYTES)
    ends = os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size)
    return hashlib.blake2b(ends, digest_size=16).hexdigest()
