"""The receipts of a ledger entry. They depend on the entry alone, so recovery issues the same."""

from collections.abc import Iterator

from shomei_engine.governance.operations import Erase, Operation, Restrict, Target
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.receipts.schemas import DELETION, RESTRICTION, SUBJECT_CLOSURE
from shomei_engine.record import public_id
from shomei_engine.tenant import Tenant, pseudonym


def attest(tenant: Tenant, op: Operation) -> Iterator[Envelope]:
    if isinstance(op, Restrict):
        yield _restriction(tenant, op, op.record, op.restricted, op.reason)
    elif isinstance(op, Erase) and op.cause != "restated":
        for target in op.targets:
            yield _deletion(tenant, op, target)
        for target in op.deferred:
            yield _restriction(tenant, op, target.id, True, "erasure_deferred_legal_hold")
        if op.subject:
            yield _closure(tenant, op, op.subject)


def _deletion(tenant: Tenant, op: Erase, target: Target) -> Envelope:
    return tenant.sign(
        DELETION,
        memory_id=public_id(target.id),
        subject_commitment=pseudonym(target.subject) if target.subject else None,
        tombstone_id=f"tomb_{target.id}",
        cause=op.cause,
        key_custody=op.custody,
        physical_purge_state="purged",
        applied_at=op.at,
        nonce=op.nonce,
    )


def _restriction(
    tenant: Tenant, op: Erase | Restrict, id: str, restricted: bool, reason: str
) -> Envelope:
    return tenant.sign(
        RESTRICTION,
        memory_id=public_id(id),
        action="applied" if restricted else "lifted",
        restricted_state=restricted,
        reason_code=reason,
        applied_at=op.at,
        nonce=op.nonce,
    )


def _closure(tenant: Tenant, op: Erase, subject: str) -> Envelope:
    erased, deferred = len(op.targets), len(op.deferred)
    if erased:
        disposition = "partial" if deferred else "complete"
    else:
        disposition = "deferred" if deferred else "noop_no_match"
    closed_set = " ".join(sorted(public_id(target.id) for target in op.targets))
    return tenant.sign(
        SUBJECT_CLOSURE,
        subject_pseudonym=pseudonym(subject),
        disposition=disposition,
        matched_count=erased + deferred,
        erased_count=erased,
        deferred_count=deferred,
        closed_set_commitment=tenant.commitment("closed set", closed_set),
        match_basis="exact_subject",
        applied_at=op.at,
        nonce=op.nonce,
    )
