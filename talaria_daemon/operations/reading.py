"""Listing, searching and looking into memories."""

from typing import Annotated

from msgspec import Meta

from shomei_engine.errors import InvalidInput, NotFound
from shomei_engine.receipts.traces import Candidate, Trace
from shomei_engine.record import Purpose
from talaria_daemon.events import TRACES
from talaria_daemon.memories.memory import Memory, Trust, as_hex, as_uuid
from talaria_daemon.memories.review import review_queue
from talaria_daemon.memories.updates import COMPARE
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.operations.views import in_full, summary, timestamp
from talaria_daemon.recall.search import search_memories
from talaria_daemon.workspaces.registry import GLOBAL

Count = Annotated[int, Meta(ge=0)]


@operation("list")
def list_memories(
    call: Call, hidden: bool = False, offset: Count = 0, limit: Count | None = None
) -> Reply:
    memories = call.library.catalog.all(call.workspace_id, GLOBAL)
    shown = [
        m for m in memories if m.trust >= call.sees and (m.active or (hidden and call.by_user))
    ]
    return {
        "items": [summary(call.library, m) for m in shown[offset:][:limit]],
        "total": len(shown),
    }


@operation("search")
def search(call: Call, query: str, limit: Annotated[int, Meta(ge=1, le=200)] = 10) -> Reply:
    if not query.strip():
        raise InvalidInput("The query is blank. Say what to look for.")
    found, _ = search_memories(call.library, call.workspace_id, call.place, query, limit, call.sees)
    return {"items": [summary(call.library, memory) | {"score": score} for memory, score in found]}


@operation("show")
def show(call: Call, id: str) -> Reply:
    return in_full(call, call.memory(id))


@operation("explain", user_only=True)
def explain(call: Call, id: str) -> Reply:
    memory, vault = call.memory(id), call.core.vault
    revisions = map(Memory.of, vault.records.revisions(memory.id, Purpose.HISTORY))
    others = call.library.catalog.all(memory.workspace_id)
    return in_full(call, memory) | {
        "revisions": [summary(call.library, revision) for revision in revisions],
        "replaces": [summary(call.library, m) for m in others if m.facts.replaced_by == memory.id],
        "governance": [
            e._asdict() | {"at": timestamp(e.at)} for e in vault.governance.history(memory.id)
        ],
        "last_used_at": memory.record.used_at and timestamp(memory.record.used_at),
    }


@operation("review", user_only=True)
def review(call: Call, offset: Count = 0, limit: Count | None = None) -> Reply:
    call.core.worker.wait_for(COMPARE)  # A conflict with what was just added belongs in it.
    queue = review_queue(call.library, call.workspace_id, call.place)
    return {
        "items": [in_full(call, d.memory, d) for d in queue[offset:][:limit]],
        "total": len(queue),
    }


@operation("candidates", user_only=True)
def candidates(call: Call, limit: Count) -> Reply:
    """The learned memories of every workspace that were said most often and most lately."""
    memories = call.library.catalog.all(*(workspace.id for workspace in call.core.workspaces.all()))
    learned = [m for m in memories if m.active and m.trust is Trust.GENERATED]
    learned.sort(key=lambda m: (len(m.facts.sightings), m.last_stated_at), reverse=True)
    return {"items": [in_full(call, memory) for memory in learned[:limit]]}


@operation("why")
def why(call: Call, trace_id: str | None = None) -> Reply:
    traces = call.core.vault.traces
    call.core.worker.flush()
    if trace_id:
        found = traces.starting_with(TRACES, "trace_" + as_hex(trace_id.removeprefix("trace_")))
    else:
        found = traces.newest(TRACES, call.workspace_id, 1)
    if len(found) > 1:
        raise InvalidInput("Several traces have an id that starts so. Give more of it.")
    if not found:
        raise NotFound(
            "No such injection is on record."
            if trace_id
            else "No agent has asked for memories here yet. Send one a prompt from this folder. "
            "If you have, `talaria doctor` checks the hooks."
        )
    return _trace_view(call, found[0])


@operation("timeline")
def timeline(call: Call, limit: Annotated[int, Meta(ge=1, le=1000)] = 50) -> Reply:
    traces = call.core.vault.traces.newest(TRACES, call.workspace_id, limit)
    return {"items": [_trace_view(call, trace) for trace in traces]}


def _trace_view(call: Call, trace: Trace) -> Reply:
    def view(candidate: Candidate) -> Reply:
        """A trace holds ids alone, so what was purged since has no title to show."""
        record = call.core.vault.records.get(as_hex(candidate.id), Purpose.HISTORY)
        return {
            "id": candidate.id,
            "reason": candidate.reason,
            "score": candidate.score,
            "memory_id": record and as_uuid(record.family),
            "title": record and summary(call.library, Memory.of(record))["title"],
        }

    return {
        "trace_id": trace.trace_id,
        "at": timestamp(trace.created_at),
        **trace.labels,
        "served": [view(candidate) for candidate in trace.served],
        "omitted": [view(candidate) for candidate in trace.omitted],
        "trace_receipt": trace.trace_receipt,
    }
