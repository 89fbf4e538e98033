"""Each workspace's current memories, opened once and kept in step with the store."""

import bisect
import heapq
import itertools
import math
from collections.abc import Iterable, Sequence

from shomei_engine.projections import Projections, Scope
from shomei_engine.record import Purpose, Stub
from shomei_engine.records import Records
from talaria_daemon.memories.memory import Memory
from talaria_daemon.workspaces.registry import GLOBAL

# Each doubling of a memory's uses counts as much as being two weeks fresher.
_SECONDS_PER_DOUBLING = 14 * 86400

_Rank = tuple[int, bool, float, str]


class _Shelf:
    def __init__(self, memories: Iterable[Memory]) -> None:
        self.memories = {memory.id: memory for memory in memories}
        # Those that a session may start with, best first. No rank depends on the time of asking.
        self.opening = sorted(filter(None, map(_rank, self.memories.values())))

    def replace(self, id: str, memory: Memory | None) -> None:
        if (old := self.memories.pop(id, None)) and (rank := _rank(old)):
            del self.opening[bisect.bisect_left(self.opening, rank)]
        if memory:
            self.memories[id] = memory
            if rank := _rank(memory):
                bisect.insort(self.opening, rank)


class Catalog:
    """Shows committed state only, so inside a transaction it lags that transaction's writes."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._shelves = Projections(records, self._load, self._update)

    def all(self, *workspace_ids: str) -> list[Memory]:
        """Hidden ones too, newest first."""
        memories: list[Memory] = []
        for workspace_id in dict.fromkeys(workspace_ids):
            with self._shelves.use((workspace_id,)) as shelf:
                memories += shelf.memories.values()
        return sorted(memories, key=lambda memory: memory.record.seq, reverse=True)

    def opening(self, workspace_id: str, limit: int) -> tuple[list[Memory], int]:
        """The best candidates for the start of a session, and how many there are in all."""
        ranked, total = [], 0
        for subject in dict.fromkeys((workspace_id, GLOBAL)):
            with self._shelves.use((subject,)) as shelf:
                ranked.append([(rank, shelf.memories[rank[-1]]) for rank in shelf.opening[:limit]])
                total += len(shelf.opening)
        return [memory for _, memory in itertools.islice(heapq.merge(*ranked), limit)], total

    def unmerged(self, workspace_id: str) -> list[Memory]:
        with self._shelves.use((workspace_id,)) as shelf:
            return [memory for memory in shelf.memories.values() if memory.facts.unmerged]

    def count_use(self, memories: Sequence[Memory]) -> None:
        self._records.count_use([memory.record.seq for memory in memories])
        for memory in memories:
            with self._shelves.use((memory.workspace_id,)) as shelf:
                self._update(shelf, [memory.record])

    def _load(self, scope: Scope) -> _Shelf:
        assert scope
        return _Shelf(map(Memory.of, self._records.scan(Purpose.REVIEW, scope[0])))

    def _update(self, shelf: _Shelf, stubs: Sequence[Stub]) -> None:
        families = {stub.family for stub in stubs}
        seqs = (stub.seq for stub in self._records.stubs_of_families(families, Purpose.REVIEW))
        current = {r.family: Memory.of(r) for r in self._records.by_seq(seqs, Purpose.REVIEW)}
        for family in families:
            shelf.replace(family, current.get(family))


def _rank(memory: Memory) -> _Rank | None:
    facts, record = memory.facts, memory.record
    if not (memory.verified and memory.active):
        return None
    if facts.pinned:
        group = 0 if facts.kind == "standing_instruction" else 1
    elif facts.promoted_to:  # Last, since most sessions have read it already.
        group = 4
    else:
        group = 2 if facts.is_open_failure else 3
    worth = memory.last_stated_at + _SECONDS_PER_DOUBLING * math.log2(1 + record.uses)
    return group, memory.workspace_id == GLOBAL, -worth, memory.id
