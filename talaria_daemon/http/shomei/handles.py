"""Inference handles: what is said of one, and its evidence controls."""

from typing import Literal, NotRequired, TypedDict

from shomei_engine.errors import InvalidInput, NotFound
from shomei_engine.inference import evidence
from shomei_engine.inference.readings import Readings, derived
from shomei_engine.provenance import Action, Standing, provenance_of
from shomei_engine.receipts.envelope import Envelope, Receipted, receipted
from shomei_engine.record import Purpose, Record, Stub
from shomei_engine.sources import Readiness, readiness
from talaria_daemon.http.shomei import local, wire
from talaria_daemon.http.shomei.call import Call
from talaria_daemon.http.shomei.fields import Name, Reason, Request, Text
from talaria_daemon.http.shomei.recall import ContextPack

Outcome = Literal["accepted", "replayed", "applied", "forgotten"]
_WORKER_STATUS: dict[Readiness, str] = {
    "pending_semantic_index": "queued",
    "semantic_ready": "succeeded",
    "index_blocked": "blocked",
    "index_failed": "failed",
}


class IndexJob(TypedDict):
    job_id: str
    worker_status: str
    worker_substatus: str
    error_code: str | None


class Handle(Receipted):
    id: str
    handle_id: str
    handle_kind: Literal["source"]
    status: Outcome
    standing: Standing
    scope: str
    pinned: bool
    source_ids: list[str]
    claim_ids: list[str]
    event_ids: list[str]
    state_ids: list[str]
    job_id: str
    recall_readiness: Readiness
    semantic_recall_index: IndexJob
    context_pack: NotRequired[ContextPack]
    corrects: NotRequired[str]
    signed_receipts: NotRequired[list[Envelope]]


class Correction(Request, frozen=True):
    correction_text: Text | None = None
    text: Text | None = None
    user_id: Name | None = None


class Dispute(Request, frozen=True):
    reason: Reason = "user_dispute"


class Irrelevance(Request, frozen=True):
    reason: Reason = "irrelevant"


class NewScope(Request, frozen=True):
    scope: Name


def job_id(record: Stub) -> str:
    """Named after its record, so that it can still be given once the job has ended."""
    return f"job_{record.id}"


def index_job(record: Stub) -> IndexJob:
    status = _WORKER_STATUS[readiness(record)]
    return IndexJob(
        job_id=job_id(record),
        worker_status=status,
        worker_substatus=f"state_views_index_{status}",
        error_code="embedding_failed" if status == "failed" else None,
    )


def describe(call: Call, record: Record, outcome: Outcome) -> Handle:
    claims = derived(record, Readings(call.vault.records).get(record))
    provenance, receipt = provenance_of(record), call.sources.receipt(record)
    return {
        "id": record.public_id,
        "handle_id": record.public_id,
        "handle_kind": "source",
        "status": outcome,
        "standing": provenance.standing,
        "scope": provenance.scope,
        "pinned": provenance.pinned,
        "source_ids": [record.public_id],
        "claim_ids": [each.claim_id for each in claims],
        "event_ids": [each.fact_id for each in claims if each.claim.is_event],
        "state_ids": [each.fact_id for each in claims if not each.claim.is_event],
        "job_id": job_id(record),
        "recall_readiness": readiness(record),
        "semantic_recall_index": index_job(record),
        "receipt": receipt["body"],
        "receipt_hash": receipt["receipt_hash"],
        "signed_receipt": receipt,
    }


def confirm(call: Call) -> Handle:
    """Add a confirmation, which also ends a dispute."""
    return _control(call, "confirm")


def dispute(call: Call, body: Dispute) -> Handle:
    """Take a source out of search, context and answers until it is confirmed."""
    return _control(call, "dispute", body.reason)


def mark_irrelevant(call: Call, body: Irrelevance) -> Handle:
    """Set a source aside as irrelevant until it is confirmed."""
    return _control(call, "mark_irrelevant", body.reason)


def change_scope(call: Call, body: NewScope) -> Handle:
    """Move a source to another scope."""
    return _control(call, "change_scope", body.scope)


def pin(call: Call) -> Handle:
    """Put a source first in every context for which it is a candidate."""
    return _control(call, "pin")


def correct(call: Call, body: Correction) -> Handle:
    """Set a source aside for a corrected one, whose handle this gives."""
    local.refuse_if_verified(call.vault, _handle(call))
    if not (text := body.correction_text or body.text):
        raise InvalidInput("correction_text is required")
    record = evidence.correct(call.sources, call.id, text, body.user_id)
    return {**describe(call, record, "applied"), "corrects": call.id}


def forget(call: Call) -> Handle:
    """Erase a source, with its claims and its corrections."""
    record = _handle(call, Purpose.EXPORT)
    handle = describe(call, record, "forgotten")
    local.before_erasure(call.shared.talaria, call.vault)
    receipts = call.vault.governance.erase(record.family)
    erased = call.sources.stub(call.id, Purpose.AUDIT)
    return {
        **handle,
        **receipted(next(r for r in receipts if r["body"]["memory_id"] == call.id)),
        "source_ids": [receipt["body"]["memory_id"] for receipt in receipts],
        "signed_receipts": receipts,
        "recall_readiness": "index_blocked",
        "semantic_recall_index": index_job(erased),
    }


def _handle(call: Call, purpose: Purpose = Purpose.RECALL) -> Record:
    try:
        return evidence.handle(call.sources, call.id, purpose)
    except NotFound as error:
        raise wire.Refusal(404, error.code, str(error), status="rejected") from None


def _control(call: Call, action: Action, detail: str | None = None) -> Handle:
    local.refuse_if_verified(call.vault, _handle(call))
    return describe(call, evidence.control(call.sources, call.id, action, detail), "applied")
