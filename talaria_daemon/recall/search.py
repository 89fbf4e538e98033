"""Search on request: the hook's ranker, but for someone who is looking for something."""

from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Memory, Trust
from talaria_daemon.recall.selection import ranked_down
from talaria_daemon.workspaces.registry import GLOBAL, Place

# Unrelated sentences stay below this. It is laxer than the hook's floor, since here a reader is
# choosing among the results, and a miss costs more than a stray one.
_MIN_COSINE = 0.25


def search_memories(
    library: Library,
    workspace_id: str,
    place: Place | None,
    query: str,
    limit: int,
    min_trust: Trust,
) -> tuple[list[tuple[Memory, float]], int]:
    """The best matches with their scores, and how many weaker candidates were left out."""
    matches = library.vault.search.find(
        (workspace_id, GLOBAL), query, limit + 5, min_tier=min_trust
    )
    words = set(query.casefold().split())
    found = [
        (Memory.of(match.record), round(match.score, 4))
        for match in matches
        if match.relevant
        or match.cosine >= _MIN_COSINE
        or has_every_word(match.record.content.searchable, words)
    ]
    found.sort(key=lambda pair: ranked_down(pair[0], place))
    return found[:limit], len(matches) - len(found[:limit])


def has_every_word(text: str, words: set[str]) -> bool:
    """`words` are case-folded, and each may be part of a longer word."""
    folded = text.casefold()
    return bool(words) and all(word in folded for word in words)
