"""Bytes computed from a record, such as vectors or claims. They share its key and its fate."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from shomei_engine.errors import Damaged
from shomei_engine.record import SERVABLE, Purpose, Stub
from shomei_engine.records import PAGE, Records
from shomei_engine.storage.database import IN, Row, many

# The kind that every searchable record has.
SUMMARY = "summary"

_SELECT = """SELECT seq, id, tier, version, derivatives.sealed
             FROM records CROSS JOIN derivatives ON record = seq AND kind = ?"""


class Derivative(NamedTuple):
    seq: int
    record_id: str
    tier: int
    version: str
    data: bytes


class Derivatives:
    def __init__(self, records: Records) -> None:
        self._records, self._db = records, records.db

    def put(self, record: Stub, kind: str, version: str, data: bytes) -> None:
        """Call it in the transaction that found the record to be there still."""
        sealed = self._records.key_of(record).seal(data, f"{kind} {record.id}")
        self._db.write(
            "INSERT OR REPLACE INTO derivatives VALUES (?, ?, ?, ?)",
            record.seq,
            kind,
            version,
            sealed,
        )

    def of(self, seqs: Iterable[int], kind: str, purpose: Purpose) -> list[Derivative]:
        sql = f"{_SELECT} WHERE seq {IN} AND {SERVABLE}"
        return list(self._open(kind, self._db.rows(sql, kind, many(seqs), purpose)))

    def scan(self, subject: str | None, kind: str, purpose: Purpose) -> Iterator[Derivative]:
        """Those of every committed record, or of one subject's."""
        where, parameters = self._records.within(None if subject is None else [subject])
        sql = f"{_SELECT} WHERE {where} AND {SERVABLE} AND seq > ? ORDER BY seq LIMIT {PAGE}"
        after = 0
        while rows := self._db.committed_rows(sql, kind, *parameters, purpose, after):
            yield from self._open(kind, rows)
            after = rows[-1][0]

    def _open(self, kind: str, rows: list[Row]) -> Iterator[Derivative]:
        find_key = self._records.tenant.find_key
        for seq, id, tier, version, sealed in rows:
            try:
                if key := find_key(id):
                    yield Derivative(seq, id, tier, version, key.unseal(sealed, f"{kind} {id}"))
            except Damaged:
                continue  # `integrity.damaged_records` names it.
