"""Small sealed values that are not records: an application's settings and working state."""

import time
from collections.abc import Collection, Iterator

import msgspec

from shomei_engine.errors import Damaged
from shomei_engine.origins import Origins
from shomei_engine.sealing import Key, new_id
from shomei_engine.storage.store import Store
from shomei_engine.tenant import Tenant


class Notes[T]:
    """The notes of one topic. A note dies with its subject, and with any of its origins."""

    def __init__(self, tenant: Tenant, topic: str, shape: type[T]) -> None:
        self._tenant, self._topic, self._db = tenant, topic, tenant.store.db
        self._decode = msgspec.json.Decoder(shape).decode

    def put(
        self,
        name: str,
        value: T,
        *,
        subject: str | None = None,
        origins: Collection[str] = (),
        expires_at: float | None = None,
    ) -> None:
        tenant, name_hash = self._tenant, self._hash(name)
        with self._db.transaction():
            ids = self._ids("name = ?", name_hash)
            # A note that quotes messages gets a new key each time, so that its earlier text cannot
            # be read from an old copy. Others keep theirs, so that they survive a rollback.
            key = self._key(ids[0]) if ids and not origins else None
            id = ids[0] if key else new_id()
            if key is None:
                tenant.store.discard("notes", ids)
                key = tenant.mint_key(id)
            self._db.write(
                "INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(id, tenant.id, self._topic, name_hash, tenant.subject_hash(subject), expires_at),
                key.seal(msgspec.json.encode(value), f"note {id} {name_hash}"),
            )
            Origins(tenant).attach(id, origins)

    def get(self, name: str) -> T | None:
        return next(self._select("name = ?", self._hash(name)), None)

    def all(self, subject: str | None = None) -> list[T]:
        return list(self._select("subject = ?", self._tenant.subject_hash(subject)))

    def delete(self, name: str) -> None:
        with self._db.transaction():
            self._tenant.store.discard("notes", self._ids("name = ?", self._hash(name)))

    def keep_newest(self, subject: str | None, count: int) -> None:
        where = "subject = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?"
        with self._db.transaction():
            surplus = self._ids(where, self._tenant.subject_hash(subject), count)
            self._tenant.store.discard("notes", surplus)

    def _hash(self, name: str) -> str:
        return self._tenant.fingerprint(f"note {self._topic}", name)

    def _key(self, id: str) -> Key | None:
        try:
            return self._tenant.find_key(id)
        except Damaged:
            return None

    def _ids(self, where: str, *parameters: object) -> list[str]:
        sql = f"SELECT id FROM notes WHERE tenant = ? AND topic = ? AND {where}"
        return self._db.column(sql, self._tenant.id, self._topic, *parameters)

    def _select(self, where: str, parameter: str) -> Iterator[T]:
        sql = f"""SELECT id, name, sealed FROM notes WHERE tenant = ? AND topic = ? AND {where}
                  AND (expires_at IS NULL OR expires_at > ?)"""
        rows = self._db.rows(sql, self._tenant.id, self._topic, parameter, time.time())
        for id, name_hash, sealed in rows:
            try:
                if key := self._key(id):
                    yield self._decode(key.unseal(sealed, f"note {id} {name_hash}"))
            except Damaged:
                continue


def discard_expired_notes(store: Store) -> None:
    with store.db.lock:
        store.discard(
            "notes", store.db.column("SELECT id FROM notes WHERE expires_at <= ?", time.time())
        )
