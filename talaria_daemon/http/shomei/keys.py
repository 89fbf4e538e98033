"""A tenant's issued keys."""

from typing import TypedDict

from shomei_engine.api_keys import Grace, IssuedKey, KeyInfo, Label, Lifetime, Scope
from talaria_daemon.http.shomei.call import Call
from talaria_daemon.http.shomei.fields import Name, Request

_SHOWN_ONCE = "Store this key now; it is shown only once."


class IssueRequest(Request, frozen=True):
    scope: Scope = "data"
    label: Label | None = None
    ttl_seconds: Lifetime | None = None


class RevokeRequest(Request, frozen=True):
    lookup_id: Name


class RotateRequest(RevokeRequest, frozen=True):
    grace_seconds: Grace = 0
    ttl_seconds: Lifetime | None = None


class Keys(TypedDict):
    keys: list[KeyInfo]


class NewKey(TypedDict):
    api_key: str
    lookup_id: str
    scope: Scope
    note: str


class RotatedKey(NewKey):
    old_lookup_id: str
    grace_seconds: float


class Revoked(TypedDict):
    revoked: bool
    lookup_id: str


def list_keys(call: Call) -> Keys:
    """List the tenant's issued keys, without their secrets."""
    return Keys(keys=call.shared.keys.of(call.vault.tenant))


def issue_key(call: Call, body: IssueRequest) -> NewKey:
    """Issue another key."""
    keys = call.shared.keys
    return shown_once(keys.issue(call.vault.tenant, body.scope, body.label, body.ttl_seconds))


def rotate_key(call: Call, body: RotateRequest) -> RotatedKey:
    """Issue a key in place of another, which works until the grace period ends."""
    old, grace = body.lookup_id, body.grace_seconds
    issued = call.shared.keys.rotate(call.vault.tenant, old, grace, body.ttl_seconds)
    # A whole number goes back as one, for clients that read it into an integer.
    echoed = grace if grace % 1 else int(grace)
    return {**shown_once(issued), "old_lookup_id": old, "grace_seconds": echoed}


def revoke_key(call: Call, body: RevokeRequest) -> Revoked:
    """Revoke a key for good."""
    call.shared.keys.revoke(call.vault.tenant, body.lookup_id)
    return Revoked(revoked=True, lookup_id=body.lookup_id)


def shown_once(key: IssuedKey) -> NewKey:
    return NewKey(api_key=key.api_key, lookup_id=key.lookup_id, scope=key.scope, note=_SHOWN_ONCE)
