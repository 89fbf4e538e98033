"""Context traces: which candidates were served, which were omitted and why. Ids only."""

from collections.abc import Sequence

import msgspec

from shomei_engine.receipts.envelope import Envelope
from shomei_engine.receipts.schemas import CONTEXT_TRACE
from shomei_engine.receipts.witness import omissions_commitment, served_set_witness
from shomei_engine.sealing import new_id
from shomei_engine.storage.database import decode_sound, hex_range
from shomei_engine.tenant import Tenant, pseudonym

# For each tenant and channel: enough to look back over weeks of prompts, in about 2 MB.
KEPT = 1000
_PROOF_SCOPE = "integrity_of_served_and_withheld_set_as_of_query_not_retrieval_optimality"


class Candidate(msgspec.Struct, frozen=True):
    id: str
    reason: str
    score: float | None = None


class Trace(msgspec.Struct, frozen=True):
    created_at: float
    served: Sequence[Candidate]
    omitted: Sequence[Candidate]
    # Labels and counts that the caller chooses. Never a user's text.
    labels: dict[str, str | int] = {}
    trace_id: str = msgspec.field(default_factory=lambda: f"trace_{new_id()}")
    trace_receipt: Envelope | None = None


_decode = msgspec.json.Decoder(Trace).decode


class Traces:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant, self._db = tenant, tenant.store.db

    def sign(self, trace: Trace, subject: str | None, query: str) -> Envelope:
        nonce = new_id()
        return self._tenant.sign(
            CONTEXT_TRACE,
            subject_pseudonym=pseudonym(self._tenant.subject_hash(subject or "")),
            # The salt is thrown away: with the tenant key alone, nobody can test a guess at a
            # prompt that quoted a record which has since been erased.
            query_commitment=self._tenant.commitment(f"query {new_id()}", query),
            served_set_witness=served_set_witness(nonce, (c.id for c in trace.served)),
            omissions_commitment=omissions_commitment(nonce, msgspec.to_builtins(trace.omitted)),
            created_at=trace.created_at,
            nonce=nonce,
            proof_scope=_PROOF_SCOPE,
        )

    def keep(self, channel: str, subject: str | None, trace: Trace) -> None:
        tenant, body = self._tenant, msgspec.json.encode(trace)
        with self._db.transaction():
            self._db.write(
                "INSERT INTO traces VALUES (?, ?, ?, ?, ?)",
                *(trace.trace_id, tenant.id, channel, tenant.subject_hash(subject), body),
            )
            self._db.write(
                """DELETE FROM traces WHERE rowid IN (
                       SELECT rowid FROM traces WHERE tenant = ? AND channel = ?
                       ORDER BY rowid DESC LIMIT -1 OFFSET ?)""",
                *(tenant.id, channel, KEPT),
            )

    def newest(self, channel: str, subject: str | None = None, limit: int = KEPT) -> list[Trace]:
        where = "coalesce(subject = ?, 1) ORDER BY rowid DESC LIMIT ?"
        return self._select(channel, where, subject and self._tenant.subject_hash(subject), limit)

    def starting_with(self, channel: str, prefix: str) -> list[Trace]:
        return self._select(channel, "id >= ? AND id < ? LIMIT 2", *hex_range(prefix))

    def _select(self, channel: str, where: str, *parameters: object) -> list[Trace]:
        sql = f"SELECT body FROM traces WHERE tenant = ? AND channel = ? AND {where}"
        return decode_sound(_decode, self._db.column(sql, self._tenant.id, channel, *parameters))
