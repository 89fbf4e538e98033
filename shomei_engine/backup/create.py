"""Writes one consistent, passphrase-encrypted file from a store that is in use."""

import time
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from shomei_engine.backup.file import Contents, Writer
from shomei_engine.engine import Engine
from shomei_engine.errors import Conflict, InvalidInput, Unavailable
from shomei_engine.record import SERVABLE, Purpose
from shomei_engine.storage.database import Database, is_sound
from shomei_engine.storage.files import faults_of, private_folder, replacing
from shomei_engine.storage.staging import staging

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
        # The copy holds no key. If a crash leaves it, the store's next opening clears it away.
        scratch = TemporaryDirectory(dir=private_folder(staging(store.layout).data))
        with scratch as folder, replacing(path) as file:
            writer, copy = Writer(file, passphrase), Path(folder, store.layout.database.name)
            with engine.journal.deciding():
                ledger, slots = store.layout.ledger.read_bytes(), store.layout.slots.read_bytes()
                records = count_families(store.db)
                store.db.copy_to(copy)
            if not is_sound(copy):
                raise Unavailable(
                    f"{store.layout.database} is damaged, so a backup of it would not restore. "
                    "Export what can still be read, or restore an earlier backup."
                )
            sizes = len(ledger), len(slots), copy.stat().st_size
            contents = Contents(store.manifest.store_id, store.root.material, time.time(), *sizes)
            with copy.open("rb") as database:
                writer.write(contents, BytesIO(ledger), BytesIO(slots), database)
        return Created(records, path.stat().st_size)


def count_families(db: Database) -> int:
    """How many records there are, with all the revisions of one counted once."""
    return int(db.column(f"SELECT count(*) FROM records WHERE {SERVABLE}", Purpose.EXPORT)[0])
