"""Everything that is held about one subject, under a signed witness."""

import time
from typing import Any, NotRequired, TypedDict

import msgspec

from shomei_engine.inference.readings import Derived, Readings, derived
from shomei_engine.integrity import Status, status
from shomei_engine.provenance import provenance_of, said_at
from shomei_engine.receipts.envelope import Envelope, Receipted, receipted
from shomei_engine.receipts.schemas import DELETION, SUBJECT_EXPORT
from shomei_engine.receipts.witness import EXPORT_SET, export_witness
from shomei_engine.record import Flag, Purpose, Record, servable
from shomei_engine.sealing import new_id
from shomei_engine.tenant import pseudonym
from shomei_engine.vault import Vault

Json = dict[str, Any]

_NOTE = (
    "evidence export: the receipt shows that this set is unaltered since it was made, not that "
    "the operator listed everything"
)


class ExportedMemory(TypedDict):
    id: str
    semantic_type: str
    held: bool
    restricted: bool
    recallable: bool
    consent_basis: str
    occurred_at: float
    verify: Status
    memory: NotRequired[str]
    title: NotRequired[str]
    provenance: NotRequired[Json]


class ErasureEvidence(TypedDict):
    id: str
    erased_at: float | None
    receipt_hash: str | None
    verify: Status


class Artifact(TypedDict):
    id: str
    status: str
    recallable: bool


class Inferred(TypedDict):
    sources: list[Json]
    states: list[Json]


class Bundle(TypedDict):
    subject: str
    count: int
    content_included: bool
    restricted_content_included: bool
    memories: list[ExportedMemory]
    erased_count: int
    erased: list[ErasureEvidence]
    inference: Inferred
    inference_count: int
    inference_restricted_retained: list[Json]
    inference_restricted_retained_count: int
    derived: list[Artifact]
    derived_count: int
    live_count: int
    note: str
    witness_salt: str


class Export(Bundle, Receipted):
    pass


def export_subject(vault: Vault, subject: str, *, content: bool, restricted: bool) -> Export:
    """`restricted` extends `content` to the records that are kept but out of use."""
    records = list(vault.records.scan(Purpose.EXPORT, subject))[::-1]
    readings = dict(Readings(vault.records).scan(subject, Purpose.EXPORT))
    memories, retained, artifacts = [], [], []
    inferred = Inferred(sources=[], states=[])
    for record in records:
        provenance, served = provenance_of(record), servable(record, Purpose.RECALL)
        shown = content and (served or restricted)
        recallable = served and provenance.standing == "active" and record.indexing == "ready"
        memories.append(_memory(vault, record, shown, recallable))
        claims = derived(record, readings.get(record.seq))
        artifacts += [
            Artifact(id=each.artifact_id, status=provenance.standing, recallable=recallable)
            for each in claims
        ]
        if provenance.infer:
            source = {"id": record.public_id, "kind": "source", "status": provenance.standing}
            facts = [_fact(record, each, shown) for each in claims]
            if served:
                inferred["sources"].append(source)
                inferred["states"] += facts
            else:
                retained += [source, *facts]
    erased = _erased(vault, subject)
    inference_count = len(inferred["sources"]) + len(inferred["states"])
    bundle = Bundle(
        subject=subject,
        count=len(memories),
        content_included=content,
        restricted_content_included=content and restricted,
        memories=memories,
        erased_count=len(erased),
        erased=erased,
        inference=inferred,
        inference_count=inference_count,
        inference_restricted_retained=retained,
        inference_restricted_retained_count=len(retained),
        derived=artifacts,
        derived_count=len(artifacts),
        live_count=len(memories) + inference_count + len(artifacts),
        note=_NOTE,
        witness_salt=new_id(),
    )
    return {**bundle, **receipted(_sign(vault, bundle))}


def _sign(vault: Vault, bundle: Bundle) -> Envelope:
    return vault.tenant.sign(
        SUBJECT_EXPORT,
        subject_pseudonym=pseudonym(vault.tenant.subject_hash(bundle["subject"])),
        set_schema=EXPORT_SET,
        export_set_witness=export_witness(bundle),
        live_count=bundle["live_count"],
        erased_count=bundle["erased_count"],
        content_included=bundle["content_included"],
        restricted_content_included=bundle["restricted_content_included"],
        exported_at=time.time(),
        nonce=new_id(),
    )


def _memory(vault: Vault, record: Record, shown: bool, recallable: bool) -> ExportedMemory:
    provenance = provenance_of(record)
    row = ExportedMemory(
        id=record.public_id,
        semantic_type=provenance.semantic_type,
        held=record.has(Flag.HELD),
        restricted=record.has(Flag.RESTRICTED),
        recallable=recallable,
        consent_basis=provenance.consent_basis,
        occurred_at=said_at(record),
        verify=status(vault.records, record),
    )
    if shown:
        row["memory"] = record.content.text
        row["provenance"] = msgspec.to_builtins(msgspec.structs.asdict(provenance))
        del row["provenance"]["request_digest"]
        if record.content.title:
            row["title"] = record.content.title
    return row


def _fact(source: Record, fact: Derived, shown: bool) -> Json:
    kind = "event" if fact.claim.is_event else "state"
    words = msgspec.structs.asdict(fact.claim) if shown else {}
    return {"id": fact.fact_id, "kind": kind, "source_id": source.public_id, **words}


def _erased(vault: Vault, subject: str) -> list[ErasureEvidence]:
    stubs = vault.records.stubs_of_subject(subject, Purpose.AUDIT)
    erased = [stub for stub in stubs if stub.has(Flag.ERASED)]
    hashes = {
        receipt["body"]["memory_id"]: receipt["receipt_hash"]
        for receipt in vault.receipts.about(stub.public_id for stub in erased)
        if receipt["schema"] == DELETION
    }
    return [
        ErasureEvidence(
            id=stub.public_id,
            erased_at=stub.erased_at,
            receipt_hash=hashes.get(stub.public_id),
            verify=status(vault.records, stub),
        )
        for stub in erased
    ]
