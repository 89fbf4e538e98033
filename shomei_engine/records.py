"""Reads and writes one tenant's sealed records."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec

from shomei_engine.errors import Conflict, Damaged, Held, NotFound
from shomei_engine.record import SERVABLE, Content, Flag, Indexing, Purpose, Record, Stub, servable
from shomei_engine.sealing import Key, new_id
from shomei_engine.storage.database import IN, Row, many
from shomei_engine.tenant import Tenant

log = logging.getLogger(__name__)

Watcher = Callable[[Sequence[Stub]], None]

_STUB = "seq, id, family, subject, tier, flags, indexing, created_at, erased_at, uses, used_at"
# Long reads go a page at a time, so that none holds up the checkpoint after an erasure.
PAGE = 2000
CHANGED_MEANWHILE = "It was changed since you last saw it. Look at it again, then retry."
HELD_AS_IT_IS = "It is under a legal hold, so it cannot be changed until that is released."
_decode = msgspec.json.Decoder(Content).decode


class Records:
    def __init__(self, tenant: Tenant) -> None:
        self.tenant, self.db = tenant, tenant.store.db
        # Each is told which records changed, after the commit and before the writer returns.
        self.watchers: list[Watcher] = []
        self._changed: list[int] = []

    def add(
        self,
        content: Content,
        *,
        tier: int = 0,
        family: str | None = None,
        flags: int = 0,
        request: str | None = None,
        parents: Iterable[str] = (),
    ) -> Record:
        """`request` is an idempotency key. The record is erased with any family in `parents`."""
        id, now, tenant = new_id(), time.time(), self.tenant
        family, subject = family or id, tenant.subject_hash(content.subject)
        with self.db.transaction():
            if parents := set(parents):
                alive = {stub.family for stub in self.stubs_of_families(parents, Purpose.GOVERN)}
                if alive != parents:
                    raise NotFound("What it was derived from no longer exists.")
            sealed = _seal(tenant.mint_key(id), content, id, subject, tier)
            seq = self.db.write(
                """INSERT INTO records (id, family, tenant, subject, tier, flags, indexing, request,
                       created_at, sealed) VALUES (?, ?, ?, ?, ?, ?, 'pending', ?, ?, ?)""",
                *(id, family, tenant.id, subject, tier, flags),
                *(request and tenant.fingerprint("request", request), now, sealed),
            ).lastrowid
            assert seq
            for parent in parents:
                self.db.write("INSERT OR IGNORE INTO links VALUES (?, ?)", parent, family)
            self.announce([seq])
        return Record(seq, id, family, subject, tier, flags, "pending", now, None, 0, None, content)

    def revise(self, seen: Record, content: Content, *, tier: int) -> Record:
        """Make a new revision, provided that `seen` is still the current one."""
        with self.db.transaction():
            current = self._unchanged(seen)
            if current.has(Flag.HELD):
                raise Held(HELD_AS_IT_IS)
            self._update([seen.seq], "flags = flags | ?", Flag.SUPERSEDED)
            record = self.add(content, tier=tier, family=seen.family, flags=current.flags)
            self._update([record.seq], "uses = ?, used_at = ?", current.uses, current.used_at)
        return msgspec.structs.replace(record, uses=current.uses, used_at=current.used_at)

    def annotate(
        self, seen: Record, meta: msgspec.Raw, *, withheld: bool, purpose: Purpose = Purpose.HISTORY
    ) -> None:
        """Change the application's notes on a record. Its text stays as it is."""
        with self.db.transaction():
            flags = self._unchanged(seen, purpose).flags & ~Flag.WITHHELD | Flag.WITHHELD * withheld
            content = msgspec.structs.replace(seen.content, meta=meta)
            sealed = _seal(self.key_of(seen), content, seen.id, seen.subject_hash, seen.tier)
            self._update([seen.seq], "sealed = ?, flags = ?", sealed, flags)

    def mark_indexing(self, seqs: Sequence[int], state: Indexing) -> None:
        self._update(seqs, "indexing = ?", state)

    def count_use(self, seqs: Sequence[int]) -> None:
        """The watchers are not told: no view's contents depend on it."""
        sql = f"UPDATE records SET uses = uses + 1, used_at = ? WHERE seq {IN} AND {SERVABLE}"
        self.db.write(sql, time.time(), many(seqs), Purpose.GOVERN)

    def get(self, id: str, purpose: Purpose) -> Record | None:
        return next(iter(self._select(purpose, "id = ?", id)), None)

    def by_seq(self, seqs: Iterable[int], purpose: Purpose) -> list[Record]:
        return self._select(purpose, f"seq {IN}", many(seqs))

    def revisions(self, family: str, purpose: Purpose) -> list[Record]:
        """Oldest first."""
        return self._select(purpose, "family = ? ORDER BY seq", family)

    def scan(
        self, purpose: Purpose, subject: str | None = None, *, page: int = PAGE
    ) -> Iterator[Record]:
        """Every committed record, or those of one subject, newest first."""
        where, parameters = self.within(None if subject is None else [subject])
        sql = f"""SELECT {_STUB}, sealed FROM records WHERE {where} AND {SERVABLE} AND seq < ?
                  ORDER BY seq DESC LIMIT {page}"""
        before = 2**63 - 1
        while rows := self.db.committed_rows(sql, *parameters, purpose, before):
            yield from self._open(rows)
            before = rows[-1][0]

    def stub(self, id: str) -> Stub | None:
        return next(iter(self.stubs(Purpose.AUDIT, "id = ?", id)), None)

    def stubs_of_families(self, families: Iterable[str], purpose: Purpose) -> list[Stub]:
        return self.stubs(purpose, f"family {IN} ORDER BY seq", many(families))

    def stubs_of_subject(self, subject: str, purpose: Purpose) -> list[Stub]:
        where, parameters = self.within([subject])
        return self.stubs(purpose, f"{where} ORDER BY seq", *parameters)

    def stub_of_request(self, request: str) -> Stub | None:
        key = self.tenant.fingerprint("request", request)
        found = self.stubs(Purpose.AUDIT, "tenant = ? AND request = ?", self.tenant.id, key)
        return next(iter(found), None)

    def stubs(self, purpose: Purpose, where: str, *parameters: object) -> list[Stub]:
        return [Stub(*row) for row in self._rows(_STUB, purpose, where, parameters)]

    def within(self, subjects: Iterable[str] | None) -> tuple[str, list[str]]:
        """A condition and its parameters, for some subjects or for the whole tenant."""
        if subjects is None:
            return "tenant = ?", [self.tenant.id]
        hashes = [self.tenant.subject_hash(subject) for subject in subjects]
        marks = ", ".join("?" * len(hashes))
        return f"tenant = ? AND subject IN ({marks})", [self.tenant.id, *hashes]

    def key_of(self, record: Stub) -> Key:
        if key := self.tenant.find_key(record.id):
            return key
        raise Damaged(f"The key of record {record.public_id} is missing.")

    def announce(self, seqs: Iterable[int]) -> None:
        """Tell the watchers, once the open transaction commits."""
        self._changed.extend(seqs)
        self.db.after_commit(self._tell_watchers)

    def _tell_watchers(self) -> None:
        seqs, self._changed = self._changed, []
        if seqs:
            stubs = self.stubs(Purpose.AUDIT, f"seq {IN}", many(seqs))
            for watcher in tuple(self.watchers):
                watcher(stubs)

    def _unchanged(self, seen: Record, purpose: Purpose = Purpose.HISTORY) -> Stub:
        current = self.stub(seen.id)
        if not current or not servable(current, purpose):
            raise NotFound("It no longer exists.")
        if current.has(Flag.SUPERSEDED):
            raise Conflict(CHANGED_MEANWHILE)
        return current

    def _update(self, seqs: Sequence[int], assignments: str, *parameters: object) -> None:
        with self.db.transaction():
            self.db.write(
                f"UPDATE records SET {assignments} WHERE seq {IN}", *parameters, many(seqs)
            )
            self.announce(seqs)

    def _rows(self, columns: str, purpose: Purpose, where: str, parameters: Row) -> list[Row]:
        # The plus keeps SQLite from walking the tenant's index when `where` has a better one.
        sql = f"SELECT {columns} FROM records WHERE +tenant = ? AND {SERVABLE} AND {where}"
        return self.db.rows(sql, self.tenant.id, purpose, *parameters)

    def _select(self, purpose: Purpose, where: str, *parameters: object) -> list[Record]:
        return list(self._open(self._rows(f"{_STUB}, sealed", purpose, where, parameters)))

    def _open(self, rows: list[Row]) -> Iterator[Record]:
        """A row that does not open costs that record alone."""
        for *stub, sealed in rows:
            # Thousands of records may be held at once, and these strings repeat among them.
            stub[3], stub[6] = sys.intern(stub[3]), sys.intern(stub[6])
            _, id, _, subject, tier = stub[:5]
            try:
                if sealed and (key := self.tenant.find_key(id)):
                    yield Record(*stub, _decode(key.unseal(sealed, _place(id, subject, tier))))  # type: ignore[call-arg]
            except Damaged:
                log.warning("record %s is damaged", id)


def _place(id: str, subject: str, tier: int) -> str:
    return f"record {id} {subject} {tier}"


def _seal(key: Key, content: Content, id: str, subject: str, tier: int) -> bytes:
    return key.seal(msgspec.json.encode(content), _place(id, subject, tier))
