"""Gives a store the rows that it lacks from a backup of itself. Both reflect the same ledger."""

from collections.abc import Mapping, Sequence

from shomei_engine.engine import Engine
from shomei_engine.errors import Conflict
from shomei_engine.integrity import damaged_records
from shomei_engine.record import SERVABLE, Flag, Purpose
from shomei_engine.storage.database import IN, Database, many

_GOVERNED = Flag.HELD | Flag.RESTRICTED | Flag.ERASURE_DUE
# Their rows never change, or change only through the ledger.
_ADDITIVE = ("tenants", "api_keys", "links", "history", "receipts", "erased_origins", "cutoffs")
_NOT_QUOTING = "id NOT IN (SELECT owner FROM origins)"


def merge_rows(home: Database, backup: Database) -> None:
    known = set(home.column("SELECT id FROM records"))
    ids = [id for id in backup.column("SELECT id FROM records ORDER BY seq") if id not in known]
    with home.transaction():
        for table in _ADDITIVE:
            _copy(home, backup, table, "1")
        twins = "SELECT 1 FROM tenants WHERE closure IS NULL GROUP BY name HAVING count(*) > 1"
        if home.rows(twins):
            raise Conflict(
                "This home and the backup each made a tenant of the same name, with keys of its "
                "own, so they cannot be merged. Restore into an empty home."
            )
        columns = _columns(backup, "records", leaving_out=("seq", "request"))
        for id in ids:
            _bring_record(home, backup, id, columns)
        unnumbered = _columns(backup, "jobs", leaving_out=("seq",))
        _copy(home, backup, "jobs", f"record {IN}", many(ids), columns=unnumbered)
        learned_from = f"owner IN (SELECT family FROM records WHERE id {IN})"
        _copy(home, backup, "origins", learned_from, many(ids))
        # A home that lacks no record is up to date, and a note that it lacks was deleted.
        if ids:
            _copy(home, backup, "notes", _NOT_QUOTING)
            home.write("DELETE FROM retired_keys WHERE owner IN (SELECT id FROM notes)")


def owners(db: Database, *, with_quotes: bool) -> list[str]:
    """Who may have a key. Jobs and some notes quote messages, and lose their keys on purpose."""
    return db.column(
        f"""SELECT id FROM tenants WHERE closure IS NULL
            UNION ALL SELECT id FROM records WHERE {SERVABLE}
            UNION ALL SELECT id FROM notes WHERE ?2 OR {_NOT_QUOTING}
            UNION ALL SELECT id FROM jobs WHERE ?2""",
        *(Purpose.GOVERN, with_quotes),
    )


def mend(home: Engine, backup: Database, keys: Mapping[str, bytes]) -> int:
    """Replace damaged keys and rows with the backup's. Gives how many records that mended."""
    store, mended = home.store, 0
    for vault in home.vaults():
        records, damaged = vault.records, damaged_records(vault)
        for stub in (stub for stub in damaged if stub.id in keys):
            with store.db.transaction():
                if not records.get(stub.id, Purpose.GOVERN):
                    store.keys.destroy([stub.id])
                    store.keys.put(stub.id, keys[stub.id])
                if not records.get(stub.id, Purpose.GOVERN):
                    sql = "SELECT sealed, subject, tier, id FROM records WHERE id = ?"
                    store.db.write_many(
                        "UPDATE records SET sealed = ?, subject = ?, tier = ? WHERE id = ?",
                        backup.rows(sql, stub.id),
                    )
                _copy_derivatives(store.db, backup, stub.id, stub.seq)
        if damaged:
            mended += len(damaged) - len(damaged_records(vault))
    return mended


def _bring_record(home: Database, backup: Database, id: str, columns: Sequence[str]) -> None:
    sql = "SELECT family, flags, created_at, tenant, request FROM records WHERE id = ?"
    family, flags, created_at, tenant, request = backup.rows(sql, id)[0]
    sql = f"SELECT id, seq, flags, created_at FROM records WHERE family = ? AND {SERVABLE}"
    rivals = home.rows(sql, family, Purpose.EXPORT)
    _copy(home, backup, "records", "id = ?", id, columns=columns)
    (seq,) = home.column("SELECT seq FROM records WHERE id = ?", id)
    sql = "UPDATE OR IGNORE records SET request = ? WHERE tenant = ? AND seq = ?"
    home.write(sql, request, tenant, seq)
    _copy_derivatives(home, backup, id, seq)
    for rival, rival_seq, rival_flags, rival_created_at in rivals:
        flags = flags & ~_GOVERNED | rival_flags & _GOVERNED
        # When each side made a revision that the other never saw, the later one is current.
        if (
            backup.rows("SELECT 1 FROM records WHERE id = ?", rival)
            or rival_created_at < created_at
        ):
            sql = "UPDATE records SET flags = flags | ? WHERE seq = ?"
            home.write(sql, Flag.SUPERSEDED, rival_seq)
        else:
            flags |= Flag.SUPERSEDED
            # A family's current revision is its last.
            home.write("UPDATE records SET seq = ? WHERE seq = ?", seq + 1, rival_seq)
            home.write("UPDATE derivatives SET record = ? WHERE record = ?", seq + 1, rival_seq)
        home.write("UPDATE records SET flags = ? WHERE seq = ?", flags, seq)


def _copy_derivatives(home: Database, backup: Database, id: str, seq: int) -> None:
    sql = """SELECT ?, kind, version, sealed FROM derivatives
             WHERE record = (SELECT seq FROM records WHERE id = ?)"""
    rows = backup.rows(sql, seq, id)
    home.write_many("INSERT OR REPLACE INTO derivatives VALUES (?, ?, ?, ?)", rows)


def _copy(
    home: Database,
    backup: Database,
    table: str,
    where: str,
    *parameters: object,
    columns: Sequence[str] = (),
) -> None:
    columns = columns or _columns(backup, table)
    names, marks = ", ".join(columns), ", ".join("?" * len(columns))
    rows = backup.rows(f"SELECT {names} FROM {table} WHERE {where}", *parameters)
    home.write_many(f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({marks})", rows)


def _columns(db: Database, table: str, leaving_out: Sequence[str] = ()) -> list[str]:
    """Asked of SQLite, so that a column which a migration adds is not left behind."""
    sql = f"SELECT name FROM pragma_table_info(?) WHERE name NOT {IN}"
    return db.column(sql, table, many(leaving_out))
