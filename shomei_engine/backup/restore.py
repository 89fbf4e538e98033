"""Restores a backup: it adds what a home lacks, and takes back nothing that the home has done.

The new store is built in the staging folder from copies, and moved in as one act. A key leaves
memory only once its row has been through both ledgers.
"""

from collections.abc import Container, Mapping, Sequence
from contextlib import closing, suppress

import msgspec

from shomei_engine.backup.file import Reader
from shomei_engine.backup.home import Home, survey
from shomei_engine.backup.ledgers import missing_from, operations, teach_backup, teach_home
from shomei_engine.backup.rows import mend, merge_rows, owners
from shomei_engine.engine import Engine
from shomei_engine.errors import Conflict, Damaged, Unavailable
from shomei_engine.governance.operations import Erase, EraseTenant, Operation
from shomei_engine.governance.rebuild import restate_ledger
from shomei_engine.record import SERVABLE, Purpose
from shomei_engine.sealing import Key
from shomei_engine.storage import staging
from shomei_engine.storage.custody import Custody, Manifest, create_root, open_root
from shomei_engine.storage.database import Database
from shomei_engine.storage.files import (
    exclusive,
    faults_of,
    private_folder,
    replacing,
    write_private,
)
from shomei_engine.storage.keystore import pack_slots, parse_slots
from shomei_engine.storage.layout import Layout
from shomei_engine.storage.store import Store


class Restored(msgspec.Struct, frozen=True):
    """Counts of records, with all the revisions of one counted once."""

    created_at: float
    records: int
    brought_back: int
    mended: int
    # In the backup, and erased here since.
    left_erased: int
    # Here, and erased in the store that the backup was taken from.
    newly_erased: int
    # Here without a key, and not in the backup.
    unreadable: int


class WouldLose(Conflict):
    """The home has keys for rows that can no longer be read, and the backup lacks those rows."""


def restore_backup(
    layout: Layout, backup: Reader, custody: Custody | None = None, *, accept_loss: bool = False
) -> Restored:
    """Nobody may have the store open. `custody` matters only if the root key needs a new home."""
    with faults_of(layout.state), exclusive(private_folder(layout.state)):
        staging.conclude(layout)
        try:
            restored = _Restoration(layout, backup).stage(custody, accept_loss)
            staging.commit(layout)
        finally:
            staging.conclude(layout)
    return restored


class _Restoration:
    def __init__(self, layout: Layout, backup: Reader) -> None:
        self._layout, self._backup, self._staged = layout, backup, staging.staging(layout)
        self._unpacked = self._staged.inside("backup")
        self._store_id, self._key = backup.contents.store_id, Key(backup.contents.root_key)
        # Only the id is used until custody is settled, which is the last step.
        self._root = Manifest(self._store_id, "file", ""), self._key

    def stage(self, custody: Custody | None, accept_loss: bool) -> Restored:
        staged, unpacked = self._staged, self._unpacked
        # 1. Read the whole file, and see what is here.
        keys = self._unpack()
        home = survey(self._layout, staged.database, self._store_id, self._key)
        here, theirs = self._home_operations(home), operations(unpacked.ledger, self._key)
        since, news = missing_from(theirs, here), missing_from(here, theirs)

        # 2. Erase from the backup's rows what has been erased since.
        with closing(Database(unpacked.database)) as db:
            tenant_keys, offered = self._tenant_keys(db, keys, since), _families(db)
        write_private(unpacked.slots, pack_slots(tenant_keys))
        with closing(Engine(unpacked, root=self._root)) as backup:
            teach_backup(backup, since, home.keys)
            left_erased = len(offered - _families(backup.store.db))
            self._refuse_doubt(home, backup.store.db)
            if not home.has_database:
                self._adopt(backup.store, home, keys, accept_loss)
            else:
                write_private(staged.slots, pack_slots(home.keys | tenant_keys))

            # 3. Join the two, and only then give the rows that are left their keys.
            with closing(Engine(staged, root=self._root)) as merged:
                db = merged.store.db
                had = _families(db) if home.has_database else set()
                readable = _families(db, home.keys) & had
                if home.has_database:
                    teach_home(merged, news, since)
                    merge_rows(db, backup.store.db)
                erasures = any(isinstance(op, Erase | EraseTenant) for op in since)
                _give_keys(merged.store, keys, with_quotes=not (home.keys or erasures))
                mended = mend(merged, backup.store.db, keys)
                has = _families(db)
                opens = _families(db, merged.store.keys)

        # 4. A root key that still opens stays where it is.
        if not self._root_is_in_custody():
            create_root(staged.keys, custody, self._key, self._store_id)
        return Restored(
            created_at=self._backup.contents.created_at,
            records=len(opens),
            brought_back=len(opens - readable),
            mended=mended,
            left_erased=left_erased,
            newly_erased=len(had - has),
            unreadable=len(has - opens),
        )

    def _unpack(self) -> dict[str, bytes]:
        backup, contents, unpacked = self._backup, self._backup.contents, self._unpacked
        for place in (self._staged, unpacked):
            for folder in (self._layout.data, place.data, place.state, place.keys):
                private_folder(folder)
        write_private(unpacked.ledger, b"".join(backup.part(contents.ledger_bytes)))
        keys = parse_slots(b"".join(backup.part(contents.slots_bytes)))
        with replacing(unpacked.database) as file:
            file.writelines(backup.part(contents.database_bytes))
        backup.finish()
        return keys

    def _home_operations(self, home: Home) -> list[Operation]:
        ledger, staged = self._layout.ledger, self._staged
        write_private(staged.ledger, ledger.read_bytes() if ledger.exists() else b"")
        if home.has_database and not home.ledger_is_whole:
            write_private(staged.slots, b"")
            with closing(Store(staged, root=self._root)) as store:
                restate_ledger(store)
        return operations(staged.ledger, self._key)

    def _tenant_keys(
        self, db: Database, keys: Mapping[str, bytes], since: Sequence[Operation]
    ) -> dict[str, bytes]:
        erased, sound = {op.tenant for op in since if isinstance(op, EraseTenant)}, {}
        for id in db.column("SELECT id FROM tenants WHERE closure IS NULL"):
            if id in keys and id not in erased:
                with suppress(Damaged):
                    self._key.unwrap(keys[id], id)
                    sound[id] = keys[id]
        return sound

    def _refuse_doubt(self, home: Home, backup: Database) -> None:
        if home.ledger_is_whole or not home.keys:
            return
        if doubtful := _families(backup) - _families(backup, home.keys):
            raise Conflict(
                f"The ledger {self._layout.ledger} is missing or damaged, so there is no "
                f"telling whether {len(doubtful)} of the backup's records were erased since. "
                "Put the ledger back, or restore into an empty home to have them regardless."
            )

    def _adopt(
        self, backup: Store, home: Home, keys: Mapping[str, bytes], accept_loss: bool
    ) -> None:
        """With no database to merge into, the backup's becomes the store's."""
        newer = home.keys.keys() - keys.keys()
        if newer and not accept_loss:
            raise WouldLose(
                f"{self._layout.database} is missing or damaged, and up to {len(newer)} records "
                "that were written after the backup would be lost for good. Put a copy of the "
                "data folder back first if you have one."
            )
        backup.db.copy_to(self._staged.database)
        write_private(self._staged.ledger, backup.layout.ledger.read_bytes())
        kept = {id: home.keys[id] for id in owners(backup.db, with_quotes=True) if id in home.keys}
        tenant_keys = parse_slots(backup.layout.slots.read_bytes())
        write_private(self._staged.slots, pack_slots(kept | tenant_keys))

    def _root_is_in_custody(self) -> bool:
        try:
            return open_root(self._layout.keys)[0].store_id == self._store_id
        except Unavailable:
            return False


def _give_keys(store: Store, keys: Mapping[str, bytes], *, with_quotes: bool) -> None:
    for owner in owners(store.db, with_quotes=with_quotes):
        if owner in keys and owner not in store.keys:
            store.keys.put(owner, keys[owner])
    store.keys.sync()


def _families(db: Database, keyed: Container[str] | None = None) -> set[str]:
    """Those that are not erased; with `keyed`, only those with a revision that has its key."""
    rows = db.rows(f"SELECT id, family FROM records WHERE {SERVABLE}", Purpose.GOVERN)
    return {family for id, family in rows if keyed is None or id in keyed}
