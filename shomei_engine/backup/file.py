"""The backup file: a header, then numbered frames that are sealed under a passphrase."""

import os
import struct
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import BinaryIO

import msgspec

from shomei_engine.errors import Damaged, InvalidInput, Unauthorized
from shomei_engine.sealing import Key

_MAGIC = b"shomei-backup\n"
_VERSION = 1
# Magic, version, scrypt's cost and its salt.
_HEADER = struct.Struct(f">{len(_MAGIC)}sBB16s")
_LENGTH = struct.Struct(">I")
# Each guess at the passphrase takes 128 MiB and about a third of a second.
COST = 17
# A damaged header must not be able to ask for more than a gigabyte.
_MOST_COST = 20
FRAME_BYTES = 1 << 20
_SEALING_OVERHEAD = 29


class Contents(msgspec.Struct, frozen=True):
    """The first frame. It states the size of each part, which is how a cut file is noticed."""

    store_id: str
    root_key: bytes
    created_at: float
    ledger_bytes: int
    slots_bytes: int
    database_bytes: int


class Writer:
    def __init__(self, file: BinaryIO, passphrase: str) -> None:
        salt = os.urandom(16)
        self._file, self._numbers = file, count()
        self._key = Key.from_passphrase(passphrase, salt, COST)
        file.write(_HEADER.pack(_MAGIC, _VERSION, COST, salt))
        # An empty frame tells a wrong passphrase from damage further on.
        self._frame(b"")

    def write(self, contents: Contents, *parts: BinaryIO) -> None:
        self._frame(msgspec.json.encode(contents))
        for part in parts:
            while data := part.read(FRAME_BYTES):
                self._frame(data)

    def _frame(self, data: bytes) -> None:
        sealed = self._key.seal(data, f"backup {next(self._numbers)}")
        self._file.write(_LENGTH.pack(len(sealed)) + sealed)


class Reader:
    """Checks the passphrase at once. The parts are then read in order, once."""

    def __init__(self, file: BinaryIO, passphrase: str) -> None:
        self._file, self._numbers, self._path = file, count(), Path(file.name)
        if file.read(len(_MAGIC)) != _MAGIC:
            raise InvalidInput(f"{self._path} is not a backup file.")
        _, version, cost, salt = _HEADER.unpack(_MAGIC + self._take(_HEADER.size - len(_MAGIC)))
        if version > _VERSION:
            raise InvalidInput(f"{self._path} was made by a newer version. Upgrade, then retry.")
        if version != _VERSION or not 1 <= cost <= _MOST_COST:
            raise self._damaged()
        self._key = Key.from_passphrase(passphrase, salt, cost)
        self._frame(Unauthorized(f"That is not the passphrase of {self._path}."))
        self.contents = msgspec.json.decode(self._frame(self._damaged()), type=Contents)

    def part(self, size: int) -> Iterator[bytes]:
        while size > 0:
            data = self._frame(self._damaged())
            size -= len(data)
            yield data

    def finish(self) -> None:
        if self._file.read(1):
            raise self._damaged()

    def _frame(self, refusal: Exception) -> bytes:
        (length,) = _LENGTH.unpack(self._take(_LENGTH.size))
        if length > FRAME_BYTES + _SEALING_OVERHEAD:
            raise self._damaged()
        try:
            return self._key.unseal(self._take(length), f"backup {next(self._numbers)}")
        except Damaged:
            raise refusal from None

    def _take(self, size: int) -> bytes:
        data = self._file.read(size)
        if len(data) < size:
            raise InvalidInput(f"{self._path} is cut short. Copy it again, or use another backup.")
        return data

    def _damaged(self) -> InvalidInput:
        return InvalidInput(f"{self._path} is damaged. Copy it again, or use another backup.")
