"""Opens the root key, key store and database together, and keeps keys and rows in step."""

from collections.abc import Iterable
from contextlib import ExitStack

from shomei_engine.errors import Unavailable
from shomei_engine.record import UNSETTLED, Flag
from shomei_engine.sealing import Key
from shomei_engine.storage.custody import MANIFEST, Custody, Manifest, create_root, open_root
from shomei_engine.storage.database import IN, Database, many
from shomei_engine.storage.files import (
    exclusive,
    faults_of,
    identity,
    private_folder,
    write_private,
)
from shomei_engine.storage.keystore import KeyStore
from shomei_engine.storage.layout import Layout
from shomei_engine.storage.ledger import Position
from shomei_engine.storage.staging import conclude

Root = tuple[Manifest, Key]


class Store:
    def __init__(
        self, layout: Layout, custody: Custody | None = None, root: Root | None = None
    ) -> None:
        """With `root`, as when a backup supplies it, custody is not asked for the root key."""
        self.layout = layout
        # Listed in `retired_keys`, and known to be gone.
        self._destroyed: list[str] = []
        with faults_of(layout.state), ExitStack() as opened:
            opened.enter_context(exclusive(private_folder(layout.state)))
            conclude(layout)
            _prepare(layout, custody)
            self.manifest, self.root = root or open_root(layout.keys)
            self.keys = KeyStore(layout.slots)
            opened.callback(self.keys.close)
            self.db = Database(layout.database)
            opened.callback(self.db.close)
            self._opened = {p: identity(p) for p in (layout.database, layout.slots, layout.ledger)}
            self.db.before_commit = self._before_commit
            self._claim_database()
            self.destroy_retired()
            self.close = opened.pop_all().close

    @property
    def applied(self) -> Position:
        """The last ledger entry that the database reflects."""
        return Position(*self.db.rows("SELECT ledger_seq, ledger_mac FROM store")[0])

    def mint_key(self, owner: str, under: Key) -> Key:
        """Make a key inside a transaction. It reaches the disk before the rows that it seals."""
        key = Key()
        self.keys.put(owner, under.wrap(key, owner))
        self.db.after_rollback(lambda: self.keys.destroy([owner]))
        return key

    def find_key(self, owner: str, under: Key) -> Key | None:
        wrapped = self.keys.get(owner)
        return under.unwrap(wrapped, owner) if wrapped else None

    def discard(self, table: str, ids: Iterable[str]) -> None:
        """Delete rows, and destroy their keys once that commits, crash or no crash."""
        if not (ids := list(ids)):
            return
        with self.db.transaction():
            self.db.write(f"DELETE FROM {table} WHERE id {IN}", many(ids))
            self.db.write(f"DELETE FROM origins WHERE owner {IN}", many(ids))
            gone, self._destroyed = self._destroyed, []
            self.db.write(f"DELETE FROM retired_keys WHERE owner {IN}", many(gone))
            self.db.write_many("INSERT OR IGNORE INTO retired_keys VALUES (?)", zip(ids))
            self.db.after_commit(self.destroy_retired)

    def destroy_retired(self) -> None:
        retired = self.db.column("SELECT owner FROM retired_keys")
        self.keys.destroy(retired)
        self._destroyed = retired

    def discard_staged(self) -> None:
        """An update that never reached the ledger did not happen."""
        sql = f"SELECT id, seq FROM records WHERE {UNSETTLED} AND flags & ?"
        for id, seq in self.db.rows(sql, Flag.STAGED):
            with self.db.transaction():
                self.db.write("DELETE FROM derivatives WHERE record = ?", seq)
                self.db.write("DELETE FROM jobs WHERE record = ?", id)
                self.db.write("DELETE FROM links WHERE child = ?", id)
                self.discard("records", [id])

    def require_in_place(self) -> None:
        """A write to a file that has lost its name would be lost, and an erasure in it untrue."""
        for path, opened in self._opened.items():
            with faults_of(path):
                if identity(path) != opened:
                    raise Unavailable(
                        f"{path} was replaced or removed while it was in use, so nothing more is "
                        "written. Restart the daemon."
                    )

    def _before_commit(self) -> None:
        self.require_in_place()
        self.keys.sync()

    def _claim_database(self) -> None:
        found = self.db.column("SELECT id FROM store")
        if not found:
            sql = "INSERT INTO store (id, ledger_seq, ledger_mac) VALUES (?, 0, '')"
            self.db.write(sql, self.manifest.store_id)
        elif found != [self.manifest.store_id]:
            raise Unavailable(
                f"{self.layout.database} belongs to another store than the keys in "
                f"{self.layout.keys}. Put the matching pair together, or restore a backup."
            )


def _prepare(layout: Layout, custody: Custody | None) -> None:
    """Create what a new store lacks, but never paper over the loss of half of an old one."""
    has_rows, has_keys = (p.exists() and p.stat().st_size for p in (layout.database, layout.slots))
    if has_keys and not has_rows:
        raise Unavailable(
            f"There are keys in {layout.keys} but no database at {layout.database}. Put the data "
            f"folder back or restore a backup. To start afresh, move {layout.keys} and "
            f"{layout.ledger} away."
        )
    if has_rows:
        if not layout.slots.exists():
            raise Unavailable(
                f"The key store {layout.slots} is missing, so {layout.database} cannot be opened. "
                f"Put it back or restore a backup. To start afresh, move {layout.data} away."
            )
        return
    for folder in (layout.keys, layout.data):
        private_folder(folder)
    if not (layout.keys / MANIFEST).exists():
        create_root(layout.keys, custody, Key())
    write_private(layout.slots, b"")
    if not layout.ledger.exists():
        write_private(layout.ledger, b"")
