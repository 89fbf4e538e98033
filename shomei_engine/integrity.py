"""Checks that what is stored for a record agrees with its standing."""

from typing import TypedDict

from shomei_engine.derivatives import SUMMARY, Derivatives
from shomei_engine.record import Flag, Purpose, Stub
from shomei_engine.records import Records
from shomei_engine.storage.database import IN, many
from shomei_engine.vault import Vault


class Status(TypedDict):
    valid: bool
    # It is served if and only if it may be.
    retrieval_safe: bool
    embedding_retired: bool
    physically_purged: bool
    failures: list[str]


def status(records: Records, stub: Stub) -> Status:
    erased = stub.has(Flag.ERASED)
    failures = _left_over(records, stub) if erased else _unreadable(records, stub)
    return Status(
        valid=not failures,
        retrieval_safe=not failures,
        embedding_retired=erased and "derivatives_remain" not in failures,
        physically_purged=erased and not failures,
        failures=failures,
    )


def damaged_records(vault: Vault) -> list[Stub]:
    """Those that are not erased, and whose text or search entry no longer opens."""
    records = vault.records
    ready = {stub.seq: stub.indexing == "ready" for stub in records.stubs(Purpose.GOVERN, "1")}
    whole = {record.seq for record in records.scan(Purpose.GOVERN)}
    indexed = {found.seq for found in Derivatives(records).scan(None, SUMMARY, Purpose.GOVERN)}
    suspects = [seq for seq in ready if seq not in whole or (ready[seq] and seq not in indexed)]
    # Asked again, since a record that was erased during the scans is not a damaged one.
    return records.stubs(Purpose.GOVERN, f"seq {IN}", many(suspects))


def _left_over(records: Records, stub: Stub) -> list[str]:
    sql = """SELECT sealed NOT NULL, EXISTS (SELECT 1 FROM derivatives WHERE record = ?1)
             FROM records WHERE seq = ?1"""
    names = ("ciphertext_remains", "derivatives_remain")
    rows = records.db.rows(sql, stub.seq)
    found = [name for row in rows for name, left in zip(names, row, strict=True) if left]
    return [*found, "key_remains"] if records.tenant.store.keys.get(stub.id) else found


def _unreadable(records: Records, stub: Stub) -> list[str]:
    if not records.get(stub.id, Purpose.GOVERN):
        return ["content_unreadable"]
    indexed = Derivatives(records).of([stub.seq], SUMMARY, Purpose.GOVERN)
    return ["embedding_unreadable"] if stub.indexing == "ready" and not indexed else []
