"""Turn one group's edges, in source time, into the intervals during which each value held."""

from bisect import bisect_right
from enum import IntEnum
from operator import attrgetter

import msgspec

from shomei_engine.inference.claims import Claim

# Rival values stated within a minute are one account that disagrees with itself, not a change.
NEAR_TIE_SECONDS = 60.0
# Repeating a thing more often than this does not make it truer.
SUPPORT_CAP = 3


class End(IntEnum):
    """How an interval ends, best first. The names are the wire's `end_bound_class`."""

    ongoing = 0
    stated_until = 1
    unknown_silence = 2
    superseded = 3
    stated_end = 4


class Edge(msgspec.Struct, frozen=True, order=True, gc=False):
    """One source's word on one value. The first four fields order and identify it."""

    time: float
    # False sorts first, so "moved from X to Y" ends X before Y can displace it.
    affirms: bool
    value: str
    source_id: str
    starts: bool
    start_unknown: bool
    end: End
    support: int
    claim: Claim


class Interval(msgspec.Struct, order=True, gc=False):
    """A stretch in which a value held. The first five fields are the tiers: the least is best."""

    end: End
    start_unknown: bool
    negated_time: float
    missing_support: int
    value: str
    support: int
    newest: Edge
    valid_from: float | None
    valid_until: float | None = None
    ended_by: Edge | None = None


def make_edge(claim: Claim, value: str, source_id: str, time: float, support: int) -> Edge:
    """Work out once what the sweep needs to know of a claim."""
    starts, affirms = claim.stance == "starts", claim.stance != "ends"
    end = End.stated_until if claim.until else End.ongoing if claim.ongoing else End.unknown_silence
    start_unknown = not (starts or claim.since)
    return Edge(time, affirms, value, source_id, starts, start_unknown, end, support, claim)


def sweep(
    edges: list[Edge], functional: bool, as_of: float
) -> tuple[list[Interval], list[Interval]]:
    """Each value's latest interval, and all closed intervals in closing order, at `as_of`."""
    latest: dict[str, Interval] = {}
    closed: list[Interval] = []
    superseded = End.superseded
    oldest = 0
    for edge in edges[: bisect_right(edges, as_of, key=attrgetter("time"))]:
        value, time = edge.value, edge.time
        interval = latest.get(value)
        if not edge.affirms:
            latest[value] = _end(interval, edge, closed)
            continue
        if interval is None or interval.valid_until is not None:
            support = edge.support
            missing = SUPPORT_CAP - support if support < SUPPORT_CAP else 0
            latest[value] = Interval(
                edge.end, edge.start_unknown, -time, missing, value, support, edge, time
            )
        else:
            _extend(interval, edge)
        if functional:
            # `oldest` only moves forward, so displacing costs one step an edge in all.
            cutoff = time if edge.starts else time - NEAR_TIE_SECONDS
            while (old := edges[oldest]).time < cutoff:
                oldest += 1
                rival = latest[old.value]
                if rival.newest is old and rival.valid_until is None:
                    rival.end, rival.valid_until, rival.ended_by = superseded, time, edge
                    closed.append(rival)
    return list(latest.values()), closed


def _extend(interval: Interval, edge: Edge) -> None:
    interval.newest, interval.negated_time = edge, -edge.time
    interval.support += edge.support
    if interval.missing_support:
        interval.missing_support = max(SUPPORT_CAP - interval.support, 0)
    if edge.end < interval.end:
        interval.end = edge.end
    interval.start_unknown &= edge.start_unknown


def _end(interval: Interval | None, edge: Edge, closed: list[Interval]) -> Interval:
    if interval is None:
        # "I used to live in Osaka" is history, though nothing said when it began.
        interval = Interval(edge.end, True, -edge.time, 0, edge.value, edge.support, edge, None)
    if interval.valid_until is None:
        interval.valid_until = edge.time
        closed.append(interval)
    if interval.end is not End.stated_end:
        interval.end, interval.ended_by = End.stated_end, edge
    return interval
