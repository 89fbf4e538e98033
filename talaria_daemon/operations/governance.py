"""Holds, restriction and subject export, for any tenant."""

from shomei_engine.errors import InvalidInput, NotFound
from shomei_engine.export import export_subject
from shomei_engine.governance.reasons import Reason
from shomei_engine.record import Purpose, Stub
from shomei_engine.vault import Vault
from talaria_daemon.memories.memory import as_hex
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.service import LOCAL


@operation("hold", user_only=True)
def hold(call: Call, id: str, tenant: str = LOCAL) -> Reply:
    vault, stub = _record(call, tenant, id)
    return {"id": stub.public_id, "held": True, "changed": vault.governance.hold(stub.family)}


@operation("release", user_only=True)
def release(call: Call, id: str, tenant: str = LOCAL) -> Reply:
    vault, stub = _record(call, tenant, id)
    changed, receipts = vault.governance.release(stub.family)
    return {"id": stub.public_id, "held": False, "changed": changed, "receipts": receipts}


@operation("restrict", user_only=True)
def restrict(call: Call, id: str, tenant: str = LOCAL, reason: Reason = "art18_request") -> Reply:
    vault, stub = _record(call, tenant, id)
    return _restriction(stub, True, vault.governance.restrict(stub.family, reason))


@operation("lift", user_only=True)
def lift(call: Call, id: str, tenant: str = LOCAL) -> Reply:
    vault, stub = _record(call, tenant, id)
    return _restriction(stub, False, vault.governance.lift(stub.family))


@operation("subject-export", user_only=True)
def export(
    call: Call,
    subject: str | None = None,
    tenant: str = LOCAL,
    content: bool = False,
    restricted: bool = False,
) -> Reply:
    if not subject and tenant != LOCAL:
        raise InvalidInput("Name the subject: it is the user_id that its memories were added with.")
    vault, subject = _vault(call, tenant), subject or call.workspace_id
    subject.encode()  # It is signed, and the canonical form has no lone surrogates.
    return {**export_subject(vault, subject, content=content, restricted=restricted)}


def _vault(call: Call, tenant: str) -> Vault:
    """Looks among those that exist, so that a slip of the hand makes no tenant."""
    for vault in call.core.engine.vaults():
        if vault.tenant.name == tenant:
            return vault
    raise NotFound("There is no such tenant, or it has been erased.")


def _record(call: Call, tenant: str, id: str) -> tuple[Vault, Stub]:
    vault = _vault(call, tenant)
    if tenant == LOCAL:
        return vault, call.library.identify(id, Purpose.GOVERN)
    for stub in vault.records.stubs(Purpose.GOVERN, "id = ?", as_hex(id)):
        return vault, stub
    raise NotFound("That tenant has no such memory. Give its whole id.")


def _restriction(stub: Stub, restricted: bool, receipt: object) -> Reply:
    reply = {"id": stub.public_id, "restricted": restricted, "changed": bool(receipt)}
    return {**reply, "receipts": [receipt] if receipt else []}
