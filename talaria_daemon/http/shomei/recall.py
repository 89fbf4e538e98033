"""Search, and context packs with their traces."""

from collections import Counter
from typing import Literal, NotRequired, TypedDict

from shomei_engine import context
from shomei_engine.context import Question
from shomei_engine.errors import NotFound
from shomei_engine.indexing import INDEX
from shomei_engine.jobs import Lane
from shomei_engine.provenance import provenance_of, said_at
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.receipts.traces import Trace
from shomei_engine.record import Record
from talaria_daemon.http.shomei.call import Call
from talaria_daemon.http.shomei.fields import Consistency, Name, Request, Text, clamp
from talaria_daemon.http.shomei.wire import Json

DEFAULT_BUDGET, DEFAULT_CANDIDATES = 800, 12
# The queued writes that a reader waits for.
_AWAITED = {"eventual": (), "session": (Lane.INTERACTIVE,), "strong": tuple(Lane)}


class SearchRequest(Request, frozen=True):
    query: Text
    limit: int = 10
    user_id: Name | None = None
    min_score: float | None = None


class ContextRequest(Request, frozen=True):
    query: Text
    user_id: Name | None = None
    scope: Name | None = None
    as_of: float | None = None
    consistency_mode: Consistency = "eventual"
    context_mode: Literal["auto", "relevant"] = "auto"
    token_budget: int = DEFAULT_BUDGET
    candidate_k: int = DEFAULT_CANDIDATES
    rerank_window: int | None = None
    include_raw_items: bool = False
    include_sources: bool = False


class IndexLag(TypedDict):
    pending_jobs: int
    oldest_pending_seconds: float


class Disclosure(TypedDict):
    degraded: bool
    index_lag: NotRequired[IndexLag]


class Hit(TypedDict):
    id: str
    memory: str
    user_id: str | None
    score: float
    rank_score: float
    rank_explanation: Json


class Found(Disclosure):
    results: list[Hit]
    recall_label: Literal["semantic_hybrid", "keywords_only"]
    reranked: bool
    rerank_label: str
    rerank_degraded: bool


class ContextItem(TypedDict):
    id: str
    score: float
    rank_score: float
    memory: NotRequired[str]
    user_id: NotRequired[str | None]


class Accounting(TypedDict):
    trace_id: str
    omitted: list[dict[str, str]]
    omitted_summary: dict[str, int]
    token_budget: int
    tokens_used: int


class ContextPack(Accounting, Disclosure):
    context_text: str
    items: list[ContextItem]
    sources: list[Json]
    trace_receipt: Envelope


class TraceView(Accounting):
    created_at: float
    served: list[dict[str, str]]
    query_commitment: str


def search(call: Call, body: SearchRequest) -> Found:
    """Search by meaning and by words. `score` is the cosine, and `rank_score` gives the order."""
    disclosure = _disclosure(call)
    limit = clamp(body.limit, 1, 1000)
    question = Question(body.query, limit, body.user_id, min_cosine=body.min_score)
    matches, _ = context.retrieve(call.vault, question)
    results = [
        Hit(
            id=match.record.public_id,
            memory=match.record.content.text,
            user_id=match.record.content.subject,
            score=match.cosine,
            rank_score=match.score,
            rank_explanation={"cosine": match.cosine, "clears_relevance_floor": match.relevant},
        )
        for match in matches
    ]
    return {
        "results": results,
        "recall_label": "keywords_only" if disclosure["degraded"] else "semantic_hybrid",
        "reranked": True,
        "rerank_label": "fused_signals",
        "rerank_degraded": disclosure["degraded"],
        **disclosure,
    }


def render_context(call: Call, body: ContextRequest) -> ContextPack:
    """Pack the best memories into a budget of tokens, with a signed trace."""
    call.sources.catch_up(body.user_id, _AWAITED[body.consistency_mode])
    depth = None if body.rerank_window is None else clamp(body.rerank_window, 1, 100)
    limit = clamp(body.candidate_k, 1, 100)
    return context_pack(
        call,
        Question(body.query, limit, body.user_id, body.scope, body.as_of, depth=depth),
        clamp(body.token_budget, 64, 8000),
        only_relevant=body.context_mode == "relevant",
        raw_items=body.include_raw_items,
        sources=body.include_sources,
    )


def context_pack(
    call: Call,
    question: Question,
    budget: int,
    *,
    only_relevant: bool = False,
    raw_items: bool = False,
    sources: bool = False,
) -> ContextPack:
    disclosure = _disclosure(call)
    pack = context.pack(call.vault, question, budget, only_relevant=only_relevant)
    items = []
    for record, cosine, score, _ in pack.served:
        item = ContextItem(id=record.public_id, score=cosine, rank_score=score)
        if raw_items:
            item["memory"], item["user_id"] = record.content.text, record.content.subject
        items.append(item)
    return {
        "context_text": pack.text,
        "items": items,
        "sources": [_source(match.record) for match in pack.served if sources],
        **_accounting(pack.trace),
        **disclosure,
        "trace_receipt": pack.receipt,
    }


def show_trace(call: Call) -> TraceView:
    """Show what a context served and omitted, in ids alone."""
    for trace in call.vault.traces.starting_with(context.CHANNEL, call.id):
        if trace.trace_id == call.id:
            return {
                **_accounting(trace),
                "created_at": trace.created_at,
                "served": [{"id": each.id, "reason": each.reason} for each in trace.served],
                "query_commitment": f"unretained_{trace.trace_id}",
            }
    raise NotFound("trace not found")


def _disclosure(call: Call) -> Disclosure:
    """Ask before searching, so that a write which the search misses is always counted."""
    disclosure = Disclosure(degraded=call.vault.search.embedder is None)
    lag = call.shared.talaria.engine.jobs.backlog([INDEX], call.vault.tenant)
    if lag.jobs:
        disclosure["index_lag"] = IndexLag(
            pending_jobs=lag.jobs, oldest_pending_seconds=lag.oldest_seconds
        )
    return disclosure


def _accounting(trace: Trace) -> Accounting:
    return Accounting(
        trace_id=trace.trace_id,
        omitted=[{"id": each.id, "reason": each.reason} for each in trace.omitted],
        omitted_summary=dict(Counter(each.reason for each in trace.omitted)),
        token_budget=int(trace.labels["token_budget"]),
        tokens_used=int(trace.labels["tokens_used"]),
    )


def _source(record: Record) -> Json:
    provenance = provenance_of(record)
    names = ("source_kind", "actor_kind", "actor_id", "scope", "consent_basis")
    stated = {name: getattr(provenance, name) for name in names}
    return {"id": record.public_id, "occurred_at": said_at(record), **stated}
