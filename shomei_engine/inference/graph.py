"""One tenant's temporal edges, in memory, and the pages of answers over them."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from operator import attrgetter

from shomei_engine.errors import InvalidInput
from shomei_engine.inference.claims import Claim, Source, normalize
from shomei_engine.inference.cursors import Cursors
from shomei_engine.inference.ranking import FUNCTION_VERSIONS, Json, answer
from shomei_engine.inference.timeline import Edge, make_edge

DEFAULT_LIMIT, MAX_LIMIT = 50, 200
# A page of large groups ends early, which keeps it within 10 ms. Work is counted in edges read,
# and writing a row costs about as much as reading three.
PAGE_WORK, ROW_WORK = 4_000, 3

# A group's key is its subject, predicate and owner, joined by a character that `normalize`
# removes and that sorts first. The order of keys is the order of pages.
_JOIN = "\0"
_Scope = tuple[str | None, str | None]
_IDENTITY = attrgetter("time", "affirms", "value", "source_id")


class Graph:
    """Answers depend only on the sources present, never on their order of arrival.

    Put only sources that may be served, and remove one when it no longer may. `cursor_key` is 32
    secret bytes; cursors last as long as it does. The caller serialises access.
    """

    def __init__(self, cursor_key: bytes, sources: Iterable[Source] = ()) -> None:
        self._cursors = Cursors(cursor_key)
        self._sources = {source.id: source for source in sources}
        self._groups: dict[str, list[Edge]] = {}
        # The sorted group keys of each (owner, predicate), where None stands for any.
        self._scopes: dict[_Scope, list[str]] = {}
        # Sorting once is much quicker than keeping the order through as many puts.
        for source in self._sources.values():
            for key, edge in _edges(source):
                self._groups.setdefault(key, []).append(edge)
        for key in sorted(self._groups):
            self._groups[key].sort()
            for scope in _scopes_of(key):
                self._scopes.setdefault(scope, []).append(key)

    def put(self, source: Source) -> None:
        """Add a source, or replace the one that has its id."""
        edges = _edges(source)
        self.remove(source.id)
        self._sources[source.id] = source
        for key, edge in edges:
            if key not in self._groups:
                self._groups[key] = []
                for scope in _scopes_of(key):
                    insort(self._scopes.setdefault(scope, []), key)
            insort(self._groups[key], edge)

    def remove(self, source_id: str) -> None:
        """Drop everything that came from a source. An unknown id changes nothing."""
        source = self._sources.pop(source_id, None)
        for key, edge in _edges(source) if source else ():
            group = self._groups[key]
            del group[bisect_left(group, _IDENTITY(edge), key=_IDENTITY)]
            if not group:
                self._drop_group(key)

    def answers(
        self,
        *,
        now: float,
        subject: str | None = None,
        predicate: str | None = None,
        user_id: str | None = None,
        as_of: float | None = None,
        include_history: bool = False,
        limit: int = DEFAULT_LIMIT,
        cursor: str | None = None,
    ) -> Json:
        """One page of answers, as they stood at `as_of`, or else at `now`."""
        moment = _finite(now if as_of is None else as_of, "as_of")
        keys, start, stop = self._find(subject, predicate, user_id)
        if cursor is not None:
            start = bisect_right(keys, self._cursors.read(cursor), start, stop)
        groups: list[Json] = []
        work = 0
        for key in keys[start : min(stop, start + max(1, min(limit, MAX_LIMIT)))]:
            edges = self._groups[key]
            work += len(edges)
            if groups and work > PAGE_WORK:
                break
            its_subject, its_predicate, _ = key.split(_JOIN, 2)
            group = answer(its_subject, its_predicate, edges, moment, include_history)
            work += ROW_WORK * (len(group["candidates"]) + len(group["history"]))
            groups.append(group)
        end = start + len(groups)
        return {
            "schema": "shomei.graph_answers_response.v1",
            "as_of": moment,
            "groups": groups,
            "next_cursor": self._cursors.write(keys[end - 1]) if end < stop else None,
            "function_versions": dict(FUNCTION_VERSIONS),
            "engine_flags": {
                "aspect_kind": False,
                "temporal_dsl": False,
                "predicate_normalization": False,
            },
        }

    def _find(
        self, subject: str | None, predicate: str | None, user_id: str | None
    ) -> tuple[list[str], int, int]:
        """A sorted list of keys, and the range of it that is in scope."""
        owner = None if user_id is None else _owner(user_id)
        keys = self._scopes.get((owner, None if predicate is None else normalize(predicate)), [])
        if subject is None:
            return keys, 0, len(keys)
        name = normalize(subject)
        return keys, bisect_left(keys, name + _JOIN), bisect_left(keys, name + "\1")

    def _drop_group(self, key: str) -> None:
        del self._groups[key]
        for scope in _scopes_of(key):
            keys = self._scopes[scope]
            del keys[bisect_left(keys, key)]
            if not keys:
                del self._scopes[scope]


def _edges(source: Source) -> list[tuple[str, Edge]]:
    """A source counts once for each value, and its last word on that value stands."""
    time, support = _finite(source.occurred_at, "occurred_at"), 1 + source.confirmations
    last = {
        (_key(claim, source.user_id), normalize(claim.value)): claim
        for claim in source.claims
        if claim.quote
    }
    return [
        (key, make_edge(claim, value, source.id, time, support))
        for (key, value), claim in last.items()
    ]


def _key(claim: Claim, user_id: str | None) -> str:
    return _JOIN.join((normalize(claim.subject), normalize(claim.predicate), _owner(user_id)))


def _owner(user_id: str | None) -> str:
    """User ids are compared exactly, and having none differs from every id."""
    return "" if user_id is None else "=" + user_id


def _scopes_of(key: str) -> tuple[_Scope, ...]:
    _, predicate, owner = key.split(_JOIN, 2)
    return (None, None), (None, predicate), (owner, None), (owner, predicate)


def _finite(time: float, name: str) -> float:
    if not math.isfinite(time):
        raise InvalidInput(f"{name} must be a finite number of seconds since the epoch")
    return float(time)
