"""The Shomei API's issued keys, for any tenant."""

from msgspec.structs import asdict

from shomei_engine.api_keys import ApiKeys, Grace, KeyInfo, Label, Lifetime, Scope
from shomei_engine.errors import InvalidInput, NotFound
from shomei_engine.tenant import Tenant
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


def _all_keys(call: Call) -> list[tuple[Tenant, KeyInfo]]:
    engine = call.core.engine
    return [(v.tenant, key) for v in engine.vaults() for key in ApiKeys(engine).of(v.tenant)]


def _owner(call: Call, lookup_id: str) -> Tenant:
    for owner, key in _all_keys(call):
        if key.lookup_id == lookup_id:
            return owner
    raise NotFound("No issued key has that lookup id. See `talaria keys list`.")
