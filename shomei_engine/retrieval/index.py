"""An in-memory index over sealed records' summaries. Not safe to share between threads."""

from collections.abc import Iterable

import msgspec
import numpy as np

from shomei_engine.retrieval.features import HEADER, vector_offset
from shomei_engine.retrieval.postings import unpack_terms
from shomei_engine.retrieval.query import Query
from shomei_engine.retrieval.ranker import Details, rank
from shomei_engine.retrieval.signals import Candidates
from shomei_engine.retrieval.table import Doc, Table, best, cosines

__all__ = ["PROMPT_DEPTH", "SEARCH_DEPTH", "Doc", "Hit", "Index"]

PROMPT_DEPTH = 12
"""How many candidates a prompt reranks: it serves three at most, and a person is waiting."""
SEARCH_DEPTH = 40
"""How many a search reranks. Recall stops rising about here."""

# How many candidates the vectors and the keywords each put forward, for each one reranked.
_SEEDS_PER_DEPTH = 2
_FEWEST_SEEDS = 40
# Two texts this alike, by cosine or by shared terms, are about the same thing.
_SAME_SUBJECT = 0.5


class Hit(msgspec.Struct, frozen=True):
    key: int
    cosine: float
    """Zero unless both the query and the document have a vector."""
    score: float
    """The fused order, from 0 to 1."""
    relevant: bool
    """Whether it is worth showing unasked."""


class Index:
    def __init__(self, table: Table | None = None) -> None:
        self._table = table or Table()

    def __len__(self) -> int:
        return len(self._table.rows)

    def add(self, docs: Iterable[Doc]) -> None:
        """Insert documents, replacing any with the same key."""
        self._table.add(docs)

    def remove(self, keys: Iterable[int]) -> None:
        """Wipe documents' vectors and terms. Unknown keys are ignored."""
        self._table.remove(keys)

    def search(
        self,
        query: Query,
        limit: int,
        *,
        details: Details,
        depth: int,
        min_tier: int = 0,
        until: float | None = None,
        min_cosine: float | None = None,
    ) -> list[Hit]:
        """The best documents first, and the newest first among equals.

        `details` gives the stored detail of each key, or empty bytes, for `depth` candidates.
        """
        view = self._table.view(min_tier, until)
        seeds = max(limit, seeds_for(depth))
        self._table.dimensions_with(len(p.meaning.vector) for p in query.probes if p.meaning)
        hits: dict[int, Hit] = {}
        for probe in query.probes if view.size else ():
            candidates = Candidates(view, probe, seeds)
            if not len(candidates.keys):
                continue
            order, relevant = rank(candidates, probe, details, depth)
            cosine = candidates.signals["cosine"]
            ranked = np.lexsort((candidates.keys, order))[::-1]
            if min_cosine is not None:
                ranked = ranked[cosine[ranked].astype(np.float64) >= min_cosine]
            columns = (candidates.keys, cosine, 1 / (1 + np.exp(-order)), relevant)
            for hit in map(
                Hit, *(column[ranked[:limit]].tolist() for column in columns), strict=True
            ):
                hits[hit.key] = _stronger(hit, hits.get(hit.key, hit))
        return _best_first(hits.values(), limit)

    def nearest(self, summary: bytes, limit: int) -> list[Hit]:
        """The documents most like a new one. The score is the cosine, or else the terms shared."""
        view = self._table.view(min_tier=np.iinfo(np.int64).min)
        offset = vector_offset(summary)
        vector = np.frombuffer(summary[offset:], np.int8)
        self._table.dimensions_with([len(vector)])
        by_vector, scores = np.zeros((2, view.size))
        if not (len(vector) and view.embedded.all()):
            terms = unpack_terms(summary[HEADER.size : offset])
            shared = np.bincount(view.find(terms).row, minlength=view.size)
            scores = 2 * shared / np.maximum(view.term_counts + len(terms), 1)
        if len(vector) and limit and view.embedded.any():
            places = np.flatnonzero(np.isin(view.keys, self._table.neighbours(vector, limit)))
            by_vector[places] = cosines(view.vectors(places), vector)
            scores = np.where(view.embedded, by_vector, scores)
        places = best(scores, limit)
        columns = (view.keys, by_vector, scores, scores >= _SAME_SUBJECT)
        return _best_first(
            map(Hit, *(column[places].tolist() for column in columns), strict=True), limit
        )


def _best_first(hits: Iterable[Hit], limit: int) -> list[Hit]:
    return sorted(hits, key=lambda hit: (hit.score, hit.key), reverse=True)[:limit]


def seeds_for(depth: int) -> int:
    return max(_SEEDS_PER_DEPTH * depth, _FEWEST_SEEDS)


def _stronger(one: Hit, other: Hit) -> Hit:
    cosine, score = max(one.cosine, other.cosine), max(one.score, other.score)
    return Hit(one.key, cosine, score, one.relevant or other.relevant)
