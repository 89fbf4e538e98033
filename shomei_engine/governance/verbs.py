"""Hold, restrict, erase, replace and forget. Each checks, then commits one ledger entry."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from shomei_engine.errors import Conflict, Held, NotFound
from shomei_engine.governance.journal import Journal
from shomei_engine.governance.operations import Cause, Erase, Hold, Restrict, Target
from shomei_engine.origins import Origins
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.record import UNSETTLED, Flag, Purpose, Record, Stub
from shomei_engine.records import Records
from shomei_engine.storage.database import IN, many

_HELD = "It is under a legal hold, so it cannot be erased until that is released."


class Release(NamedTuple):
    changed: bool
    # For erasures that had been waiting for this.
    receipts: list[Envelope]


class Event(NamedTuple):
    action: str
    reason: str | None
    at: float


class Governance:
    def __init__(self, records: Records, journal: Journal) -> None:
        self._records, self._journal = records, journal
        self._tenant, self._db = records.tenant, records.db

    def hold(self, family: str) -> bool:
        """Preserve a family, which stays in use. Says whether anything changed."""
        return self._set_hold(family, True)

    def release(self, family: str) -> Release:
        with self._journal.deciding():
            return Release(self._set_hold(family, False), self.settle())

    def restrict(self, family: str, reason: str) -> Envelope | None:
        """Take a family out of use, but keep it. None if it already was."""
        return self._set_restriction(family, True, reason)

    def lift(self, family: str) -> Envelope | None:
        with self._journal.deciding():
            if self._current(family).has(Flag.ERASURE_DUE):
                raise Conflict("It is due to be erased when its hold is released.")
            return self._set_restriction(family, False, "art18_lifted")

    def erase(self, *families: str) -> list[Envelope]:
        """Erase every revision, and all that was derived from them. One receipt for each record."""
        with self._journal.deciding():
            return self._commit_erasure("delete", self._unheld(families))

    def replace(self, family: str, stage: Callable[[int], Record]) -> tuple[Record, list[Envelope]]:
        """Erase a family and add its successor as one act. `stage` adds it with the given flags."""
        with self._journal.deciding():
            stubs = self._unheld([family])
            if self._current(family).has(Flag.RESTRICTED):
                raise Conflict("It is restricted, so it cannot be updated until that is lifted.")
            successor = stage(Flag.STAGED)
            receipts = self._commit_erasure("update", stubs, successor=successor.id)
            return replace(successor, flags=successor.flags & ~Flag.STAGED), receipts

    def forget(self, subject: str, *, defer: bool = True) -> list[Envelope]:
        """Erase all about a subject. Held records are restricted now and erased on release.

        The last receipt is the subject's closure. Without `defer`, a hold refuses the whole act.
        """
        with self._journal.deciding():
            stubs = self._records.stubs_of_subject(subject, Purpose.GOVERN)
            free, blocked = self._split_by_hold({stub.family for stub in stubs})
            if blocked and not defer:
                raise Held(_HELD)
            subject_hash = self._tenant.subject_hash(subject)
            return self._commit_erasure("forget", free, subject=subject_hash, deferred=blocked)

    def settle(self) -> list[Envelope]:
        """Carry out the erasures that no hold blocks any longer."""
        with self._journal.deciding():
            due = self._records.stubs(
                Purpose.GOVERN, f"{UNSETTLED} AND flags & ?", Flag.ERASURE_DUE
            )
            free, _ = self._split_by_hold({stub.family for stub in due})
            return self._commit_erasure("hold_released", free) if free else []

    def anything_held(self) -> bool:
        return bool(self._records.stubs(Purpose.GOVERN, f"{UNSETTLED} AND flags & ?", Flag.HELD))

    def history(self, family: str) -> list[Event]:
        sql = "SELECT action, reason, at FROM history WHERE family = ? ORDER BY at"
        return [Event(*row) for row in self._db.rows(sql, family)]

    def _current(self, family: str) -> Stub:
        if stubs := self._records.stubs_of_families([family], Purpose.GOVERN):
            return stubs[-1]
        raise NotFound("There is no such record.")

    def _set_hold(self, family: str, held: bool) -> bool:
        with self._journal.deciding():
            if self._current(family).has(Flag.HELD) == held:
                return False
            self._journal.commit(Hold(family, held, tenant=self._tenant.id))
            return True

    def _set_restriction(self, family: str, restricted: bool, reason: str) -> Envelope | None:
        with self._journal.deciding():
            current = self._current(family)
            if current.has(Flag.RESTRICTED) == restricted:
                return None
            op = Restrict(family, current.id, restricted, reason, tenant=self._tenant.id)
            return self._journal.commit(op)[0]

    def _unheld(self, families: Collection[str]) -> list[Stub]:
        for family in families:
            self._current(family)
        free, blocked = self._split_by_hold(families)
        if blocked:
            raise Held(_HELD)
        return free

    def _split_by_hold(self, families: Collection[str]) -> tuple[list[Stub], list[Stub]]:
        """The families and their descendants. A hold also preserves what its record came from."""
        stubs = self._records.stubs_of_families(self._follow(families, "child"), Purpose.GOVERN)
        blocked = self._follow({stub.family for stub in stubs if stub.has(Flag.HELD)}, "parent")
        free = [stub for stub in stubs if stub.family not in blocked]
        return free, [stub for stub in stubs if stub.family in blocked]

    def _follow(self, families: Iterable[str], to: str) -> set[str]:
        start = "parent" if to == "child" else "child"
        found, frontier = set(families), set(families)
        while frontier:
            linked = self._db.column(f"SELECT {to} FROM links WHERE {start} {IN}", many(frontier))
            frontier = set(linked) - found
            found |= frontier
        return found

    def _commit_erasure(
        self,
        cause: Cause,
        stubs: list[Stub],
        *,
        subject: str | None = None,
        deferred: Iterable[Stub] = (),
        successor: str | None = None,
    ) -> list[Envelope]:
        # A subject's cut-off time bars all of its earlier messages, so it needs no fingerprints.
        sources = {stub.family for stub in stubs if stub.subject_hash != subject}
        return self._journal.commit(
            Erase(
                tenant=self._tenant.id,
                cause=cause,
                custody=self._tenant.store.manifest.custody,
                targets=targets(stubs),
                origins=Origins(self._tenant).of_owners(sources),
                subject=subject,
                deferred=targets(deferred),
                successor=successor,
            )
        )


def targets(stubs: Iterable[Stub]) -> list[Target]:
    return [Target(stub.id, stub.family, stub.subject_hash) for stub in stubs]
