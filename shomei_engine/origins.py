"""Keyed fingerprints of the messages that things were learned from.

They outlive an erasure, so that reading the same messages again does not bring the record back.
"""

import math
import time
from collections.abc import Iterable

from shomei_engine.storage.database import IN, many
from shomei_engine.tenant import Tenant

# A cut-off this far ahead means that the clock was wrong, then or now.
_CLOCK_JUMP = 3600.0
# What was said this lately was said after such a cut-off, whatever the two times suggest.
_JUST_NOW = 300.0


class Origins:
    def __init__(self, tenant: Tenant) -> None:
        self._tenant, self._db = tenant, tenant.store.db

    def of_text(self, subject: str, text: str) -> str:
        """Letter case and spacing do not make a message a different one."""
        return self._tenant.fingerprint(f"origin {subject}", " ".join(text.casefold().split()))[:32]

    def attach(self, owner: str, fingerprints: Iterable[str]) -> None:
        """The owner is a family, note or job. A family id is itself a fingerprint."""
        rows = [(owner, fingerprint) for fingerprint in fingerprints]
        if rows:
            self._db.write_many("INSERT OR IGNORE INTO origins VALUES (?, ?)", rows)

    def of_owners(self, owners: Iterable[str]) -> list[str]:
        sql = f"SELECT DISTINCT fingerprint FROM origins WHERE owner {IN}"
        return self._db.column(sql, many(owners))

    def owners(self, fingerprints: Iterable[str]) -> list[str]:
        sql = f"SELECT DISTINCT owner FROM origins WHERE fingerprint {IN}"
        return self._db.column(sql, many(fingerprints))

    def erased(self, subject: str, fingerprints: Iterable[str], said_at: float) -> bool:
        """Ask in the transaction that would store what was learned from them."""
        # The erasure of an earlier tenant of this name is a cut-off for every subject.
        sql = f"""SELECT 1 FROM erased_origins WHERE fingerprint {IN}
                  UNION ALL SELECT 1 FROM cutoffs WHERE subject = ?2 AND at BETWEEN ?3 AND ?4
                  UNION ALL SELECT 1 FROM tenants
                  WHERE name = (SELECT name FROM tenants WHERE id = ?5) AND
                      json_extract(CAST(closure AS TEXT), '$.body.erased_at') BETWEEN ?3 AND ?4"""
        now = time.time()
        until = now + _CLOCK_JUMP if abs(now - said_at) < _JUST_NOW else math.inf
        scope = self._tenant.subject_hash(subject), said_at, until, self._tenant.id
        return bool(self._db.rows(sql, many(fingerprints), *scope))
