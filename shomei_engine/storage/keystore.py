"""Wrapped keys in fixed-size slots, so that destroying one overwrites its only copy in place."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from shomei_engine.storage.files import faults_of, make_durable, open_private, write_all

# 16 bytes of owner id and 48 of wrapped key. It divides a disk sector, so no slot is ever torn.
SLOT_BYTES = 64
_OWNER_BYTES = 16
_EMPTY = bytes(SLOT_BYTES)


def parse_slots(data: bytes) -> dict[str, bytes]:
    """Each owner's wrapped key."""
    return {slot[:_OWNER_BYTES].hex(): slot[_OWNER_BYTES:] for _, slot in _slots(data) if any(slot)}


def pack_slots(keys: Mapping[str, bytes]) -> bytes:
    return b"".join(bytes.fromhex(owner) + wrapped for owner, wrapped in keys.items())


def _slots(data: bytes) -> Iterator[tuple[int, bytes]]:
    """A part of a slot at the end is from a write that a full disk cut short."""
    for offset in range(0, len(data) - SLOT_BYTES + 1, SLOT_BYTES):
        yield offset, data[offset : offset + SLOT_BYTES]


class KeyStore:
    """Any thread may read; writers hold the database's writer lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = open_private(path)
        self._offsets: dict[str, int] = {}
        self._free: list[int] = []
        self._dirty = False
        data = path.read_bytes()
        self._end = len(data) - len(data) % SLOT_BYTES
        for offset, slot in _slots(data):
            if slot == _EMPTY:
                self._free.append(offset)
            else:
                self._offsets[slot[:_OWNER_BYTES].hex()] = offset

    def __len__(self) -> int:
        return len(self._offsets)

    def __contains__(self, owner: object) -> bool:
        return owner in self._offsets

    def get(self, owner: str) -> bytes | None:
        offset = self._offsets.get(owner)
        if offset is None:
            return None
        slot = os.pread(self._file, SLOT_BYTES, offset)
        # The slot may have been zeroed, or given to another owner, since the look-up.
        return slot[_OWNER_BYTES:] if slot[:_OWNER_BYTES].hex() == owner else None

    def put(self, owner: str, wrapped: bytes) -> None:
        """Zeroed slots are used again, or every queued prompt would grow the file for good."""
        offset = self._free[-1] if self._free else self._end
        with faults_of(self.path):
            write_all(self._file, bytes.fromhex(owner) + wrapped, offset)
        if self._free:
            self._free.pop()
        else:
            self._end += SLOT_BYTES
        self._offsets[owner] = offset
        self._dirty = True

    def destroy(self, owners: Iterable[str]) -> None:
        with faults_of(self.path):
            for owner in owners:
                if (offset := self._offsets.get(owner)) is not None:
                    write_all(self._file, _EMPTY, offset)
                    del self._offsets[owner]
                    self._free.append(offset)
                    self._dirty = True
        self.sync()

    def sync(self) -> None:
        if self._dirty:
            with faults_of(self.path):
                make_durable(self._file)
            self._dirty = False

    def close(self) -> None:
        os.close(self._file)
        self._offsets, self._file = {}, -1  # The old number may soon name another file.
