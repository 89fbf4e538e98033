"""Commits an operation to the ledger and carries it out, now or when the store next opens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shomei_engine.errors import Unavailable
from shomei_engine.governance import effects
from shomei_engine.governance.attestations import attest
from shomei_engine.governance.operations import (
    Erase,
    EraseTenant,
    Hold,
    Operation,
    Restrict,
    RevokeKey,
    decode,
    encode,
)
from shomei_engine.receipts.archive import Receipts
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.records import Records
from shomei_engine.storage.files import faults_of
from shomei_engine.storage.ledger import Entry, Ledger
from shomei_engine.storage.store import Store


class Journal:
    def __init__(
        self,
        store: Store,
        records_of: Callable[[str], Records | None],
        on_tenant_erased: Callable[[str], None],
    ) -> None:
        self._store, self._records_of, self._on_tenant_erased = store, records_of, on_tenant_erased
        with faults_of(store.layout.ledger):
            self.ledger = Ledger(store.layout.ledger, store.root, store.applied)

    @contextmanager
    def deciding(self) -> Iterator[None]:
        """Hold the writer lock over a database that reflects the whole ledger."""
        with self._store.db.lock:
            self.catch_up()
            self._store.discard_staged()
            yield

    def commit(self, op: Operation) -> list[Envelope]:
        """The caller holds the writer lock from its checks until this returns."""
        assert not self._store.db.in_transaction, "a rollback could not take the entry back"
        self.catch_up()
        self._store.require_in_place()
        self.ledger.append(encode(op))
        return self.catch_up()

    def catch_up(self) -> list[Envelope]:
        """Finish each entry that the database does not reflect. Gives the last one's receipts."""
        receipts: list[Envelope] = []
        while self.ledger.pending:
            with self._store.db.lock:
                if self.ledger.pending:
                    receipts = self._carry_out(self.ledger.pending[0])
                    del self.ledger.pending[0]
        return receipts

    def _carry_out(self, entry: Entry) -> list[Envelope]:
        db, op = self._store.db, decode(entry.payload)
        # 1. Change keys and rows. Committing also evicts the records from every view in memory.
        try:
            with db.transaction(mending=True):
                records = self._records_of(op.tenant)
                # A second attempt at the later steps must spare what was written since the first.
                if db.column("SELECT enforced_mac FROM store") != [entry.position.mac]:
                    self._take_effect(records, op)
                    db.write("UPDATE store SET enforced_mac = ?", entry.position.mac)
        except BaseException as error:
            unfinished = Unavailable("An operation in the ledger is unfinished. Restart to retry.")
            db.fault = error if isinstance(error, Unavailable) else unfinished
            raise
        # 2. Destroy the keys of the notes and jobs that went, and get old pages out of the log.
        if isinstance(op, Erase | EraseTenant):
            self._store.destroy_retired()
            db.checkpoint()
        # 3. Only now is it true, so only now is it signed.
        receipts = list(attest(records.tenant, op)) if records else []
        with db.transaction():
            if records:
                Receipts(records.tenant).keep(receipts)
            db.write("UPDATE store SET ledger_seq = ?, ledger_mac = ?", *entry.position)
        return receipts

    def _take_effect(self, records: Records | None, op: Operation) -> None:
        match op:
            case EraseTenant():
                self._on_tenant_erased(op.tenant)
                effects.erase_tenant(self._store, op)
            case RevokeKey():
                effects.revoke_key(self._store, op)
            case Hold() if records:
                effects.hold(records, op)
            case Restrict() if records:
                effects.restrict(records, op)
            case Erase() if records:
                effects.erase(records, op)
            case Erase():
                # This copy of the database predates the tenant. A later copy must stay unreadable.
                self._store.keys.destroy(target.id for target in op.targets)
