"""Joins the in-memory index to the sealed rows that it is built from."""

import math
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from shomei_engine.derivatives import SUMMARY, Derivative, Derivatives
from shomei_engine.projections import Projections, Scope
from shomei_engine.record import Purpose, Record, Stub
from shomei_engine.records import Records
from shomei_engine.retrieval.features import FORMAT, Features, encode, terms_only
from shomei_engine.retrieval.index import SEARCH_DEPTH, Doc, Hit, Index
from shomei_engine.retrieval.model import Embedder
from shomei_engine.retrieval.query import parse_query

_DETAIL = "detail"
# A summary starts with the record's source time, so that loading an index opens no record.
_TIME = struct.Struct("<d")


class Match(NamedTuple):
    record: Record
    cosine: float
    score: float
    relevant: bool


class Search:
    def __init__(self, records: Records, embedder: Embedder | None) -> None:
        self.embedder = embedder
        self.version = f"{FORMAT} {embedder.model_id if embedder else 'keywords'}"
        self._records, self._derivatives = records, Derivatives(records)
        self._indexes = Projections(records, self._load, self._update)

    def find(
        self,
        scope: Scope,
        text: str,
        limit: int,
        *,
        context: str = "",
        depth: int = SEARCH_DEPTH,
        min_tier: int = 0,
        until: float | None = None,
        min_cosine: float | None = None,
    ) -> list[Match]:
        query = parse_query(text, self.embedder, context=context)
        with self._indexes.use(scope) as index:
            hits = index.search(
                query,
                limit,
                details=self._details,
                depth=depth,
                min_tier=min_tier,
                until=until,
                min_cosine=min_cosine,
            )
        return self._open(hits)

    def nearest(self, scope: Scope, features: Features, limit: int) -> list[Match]:
        with self._indexes.use(scope) as index:
            hits = index.nearest(features.summary, limit)
        return self._open(hits)

    def warm(self, scope: Scope) -> None:
        with self._indexes.use(scope):
            pass

    def encode(self, text: str) -> Features:
        """The slow half of indexing. Do it before taking the writer lock."""
        return encode([text], self.embedder)[0]

    def publish(self, record: Record, features: Features) -> None:
        """Make a record searchable, in the transaction that added it or found it still there."""
        at = record.content.occurred_at
        summary = _TIME.pack(math.nan if at is None else at) + features.summary
        self._derivatives.put(record, SUMMARY, self.version, summary)
        self._derivatives.put(record, _DETAIL, self.version, features.detail)
        self._records.mark_indexing([record.seq], "ready")

    def outdated(self) -> list[Stub]:
        """Records that another model or format indexed, and that have no job yet."""
        # Without a model, stored vectors are kept for when it is back.
        current = self.version.replace("[", "[[]") if self.embedder else f"{FORMAT} *"
        return self._records.stubs(
            Purpose.EXPORT,
            """seq IN (SELECT record FROM derivatives WHERE kind = ? AND version NOT GLOB ?)
               AND id NOT IN (SELECT record FROM jobs WHERE record IS NOT NULL)""",
            *(SUMMARY, current),
        )

    def close(self) -> None:
        self._indexes.close()

    def _open(self, hits: Sequence[Hit]) -> list[Match]:
        """The rows decide what is served, whatever the index said a moment ago."""
        records = {r.seq: r for r in self._records.by_seq((h.key for h in hits), Purpose.RECALL)}
        return [
            Match(records[h.key], h.cosine, h.score, h.relevant) for h in hits if h.key in records
        ]

    def _details(self, seqs: Sequence[int]) -> list[bytes]:
        found = self._derivatives.of(seqs, _DETAIL, Purpose.RECALL)
        details = {d.seq: d.data for d in found if d.version == self.version}
        return [details.get(seq, b"") for seq in seqs]

    def _load(self, scope: Scope) -> Index:
        index, subjects = Index(), scope or (None,)
        scans = (self._derivatives.scan(subject, SUMMARY, Purpose.RECALL) for subject in subjects)
        index.add([doc for scan in scans for doc in self._docs(scan)])
        return index

    def _update(self, index: Index, stubs: Sequence[Stub]) -> None:
        seqs = {stub.seq for stub in stubs}
        docs = self._docs(self._derivatives.of(seqs, SUMMARY, Purpose.RECALL))
        index.remove(list(seqs - {doc.key for doc in docs}))
        index.add(docs)

    def _docs(self, summaries: Iterable[Derivative]) -> list[Doc]:
        docs = []
        for seq, _, tier, version, data in summaries:
            (at,), summary = _TIME.unpack_from(data), data[_TIME.size :]
            if version != self.version:
                if not version.startswith(f"{FORMAT} "):
                    continue
                summary = terms_only(summary)
            docs.append(Doc(seq, summary, tier, None if math.isnan(at) else at))
        return docs
