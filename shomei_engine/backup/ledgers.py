"""Teaches each of two copies of a store the operations that only the other's ledger has."""

from collections.abc import Container, Sequence
from pathlib import Path

from shomei_engine.engine import Engine
from shomei_engine.errors import Conflict, Held
from shomei_engine.governance.operations import (
    Erase,
    EraseTenant,
    Hold,
    Operation,
    Restrict,
    decode,
)
from shomei_engine.governance.verbs import targets
from shomei_engine.record import Flag, Purpose
from shomei_engine.sealing import Key
from shomei_engine.storage.ledger import salvage


def operations(path: Path, root: Key) -> list[Operation]:
    return [decode(entry.payload) for entry in salvage(path, root)]


def missing_from(known: Sequence[Operation], offered: Sequence[Operation]) -> list[Operation]:
    nonces = {op.nonce for op in known}
    return [op for op in offered if op.nonce not in nonces]


def teach_backup(backup: Engine, since: Sequence[Operation], home_keys: Container[str]) -> None:
    """Do to the backup's rows all that the home has done since."""
    for op in since:
        backup.journal.commit(op)
        if isinstance(op, Erase) and op.subject and (vault := backup.vault_by_id(op.tenant)):
            # The home erased the whole subject, but could name only the records that it had.
            earlier = "tenant = ? AND subject = ? AND created_at <= ?"
            stubs = vault.records.stubs(Purpose.GOVERN, earlier, op.tenant, op.subject, op.at)
            waiting = Flag.HELD | Flag.ERASURE_DUE
            kept = {stub.family for stub in stubs if stub.id in home_keys or stub.flags & waiting}
            if unnamed := targets(stub for stub in stubs if stub.family not in kept):
                backup.journal.commit(Erase("restated", op.custody, unnamed, tenant=op.tenant))


def teach_home(home: Engine, news: Sequence[Operation], since: Sequence[Operation]) -> None:
    """There is `news` when the backup is the newer of the two, or was taken on another machine."""
    decided_here = {(type(op), op.family) for op in since if isinstance(op, Hold | Restrict)}
    # A rebuilt ledger has forgotten its old entries, but the database has not.
    applied = set(home.store.db.column("SELECT DISTINCT nonce FROM history")) if news else set()
    for op in news:
        if op.nonce in applied or _already_closed(home, op):
            continue
        match op:
            case Hold(held=False) | Restrict(restricted=False):
                if (type(op), op.family) in decided_here:
                    continue
            case Erase() | EraseTenant():
                _refuse_harm(home, op)
        home.journal.commit(op)


def _already_closed(home: Engine, op: Operation) -> bool:
    if not isinstance(op, Erase) or op.targets or op.deferred:
        return False
    sql = "SELECT 1 FROM cutoffs WHERE subject = ? AND at >= ?"
    return bool(home.store.db.rows(sql, op.subject, op.at))


def _refuse_harm(home: Engine, op: Erase | EraseTenant) -> None:
    if not (vault := home.vault_by_id(op.tenant)):
        return
    if isinstance(op, EraseTenant):
        if vault.records.stubs(Purpose.GOVERN, "1 LIMIT 1"):
            raise Conflict(
                "The backup was taken after its store was reset, and restoring it here would "
                "erase what this home holds. Restore it into an empty home."
            )
        return
    stubs = vault.records.stubs_of_families((t.family for t in op.targets), Purpose.GOVERN)
    if held := [stub.public_id for stub in stubs if stub.has(Flag.HELD)]:
        raise Held(
            f"The backup records the erasure of {held[0]}, which is under a legal hold here. "
            "Release the hold, or restore into an empty home."
        )
