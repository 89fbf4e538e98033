"""The engine's front door: open a store, and get a tenant's vault."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from shomei_engine.errors import Damaged, Held, TenantErased
from shomei_engine.governance.journal import Journal
from shomei_engine.governance.operations import EraseTenant
from shomei_engine.jobs import Jobs
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.receipts.schemas import TENANT_CLOSURE
from shomei_engine.record import UNSETTLED, Flag
from shomei_engine.records import Records
from shomei_engine.sealing import new_id
from shomei_engine.storage.custody import Custody
from shomei_engine.storage.layout import Layout
from shomei_engine.storage.store import Root, Store
from shomei_engine.tenant import Tenant
from shomei_engine.vault import Vault

if TYPE_CHECKING:
    from shomei_engine.retrieval.model import Embedder


class Engine:
    """One process opens a store at a time. Any of its threads may use it."""

    def __init__(
        self,
        layout: Layout,
        custody: Custody | None = None,
        embedder: Callable[[], Embedder | None] = lambda: None,
        root: Root | None = None,
    ) -> None:
        """`embedder` gives the current model, and may wait while it loads."""
        self._embedder = embedder
        self._by_id: dict[str, Vault] = {}
        self._by_name: dict[str, Vault] = {}
        with ExitStack() as opened:
            self.store = Store(layout, custody, root)
            opened.callback(self.store.close)
            self._db, self._names = self.store.db, self.store.root.derive("tenant names")
            self.jobs = Jobs(self.store)
            self.journal = Journal(self.store, self._records_of, self._unload)
            opened.callback(self.journal.ledger.close)
            self._recover()
            self.close = opened.pop_all().close

    @property
    def tenants_loaded(self) -> int:
        return len(self._by_id)

    def vault(self, name: str, *, revive: bool = False) -> Vault:
        """A tenant is made on first use. An erased one stays erased, unless it is revived empty."""
        if vault := self._by_name.get(name):
            return vault
        with self._db.lock:
            id, closure = self._find(name)
            if closure and not revive:
                raise TenantErased("tenant has been erased")
            if closure or id is None:
                id = new_id()
                with self._db.transaction():
                    sealed = self.store.mint_key(id, self.store.root).seal(name.encode(), "name")
                    self._db.write(
                        "INSERT INTO tenants VALUES (?, ?, ?, NULL)",
                        id,
                        self.name_hash(name),
                        sealed,
                    )
                    # The caller's own transaction may yet fail, and take the tenant's key with it.
                    self._db.after_rollback(partial(self._unload, id))
            if vault := self.vault_by_id(id):
                return vault
            raise Damaged(
                f"A tenant's key is missing from {self.store.layout.slots}. "
                "Put that file back, or restore a backup."
            )

    def vault_by_id(self, id: str) -> Vault | None:
        if vault := self._by_id.get(id):
            return vault
        with self._db.lock:
            rows = self._db.column("SELECT sealed_name FROM tenants WHERE id = ?", id)
            if id not in self._by_id and rows and rows[0] and (tenant := self._open(id, rows[0])):
                vault = Vault(tenant, self.journal, self._embedder)
                self._by_id[id] = self._by_name[tenant.name] = vault
            return self._by_id.get(id)

    def vaults(self) -> list[Vault]:
        ids = self._db.column("SELECT id FROM tenants WHERE closure IS NULL")
        return [vault for id in ids if (vault := self.vault_by_id(id))]

    def closure(self, name: str) -> Envelope | None:
        """The receipt of a tenant's erasure, if it is erased."""
        closure = self._find(name)[1]
        return msgspec.json.decode(closure, type=Envelope) if closure else None

    def closure_by_id(self, id: str) -> Envelope | None:
        found = self._db.column("SELECT closure FROM tenants WHERE id = ? AND closure NOT NULL", id)
        return msgspec.json.decode(found[0], type=Envelope) if found else None

    def erase_tenant(self, name: str) -> Envelope:
        with self.journal.deciding():
            if closure := self.closure(name):
                return closure
            vault, manifest = self.vault(name), self.store.manifest
            if vault.governance.anything_held():
                raise Held("Some records are under a legal hold. Release every hold first.")
            closure = vault.tenant.sign(
                TENANT_CLOSURE,
                custody_tier=manifest.custody,
                root_ref=manifest.store_id,
                erased_at=time.time(),
                statement="The tenant's key and the key of each of its records were destroyed.",
            )
            self.journal.commit(EraseTenant(self.name_hash(name), closure, tenant=vault.tenant.id))
            return closure

    def name_hash(self, name: str) -> str:
        return self._names.digest("tenant", name.encode())

    def _find(self, name: str) -> tuple[str | None, bytes | None]:
        sql = """SELECT id, closure FROM tenants WHERE name = ?
                 ORDER BY closure IS NULL DESC, rowid DESC LIMIT 1"""
        rows = self._db.rows(sql, self.name_hash(name))
        return (rows[0][0], rows[0][1]) if rows else (None, None)

    def _open(self, id: str, sealed_name: bytes) -> Tenant | None:
        try:
            if not (key := self.store.find_key(id, self.store.root)):
                return None
            return Tenant(self.store, id, key.unseal(sealed_name, "name").decode(), key)
        except Damaged:
            layout = self.store.layout
            raise Damaged(
                f"A tenant's key in {layout.slots}, or its row in {layout.database}, is damaged. "
                "Put those files back, or restore a backup."
            ) from None

    def _records_of(self, id: str) -> Records | None:
        vault = self.vault_by_id(id)
        return vault.records if vault else None

    def _unload(self, id: str) -> None:
        if vault := self._by_id.pop(id, None):
            del self._by_name[vault.tenant.name]
            vault.tenant.close()

    def _recover(self) -> None:
        with self.journal.deciding():
            sql = f"SELECT tenant FROM records WHERE {UNSETTLED} AND flags & ?"
            waiting = set(self._db.column(sql, Flag.ERASURE_DUE))
        for tenant in waiting:
            if vault := self.vault_by_id(tenant):
                vault.governance.settle()
