"""API keys, holds, restriction and subject export, for any tenant."""

from msgspec.structs import asdict

from shomei_engine.api_keys import ApiKeys, Grace, KeyInfo, Label, Lifetime, Scope
from shomei_engine.errors import InvalidInput, NotFound
from shomei_engine.export import export_subject
from shomei_engine.governance.reasons import Reason
from shomei_engine.record import Purpose, Stub
from shomei_engine.tenant import Tenant
from shomei_engine.vault import Vault
from talaria_daemon.memories.memory import as_hex
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.service import LOCAL
from talaria_daemon.shomei_settings import TENANT_NAME


@operation("keys-issue", user_only=True)
def issue_key(
    call: Call,
    tenant: str = LOCAL,
    scope: Scope = "admin",
    label: Label | None = None,
    ttl_seconds: Lifetime | None = None,
) -> Reply:
    if not TENANT_NAME.fullmatch(tenant):
        raise InvalidInput("A tenant's name is up to 128 letters, digits and any of _ . @ -")
    engine = call.core.engine
    owner = engine.vault(tenant).tenant
    issued = ApiKeys(engine).issue(owner, scope, label, ttl_seconds)
    return {**issued._asdict(), "tenant": tenant, "signer_public_key_hex": owner.public_key}


@operation("keys-list", user_only=True)
def list_keys(call: Call) -> Reply:
    return {"keys": [{**asdict(key), "tenant": owner.name} for owner, key in _all_keys(call)]}


@operation("keys-rotate", user_only=True)
def rotate_key(
    call: Call, lookup_id: str, grace_seconds: Grace = 0, ttl_seconds: Lifetime | None = None
) -> Reply:
    owner = _owner(call, lookup_id)
    issued = ApiKeys(call.core.engine).rotate(owner, lookup_id, grace_seconds, ttl_seconds)
    return {**issued._asdict(), "tenant": owner.name, "old_lookup_id": lookup_id}


@operation("keys-revoke", user_only=True)
def revoke_key(call: Call, lookup_id: str) -> Reply:
    ApiKeys(call.core.engine).revoke(_owner(call, lookup_id), lookup_id)
    return {"revoked": True, "lookup_id": lookup_id}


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


def _all_keys(call: Call) -> list[tuple[Tenant, KeyInfo]]:
    engine = call.core.engine
    return [(v.tenant, key) for v in engine.vaults() for key in ApiKeys(engine).of(v.tenant)]


def _owner(call: Call, lookup_id: str) -> Tenant:
    for owner, key in _all_keys(call):
        if key.lookup_id == lookup_id:
            return owner
    raise NotFound("No issued key has that lookup id. See `talaria keys list`.")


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
