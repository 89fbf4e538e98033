"""Which memories need a person's eye, and why."""

import time
from typing import NamedTuple

from talaria_daemon.memories.code import missing_files
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Memory, Trust
from talaria_daemon.workspaces.registry import GLOBAL, Place

# A quarter covers a release cycle, in which anything that matters comes up at least once.
FADE_SECONDS = 90 * 86400

# In the order of the queue: what can mislead an agent comes before what is merely unconfirmed.
REASONS = (
    "quarantined",
    "reported",
    "conflict",
    "proposal",
    "stale",
    "unconfirmed",
    "unverified",
    "unused",
)


class Doubt(NamedTuple):
    memory: Memory
    reasons: list[str]
    # The memories to show beside it.
    others: list[Memory]


def faded(memory: Memory) -> bool:
    if memory.trust is not Trust.GENERATED:
        return False
    record = memory.record
    alive_at = max(record.created_at, record.used_at or 0.0, memory.last_stated_at)
    return time.time() - alive_at > FADE_SECONDS


def disputers(library: Library, memory: Memory) -> list[Memory]:
    """The active memories that may contradict it, newest first."""
    others = (library.get(id) for id in memory.facts.disputed_by)
    return sorted((m for m in others if m and m.active), key=lambda m: -m.last_stated_at)


def doubt(library: Library, memory: Memory, place: Place | None) -> Doubt:
    facts = memory.facts
    if not memory.active:
        return Doubt(memory, ["quarantined"] if facts.lifecycle == "quarantined" else [], [])
    conflicts = disputers(library, memory)
    target = library.get(facts.proposal_for) if facts.proposal_for else None
    unused = faded(memory)
    applies = {
        "reported": facts.report,
        "conflict": conflicts,
        "proposal": target,
        "stale": place and missing_files(memory, place),
        "unconfirmed": memory.trust is Trust.GENERATED and not unused,
        "unverified": memory.trust is Trust.UNVERIFIED,
        "unused": unused,
    }
    reasons = [reason for reason, holds in applies.items() if holds]
    return Doubt(memory, reasons, [*conflicts, *([target] if target else [])])


def review_queue(library: Library, workspace_id: str, place: Place | None) -> list[Doubt]:
    doubts = (doubt(library, m, place) for m in library.catalog.all(workspace_id, GLOBAL))
    return sorted(
        (found for found in doubts if found.reasons),
        key=lambda found: (REASONS.index(found.reasons[0]), -len(found.memory.facts.sightings)),
    )
