"""What a user, or an agent on their behalf, can do to one memory."""

from collections.abc import Iterable

from msgspec.structs import replace

from shomei_engine.errors import Conflict, Forbidden, InvalidInput
from talaria_daemon.formats.rows import Row
from talaria_daemon.memories.code import anchored, named_files
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Facts, Memory, Trust, as_hex
from talaria_daemon.memories.updates import absorb
from talaria_daemon.workspaces.registry import Place


def add(
    library: Library,
    place: Place | None,
    workspace_id: str,
    row: Row,
    trust: Trust,
    via: str,
    not_secrets: Iterable[str] = (),
) -> Memory:
    if trust < Trust.VERIFIED and (row.pinned or row.kind == "standing_instruction"):
        raise Forbidden("Only the user can pin a memory or make a standing instruction.")
    facts = anchored(Facts(via=via), row.content, place) if place else Facts(via=via)
    draft = library.draft(workspace_id, row, trust, facts, not_secrets)
    outcome = absorb(library, draft, merge=trust < Trust.VERIFIED)
    if outcome is None:
        raise Conflict("Not stored: it is known already, or the user purged, hid or corrected it.")
    memory, given = outcome.memory, draft.row
    if outcome.new or trust < Trust.VERIFIED:
        return memory
    # The same words again: keep one memory, and give it whatever is new about them.
    old = memory.row
    wanted = replace(
        old,
        title=given.title or old.title,
        kind=old.kind if given.kind == "state" else given.kind,
        tags=tuple(dict.fromkeys(old.tags + given.tags)),
        pinned=old.pinned or given.pinned,
    )
    return memory if wanted == old else revise(library, memory, wanted, trust, place, not_secrets)


def expect_revision(memory: Memory, revision_id: str | None) -> None:
    if revision_id and not memory.record.id.startswith(as_hex(revision_id)):
        raise Conflict("It was changed since you last saw it. Look at it again, then retry.")


def revise(
    library: Library,
    memory: Memory,
    row: Row,
    trust: Trust,
    place: Place | None,
    not_secrets: Iterable[str] = (),
) -> Memory:
    """Make a new revision. Anyone but the user can only propose one for a verified memory."""
    reworded = row.content != memory.content
    if trust < memory.trust:
        proposal = Facts(via="proposal", proposal_for=memory.id)
        draft = library.draft(memory.workspace_id, replace(row, created_at=None), trust, proposal)
        return library.store(draft, library.encode(draft), parents=[memory.id])
    facts = replace(memory.facts, report="")
    if facts.lifecycle == "quarantined":
        facts = replace(facts, lifecycle="active")
    if reworded:
        row = replace(row, created_at=None)
        facts = replace(facts, quote="", disputed_by=(), promoted_to="")
    if place and place.id == memory.workspace_id:
        facts = replace(facts, files=named_files(row.content, place))
    draft = library.draft(memory.workspace_id, row, trust, facts, not_secrets)
    return library.store(draft, library.encode(draft), over=memory)


def confirm(library: Library, memory: Memory, place: Place | None) -> Memory:
    """Vouch for it as it stands, which also answers whatever put it up for review."""
    if not memory.active:
        raise Conflict("It is hidden. Restore it first.")
    if target := library.get(memory.facts.proposal_for or ""):
        row = replace(memory.row, pinned=target.facts.pinned)
        if target.facts.kind == "standing_instruction" and row.kind == "procedure":
            row = replace(row, kind=target.facts.kind)
        with library.vault.transaction():
            library.mark(memory, lifecycle="forgotten", replaced_by=target.id)
            return revise(library, target, row, Trust.VERIFIED, place)
    cleared = replace(memory.facts, disputed_by=(), report="", proposal_for=None)
    if not memory.verified:
        return revise(library, Memory(memory.record, cleared), memory.row, Trust.VERIFIED, place)
    here = place and place.id == memory.workspace_id
    files = named_files(memory.content, place) if place and here else cleared.files
    return library.mark(memory, disputed_by=(), report="", files=files)


def pin(library: Library, memory: Memory) -> Memory:
    if not (memory.verified and memory.active):
        raise Conflict(
            "Only an active, verified memory can be pinned. Confirm or restore it first."
        )
    return library.mark(memory, pinned=True, promoted_to="")


def resolve(library: Library, memory: Memory) -> Memory:
    if memory.facts.kind != "failure":
        raise InvalidInput("Only a failure can be resolved.")
    return library.mark(memory, resolved=True)


def forget(library: Library, memory: Memory) -> Memory:
    return library.mark(memory, lifecycle="forgotten", replaced_by=None)


def restore(library: Library, memory: Memory) -> Memory:
    """Bring it back into use, whether it was forgotten, replaced or promoted."""
    library.screen.check(memory.row, memory.facts.not_secrets)
    pinned = memory.facts.pinned  # Stated again, so that its room is checked again.
    return library.mark(memory, lifecycle="active", replaced_by=None, promoted_to="", pinned=pinned)
