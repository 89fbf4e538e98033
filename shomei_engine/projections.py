"""In-memory views of sealed rows: built on first use, and kept in step with every commit."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from shomei_engine.record import Stub
from shomei_engine.records import Records

# The subjects that a view covers, or None for the whole tenant.
Scope = tuple[str, ...] | None
# More workspaces than anyone has open at once. The view used longest ago makes way.
_MAX_VIEWS = 32


class _Slot[V]:
    def __init__(self, subject_hashes: set[str] | None) -> None:
        self.subject_hashes = subject_hashes
        self.lock = threading.RLock()
        self.view: V | None = None


class Projections[V]:
    """`update` must be idempotent, since a load may already have seen the change.

    Locks are taken in one order: the writer's, then one view's. So while using a view, never
    write, and never use a second view. Using one inside a transaction is fine.
    """

    def __init__(
        self,
        records: Records,
        load: Callable[[Scope], V],
        update: Callable[[V, Sequence[Stub]], None],
    ) -> None:
        self._tenant, self._load, self._update = records.tenant, load, update
        self._slots: dict[Scope, _Slot[V]] = {}
        self._lock = threading.Lock()
        self._watchers = records.watchers
        self._watchers.append(self._changed)

    @contextmanager
    def use(self, scope: Scope) -> Iterator[V]:
        self._tenant.store.db.raise_fault()
        with self._lock:
            slot = self._slots.pop(scope, None) or _Slot(
                None if scope is None else set(map(self._tenant.subject_hash, scope))
            )
            self._slots[scope] = slot
            if len(self._slots) > _MAX_VIEWS:
                del self._slots[next(iter(self._slots))]
        with slot.lock:
            if slot.view is None:
                slot.view = self._load(scope)
            yield slot.view

    def close(self) -> None:
        self._watchers.remove(self._changed)

    def _changed(self, stubs: Sequence[Stub]) -> None:
        with self._lock:
            slots = list(self._slots.values())
        for slot in slots:
            hashes = slot.subject_hashes
            if covered := [s for s in stubs if hashes is None or s.subject_hash in hashes]:
                with slot.lock:
                    # If the update fails, the view is rebuilt rather than left half right.
                    view, slot.view = slot.view, None
                    if view is not None:
                        self._update(view, covered)
                        slot.view = view
