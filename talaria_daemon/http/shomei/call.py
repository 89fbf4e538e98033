"""What a handler is given: who is calling, and the state that requests share."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from shomei_engine.api_keys import ApiKeys, Scope
from shomei_engine.errors import Forbidden, TenantErased, TooLarge
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.record import Content
from shomei_engine.sources import Sources
from shomei_engine.vault import Vault
from talaria_daemon.capture.claims import CLAIMS
from talaria_daemon.http.shomei import local
from talaria_daemon.http.shomei.signup import Signups
from talaria_daemon.service import Talaria


class Caller(NamedTuple):
    """A configured key gives its tenant's name. An issued key gives its tenant's id."""

    scope: Scope
    name: str = ""
    tenant_id: str = ""


class Shared:
    def __init__(self, talaria: Talaria) -> None:
        self.talaria, self.settings = talaria, talaria.settings.shomei
        self.signups = Signups(self.settings)
        # One for each tenant, held while its bulk request runs.
        self.bulk_locks: dict[str, threading.Lock] = {}

    @property
    def keys(self) -> ApiKeys:
        return ApiKeys(self.talaria.engine)


@dataclass
class Call:
    shared: Shared
    caller: Caller
    # The variable part of the path.
    id: str
    idempotency_key: str | None
    status: int = 200

    @cached_property
    def vault(self) -> Vault:
        engine = self.shared.talaria.engine
        if self.caller.name:
            return engine.vault(self.caller.name)
        if vault := engine.vault_by_id(self.caller.tenant_id):
            return vault
        raise TenantErased("tenant has been erased")

    @cached_property
    def sources(self) -> Sources:
        core = self.shared.talaria.core
        proposer = CLAIMS if core.curator.enabled else None
        return Sources(self.vault, core.engine.jobs, self._admit, proposer)

    @property
    def closure(self) -> Envelope | None:
        """The receipt of the tenant's erasure, if it is erased."""
        engine, caller = self.shared.talaria.engine, self.caller
        if caller.name:
            return engine.closure(caller.name)
        return engine.closure_by_id(caller.tenant_id)

    def require_admin(self) -> None:
        if self.caller.scope != "admin":
            raise Forbidden("this action requires an admin-scoped key")

    def _admit(self, content: Content) -> Content:
        limit = self.shared.settings.max_content_bytes
        if len(content.text.encode()) > limit:
            raise TooLarge(f"content exceeds the per-memory limit of {limit} bytes")
        return local.admit(self.shared.talaria, self.vault, content)
