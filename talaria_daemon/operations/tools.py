"""The MCP tools. Each answers in text for a model, and sees no more than a prompt could recall."""

from functools import partial

from shomei_engine.errors import Conflict, InvalidInput, NotFound, SecretRefused
from shomei_engine.record import Purpose
from talaria_daemon.formats.rows import Row, check, is_blank
from talaria_daemon.mcp.tools import Get, Remember, Report, Search
from talaria_daemon.memories import verbs
from talaria_daemon.memories.memory import Memory, Trust
from talaria_daemon.memories.screening import without_private
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.recall import injection
from talaria_daemon.recall.search import search_memories
from talaria_daemon.recall.selection import cautions
from talaria_daemon.workspaces.registry import GLOBAL, Place

_NO_SUCH_MEMORY = "This project has no such memory. Find its id with the search tool."
_SECRET = "Not stored: it seems to hold a secret. Leave the value out, and say where it is kept."


@operation("tool-search")
def search(call: Call, tool: Search) -> Reply:
    place, library = _unpaused(call), call.library
    if is_blank(tool.query):
        raise InvalidInput("The query is blank. Say what to look for.")
    found, _ = search_memories(library, place.id, place, tool.query, tool.limit, Trust.GENERATED)
    entries, room = [], injection.MAX_BYTES - injection.FENCE_BYTES
    for memory in (memory for memory, _ in found if not memory.facts.proposal_for):
        notes = cautions(library, memory, place)
        entry = injection.whole(memory, notes)
        if injection.size(entry) > room:
            entry = injection.offer(memory, notes)
        entries.append(entry)
        room -= injection.size(entry)
    _note_handed(call, [memory.id for memory, _ in found])
    return {"text": injection.fence(entries) or "No memory matches. Other words may find one."}


@operation("tool-get")
def get(call: Call, tool: Get) -> Reply:
    memory, library = _find(call, tool.id), call.library
    call.core.worker.soon(lambda: library.catalog.count_use([memory]))
    _note_handed(call, [memory.id])
    entry = injection.whole(memory, cautions(library, memory, call.project))
    return {"text": injection.fence([entry])}


@operation("tool-remember")
def remember(call: Call, tool: Remember) -> Reply:
    place, row = _unpaused(call), Row(tool.content, tool.title, tool.kind, tool.tags)
    try:
        memory = verbs.add(call.library, place, place.id, row, Trust.GENERATED, "mcp")
    except SecretRefused:  # Its own message offers a way round that only the user has.
        raise SecretRefused(_SECRET) from None
    if memory.verified:
        return {"text": f"The user has already confirmed that, as memory {memory.id[:8]}."}
    return {"text": f"Remembered as {memory.id[:8]}, unconfirmed until the user reviews it."}


@operation("tool-report")
def report(call: Call, tool: Report) -> Reply:
    memory, reason = _find(call, tool.id), without_private(tool.reason).strip()
    if is_blank(reason):
        raise InvalidInput("The reason is blank. Say what shows the memory to be wrong.")
    check(Row(reason))
    try:
        call.library.screen.check(Row(reason))
    except SecretRefused:
        raise SecretRefused(_SECRET) from None
    call.library.mark(memory, report=reason)
    return {"text": f"Reported {memory.id[:8]}. The user will see it in `talaria review`."}


def _note_handed(call: Call, memory_ids: list[str]) -> None:
    """So that a reply which quotes one of them is erased with it."""
    core = call.core
    for session in core.sessions.answering_in(call.workspace_id):
        core.worker.soon(partial(core.capture.discretion.handed, session, memory_ids))


def _unpaused(call: Call) -> Place:
    if call.project.workspace.paused:
        raise Conflict("The user has paused Talaria in this project. Carry on without it.")
    return call.project


def _find(call: Call, id: str) -> Memory:
    """One answer for all that is out of reach, so that it does not tell what exists."""
    reach = (_unpaused(call).id, GLOBAL)
    try:
        memory = call.library.get(call.library.identify(id, Purpose.HISTORY).family, Purpose.RECALL)
    except NotFound:
        memory = None
    if (
        not memory
        or memory.trust < Trust.GENERATED
        or memory.workspace_id not in reach
        or memory.facts.proposal_for
    ):
        raise NotFound(_NO_SUCH_MEMORY)
    return memory
