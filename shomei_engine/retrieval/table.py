"""The columns that an index keeps for its documents, and filtered views of them."""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from shomei_engine.errors import InvalidInput
from shomei_engine.retrieval.features import HEADER, Int8s, scan, vector_offset
from shomei_engine.retrieval.model import Floats, unit
from shomei_engine.retrieval.native import usearch
from shomei_engine.retrieval.postings import Ints, Matches, Postings

# Records written in turn belong to one sitting while their source times are this close.
_SITTING_GAP = 1800.0
# The hook and a search use different filters, and should not evict each other's view.
_KEPT_VIEWS = 3
# Written out as stored, so that a batch of headers is read in one call.
_HEADERS = np.dtype([("terms", "<u4"), ("length", "<u2"), ("traits", "<u2")])
_COLUMNS = {
    "live": np.bool_,
    "key": np.int64,
    "tier": np.int64,
    "at": np.float64,
    "embedded": np.bool_,
    "terms": np.uint32,
    "length": np.uint16,
    "traits": np.uint16,
}


class Doc(msgspec.Struct, frozen=True):
    key: int
    """Rises in write order."""
    summary: bytes
    tier: int
    at: float | None
    """The source time of a conversation record. None for a memory that stands alone."""


class Table:
    """Rows are reused after a removal, so their order means nothing."""

    def __init__(self) -> None:
        self.columns: dict[str, NDArray[Any]] = {
            name: np.zeros(0, kind) for name, kind in _COLUMNS.items()
        }
        self.vectors: Int8s = np.zeros((0, 0), np.int8)
        self.postings = Postings()
        self.rows: dict[int, int] = {}
        self._free: list[int] = []
        self._views: dict[tuple[int, float | None], View] = {}

    @property
    def rows_used(self) -> int:
        return len(self.rows) + len(self._free)

    def add(self, given: Iterable[Doc]) -> None:
        docs = list({doc.key: doc for doc in given}.values())
        offsets = [vector_offset(doc.summary) for doc in docs]
        vectors = [doc.summary[offset:] for doc, offset in zip(docs, offsets, strict=True)]
        dimensions = self.dimensions_with(map(len, vectors))
        self.remove([doc.key for doc in docs])
        self._reserve(len(self.rows) + len(docs), dimensions)
        reused = [self._free.pop() for _ in range(min(len(docs), len(self._free)))]
        fresh = range(self.rows_used + len(reused), self.rows_used + len(docs))
        rows = np.array([*reused, *fresh], np.int64)
        keys = [doc.key for doc in docs]
        self.rows.update(zip(keys, rows.tolist(), strict=True))

        headers = np.frombuffer(b"".join([doc.summary[: HEADER.size] for doc in docs]), _HEADERS)
        embedded = np.array(list(map(bool, vectors)), np.bool_)
        for name in ("terms", "length", "traits"):
            self.columns[name][rows] = headers[name]
        self.columns["live"][rows] = True
        self.columns["key"][rows] = keys
        self.columns["tier"][rows] = [doc.tier for doc in docs]
        self.columns["at"][rows] = [np.nan if doc.at is None else doc.at for doc in docs]
        self.columns["embedded"][rows] = embedded
        if embedded.any():
            flat = np.frombuffer(b"".join(vectors), np.int8)
            self.vectors[rows[embedded]] = flat.reshape(-1, dimensions)
        packed = [doc.summary[HEADER.size : end] for doc, end in zip(docs, offsets, strict=True)]
        self.postings.add(rows, packed)

    def remove(self, keys: Iterable[int]) -> None:
        self._views.clear()
        gone = [self.rows.pop(key) for key in keys if key in self.rows]
        rows = np.array(gone, np.int64)
        for column in (self.vectors, *self.columns.values()):
            column[rows] = 0
        self.postings.remove(rows)
        self._free += gone

    def view(self, min_tier: int = 0, until: float | None = None) -> View:
        view = self._views.pop((min_tier, until), None) or View(self, min_tier, until)
        self._views[min_tier, until] = view
        if len(self._views) > _KEPT_VIEWS:
            del self._views[next(iter(self._views))]
        return view

    def neighbours(self, vector: Int8s, count: int) -> Ints:
        """The keys of the nearest vectors in the whole table, which must hold one."""
        metric, vectors = usearch.compiled.MetricKind.Cos, self.vectors[: self.rows_used]
        count = min(count, len(vectors))  # usearch refuses to look for more than it is given.
        found = usearch.index.search(vectors, vector, count, metric, exact=True, threads=1)
        rows = found.keys.astype(np.int64)
        keys: Ints = self.columns["key"][rows[self.columns["embedded"][rows]]]
        return keys

    def dimensions_with(self, sizes: Iterable[int]) -> int:
        """The one size that these vectors share with the stored ones. Zero means no vector."""
        found = set(sizes) - {0}
        if found and self.columns["embedded"].any():
            found.add(self.vectors.shape[1])
        if len(found) > 1:
            raise InvalidInput("These vectors come from different models. Encode the texts again.")
        return found.pop() if found else self.vectors.shape[1]

    def _reserve(self, count: int, dimensions: int) -> None:
        capacity = len(self.vectors)
        if count <= capacity and dimensions == self.vectors.shape[1]:
            return
        # Spare rows cost nothing until they are written: the system maps zeroed pages lazily.
        capacity = max(capacity, 2 * count)
        used = self.rows_used
        vectors = np.zeros((capacity, dimensions), np.int8)
        if dimensions == self.vectors.shape[1]:
            vectors[:used] = self.vectors[:used]
            self.vectors[:used] = 0
        self.vectors = vectors
        for name, old in self.columns.items():
            self.columns[name] = np.zeros(capacity, old.dtype)
            self.columns[name][:used] = old[:used]


class View:
    """The documents that pass a filter, each at a place: in write order, conversations last.

    Ranking sees places only, so a document outside the filter cannot influence it.
    """

    def __init__(self, table: Table, min_tier: int, until: float | None) -> None:
        columns = {name: column[: table.rows_used] for name, column in table.columns.items()}
        shown = columns["live"] & (columns["tier"] >= min_tier)
        if until is not None:
            shown &= ~(columns["at"] > until)
        rows = np.flatnonzero(shown)
        rows = rows[columns["key"][rows].argsort(kind="stable")]
        alone = np.isnan(columns["at"][rows])
        self._rows = rows = np.concatenate([rows[alone], rows[~alone]])
        self._places = np.full(table.rows_used, -1)
        self._places[rows] = np.arange(len(rows))
        self._vectors = table.vectors[: table.rows_used]
        self._postings = table.postings
        self.size = len(rows)
        self.first_dated = int(alone.sum())
        self.keys: Ints = columns["key"][rows]
        self.at: NDArray[np.float64] = columns["at"][rows]
        self.embedded: NDArray[np.bool_] = columns["embedded"][rows]
        self.term_counts: NDArray[np.uint32] = columns["terms"][rows]
        self.lengths: NDArray[np.uint16] = columns["length"][rows]
        self.traits: NDArray[np.uint16] = columns["traits"][rows]
        self.mean_length = max(float(self.lengths.sum()) / max(self.size, 1), 1.0)
        self.sittings: Ints = np.cumsum(~(abs(np.diff(self.at, prepend=np.nan)) <= _SITTING_GAP))
        self._embedded_rows = rows[self.embedded]

    def find(self, terms: Ints) -> Matches:
        """The matches of some terms, with places for rows."""
        found = self._postings.find(terms)
        found = msgspec.structs.replace(found, row=self._places[found.row])
        return found if self.size == len(self._places) else found.where(found.row >= 0)

    def closest(self, vector: Int8s, count: int) -> Ints:
        """The places of the nearest vectors in view, by an exact scan."""
        rows = self._embedded_rows
        if len(rows) > count:
            rows = rows[best(scan(self._vectors, vector)[rows] + 2, count)]  # Made positive.
        places: Ints = self._places[rows]
        return places

    def vectors(self, places: Ints) -> Floats:
        """At unit length, or zero where a document has none."""
        return unit(self._vectors[self._rows[places]].astype(np.float32))


def cosines(vectors: Floats, vector: Int8s) -> Floats:
    found: Floats = np.clip(vectors @ unit(vector.astype(np.float32)), -1, 1)
    return found


def best(scores: NDArray[np.floating], count: int) -> Ints:
    """The places of the highest positive scores, in no order. Later places win a tie."""
    places = np.flatnonzero(scores > 0)
    if len(places) <= count:
        return places
    kept = scores[places]
    cut = np.partition(kept, -count)[-count]
    return np.concatenate([places[kept == cut], places[kept > cut]])[-count:]
