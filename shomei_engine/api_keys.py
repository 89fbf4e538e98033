"""Bearer keys issued at run time. Only a keyed hash of each is stored."""

import hmac
import secrets
import time
from typing import Annotated, Literal, NamedTuple

import msgspec

from shomei_engine.engine import Engine
from shomei_engine.errors import Conflict, NotFound
from shomei_engine.governance.operations import RevokeKey
from shomei_engine.tenant import Tenant

_CENTURY = 100 * 365 * 86_400
Lifetime = Annotated[float, msgspec.Meta(gt=0, le=_CENTURY)]
Grace = Annotated[float, msgspec.Meta(ge=0, le=_CENTURY)]
Label = Annotated[str, msgspec.Meta(max_length=512)]
Scope = Literal["admin", "data"]
Status = Literal["active", "rotating", "revoked", "expired"]

# A revocation dated so long ago that setting the clock back cannot undo it.
_AT_ONCE = 1.0
_LABELS = "api key labels"


class KeyInfo(msgspec.Struct, frozen=True):
    lookup_id: str
    label: str
    scope: Scope
    status: Status
    created_at: float
    expires_at: float | None
    # When a rotated key stops working.
    grace_ends_at: float | None


class IssuedKey(NamedTuple):
    api_key: str
    lookup_id: str
    scope: Scope


class Grant(NamedTuple):
    tenant_id: str
    scope: Scope


class ApiKeys:
    def __init__(self, engine: Engine) -> None:
        self._db, self._journal = engine.store.db, engine.journal
        self._hashing = engine.store.root.derive("api keys")

    def any_issued(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM api_keys LIMIT 1"))

    def authenticate(self, api_key: str) -> Grant | None:
        if not api_key.isascii():
            return None
        sql = """SELECT tenant, scope, secret_hash, expires_at, revoked_at FROM api_keys
                 WHERE lookup_id = ?"""
        for tenant_id, scope, expected, *ends in self._db.rows(sql, api_key.rpartition("_")[0]):
            grant = Grant(tenant_id, scope)
            if hmac.compare_digest(self._hash(api_key, grant), expected):
                return grant if _status(*ends) in ("active", "rotating") else None
        return None

    def issue(
        self, tenant: Tenant, scope: Scope, label: str | None = None, ttl: float | None = None
    ) -> IssuedKey:
        lookup_id, now = f"shm_{secrets.token_hex(8)}", time.time()
        api_key = f"{lookup_id}_{secrets.token_hex(32)}"
        sealed = tenant.derive(_LABELS).seal((label or f"manual-{scope}").encode(), lookup_id)
        self._db.write(
            "INSERT INTO api_keys VALUES (?, ?, ?, ?, ?, ?, NULL, ?)",
            *(lookup_id, tenant.id, self._hash(api_key, Grant(tenant.id, scope)), scope),
            *(now, ttl and now + ttl, sealed),
        )
        return IssuedKey(api_key, lookup_id, scope)

    def of(self, tenant: Tenant) -> list[KeyInfo]:
        sql = """SELECT lookup_id, sealed_label, scope, created_at, expires_at, revoked_at
                 FROM api_keys WHERE tenant = ? ORDER BY rowid"""
        labels, keys = tenant.derive(_LABELS), []
        for id, sealed, scope, created_at, expires_at, revoked_at in self._db.rows(sql, tenant.id):
            label, status = labels.unseal(sealed, id).decode(), _status(expires_at, revoked_at)
            grace_ends_at = revoked_at if status == "rotating" else None
            keys.append(KeyInfo(id, label, scope, status, created_at, expires_at, grace_ends_at))
        return keys

    def rotate(
        self, tenant: Tenant, lookup_id: str, grace: float = 0, ttl: float | None = None
    ) -> IssuedKey:
        """The new key has the old one's scope, label and, without `ttl`, length of life."""
        with self._journal.deciding():
            old = self._find(tenant, lookup_id)
            if old.status != "active":
                raise Conflict(f"That key is {old.status}, so it cannot be rotated. Issue another.")
            lifetime = ttl or (old.expires_at and old.expires_at - old.created_at)
            # In this order, a crash in between locks nobody out.
            issued = self.issue(tenant, old.scope, old.label, lifetime)
            ends_at = time.time() + grace if grace else _AT_ONCE
            self._journal.commit(RevokeKey(lookup_id, ends_at, tenant=tenant.id))
            return issued

    def revoke(self, tenant: Tenant, lookup_id: str) -> None:
        with self._journal.deciding():
            self._find(tenant, lookup_id)
            self._journal.commit(RevokeKey(lookup_id, _AT_ONCE, tenant=tenant.id))

    def _find(self, tenant: Tenant, lookup_id: str) -> KeyInfo:
        for key in self.of(tenant):
            if key.lookup_id == lookup_id:
                return key
        raise NotFound("This tenant has no issued key with that lookup id.")

    def _hash(self, api_key: str, grant: Grant) -> str:
        """Covers the grant, so that editing a row cannot widen a key or move it."""
        return self._hashing.digest(f"{grant.tenant_id} {grant.scope}", api_key.encode())


def _status(expires_at: float | None, revoked_at: float | None) -> Status:
    now = time.time()
    if revoked_at is not None and revoked_at <= now:
        return "revoked"
    if expires_at is not None and expires_at <= now:
        return "expired"
    return "active" if revoked_at is None else "rotating"
