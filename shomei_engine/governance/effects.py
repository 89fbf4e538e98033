"""Makes the key store and database reflect a ledger entry. Doing it twice changes nothing more."""

from collections.abc import Iterable

import msgspec

from shomei_engine.governance.operations import Erase, EraseTenant, Hold, Restrict, RevokeKey
from shomei_engine.record import Flag, Purpose
from shomei_engine.records import Records
from shomei_engine.storage.database import IN, many
from shomei_engine.storage.store import Store


def hold(records: Records, op: Hold) -> None:
    _set_flag(records, [op.family], Flag.HELD, op.held)
    _note(records, [op.family], op, "hold" if op.held else "release")


def restrict(records: Records, op: Restrict) -> None:
    _set_flag(records, [op.family], Flag.RESTRICTED, op.restricted)
    _note(records, [op.family], op, "restrict" if op.restricted else "lift", op.reason)


def erase(records: Records, op: Erase) -> None:
    store, db = records.tenant.store, records.db
    families = {target.family for target in op.targets}
    # The database may be an older or newer copy than the one that the entry was written from.
    stubs = records.stubs_of_families(families, Purpose.AUDIT)
    ids, seqs = [stub.id for stub in stubs], many(stub.seq for stub in stubs)

    # 1. The keys go first: from here on no copy of the rows can be read.
    store.keys.destroy({*ids, *(target.id for target in op.targets)})

    # 2. The rows become tombstones, and what was computed from them goes.
    db.write(
        f"""UPDATE records SET flags = ?, sealed = NULL, erased_at = coalesce(erased_at, ?),
                uses = 0, used_at = NULL WHERE seq {IN}""",
        *(Flag.ERASED, op.at, seqs),
    )
    db.write(f"DELETE FROM derivatives WHERE record {IN}", seqs)
    db.write(f"DELETE FROM jobs WHERE record {IN}", many(ids))
    db.write(f"DELETE FROM origins WHERE owner {IN}", many(families))
    records.announce(stub.seq for stub in stubs)

    # 3. So do notes and jobs that quote the records or their sources, which stay barred.
    db.write_many("INSERT OR IGNORE INTO erased_origins VALUES (?)", zip(op.origins))
    if op.subject:
        db.write(
            """INSERT INTO cutoffs VALUES (?1, ?2, ?3)
               ON CONFLICT (subject) DO UPDATE SET at = max(at, ?3)""",
            *(op.subject, op.tenant, op.at),
        )
    deferred = {target.family for target in op.deferred}
    # A restated erasure happened long ago, and what has been written since is not its business.
    if op.cause != "restated":
        _discard_quoting(store, op, families)
        _note(records, families, op, "erase", op.cause)
        _note(records, deferred, op, "defer_erasure")

    # 4. What is held waits, out of use. An update's new record takes over.
    _set_flag(records, deferred, Flag.RESTRICTED | Flag.ERASURE_DUE, True)
    if op.successor:
        sql = "UPDATE records SET flags = flags & ~? WHERE id = ? RETURNING seq"
        records.announce(db.column(sql, Flag.STAGED, op.successor))


def erase_tenant(store: Store, op: EraseTenant) -> None:
    db = store.db
    owners = db.column(
        """SELECT id FROM records WHERE tenant = ?1 UNION ALL SELECT id FROM notes WHERE tenant = ?1
           UNION ALL SELECT id FROM jobs WHERE tenant = ?1""",
        op.tenant,
    )
    store.keys.destroy([op.tenant, *owners])
    db.write(
        "DELETE FROM derivatives WHERE record IN (SELECT seq FROM records WHERE tenant = ?)",
        op.tenant,
    )
    owners += db.column("SELECT family FROM records WHERE tenant = ?", op.tenant)
    for table, column in (("origins", "owner"), ("links", "child"), ("history", "family")):
        db.write(f"DELETE FROM {table} WHERE {column} {IN}", many(owners))
    for table in ("records", "notes", "jobs", "traces", "receipts", "cutoffs"):
        db.write(f"DELETE FROM {table} WHERE tenant = ?", op.tenant)
    db.write(
        """INSERT INTO tenants VALUES (?1, ?2, NULL, ?3)
           ON CONFLICT (id) DO UPDATE SET sealed_name = NULL, closure = ?3""",
        *(op.tenant, op.name, msgspec.json.encode(op.closure)),
    )


def revoke_key(store: Store, op: RevokeKey) -> None:
    store.db.write(
        "UPDATE api_keys SET revoked_at = min(coalesce(revoked_at, ?1), ?1) WHERE lookup_id = ?2",
        *(op.effective_at, op.lookup_id),
    )


def _discard_quoting(store: Store, op: Erase, families: Iterable[str]) -> None:
    quoting = f"id IN (SELECT owner FROM origins WHERE fingerprint {IN})"
    # A job on a held record is not about the subject's other data, and has no payload.
    for table, unattached in (("notes", "1"), ("jobs", "record IS NULL")):
        select = f"SELECT id FROM {table} WHERE"
        ids = store.db.column(f"{select} {quoting}", many([*op.origins, *families]))
        if op.subject:
            about = f"tenant = ? AND subject = ? AND {unattached}"
            ids += store.db.column(f"{select} {about}", op.tenant, op.subject)
        store.discard(table, ids)


def _set_flag(records: Records, families: Iterable[str], flags: int, on: bool) -> None:
    seqs = [stub.seq for stub in records.stubs_of_families(families, Purpose.GOVERN)]
    sql = f"UPDATE records SET flags = flags & ~? | ? WHERE seq {IN}"
    records.db.write(sql, flags, flags * on, many(seqs))
    records.announce(seqs)


def _note(
    records: Records,
    families: Iterable[str],
    op: Hold | Restrict | Erase,
    action: str,
    reason: str | None = None,
) -> None:
    rows = ((family, op.nonce, action, reason, op.at) for family in families)
    records.db.write_many("INSERT OR IGNORE INTO history VALUES (?, ?, ?, ?, ?)", rows)
