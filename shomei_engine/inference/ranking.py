"""Rank one group's intervals and write its answer in the wire format."""

import hashlib
from typing import Any

import rfc8785

from shomei_engine.inference.claims import is_functional
from shomei_engine.inference.timeline import (
    NEAR_TIE_SECONDS,
    SUPPORT_CAP,
    Edge,
    End,
    Interval,
    sweep,
)

Json = dict[str, Any]

TIERS = ("end_bound_class", "start_bound_class", "recency", "capped_support", "canonical_tie_break")
# Homes, jobs and tools change over years, so evidence fades slowly and is stale at two half-lives.
HALF_LIFE_SECONDS = 365 * 86_400.0
STALE_SECONDS = 2 * HALF_LIFE_SECONDS
# Bounds a group's candidates and its history. `total_candidates` still counts them all.
MAX_ROWS = 200

_END_CLASS = tuple(end.name for end in End)
_END_STATUS = ("open", "open", "unknown", "closed", "closed")
_POLICY: Json = {
    "tier_order": TIERS,
    "end_bound_classes": _END_CLASS,
    "near_tie_seconds": NEAR_TIE_SECONDS,
    "support_cap": SUPPORT_CAP,
    "half_life_seconds": HALF_LIFE_SECONDS,
    "stale_seconds": STALE_SECONDS,
}
FUNCTION_VERSIONS = {
    "ranked_view_schema": "shomei.edge_current_answer.v1",
    "ranking_policy": "shomei.edge_ranking_policy.v2",
    "ranking_policy_hash": "sha256:" + hashlib.sha256(rfc8785.dumps(_POLICY)).hexdigest(),
    "ranking_policy_overridden": False,
    "consumes_record_schema": "shomei.edge_temporal_record.v1",
}


def answer(
    subject: str, predicate: str, edges: list[Edge], as_of: float, include_history: bool
) -> Json:
    """One entry of the response's `groups`, from that group's edges in order."""
    functional = is_functional(predicate)
    latest, closed = sweep(edges, functional, as_of)
    stated_end = End.stated_end
    ranked = sorted([interval for interval in latest if interval.end is not stated_end])
    if ranked and ranked[0].valid_until is not None:
        # A displaced value does not come back when the one that displaced it ends.
        ranked = []
    shown = ranked[:MAX_ROWS]
    losers = shown[1:] if functional else []
    history = closed[-MAX_ROWS:] if include_history else []
    return {
        "group": {
            "subject": subject,
            "predicate": predicate,
            "temporal_policy": "functional" if functional else "multi_valued",
        },
        "answer_status": _status(ranked, functional, as_of),
        "current_answer": _interval(ranked[0], as_of) if ranked else None,
        "candidates": [_candidate(rank, each, as_of) for rank, each in enumerate(shown)],
        "total_candidates": len(ranked),
        "trace": {
            "tier_order": list(TIERS),
            "losers": [
                {"rank": rank, "value": each.value, "lost_at_tier": _deciding_tier(shown[0], each)}
                for rank, each in enumerate(losers, 1)
            ],
        },
        "function_versions": dict(FUNCTION_VERSIONS),
        "history": [_interval(each, as_of) for each in history],
    }


def _status(ranked: list[Interval], functional: bool, as_of: float) -> str:
    if not ranked:
        return "no_temporal_support"
    best, several = ranked[0], len(ranked) > 1
    if several and functional and _deciding_tier(best, ranked[1]) not in TIERS[:2]:
        return "live_conflict"
    # Among many live values the best ranked need not be the freshest.
    live = ranked[:1] if functional else ranked
    if all(as_of - each.newest.time > STALE_SECONDS for each in live):
        return "stale_best_effort"
    if several and not functional:
        return "multiple_supported"
    return "single_unconfirmed" if best.end is End.unknown_silence else "single_supported"


def _deciding_tier(winner: Interval, loser: Interval) -> str:
    if winner.end != loser.end:
        return "end_bound_class"
    if winner.start_unknown != loser.start_unknown:
        return "start_bound_class"
    if winner.negated_time != loser.negated_time:
        return "recency"
    if winner.missing_support != loser.missing_support:
        return "capped_support"
    return "canonical_tie_break"


def _interval(interval: Interval, as_of: float) -> Json:
    newest = interval.newest
    row = {
        "value": interval.value,
        "valid_from": interval.valid_from,
        "valid_until": interval.valid_until,
        "end_bound_class": _END_CLASS[interval.end],
        "end_bound_status": _END_STATUS[interval.end],
        "evidence_age_seconds": as_of - newest.time,
        "newest_support_occurred_at": newest.time,
        "evidence": _evidence(newest),
    }
    if interval.ended_by is not None:
        row["end_evidence"] = _evidence(interval.ended_by)
    return row


def _candidate(rank: int, interval: Interval, as_of: float) -> Json:
    return {
        "rank": rank,
        "value": interval.value,
        "end_bound_class": _END_CLASS[interval.end],
        "start_bound_class": "unknown" if interval.start_unknown else "stated_start",
        "recency_score": 0.5 ** ((as_of - interval.newest.time) / HALF_LIFE_SECONDS),
        "support_count": interval.support,
        "evidence": _evidence(interval.newest),
    }


def _evidence(edge: Edge) -> Json:
    return {
        "quote": edge.claim.quote,
        "span": list(edge.claim.span),
        "source_id": edge.source_id,
        "occurred_at": edge.time,
    }
