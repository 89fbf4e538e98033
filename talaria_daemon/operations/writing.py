"""Adding, changing, hiding and erasing memories."""

from collections.abc import Callable

import msgspec

from shomei_engine.errors import Conflict, Forbidden
from shomei_engine.record import Purpose
from talaria_daemon.formats.rows import Row
from talaria_daemon.memories import verbs
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Memory, Trust
from talaria_daemon.memories.review import faded
from talaria_daemon.memories.transfer import import_rows
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.operations.views import summary
from talaria_daemon.service import LOCAL
from talaria_daemon.sharing.erasure import erasing_everything, erasing_memory, erasing_workspace


@operation("add")
def add(call: Call, row: Row, not_secrets: tuple[str, ...] = ()) -> Reply:
    exempt = _exemptions(call, not_secrets)
    if not call.by_user and call.place and call.place.workspace.paused:
        raise Conflict("Talaria is paused in this workspace.")
    via = "add" if call.by_user else "agent"
    library, jobs = call.library, call.core.engine.jobs
    with call.talaria.foreground.busy():
        memory = verbs.add(
            library, call.place, call.workspace_id, row, call.trust, via, exempt, jobs
        )
    return summary(call.library, memory)


@operation("edit")
def edit(
    call: Call,
    id: str,
    revision_id: str | None = None,
    content: str | None = None,
    title: str | None = None,
    kind: str | None = None,
    tags: tuple[str, ...] | None = None,
    not_secrets: tuple[str, ...] = (),
) -> Reply:
    memory = call.memory(id)
    verbs.expect_revision(memory, id, revision_id)
    given = {"content": content, "title": title, "kind": kind, "tags": tags}
    row = msgspec.structs.replace(memory.row, **{k: v for k, v in given.items() if v is not None})
    exempt = _exemptions(call, not_secrets)
    return summary(
        call.library, verbs.revise(call.library, memory, row, call.trust, call.place, exempt)
    )


@operation("confirm", user_only=True)
def confirm(call: Call, id: str, revision_id: str | None = None) -> Reply:
    memory = call.memory(id)
    verbs.expect_revision(memory, id, revision_id)
    return summary(call.library, verbs.confirm(call.library, memory, call.place))


def _simple(name: str, verb: Callable[[Library, Memory], Memory], user_only: bool = False) -> None:
    @operation(name, user_only=user_only)
    def run(call: Call, id: str) -> Reply:
        return summary(call.library, verb(call.library, call.memory(id, to_change=True)))


_simple("pin", verbs.pin, user_only=True)
_simple("unpin", lambda library, memory: library.mark(memory, pinned=False), user_only=True)
_simple("resolve", verbs.resolve)
_simple("forget", verbs.forget)
_simple("restore", verbs.restore, user_only=True)


@operation("prune", user_only=True)
def prune(call: Call) -> Reply:
    library = call.library
    unused = [m for m in library.catalog.all(call.workspace_id) if m.active and faded(m)]
    with library.vault.transaction():
        return {"items": [summary(library, verbs.forget(library, memory)) for memory in unused]}


@operation("purge", user_only=True)
def purge(call: Call, id: str) -> Reply:
    """Found by its row alone, so that a damaged or restricted memory can be purged too."""
    family = call.library.identify(id, Purpose.GOVERN).family
    call.core.worker.flush()  # Or a prompt still in memory could put a copy back.
    with erasing_memory(call.core, family) as notes:
        receipts = call.core.vault.governance.erase(family)
    return {"receipts": receipts, "notes": notes}


@operation("purge-workspace", user_only=True)
def purge_workspace(call: Call) -> Reply:
    with erasing_workspace(call.core, call.workspace_id) as notes:
        receipts = call.core.vault.governance.forget(call.workspace_id, defer=False)
    return {"receipts": receipts, "notes": notes}


@operation("reset", user_only=True)
def reset(call: Call) -> Reply:
    watched = call.core.capture.watched()
    with erasing_everything(call.core) as notes:
        closure = call.core.engine.erase_tenant(LOCAL)
    call.talaria.reopen()
    core = call.talaria.core
    core.vault.receipts.keep([closure])
    for agent, folder in watched.items():
        core.capture.watch(agent, folder)
    return {"receipts": [closure], "notes": notes}


@operation("import")
def import_memories(
    call: Call,
    rows: list[Row],
    verified: bool = False,
    dry_run: bool = False,
    not_secrets: tuple[str, ...] = (),
) -> Reply:
    if verified and not call.by_user:
        raise Forbidden("Only the user can import memories as verified.")
    result = import_rows(
        call.library,
        call.core.engine.jobs,
        call.place,
        call.workspace_id,
        rows,
        Trust.VERIFIED if verified else Trust.UNVERIFIED,
        not_secrets=_exemptions(call, not_secrets),
        dry_run=dry_run,
        pause=call.talaria.foreground.pause,
    )
    reply: Reply = {"imported": len(result.added), "known": result.known, "purged": result.purged}
    return reply | {"dry_run": dry_run, "items": [draft.row for draft in result.added if dry_run]}


@operation("export")
def export(call: Call) -> Reply:
    memories = reversed(call.library.catalog.all(call.workspace_id))
    return {"rows": [m.row for m in memories if m.active and m.trust >= call.sees]}


def _exemptions(call: Call, values: tuple[str, ...]) -> tuple[str, ...]:
    if values and not call.by_user:
        raise Forbidden("Only the user can say that a value is not a secret.")
    return values
