"""What a user, or an agent on their behalf, can do to one memory."""

from collections.abc import Iterable

from msgspec.structs import replace

from shomei_engine.errors import Conflict, Forbidden, InvalidInput
from shomei_engine.jobs import Jobs
from shomei_engine.records import CHANGED_MEANWHILE
from talaria_daemon.formats.rows import Row
from talaria_daemon.memories.code import anchored, named_files
from talaria_daemon.memories.library import Draft, Library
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
    jobs: Jobs | None = None,
) -> Memory:
    if trust < Trust.VERIFIED and (row.pinned or row.kind == "standing_instruction"):
        raise Forbidden("Only the user can pin a memory or make a standing instruction.")
    facts = anchored(Facts(via=via), row.content, place) if place else Facts(via=via)
    draft = library.draft(workspace_id, row, trust, facts, not_secrets)
    outcome = absorb(library, draft, later=jobs if trust is Trust.VERIFIED else None)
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


def expect_revision(memory: Memory, named: str, revision_id: str | None) -> None:
    """To name a memory by one of its later revisions is to say which one was seen."""
    if not revision_id and not memory.id.startswith(as_hex(named)):
        revision_id = named
    if revision_id and not memory.record.id.startswith(as_hex(revision_id)):
        raise Conflict(CHANGED_MEANWHILE)


def revise(
    library: Library,
    memory: Memory,
    row: Row,
    trust: Trust,
    place: Place | None,
    not_secrets: Iterable[str] = (),
) -> Memory:
    """Make a new revision. Anyone but the user can only propose one for a verified memory.

    The user's revision of a proposal accepts it, and so revises the memory that it was for.
    """
    if trust < memory.trust:
        facts = Facts(via="proposal", proposal_for=memory.id)
        draft = library.draft(memory.workspace_id, replace(row, created_at=None), trust, facts)
        features = library.encode(draft)
        with library.vault.transaction():
            _refuse_if_purged(library, draft)
            return library.store(draft, features, parents=[memory.id])
    target = library.get(memory.facts.proposal_for or "") if trust is Trust.VERIFIED else None
    if target:
        if not target.active:
            raise Conflict(f"It proposes a change to {target.id[:8]}, which is hidden.")
        # A proposal can carry neither a pin nor the kind that only the user may give.
        keeps_kind = (target.facts.kind, row.kind) == ("standing_instruction", "procedure")
        kind = target.facts.kind if keeps_kind else row.kind
        row = replace(row, pinned=target.facts.pinned, kind=kind)
    draft = _revision(library, target or memory, row, trust, place, not_secrets)
    features = library.encode(draft)
    with library.vault.transaction():
        _refuse_if_purged(library, draft)
        if target:
            library.mark(memory, lifecycle="forgotten", replaced_by=target.id)
        return library.store(draft, features, over=target or memory)


def confirm(library: Library, memory: Memory, place: Place | None) -> Memory:
    """Vouch for it as it stands, which also answers whatever put it up for review."""
    if not memory.active:
        raise Conflict("It is hidden. Restore it first.")
    if not memory.verified:
        undisputed = Memory(memory.record, replace(memory.facts, disputed_by=()))
        return revise(library, undisputed, memory.row, Trust.VERIFIED, place)
    files = _files(memory, memory.content, place)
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
    if memory.facts.lifecycle == "quarantined":  # Hidden already, and shown only redacted.
        return memory
    return library.mark(memory, lifecycle="forgotten", replaced_by=None)


def restore(library: Library, memory: Memory) -> Memory:
    """Bring it back into use, whether it was forgotten, replaced or promoted."""
    library.screen.check(memory.row, memory.facts.not_secrets)
    pinned = memory.facts.pinned  # Stated again, so that its room is checked again.
    return library.mark(memory, lifecycle="active", replaced_by=None, promoted_to="", pinned=pinned)


def _revision(
    library: Library,
    memory: Memory,
    row: Row,
    trust: Trust,
    place: Place | None,
    not_secrets: Iterable[str],
) -> Draft:
    facts = replace(memory.facts, report="", files=_files(memory, row.content, place))
    if trust is Trust.VERIFIED:
        facts = replace(facts, proposal_for=None)
    if facts.lifecycle == "quarantined":
        facts = replace(facts, lifecycle="active")
    if row.content != memory.content:
        row = replace(row, created_at=None)
        facts = replace(facts, quote="", disputed_by=(), promoted_to="")
    return library.draft(memory.workspace_id, row, trust, facts, not_secrets)


def _files(memory: Memory, text: str, place: Place | None) -> tuple[str, ...]:
    """They can be looked for only from the memory's own workspace."""
    if place and place.id == memory.workspace_id:
        return named_files(text, place)
    return memory.facts.files


def _refuse_if_purged(library: Library, draft: Draft) -> None:
    if draft.trust < Trust.VERIFIED and library.was_purged(draft):
        raise Conflict("Not stored: the user purged that.")
