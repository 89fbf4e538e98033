"""What the page needs beyond the commands: a filtered listing and daily figures."""

import heapq
from collections import Counter
from collections.abc import Callable
from datetime import date, timedelta
from typing import Annotated, Literal

from msgspec import Meta

from talaria_daemon.events import TRACES
from talaria_daemon.memories.memory import Memory, Trust
from talaria_daemon.operations.reading import Count
from talaria_daemon.operations.registry import Call, Reply, operation
from talaria_daemon.operations.views import summary
from talaria_daemon.recall.search import has_every_word, search_memories
from talaria_daemon.workspaces.registry import GLOBAL

Group = Literal["active", "verified", "generated", "unverified", "pinned", "hidden"]

_GROUPS: dict[Group, Callable[[Memory], bool]] = {
    "active": lambda m: m.active,
    "verified": lambda m: m.verified and m.active,
    "generated": lambda m: m.record.tier == Trust.GENERATED and m.active,
    "unverified": lambda m: m.record.tier == Trust.UNVERIFIED and m.active,
    "pinned": lambda m: m.facts.pinned and m.active,
    "hidden": lambda m: not m.active,
}
# More than anyone reads of a ranked list. Those that hold every word follow, however many.
_RANKED = 30
_MOST_USED = 5


@operation("browse", user_only=True)
def browse(
    call: Call,
    query: Annotated[str, Meta(max_length=1000)] = "",
    group: Group = "active",
    kind: str | None = None,
    offset: Count = 0,
    limit: Annotated[int, Meta(ge=1, le=200)] = 50,
) -> Reply:
    """One page of memories, newest or best first, and how many each group holds."""
    memories = call.library.catalog.all(call.workspace_id, GLOBAL)
    if query.strip():
        memories = _matching(call, memories, query)
    if kind:
        memories = [memory for memory in memories if memory.facts.kind == kind]
    groups = {name: list(filter(belongs, memories)) for name, belongs in _GROUPS.items()}
    return {
        "items": [summary(call.library, m) for m in groups[group][offset : offset + limit]],
        "counts": {name: len(members) for name, members in groups.items()},
    }


def _matching(call: Call, memories: list[Memory], query: str) -> list[Memory]:
    """The ranker knows no half-typed word, and nothing hidden or still waiting for the index."""
    ranked, _ = search_memories(
        call.library, call.workspace_id, call.place, query, _RANKED, call.sees
    )
    found, words = {memory.id: memory for memory, _ in ranked}, set(query.casefold().split())
    for memory in memories:
        text = " ".join((memory.record.content.searchable, *memory.facts.tags))
        if has_every_word(text, words):
            found.setdefault(memory.id, memory)
    return list(found.values())


@operation("activity", user_only=True)
def activity(call: Call, days: Annotated[int, Meta(ge=1, le=90)] = 30) -> Reply:
    """By local day: memories stored and served here, and curator tokens in all workspaces."""
    core, memories = call.core, call.library.catalog.all(call.workspace_id, GLOBAL)
    learned = Counter(
        date.fromtimestamp(m.facts.first_stored_at or m.record.created_at) for m in memories
    )
    used: Counter[date] = Counter()
    for trace in core.vault.traces.newest(TRACES, call.workspace_id):
        used[date.fromtimestamp(trace.created_at)] += len(trace.served)
    spent, today = core.curator.spending(), date.today()
    in_use = (memory for memory in memories if memory.record.uses and memory.active)
    most_used = heapq.nlargest(_MOST_USED, in_use, key=lambda memory: memory.record.uses)
    return {
        "days": [
            {
                "day": day,
                "learned": learned[day],
                "used": used[day],
                "spent": spent.get(str(day), 0),
            }
            for day in (today - timedelta(ago) for ago in reversed(range(days)))
        ],
        "curator": core.curator.enabled,
        "most_used": [summary(call.library, memory) for memory in most_used],
    }
