"""Rebuilds a ledger that was lost or altered, from what the database reflects."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

import msgspec

from shomei_engine.governance import operations
from shomei_engine.governance.operations import (
    Erase,
    EraseTenant,
    Hold,
    Operation,
    Restrict,
    RevokeKey,
    Target,
)
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.record import Flag
from shomei_engine.storage.files import faults_of, write_private
from shomei_engine.storage.layout import Layout
from shomei_engine.storage.ledger import salvage, write_ledger
from shomei_engine.storage.store import Store


def rebuild_ledger(layout: Layout) -> None:
    """Write a new ledger from the database and the old one's sound part, which is kept beside it.

    Erasures that only the lost part knew of stay unreadable, since their keys are gone. Holds,
    restrictions and revocations that only it knew of are lost.
    """
    with closing(Store(layout)) as store, faults_of(layout.ledger):
        if layout.ledger.exists():
            old = layout.ledger.with_suffix(f".{int(time.time())}.old")
            write_private(old, layout.ledger.read_bytes())
        restate_ledger(store)


def restate_ledger(store: Store) -> None:
    path, applied = store.layout.ledger, store.applied.seq
    restated = [operations.encode(op) for op in _restate(store)]
    later = [entry.payload for entry in salvage(path, store.root) if entry.position.seq > applied]
    write_ledger(path, store.root, restated + later, after=applied)


def _restate(store: Store) -> Iterator[Operation]:
    db, custody = store.db, store.manifest.custody
    origins = db.column("SELECT fingerprint FROM erased_origins")
    erased: dict[str, list[Target]] = defaultdict(list)
    for id, family, tenant, subject, flags in db.rows(
        "SELECT id, family, tenant, subject, flags FROM records WHERE flags"
    ):
        target = Target(id, family, subject)
        if flags & Flag.ERASED:
            erased[tenant].append(target)
        elif not flags & Flag.SUPERSEDED:
            if flags & Flag.HELD:
                yield Hold(family, True, tenant=tenant)
            if flags & Flag.ERASURE_DUE:
                yield Erase("restated", custody, [], deferred=[target], tenant=tenant)
            elif flags & Flag.RESTRICTED:
                yield Restrict(family, id, True, "ledger_rebuilt", tenant=tenant)
    for id, name, closure in db.rows("SELECT id, name, closure FROM tenants"):
        if closure:
            yield EraseTenant(name, msgspec.json.decode(closure, type=Envelope), tenant=id)
            continue
        yield Erase("restated", custody, erased[id], origins, tenant=id)
        for subject, at in db.rows("SELECT subject, at FROM cutoffs WHERE tenant = ?", id):
            yield Erase("restated", custody, [], subject=subject, tenant=id, at=at)
    for lookup_id, tenant, at in db.rows(
        "SELECT lookup_id, tenant, revoked_at FROM api_keys WHERE revoked_at"
    ):
        yield RevokeKey(lookup_id, at, tenant=tenant)
