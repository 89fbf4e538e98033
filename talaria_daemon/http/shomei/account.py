"""A tenant as a whole: its signup, signer and erasure, and statements of its receipts."""

import secrets
from typing import Any, Literal, NotRequired, TypedDict

from shomei_engine.errors import NotFound
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.receipts.statement import statement
from shomei_engine.receipts.verify import parse_envelope
from talaria_daemon.http.shomei import local, wire
from talaria_daemon.http.shomei.call import Call
from talaria_daemon.http.shomei.fields import Name, Request
from talaria_daemon.http.shomei.keys import NewKey, shown_once
from talaria_daemon.http.shomei.signup import Challenge

_SIGNED_UP = "signup_"
# Room is made only when a tenant is erased, so there is no point in asking again soon.
_FULL_WAIT_SECONDS = 3600
_RENDER_NOTE = (
    "Produced by the operator service, pinning its own key. For an INDEPENDENT attestation, run "
    "python -m shomei_memory_verify receipt.json --pin <key>."
)


class ProofOfWork(Request, frozen=True):
    signup_id: Name
    nonce: Name | int


class RenderRequest(Request, frozen=True):
    signed_receipt: dict[str, Any]
    format: Literal["markdown", "html", "both"] = "both"


class NewTenant(NewKey):
    tenant_id: str
    signer_public_key_hex: str
    tier: Literal["test"]


class Signer(TypedDict):
    tenant: str
    signer_public_key_hex: str


class TenantClosure(TypedDict):
    erased: bool
    restore_immune: bool
    signed_receipt: Envelope


class Rendered(TypedDict):
    pinned_public_key_hex: str | None
    note: str
    statement_markdown: NotRequired[str]
    statement_html: NotRequired[str]


def signer_key(call: Call) -> Signer:
    """Give the public key to pin when checking this tenant's receipts."""
    tenant = call.vault.tenant
    return Signer(tenant=tenant.name, signer_public_key_hex=tenant.public_key)


def erase_tenant(call: Call) -> TenantClosure:
    """Erase the tenant and all of its keys. Asking again gives the same receipt."""
    if not (closure := call.closure):
        local.refuse_erasure(call.vault)
        closure = call.shared.talaria.engine.erase_tenant(call.vault.tenant.name)
    return TenantClosure(erased=True, restore_immune=False, signed_receipt=closure)


def render(call: Call, body: RenderRequest) -> Rendered:
    """Put a receipt into plain words."""
    pinned = None if call.closure else call.vault.tenant.public_key
    words = statement(parse_envelope(body.signed_receipt), pinned)
    answer = Rendered(pinned_public_key_hex=pinned, note=_RENDER_NOTE)
    if body.format != "html":
        answer["statement_markdown"] = words.markdown
    if body.format != "markdown":
        answer["statement_html"] = words.html
    return answer


def begin_signup(call: Call) -> Challenge:
    """Get a proof-of-work challenge."""
    _require_room(call)
    return call.shared.signups.begin()


def finish_signup(call: Call, body: ProofOfWork) -> NewTenant:
    """Trade a solved challenge for a new tenant and its first key."""
    engine, signups = call.shared.talaria.engine, call.shared.signups
    with signups.lock:
        _require_room(call)
        signups.redeem(body.signup_id, str(body.nonce))
        with engine.store.db.transaction():
            tenant = engine.vault(_SIGNED_UP + secrets.token_hex(8)).tenant
            # With a data key, the new owner could never erase anything or revoke that key.
            issued = call.shared.keys.issue(tenant, "admin", "signup")
    return {
        **shown_once(issued),
        "tenant_id": tenant.name,
        "signer_public_key_hex": tenant.public_key,
        "tier": "test",
    }


def _require_room(call: Call) -> None:
    settings = call.shared.settings
    if not settings.self_serve_signup:
        raise NotFound("self-serve signup is not enabled")
    names = [vault.tenant.name for vault in call.shared.talaria.engine.vaults()]
    if sum(name.startswith(_SIGNED_UP) for name in names) >= settings.signup_max_tenants:
        raise wire.too_many("signup_cap_reached", "no more tenants may sign up", _FULL_WAIT_SECONDS)
