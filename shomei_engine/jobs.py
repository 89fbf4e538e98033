"""The one durable queue. A job's payload is sealed under a key that is destroyed when it ends."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from shomei_engine.errors import Damaged
from shomei_engine.origins import Origins
from shomei_engine.record import Stub
from shomei_engine.sealing import new_id
from shomei_engine.storage.database import IN, many
from shomei_engine.storage.store import Store
from shomei_engine.tenant import Tenant

# No job is put off for longer. One that seems to be was put off before the clock jumped back.
MAX_DELAY = 3600.0
_DUE = f"(due_at <= ?1 OR due_at > ?1 + {MAX_DELAY})"


class Lane(IntEnum):
    INTERACTIVE = 0
    BULK = 1


class Job(NamedTuple):
    id: str
    tenant_id: str
    record_id: str | None
    attempts: int
    sealed: bytes | None

    def payload(self, tenant: Tenant) -> bytes | None:
        """None when its key is gone, as after an erasure or in an old copy of the database."""
        try:
            key = tenant.find_key(self.id)
            return key.unseal(self.sealed, f"job {self.id}") if key and self.sealed else None
        except Damaged:
            return None


class Backlog(NamedTuple):
    jobs: int
    oldest_seconds: float


class Jobs:
    """Jobs run at least once: a handler stores results and calls `finish` in one transaction."""

    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db
        self.on_arrival: Callable[[], None] = lambda: None

    def put(
        self,
        tenant: Tenant,
        kind: str,
        payload: bytes,
        *,
        subject: str | None = None,
        origins: Iterable[str] = (),
        lane: Lane = Lane.INTERACTIVE,
        delay: float = 0.0,
    ) -> None:
        id = new_id()
        with self._db.transaction():
            sealed = tenant.mint_key(id).seal(payload, f"job {id}")
            self._insert(id, tenant, kind, lane, tenant.subject_hash(subject), None, sealed, delay)
            Origins(tenant).attach(id, origins)

    def put_for(self, tenant: Tenant, kind: str, record: Stub, lane: Lane) -> None:
        """Queue work on a record. It needs no payload, and ends when the record is erased."""
        self._insert(new_id(), tenant, kind, lane, record.subject_hash, record.id, None, 0.0)

    def due(self, kind: str, lane: Lane, limit: int) -> list[Job]:
        """The oldest that may run now, all of one tenant."""
        sql = f"""SELECT id, tenant, record, attempts, sealed FROM jobs INDEXED BY jobs_by_kind
                  WHERE {_DUE} AND kind = ?2 AND lane = ?3 ORDER BY seq LIMIT ?4"""
        # An update's jobs commit before its record shows, and the lock covers that gap.
        with self._db.lock:
            jobs = [Job(*row) for row in self._db.rows(sql, time.time(), kind, lane, limit)]
        return [job for job in jobs if job.tenant_id == jobs[0].tenant_id]

    def waiting(self, tenant: Tenant, kind: str, lane: Lane, subject: str | None) -> list[Job]:
        """A tenant's jobs, or one subject's, whether or not they are due."""
        sql = """SELECT id, tenant, record, attempts, sealed FROM jobs WHERE kind = ?1 AND lane = ?2
                 AND tenant = ?3 AND ?4 IN ('', subject) ORDER BY seq"""
        rows = self._db.rows(sql, kind, lane, tenant.id, tenant.subject_hash(subject))
        return [Job(*row) for row in rows]

    def seconds_until_due(self, kinds: Collection[str]) -> float | None:
        sql = "SELECT min((SELECT min(due_at) FROM jobs WHERE kind = value)) FROM json_each(?)"
        (due_at,) = self._db.column(sql, many(kinds))
        return None if due_at is None else min(max(due_at - time.time(), 0.0), MAX_DELAY)

    def finish(self, jobs: Sequence[Job]) -> None:
        self._store.discard("jobs", (job.id for job in jobs))

    def postpone(self, jobs: Sequence[Job], seconds: float) -> None:
        self._db.write(
            f"UPDATE jobs SET attempts = attempts + 1, due_at = ? WHERE id {IN}",
            time.time() + min(seconds, MAX_DELAY),
            many(job.id for job in jobs),
        )

    def hasten(self, kind: str) -> None:
        self._db.write("UPDATE jobs SET due_at = 0 WHERE kind = ? AND due_at > 0", kind)
        self.on_arrival()

    def backlog(self, kinds: Collection[str], tenant: Tenant | None = None) -> Backlog:
        sql = f"""SELECT count(*), min(created_at) FROM jobs
                  WHERE kind {IN} AND coalesce(tenant = ?, 1)"""
        count, oldest = self._db.rows(sql, many(kinds), tenant and tenant.id)[0]
        return Backlog(count, max(time.time() - oldest, 0.0) if count else 0.0)

    def _insert(
        self,
        id: str,
        tenant: Tenant,
        kind: str,
        lane: Lane,
        subject_hash: str,
        record_id: str | None,
        sealed: bytes | None,
        delay: float,
    ) -> None:
        now = time.time()
        due_at = delay and now + min(delay, MAX_DELAY)
        with self._db.transaction():
            self._db.write(
                """INSERT INTO jobs (id, tenant, kind, lane, subject, record, created_at, due_at,
                       sealed) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                *(id, tenant.id, kind, lane, subject_hash, record_id, now, due_at, sealed),
            )
            self._db.after_commit(self.on_arrival)
