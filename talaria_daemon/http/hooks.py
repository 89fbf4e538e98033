"""The event routes, in their two forms: the contract's, and the forwarder's raw one."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from shomei_engine.errors import InvalidInput
from talaria_daemon.agents.registry import AGENTS
from talaria_daemon.capture.messages import MAX_PROMPT
from talaria_daemon.events import Event, Result
from talaria_daemon.http.guard import validated
from talaria_daemon.memories.memory import Memory
from talaria_daemon.recall.injection import trust_label

EVENTS = {
    "session-start": "SessionStart",
    "user-prompt-submit": "UserPromptSubmit",
    "pre-compact": "PreCompact",
    "session-end": "SessionEnd",
    "stop": "Stop",
}
_NOTHING = "Talaria has no verified memories for this workspace."
_MAX_ID = 256

Id = Annotated[str, Meta(min_length=1, max_length=_MAX_ID)]


class _SessionStart(msgspec.Struct):
    session_id: Id
    hook_event_name: str
    cwd: Annotated[str, Meta(min_length=1, max_length=512)]


class _Curation(msgspec.Struct):
    session_id: Id
    hook_event_name: str
    cwd: Annotated[str, Meta(min_length=1, max_length=4096)]
    current_prompt: Annotated[str, Meta(max_length=MAX_PROMPT)] = ""
    source_watermark: Annotated[int, Meta(ge=0)] = 0


def parse_event(name: str, body: dict[str, Any], agent: str | None) -> Event:
    """`agent` is given by the forwarder, whose events are trimmed to the limits, not refused."""

    def text(key: str) -> str:
        value = body.get(key)
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""

    if agent is None:
        validated(body, _SessionStart if name == "SessionStart" else _Curation)
        if text("hook_event_name") != name:
            raise InvalidInput(f"This route takes `hook_event_name` {name}.")
    elif not text("session_id"):
        raise InvalidInput("The event has no `session_id`.")
    return Event(
        name,
        text("session_id")[:_MAX_ID],
        text("cwd")[:4096],
        agent if agent and agent in AGENTS else "",
        text("source") or "startup",
        # Whole, since the request may come after a paste. Each of its readers takes what it needs.
        text("current_prompt" if agent is None else "prompt"),
        text("last_assistant_message")[:MAX_PROMPT],
        text("transcript_path"),
        text("agent_id")[:_MAX_ID],
        throwaway=body.get("transcript_path", "") is None,
    )


def hook_output(event: Event, result: Result) -> bytes:
    """The exact bytes for the hook to print. Codex drops all of it over one unknown key."""
    output: dict[str, Any] = {}
    if result.context:
        output["hookSpecificOutput"] = {
            "hookEventName": event.name,
            "additionalContext": result.context,
        }
    if result.notice:
        output["systemMessage"] = result.notice
    return msgspec.json.encode(output) if output else b""


def contract_response(event: Event, result: Result) -> dict[str, Any]:
    selection, workspace_id = result.selection, result.place.id
    memories = selection.memories if selection else []
    considered = (
        len(selection.served) + len(selection.omitted) + selection.unconsidered if selection else 0
    )
    counts = {
        "workspace_id": workspace_id,
        "included": len(memories),
        "omitted": considered - len(memories),
    }
    if event.name == "SessionStart":
        output = {"hookEventName": event.name, "additionalContext": result.context or _NOTHING}
        items = [memory.item() for memory in memories]
        return {
            "version": "talaria.session-start.v1",
            "items": items,
            "hookSpecificOutput": output,
        } | counts
    response = {
        "version": "talaria.curation-hook.v1",
        "hook_event_name": event.name,
        "workspace_id": workspace_id,
        "accepted": not result.place.workspace.paused,
        "enqueued": result.enqueued,
    }
    if event.name == "UserPromptSubmit":
        response["recall"] = {
            "items": list(map(_recall_item, memories)),
            "context": result.context,
        } | counts
    return response


def _recall_item(memory: Memory) -> dict[str, Any]:
    item = memory.item()
    shared = ("memory_id", "revision_id", "workspace_id", "kind", "trust", "title", "content")
    return {key: item[key] for key in shared} | {
        "pinned": memory.facts.pinned,
        "label": trust_label(memory),
    }
