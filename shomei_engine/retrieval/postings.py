"""The inverted index: which rows hold a term.

A posting is 64 bits: the term's hash, the row within its block, a heading bit and a count. Each
block of rows is one sorted array, so loading is a sort and a change rewrites one block only.
"""

from collections.abc import Container, Mapping, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

POSTING = np.dtype("<i8")
_TERM_SHIFT = 16
_ROW_SHIFT = 3
_HEADING_BIT = 4
_MAX_COUNT = 3  # Further repeats would add next to nothing to a BM25 score.
_BLOCK = 1 << (_TERM_SHIFT - _ROW_SHIFT)
_LOW_BITS = (1 << _TERM_SHIFT) - 1

Ints = NDArray[np.int64]


class Matches(msgspec.Struct, frozen=True):
    """Parallel arrays, with one entry for each pair of a wanted term and a row that holds it."""

    term: Ints
    """The term's place in the list that was asked for."""
    row: Ints
    _bits: Ints

    def counts(self) -> Ints:
        return self._bits & _MAX_COUNT

    def in_heading(self) -> NDArray[np.bool_]:
        return (self._bits & _HEADING_BIT).astype(np.bool_)

    def where(self, kept: NDArray[np.bool_]) -> Matches:
        chosen = np.flatnonzero(kept)
        return Matches(self.term[chosen], self.row[chosen], self._bits[chosen])


def pack(counts: Mapping[int, int], heading: Container[int]) -> bytes:
    """One text's postings, with the row left blank."""
    packed = [
        term << _TERM_SHIFT | _HEADING_BIT * (term in heading) | min(count, _MAX_COUNT)
        for term, count in counts.items()
    ]
    return np.array(packed, POSTING).tobytes()


def unpack_terms(packed: bytes) -> Ints:
    return np.frombuffer(packed, POSTING) >> _TERM_SHIFT


class Postings:
    def __init__(self) -> None:
        self._blocks: dict[int, Ints] = {}

    def add(self, rows: Ints, packed: Sequence[bytes]) -> None:
        for block in set((rows // _BLOCK).tolist()):
            chosen = np.flatnonzero(rows // _BLOCK == block)
            parts = [packed[place] for place in chosen.tolist()]
            sizes = [len(part) // POSTING.itemsize for part in parts]
            owners = np.repeat(rows[chosen] % _BLOCK << _ROW_SHIFT, sizes)
            new = np.sort(np.frombuffer(b"".join(parts), POSTING) | owners)
            if block in self._blocks:
                new = np.concatenate([self._blocks[block], new])
                new.sort(kind="stable")  # Merges the two runs in linear time.
            self._blocks[block] = new

    def remove(self, rows: Ints) -> None:
        for block in set((rows // _BLOCK).tolist()):
            stays = np.ones(_BLOCK, np.bool_)
            stays[rows[rows // _BLOCK == block] % _BLOCK] = False
            old = self._blocks[block]
            self._blocks[block] = old[stays.take(old.astype(np.uint16) >> _ROW_SHIFT)]
            old.fill(0)

    def find(self, terms: Ints) -> Matches:
        lowest = terms << _TERM_SHIFT
        runs = [np.empty(0, np.int64)]
        sizes = []
        for entries in self._blocks.values():
            starts = entries.searchsorted(lowest).tolist()
            ends = entries.searchsorted(lowest | _LOW_BITS, "right").tolist()
            runs += [entries[start:end] for start, end in zip(starts, ends, strict=True)]
            sizes += [end - start for start, end in zip(starts, ends, strict=True)]
        bits = np.concatenate(runs) & _LOW_BITS
        first_rows = np.repeat(np.fromiter(self._blocks, np.int64) * _BLOCK, len(terms))
        places = np.tile(np.arange(len(terms)), len(self._blocks))
        repeats = np.array(sizes, np.int64)
        return Matches(
            places.repeat(repeats), (bits >> _ROW_SHIFT) + first_rows.repeat(repeats), bits
        )
