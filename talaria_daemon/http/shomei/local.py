"""The further rules for the tenant whose records are Talaria's own memories."""

import msgspec

from shomei_engine.errors import Conflict, InvalidInput
from shomei_engine.provenance import provenance_in
from shomei_engine.record import Content, Record
from shomei_engine.vault import Vault
from talaria_daemon.formats.rows import Row
from talaria_daemon.memories.memory import Facts, Trust
from talaria_daemon.service import LOCAL, Talaria
from talaria_daemon.workspaces.registry import GLOBAL


def admit(talaria: Talaria, vault: Vault, content: Content) -> Content:
    """There, a source must pass as a memory. It is stored unverified, for the user to review."""
    if vault.tenant.name != LOCAL:
        return content
    workspace_id, library = content.subject or GLOBAL, talaria.library
    if workspace_id != GLOBAL and not talaria.core.workspaces.get(workspace_id):
        raise InvalidInput("in tenant local, user_id must be a workspace id or global")
    provenance = provenance_in(content)
    stated = msgspec.structs.astuple(msgspec.structs.replace(provenance, request_digest=None))
    library.screen.check(Row("", tags=tuple(each for each in stated if isinstance(each, str))))
    facts = Facts(via="api", external=msgspec.Raw(msgspec.json.encode(provenance)))
    row = Row(content.text, created_at=content.occurred_at)
    draft = library.draft(workspace_id, row, Trust.UNVERIFIED, facts)
    return msgspec.structs.replace(draft.content, occurred_at=content.occurred_at)


def refuse_if_verified(vault: Vault, record: Record) -> None:
    if vault.tenant.name == LOCAL and record.tier == Trust.VERIFIED:
        raise Conflict("only its user can change a verified memory, with `talaria edit`")


def refuse_erasure(vault: Vault) -> None:
    if vault.tenant.name == LOCAL:
        raise Conflict("tenant local holds Talaria's own memories; `talaria reset` erases it")


def before_erasure(talaria: Talaria, vault: Vault) -> None:
    """A prompt that is still in memory could put back a copy of what is erased."""
    if vault.tenant.name == LOCAL:
        talaria.worker.flush()
