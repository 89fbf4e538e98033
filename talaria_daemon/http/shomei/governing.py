"""Hold, restrict, update and delete a memory, and forget a subject."""

from typing import Literal, NotRequired, TypedDict

from shomei_engine.errors import Conflict, Held, NotFound
from shomei_engine.governance.reasons import Reason
from shomei_engine.provenance import provenance_of
from shomei_engine.receipts.envelope import Body, Envelope, Receipted, receipted
from shomei_engine.receipts.schemas import DELETION, RESTRICTION
from shomei_engine.receipts.statement import statement
from shomei_engine.record import Flag, Purpose
from talaria_daemon.http.shomei import local, wire
from talaria_daemon.http.shomei.call import Call
from talaria_daemon.http.shomei.fields import Messages, Name, Request, text_of


class RestrictRequest(Request, frozen=True):
    reason: Reason = "art18_request"


class UpdateRequest(Request, frozen=True):
    messages: Messages | None = None
    data: Messages | None = None
    semantic_type: Name | None = None


class ForgetRequest(Request, frozen=True):
    user_id: Name
    render: bool = False


class Proof(TypedDict):
    id: str
    signed_receipt: Envelope


class HoldState(TypedDict):
    id: str
    held: bool
    changed: bool
    handle_id: NotRequired[str]
    handle_kind: NotRequired[Literal["source"]]
    source_ids: NotRequired[list[str]]
    obligations_fired: NotRequired[list[Proof]]


class RestrictionState(TypedDict):
    id: str
    restricted: bool
    changed: bool
    reason: NotRequired[Literal["pending_erasure_obligation"]]
    note: NotRequired[str]


class RestrictionChange(RestrictionState, Receipted):
    pass


class Updated(Receipted):
    message: str
    id: str
    previous_id: str
    memory: str
    event: Literal["UPDATE"]
    signed_add_receipt: Envelope


class Deleted(Receipted):
    message: str
    deleted: bool
    key_custody: str
    retirement_hashes: list[str]


class Forgotten(TypedDict):
    subject: str
    erased_count: int
    deferred_count: int
    external_delete_pending_count: int
    external_delete_pending: list[str]
    source_local_crypto_erased_count: int
    source_external_delete_pending_count: int
    source_external_delete_pending: list[str]
    source_external_vector_delete_confirmed: bool
    erased: list[str]
    deferred_held: list[str]
    receipt_hashes: list[dict[str, str]]
    signed_receipts: list[Proof]
    restriction_receipts: list[Proof]
    closure_receipt: Body
    closure_receipt_hash: str
    signed_closure_receipt: Envelope
    human_readable_certificate: NotRequired[str]


def hold(call: Call) -> HoldState:
    """Place a legal hold. The memory stays in use, but cannot be changed or erased."""
    state = _hold_state(call, held=True)
    state["changed"] = call.vault.governance.hold(_family(call))
    return state


def release(call: Call) -> HoldState:
    """Release a legal hold, and carry out any erasure that waited for it."""
    state = _hold_state(call, held=False)
    state["changed"], receipts = call.vault.governance.release(_family(call))
    state["obligations_fired"] = _proofs(receipts, DELETION)
    return state


def restrict(call: Call, body: RestrictRequest) -> RestrictionChange | RestrictionState:
    """Take a memory out of use, but keep it."""
    return _restriction(call, True, call.vault.governance.restrict(_family(call), body.reason))


def lift(call: Call) -> RestrictionChange | RestrictionState:
    """Put a restricted memory back in use."""
    family = _family(call)
    try:
        return _restriction(call, False, call.vault.governance.lift(family))
    except Conflict as error:
        state = RestrictionState(id=call.id, restricted=True, changed=False, note=str(error))
        return {**state, "reason": "pending_erasure_obligation"}


def update(call: Call, body: UpdateRequest) -> Updated:
    """Erase a memory, and add its replacement under a new id. The receipt is the erasure's."""
    text = text_of(body.messages or body.data)
    old = call.sources.get(call.id, Purpose.EXPORT)
    if old.has(Flag.WITHHELD):
        raise NotFound("not found")
    local.refuse_if_verified(call.vault, old)
    local.before_erasure(call.shared.talaria, call.vault)
    new, receipts = call.sources.update(old, text, body.semantic_type)
    return {
        "message": "memory updated (revoked and recreated)",
        "id": new.public_id,
        "previous_id": call.id,
        "memory": new.content.text,
        "event": "UPDATE",
        "signed_add_receipt": call.sources.receipt(new),
        **receipted(_deletion_of(call.id, receipts)),
    }


def delete(call: Call) -> Deleted:
    """Erase a memory by destroying its key. Asking again gives the same receipt."""
    try:
        receipts = _erase(call)
        receipt = _deletion_of(call.id, receipts)
    except Held as error:
        message = "memory under legal hold; delete blocked"
        raise _refusal(error.status, error.code, message, held=True) from None
    except NotFound as error:
        raise _refusal(error.status, error.code, "memory not found") from None
    return {
        "message": "memory deleted (governed crypto-erasure)",
        "deleted": True,
        "key_custody": receipt["body"]["key_custody"],
        "retirement_hashes": [r["receipt_hash"] for r in receipts if r["schema"] == DELETION],
        **receipted(receipt),
    }


def forget(call: Call, body: ForgetRequest) -> Forgotten:
    """Erase all that is held about a subject. What is held is erased when it is released."""
    *receipts, closure = call.vault.governance.forget(body.user_id)
    erased, deferred = _proofs(receipts, DELETION), _proofs(receipts, RESTRICTION)
    answer = Forgotten(
        subject=body.user_id,
        erased_count=len(erased),
        deferred_count=len(deferred),
        # Vectors are sealed under their record's key, so there is no outside store to wait for.
        external_delete_pending_count=0,
        external_delete_pending=[],
        source_local_crypto_erased_count=len(erased),
        source_external_delete_pending_count=0,
        source_external_delete_pending=[],
        source_external_vector_delete_confirmed=True,
        erased=[proof["id"] for proof in erased],
        deferred_held=[proof["id"] for proof in deferred],
        receipt_hashes=[
            {"id": proof["id"], "receipt_hash": proof["signed_receipt"]["receipt_hash"]}
            for proof in erased
        ],
        signed_receipts=erased,
        restriction_receipts=deferred,
        closure_receipt=closure["body"],
        closure_receipt_hash=closure["receipt_hash"],
        signed_closure_receipt=closure,
    )
    if body.render:
        public_key = call.vault.tenant.public_key
        answer["human_readable_certificate"] = statement(closure, public_key).markdown
    return answer


def _deletion_of(public_id: str, receipts: list[Envelope]) -> Envelope:
    for proof in _proofs(receipts, DELETION):
        if proof["id"] == public_id:
            return proof["signed_receipt"]
    raise NotFound("not found")


def _erase(call: Call) -> list[Envelope]:
    local.before_erasure(call.shared.talaria, call.vault)
    # Under the lock, a second request finds the first one's receipt instead of half its work.
    with call.shared.talaria.engine.journal.deciding():
        if call.sources.stub(call.id, Purpose.AUDIT).has(Flag.ERASED):
            return call.vault.receipts.about([call.id])
        return call.vault.governance.erase(_family(call))


def _family(call: Call) -> str:
    return call.sources.stub(call.id, Purpose.EXPORT).family


def _hold_state(call: Call, *, held: bool) -> HoldState:
    state = HoldState(id=call.id, held=held, changed=False)
    record = call.vault.records.get(call.sources.stub(call.id, Purpose.EXPORT).id, Purpose.EXPORT)
    if record and provenance_of(record).infer:
        return {**state, "handle_id": call.id, "handle_kind": "source", "source_ids": [call.id]}
    return state


def _restriction(
    call: Call, restricted: bool, receipt: Envelope | None
) -> RestrictionChange | RestrictionState:
    state = RestrictionState(id=call.id, restricted=restricted, changed=bool(receipt))
    return RestrictionChange(**state, **receipted(receipt)) if receipt else state


def _proofs(receipts: list[Envelope], schema: str) -> list[Proof]:
    return [
        Proof(id=receipt["body"]["memory_id"], signed_receipt=receipt)
        for receipt in receipts
        if receipt["schema"] == schema
    ]


def _refusal(status: int, code: str, message: str, **fields: bool) -> wire.Refusal:
    return wire.Refusal(status, code, message, None, message=message, deleted=False, **fields)
