"""Writes one consistent, passphrase-encrypted file from a store that is in use."""

import os
import shutil
import time
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import msgspec

from shomei_engine.backup_file import Contents, Writer
from shomei_engine.engine import Engine
from shomei_engine.errors import Conflict, InvalidInput
from shomei_engine.record import SERVABLE, Purpose
from shomei_engine.storage.database import Database
from shomei_engine.storage.files import faults_of, private_folder, replacing
from shomei_engine.storage.staging import staging
from shomei_engine.storage.store import Store

# Whoever has the file can guess offline, so a handful of characters would protect nothing.
SHORTEST_PASSPHRASE = 8


class Created(msgspec.Struct, frozen=True):
    records: int
    size: int


def create_backup(engine: Engine, path: Path, passphrase: str) -> Created:
    """Writers wait only while the database is copied, and readers never."""
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise InvalidInput(f"Choose a passphrase of at least {SHORTEST_PASSPHRASE} characters.")
    store = engine.store
    with faults_of(path):
        if path.exists():
            raise Conflict(f"{path} already exists. Choose another name, or remove it first.")
        if not path.parent.is_dir():
            raise InvalidInput(f"There is no folder {path.parent}. Make it, or choose another.")
        with replacing(path) as file:
            writer = Writer(file, passphrase)
            with engine.journal.deciding():
                ledger, slots = store.layout.ledger.read_bytes(), store.layout.slots.read_bytes()
                records, database = count_families(store.db), _snapshot(store)
            with database:
                sizes = len(ledger), len(slots), os.fstat(database.fileno()).st_size
                root = store.root.material
                contents = Contents(store.manifest.store_id, root, time.time(), *sizes)
                writer.write(contents, BytesIO(ledger), BytesIO(slots), database)
        return Created(records, path.stat().st_size)


def count_families(db: Database) -> int:
    """How many records there are, with all the revisions of one counted once."""
    return int(db.column(f"SELECT count(*) FROM records WHERE {SERVABLE}", Purpose.EXPORT)[0])


def _snapshot(store: Store) -> BinaryIO:
    """A copy of the database that has no name, and so ends with this process. It holds no key."""
    staged = staging(store.layout)
    private_folder(staged.data)
    try:
        store.db.copy_to(staged.database)
        return staged.database.open("rb")
    finally:
        shutil.rmtree(staged.data)
