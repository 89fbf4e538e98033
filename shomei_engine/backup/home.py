"""Takes stock of the place that a backup is to be restored into, without changing it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from shomei_engine.backup.create import count_families
from shomei_engine.errors import Conflict, Unavailable
from shomei_engine.sealing import Key
from shomei_engine.storage.custody import read_manifest
from shomei_engine.storage.database import Database, copy_database, is_sound
from shomei_engine.storage.keystore import parse_slots
from shomei_engine.storage.layout import Layout
from shomei_engine.storage.ledger import START, Ledger, Position


class Home(NamedTuple):
    """What is left here of the backup's own store. On a new machine, nothing."""

    has_database: bool
    keys: dict[str, bytes]
    ledger_is_whole: bool


class _Rows(NamedTuple):
    store_id: str
    applied: Position
    in_use: bool


def survey(layout: Layout, copy: Path, store_id: str, root: Key) -> Home:
    """Leaves a copy of the database at `copy`, if it is sound and belongs to that store."""
    rows = None
    if layout.database.exists() and is_sound(layout.database):
        with closing(sqlite3.connect(layout.database)) as database:
            copy_database(database, copy)
        rows = _read_rows(copy)
    keys = parse_slots(layout.slots.read_bytes()) if layout.slots.exists() else {}
    keys_of = rows.store_id if rows else store_id
    with suppress(Unavailable):
        keys_of = read_manifest(layout.keys).store_id
    # Another store may be replaced only if its own database shows that it holds nothing.
    unused = rows.store_id if rows and not rows.in_use else None
    owners = (rows.store_id if rows else store_id, keys_of if keys else store_id)
    if any(owner not in (store_id, unused) for owner in owners):
        raise Conflict(
            f"{layout.state} holds another store than the backup's, and restoring would lose it. "
            "Restore into an empty home, and move records between the two by export and import."
        )
    if rows is None or rows.store_id != store_id:
        rows = None
        copy.unlink(missing_ok=True)
    whole = _is_whole(layout.ledger, root, rows.applied if rows else START)
    return Home(rows is not None, keys if keys_of == store_id else {}, whole)


def _read_rows(path: Path) -> _Rows | None:
    with closing(Database(path)) as db:
        for id, seq, mac in db.rows("SELECT id, ledger_seq, ledger_mac FROM store"):
            api_keys = db.rows("SELECT 1 FROM api_keys WHERE revoked_at IS NULL")
            return _Rows(id, Position(seq, mac), bool(count_families(db) or api_keys))
    return None


def _is_whole(path: Path, root: Key, applied: Position) -> bool:
    try:
        Ledger(path, root, applied).close()
    except Unavailable:
        return False
    return True
