"""What the mirrors have seen and written, kept as keyed fingerprints and ids, never as text.

Marks outlive an erasure, which is how a purged memory's file is known when git brings it back.
"""

from shomei_engine.notes import Notes
from shomei_engine.tenant import Tenant


class Marks:
    """A durable dictionary, split over 16 sealed notes so that one change rewrites little."""

    def __init__(self, tenant: Tenant) -> None:
        self._tenant, self._db = tenant, tenant.store.db
        self._notes = Notes(tenant, "mirror marks", dict[str, str])
        self._parts: dict[str, dict[str, str]] = {}
        self._unsaved: set[str] = set()

    def key(self, *about: object) -> str:
        return self._tenant.fingerprint("mirror", ascii(about))[:24]

    def get(self, key: str) -> str:
        return self._part(key[0]).get(key, "")

    def set(self, key: str, value: str) -> None:
        """Inside a transaction, which must end with `save`."""
        if self.get(key) != value:
            self._db.after_rollback(self._forget_unsaved)
            self._part(key[0])[key] = value
            self._unsaved.add(key[0])

    def save(self) -> None:
        while self._unsaved:
            name = self._unsaved.pop()
            self._notes.put(name, self._parts[name])

    def _part(self, name: str) -> dict[str, str]:
        if (part := self._parts.get(name)) is None:
            with self._db.lock:
                part = self._parts.setdefault(name, self._notes.get(name) or {})
        return part

    def _forget_unsaved(self) -> None:
        self._parts, self._unsaved = {}, set()
