"""Reading memories, their standing and their history, and exporting a subject."""

from itertools import islice
from typing import Literal, NotRequired, TypedDict

from shomei_engine.errors import NotFound
from shomei_engine.export import Export, export_subject
from shomei_engine.integrity import Status, status
from shomei_engine.provenance import provenance_of
from shomei_engine.record import Flag, Purpose, Record, Stub, servable
from shomei_engine.sources import Readiness, readiness
from talaria_daemon.http.shomei.call import Call
from talaria_daemon.http.shomei.fields import Name, Request, clamp
from talaria_daemon.http.shomei.handles import IndexJob, index_job

_EVENTS = {"erase": "DELETE", "lift": "UNRESTRICT", "release": "RELEASE_HOLD"}


class Listing(Request, frozen=True):
    limit: int = 100
    user_id: Name | None = None


class ExportRequest(Request, frozen=True):
    user_id: Name
    include_content: bool = False
    include_restricted: bool = False
    subject_access: bool = False


class Memory(TypedDict):
    id: str
    memory: str
    user_id: str | None
    metadata: dict[str, str]


class Memories(TypedDict):
    results: list[Memory]


class ReadyMemory(Memory):
    recall_readiness: Readiness


class ReadinessView(TypedDict):
    id: str
    recall_readiness: Readiness
    semantic_recall_index: IndexJob


class Unverifiable(TypedDict):
    valid: None
    reason: Literal["not_found"]


class HistoryRow(TypedDict):
    memory_id: str
    event: str
    created_at: float
    reason: NotRequired[str]


class History(TypedDict):
    results: list[HistoryRow]


def list_memories(call: Call, query: Listing) -> Memories:
    """List memories, newest first."""
    limit = clamp(query.limit, 1, 1000)
    records = call.vault.records.scan(Purpose.RECALL, query.user_id, page=limit)
    return Memories(results=[_public(record) for record in islice(records, limit)])


def get(call: Call) -> ReadyMemory | ReadinessView:
    """Get one memory, or say why it is not yet searchable."""
    stub = _visible(call)
    if stub and (state := readiness(stub)) != "semantic_ready":
        return {"id": call.id, "recall_readiness": state, "semantic_recall_index": index_job(stub)}
    if stub is None:
        raise NotFound("not found")
    record = call.sources.get(call.id, Purpose.RECALL)
    return {**_public(record), "recall_readiness": "semantic_ready"}


def verify(call: Call) -> Status | Unverifiable:
    """Check that a live memory opens, or that nothing is left of an erased one."""
    if stub := _visible(call):
        return status(call.vault.records, stub)
    return Unverifiable(valid=None, reason="not_found")


def history(call: Call) -> History:
    """List what has happened to a memory, oldest first, without its text."""
    if not (stub := _visible(call)):
        return History(results=[])
    rows = [HistoryRow(memory_id=call.id, event="ADD", created_at=stub.created_at)]
    for action, reason, at in call.vault.governance.history(stub.family):
        row = HistoryRow(
            memory_id=call.id, event=_EVENTS.get(action, action.upper()), created_at=at
        )
        rows.append({**row, "reason": reason} if reason else row)
    if record := call.vault.records.get(stub.id, Purpose.RECALL):
        rows += (
            HistoryRow(memory_id=call.id, event=control.action.upper(), created_at=control.at)
            for control in provenance_of(record).controls
        )
    return History(results=sorted(rows, key=lambda row: row["created_at"]))


def export(call: Call, query: ExportRequest) -> Export:
    """Export all that is held about a subject. Text and restricted text need an admin key."""
    restricted = query.include_restricted or query.subject_access
    if query.include_content or restricted:
        call.require_admin()
    return export_subject(
        call.vault, query.user_id, content=query.include_content, restricted=restricted
    )


def _visible(call: Call) -> Stub | None:
    """An erasure may be known of. A restriction may not."""
    stub = call.sources.find(call.id)
    return stub if stub and (stub.has(Flag.ERASED) or servable(stub, Purpose.RECALL)) else None


def _public(record: Record) -> Memory:
    provenance = provenance_of(record)
    metadata = {"semantic_type": provenance.semantic_type}
    if provenance.standing != "active":
        metadata["standing"] = provenance.standing
    text, subject = record.content.text, record.content.subject
    return Memory(id=record.public_id, memory=text, user_id=subject, metadata=metadata)
