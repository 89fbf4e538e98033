"""Adding one memory, or many."""

import threading
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from msgspec import Meta

from shomei_engine import bulk
from shomei_engine.context import Question
from shomei_engine.errors import Conflict, Error, InvalidInput, SecretRefused, TooLarge
from shomei_engine.jobs import Lane
from shomei_engine.provenance import Provenance
from shomei_engine.receipts.envelope import Envelope, Receipted, receipted
from shomei_engine.sources import Added, Draft, Readiness, readiness
from talaria_daemon.http.shomei import wire
from talaria_daemon.http.shomei.call import Call
from talaria_daemon.http.shomei.fields import Consistency, Messages, Name, Request, Time, text_of
from talaria_daemon.http.shomei.handles import Handle, describe, job_id
from talaria_daemon.http.shomei.recall import DEFAULT_BUDGET, DEFAULT_CANDIDATES, context_pack

MAX_ITEMS = 2000
_NO_CONSENT = {"none", "withdrawn", "revoked", "expired", "invalid", "denied"}


class Item(Request, frozen=True):
    messages: Messages
    user_id: Name | None = None
    occurred_at: Time | None = None
    idempotency_key: Name | None = None
    semantic_type: Name = "GENERIC"
    source_kind: Name = "app"
    actor_kind: Name = "user"
    actor_id: Name | None = None
    scope: Name = "default"
    consent_basis: Name = "caller_attested"
    inference_profile: Name | None = None


class AddRequest(Item, frozen=True):
    infer: bool = False
    infer_mode: Literal["async", "sync"] = "async"
    consistency_mode: Consistency = "session"
    return_context_pack: bool = False


class BulkRequest(Request, frozen=True):
    items: Annotated[
        list[Any],
        Meta(min_length=1, max_length=MAX_ITEMS, description="Each has a single add's fields."),
    ]
    import_id: Name | None = None
    infer: bool = True
    consistency_mode: Consistency = "session"


class Addition(Receipted):
    id: str
    memory: str
    event: Literal["ADD"]


class Additions(TypedDict):
    results: list[Addition]


class BulkItem(TypedDict):
    """A rejected item has `error`, and an accepted one has all the rest."""

    index: int
    status: Literal["accepted", "rejected"]
    error: NotRequired[dict[str, str]]
    id: NotRequired[str]
    job_id: NotRequired[str]
    receipt_hash: NotRequired[str]
    signed_receipt: NotRequired[Envelope]
    recall_readiness: NotRequired[Readiness]
    replayed: NotRequired[bool]


class BatchReceipt(Receipted):
    item_receipt_hashes: list[str]


class Imported(TypedDict):
    batch_id: str
    import_id: str | None
    accepted_count: int
    rejected_count: int
    recall_readiness: Readiness
    items: list[BulkItem]
    batch_receipt: BatchReceipt
    quota: dict[str, int]


def add(call: Call, body: AddRequest) -> Additions | Handle:
    """Add a memory. With `infer`, read its claims too, and index it in the background."""
    sources = call.sources
    draft = _draft(call, body, call.idempotency_key, infer=body.infer)
    queued = body.infer and body.infer_mode == "async" and body.consistency_mode != "strong"
    record, replayed = sources.add(draft, Lane.INTERACTIVE if queued else sources.prepare(draft))
    text = record.content.text
    if not body.infer:
        receipt = receipted(sources.receipt(record))
        return {"results": [{"id": record.public_id, "memory": text, "event": "ADD", **receipt}]}
    handle = describe(call, record, "replayed" if replayed else "accepted")
    if body.return_context_pack:
        question = Question(text, DEFAULT_CANDIDATES, record.content.subject, body.scope)
        handle["context_pack"] = context_pack(call, question, DEFAULT_BUDGET)
    return handle


def add_many(call: Call, body: BulkRequest) -> Imported:
    """Import up to 2,000 memories. Each is accepted or rejected by itself."""
    asked = [item for item in body.items if isinstance(item, dict)]
    if body.consistency_mode == "strong" or any(
        item.get("consistency_mode") == "strong" for item in asked
    ):
        code = "strong_unsupported_in_bulk"
        raise wire.Refusal(400, code, f"{code}: a bulk import is always indexed in the background")
    if not body.infer or any(item.get("infer") is False for item in asked):
        raise InvalidInput("infer=false is not supported in a bulk import")
    lock = call.shared.bulk_locks.setdefault(call.vault.tenant.id, threading.Lock())
    if not lock.acquire(blocking=False):
        code = "bulk_concurrency_exceeded"
        raise wire.too_many(code, f"{code}: this tenant has a bulk import in flight", 1)
    try:
        with call.shared.talaria.foreground.busy():  # Indexing waits until all is acknowledged.
            return _import(call, body)
    finally:
        lock.release()


def _import(call: Call, body: BulkRequest) -> Imported:
    key = call.idempotency_key
    drafts = [_bulk_draft(call, item, key and f"{key}:{n}") for n, item in enumerate(body.items)]
    items = [_report(call, *each) for each in enumerate(bulk.add_all(call.sources, drafts))]
    accepted = [item for item in items if item["status"] == "accepted"]
    hashes = [item["receipt_hash"] for item in accepted]
    receipt = bulk.batch_receipt(call.vault.tenant, key, body.import_id, hashes, len(items))
    ready = {item["recall_readiness"] for item in accepted} == {"semantic_ready"}
    return Imported(
        batch_id=receipt["body"]["batch_id"],
        import_id=body.import_id,
        accepted_count=len(accepted),
        rejected_count=len(items) - len(accepted),
        recall_readiness="semantic_ready" if ready else "pending_semantic_index",
        items=items,
        batch_receipt={**receipted(receipt), "item_receipt_hashes": hashes},
        quota={"metered_items": sum(not item["replayed"] for item in accepted)},
    )


def _draft(call: Call, item: Item, header_key: str | None, *, infer: bool) -> Draft:
    if item.consent_basis.lower() in _NO_CONSENT:
        raise InvalidInput("consent_basis says that there is no consent, so nothing was stored")
    provenance = Provenance(
        semantic_type=item.semantic_type,
        source_kind=item.source_kind,
        actor_kind=item.actor_kind,
        actor_id=item.actor_id,
        scope=item.scope,
        consent_basis=item.consent_basis,
        inference_profile=item.inference_profile,
        infer=infer,
    )
    text, request = text_of(item.messages), item.idempotency_key or header_key
    return call.sources.draft(
        text, item.user_id, provenance, occurred_at=item.occurred_at, request=request
    )


def _bulk_draft(call: Call, fields: object, key: str | None) -> Draft | Error:
    try:
        return _draft(call, wire.parse(fields, Item), key, infer=True)
    except (InvalidInput, SecretRefused) as error:
        return error


def _report(call: Call, index: int, outcome: Added | Error) -> BulkItem:
    if isinstance(outcome, Error):
        error = {"code": _rejection_code(outcome), "message": str(outcome)}
        return BulkItem(index=index, status="rejected", error=error)
    receipt = call.sources.receipt(outcome.record)
    return BulkItem(
        index=index,
        status="accepted",
        id=outcome.record.public_id,
        job_id=job_id(outcome.record),
        receipt_hash=receipt["receipt_hash"],
        signed_receipt=receipt,
        recall_readiness=readiness(outcome.record),
        replayed=outcome.replayed,
    )


def _rejection_code(error: Error) -> str:
    if isinstance(error, Conflict):
        return error.code
    if isinstance(error, TooLarge):
        return "content_too_large"
    return "invalid_item" if isinstance(error, InvalidInput | SecretRefused) else "internal_error"
