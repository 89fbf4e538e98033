"""How a memory is shown to its user."""

from datetime import UTC, datetime

from shomei_engine.record import Flag
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Memory, as_uuid, title_of
from talaria_daemon.memories.review import Doubt, doubt
from talaria_daemon.operations.registry import Call, Reply
from talaria_daemon.scanner import RULES_VERSION


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def summary(library: Library, memory: Memory) -> Reply:
    facts, record, view = memory.facts, memory.record, memory.item()
    # Earlier revisions and forgotten memories keep their text when the scanner's rules change.
    if facts.lifecycle == "quarantined" or facts.rules < RULES_VERSION:
        redact = library.screen.redact
        content = redact(memory.content)
        view |= {"content": content, "title": title_of(redact(record.content.title), content)}
        view["tags"] = [redact(tag) for tag in facts.tags]
    return view | {
        "pinned": facts.pinned,
        "held": record.has(Flag.HELD),
        "created_at": timestamp(min(memory.stated_at, facts.first_stored_at or record.created_at)),
        "updated_at": timestamp(record.created_at),
        "stated_at": timestamp(memory.last_stated_at),
        "uses": record.uses,
        "via": facts.via,
        "replaced_by": facts.replaced_by and as_uuid(facts.replaced_by),
    }


def in_full(call: Call, memory: Memory, found: Doubt | None = None) -> Reply:
    library, facts = call.library, memory.facts
    found = found or doubt(library, memory, call.place)
    sources = [
        {"session": s.session, "agent": s.agent, "at": timestamp(s.at)} for s in facts.sightings
    ]
    quote = library.screen.redact(facts.quote) if facts.rules < RULES_VERSION else facts.quote
    return summary(library, memory) | {
        "quote": "" if facts.lifecycle == "quarantined" else quote,
        "sources": sources,
        "branch": facts.branch,
        "files": facts.files,
        "report": facts.report,
        "promoted_to": facts.promoted_to,
        "reasons": found.reasons,
        "others": [summary(library, other) for other in found.others if other.trust >= call.sees],
    }


def explanation(memory: Memory) -> Reply:
    """The control API's `Explanation`, which knows two degrees of trust and holds no text."""
    item, record = memory.item(), memory.record
    shared = ("memory_id", "revision_id", "lifecycle", "resolution_state")
    return {key: item[key] for key in shared if key in item} | {
        "trust": "verified" if memory.verified else "unverified",
        "pinned": memory.facts.pinned,
        "created_at": timestamp(memory.facts.first_stored_at or record.created_at),
        "updated_at": timestamp(record.created_at),
    }
