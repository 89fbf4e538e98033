"""Adds, finds and replaces the records that an outside caller writes."""

import hashlib
import re
import time
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from shomei_engine.errors import Conflict, NotFound
from shomei_engine.indexing import INDEX, Prepared, index_records, prepare, publish
from shomei_engine.inference.readings import Readings, read
from shomei_engine.jobs import Jobs, Lane
from shomei_engine.provenance import Provenance, provenance_of, with_provenance
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.receipts.schemas import ADDITION
from shomei_engine.record import Content, Flag, Purpose, Record, Stub, servable
from shomei_engine.tenant import pseudonym
from shomei_engine.vault import Vault

Readiness = Literal["pending_semantic_index", "semantic_ready", "index_blocked", "index_failed"]

_PUBLIC_ID = re.compile(r"lm_([0-9a-f]{32})")
# Records indexed for each commit, when a reader waits for the queue.
_CATCH_UP_BATCH = 50


class IdempotencyConflict(Conflict):
    """The idempotency key was first used for a different request."""

    code = "idempotency_conflict"


class ReplayBlocked(Conflict):
    """What the idempotency key first stored is gone or out of use. A retry must not undo that."""

    code = "idempotency_replay_blocked"


class Draft(NamedTuple):
    """A source that has passed its tenant's rules, and is ready to be stored."""

    content: Content
    request: str | None = None
    request_digest: str | None = None


class Added(NamedTuple):
    record: Record
    replayed: bool


class Sources:
    def __init__(
        self, vault: Vault, jobs: Jobs, admit: Callable[[Content], Content], proposer: str | None
    ) -> None:
        """`admit` applies the application's rules to new content, or raises. `proposer` is the
        kind of job, if there is one, that looks for more claims in a source."""
        self._proposer = proposer
        self.vault, self._records, self._jobs, self._admit = vault, vault.records, jobs, admit

    def draft(
        self,
        text: str,
        subject: str | None,
        provenance: Provenance,
        *,
        occurred_at: float | None = None,
        request: str | None = None,
    ) -> Draft:
        digest = None
        if request:
            asked = msgspec.json.encode((text, subject, provenance, occurred_at))
            digest = hashlib.sha256(asked).hexdigest()
            provenance = replace(provenance, request_digest=digest)
        at = time.time() if occurred_at is None else occurred_at
        meta = with_provenance(msgspec.Raw(b"{}"), provenance)
        content = self._admit(Content(text, subject, occurred_at=at, meta=meta))
        return Draft(content, request, digest)

    def prepare(self, draft: Draft) -> Prepared:
        """The slow half of an add that is searchable at once."""
        return prepare(self.vault, draft.content)

    def add(self, draft: Draft, indexing: Prepared | Lane, *, parents: Iterable[str] = ()) -> Added:
        """Publish what was prepared, or else queue that work. A conflict is raised before any
        write, so it does not spoil an enclosing transaction."""
        # A lone writer is told its claims at once. A bulk import's are read with its index job.
        reading = read(draft.content) if indexing is Lane.INTERACTIVE else None
        with self.vault.transaction():
            if earlier := self._earlier(draft):
                return Added(earlier, True)
            record = self._records.add(draft.content, request=draft.request, parents=parents)
            self._propose(record, indexing if isinstance(indexing, Lane) else Lane.INTERACTIVE)
            if isinstance(indexing, Lane):
                self._jobs.put_for(self.vault.tenant, INDEX, record, indexing)
                Readings(self._records).keep(record, reading)
                return Added(record, False)
            publish(self.vault, record, indexing)
            return Added(replace(record, indexing="ready"), False)

    def update(
        self, old: Record, text: str, semantic_type: str | None
    ) -> tuple[Record, list[Envelope]]:
        """Erase a record and add another in its place. What vouched for the old text does not
        carry over."""
        was = provenance_of(old)
        provenance = replace(fresh(was), semantic_type=semantic_type or was.semantic_type)
        draft = self.draft(text, old.content.subject, provenance)
        prepared = self.prepare(draft)

        def stage(flags: int) -> Record:
            with self.vault.transaction():
                self.stub(old.public_id, Purpose.EXPORT)  # It may have been revised meanwhile.
                record = self._records.add(draft.content, flags=flags)
                publish(self.vault, record, prepared)
                self._propose(record, Lane.INTERACTIVE)
            return record

        return self.vault.governance.replace(old.family, stage)

    def find(self, public_id: str) -> Stub | None:
        """Whatever is known of an id, even if it is hidden or erased."""
        match = _PUBLIC_ID.fullmatch(public_id)
        return self._records.stub(match[1]) if match else None

    def stub(self, public_id: str, purpose: Purpose) -> Stub:
        stub = self.find(public_id)
        if stub is None or not servable(stub, purpose):
            raise NotFound("not found")
        return stub

    def get(self, public_id: str, purpose: Purpose) -> Record:
        if record := self._records.get(self.stub(public_id, purpose).id, purpose):
            return record
        raise NotFound("not found")

    def receipt(self, record: Stub) -> Envelope:
        """It depends on the stub alone, so a retry gets the same one and none need be stored."""
        return self.vault.tenant.sign(
            ADDITION,
            memory_id=record.public_id,
            subject_commitment=pseudonym(record.subject_hash) if record.subject_hash else None,
            applied_at=record.created_at,
        )

    def catch_up(self, subject: str | None, lanes: Iterable[Lane]) -> None:
        """Index what is queued now, for a reader who must see earlier writes."""
        for lane in lanes:
            jobs = self._jobs.waiting(self.vault.tenant, INDEX, lane, subject)
            for start in range(0, len(jobs), _CATCH_UP_BATCH):
                index_records(self._jobs, self.vault, jobs[start : start + _CATCH_UP_BATCH])

    def _propose(self, record: Record, lane: Lane) -> None:
        if self._proposer and provenance_of(record).infer:
            self._jobs.put_for(self.vault.tenant, self._proposer, record, lane)

    def _earlier(self, draft: Draft) -> Record | None:
        if not draft.request or not (stub := self._records.stub_of_request(draft.request)):
            return None
        if not (record := self._records.get(stub.id, Purpose.RECALL)):
            raise ReplayBlocked("That idempotency key can no longer be replayed. Use a new one.")
        if provenance_of(record).request_digest != draft.request_digest:
            raise IdempotencyConflict("That idempotency key was used for a different request.")
        return record


def fresh(provenance: Provenance) -> Provenance:
    """What the caller said of a source, without what was said about its text since."""
    return replace(provenance, request_digest=None, standing="active", confirmations=0, controls=())


def readiness(stub: Stub) -> Readiness:
    if stub.indexing == "ready":
        return "semantic_ready"
    if stub.has(Flag.ERASED):
        return "index_blocked"
    return "pending_semantic_index" if stub.indexing == "pending" else "index_failed"
