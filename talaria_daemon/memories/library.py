"""Storing, finding and changing memories. Every write passes through here."""

import math
import time
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from shomei_engine.errors import Conflict, InvalidInput, NotFound
from shomei_engine.record import Content, Flag, Purpose, Stub
from shomei_engine.storage.database import hex_range
from shomei_engine.vault import Vault
from talaria_daemon.formats.rows import Row, check, unprivileged
from talaria_daemon.memories.catalog import Catalog
from talaria_daemon.memories.memory import Facts, Memory, Trust, as_hex
from talaria_daemon.memories.screening import Screen, without_private
from talaria_daemon.recall.injection import MAX_OPENING, pins_fit
from talaria_daemon.scanner import RULES_VERSION
from talaria_daemon.workspaces.registry import GLOBAL, Workspaces

if TYPE_CHECKING:
    from shomei_engine.retrieval.features import Features

NO_SUCH_MEMORY = "There is no such memory. See `talaria list --all`."


class Draft(NamedTuple):
    """A memory that has passed the limits and the scanner, and is ready to store."""

    workspace_id: str
    row: Row
    trust: Trust
    facts: Facts

    @property
    def content(self) -> Content:
        return Content(
            self.row.content, self.workspace_id, self.row.title, None, self.facts.encoded()
        )


class Library:
    def __init__(self, vault: Vault, screen: Screen, workspaces: Workspaces) -> None:
        self.vault, self.screen, self._workspaces = vault, screen, workspaces
        self.catalog = Catalog(vault.records)

    def get(self, id: str, purpose: Purpose = Purpose.REVIEW) -> Memory | None:
        revisions = self.vault.records.revisions(id, purpose)
        return Memory.of(revisions[-1]) if revisions else None

    def find(self, prefix: str, min_trust: Trust = Trust.UNVERIFIED) -> Memory:
        memory = self.get(self.identify(prefix, Purpose.HISTORY).family)
        if memory is None or memory.trust < min_trust:
            raise NotFound(NO_SUCH_MEMORY)
        return memory

    def identify(self, prefix: str, purpose: Purpose) -> Stub:
        """The newest revision of the one memory whose id, or a revision's, starts this way."""
        start = as_hex(prefix)
        if not start or start.strip("0123456789abcdef"):
            raise NotFound(NO_SUCH_MEMORY)
        records = self.vault.records
        # A memory's id is that of its first revision, so one range covers both.
        found = records.stubs(purpose, "id >= ? AND id < ? LIMIT 100", *hex_range(start))
        families = {stub.family for stub in found}
        if len(families) > 1:
            raise InvalidInput("Several memories have an id that starts so. Give more of it.")
        if not (revisions := records.stubs_of_families(families, purpose)):
            raise NotFound(NO_SUCH_MEMORY)
        return revisions[-1]

    def with_text(self, workspace_id: str, text: str) -> list[Memory]:
        """The memories that were made from this very text, whatever has become of them since."""
        origins = self.vault.origins
        families = origins.owners([origins.of_text(workspace_id, text)])
        return [memory for family in families if (memory := self.get(family))]

    def origin_of(self, draft: Draft) -> str:
        """The fingerprint of its own text."""
        return self.vault.origins.of_text(draft.workspace_id, draft.row.content)

    def was_purged(self, draft: Draft) -> bool:
        """Whether this very text was purged. A workspace's cut-off time does not count."""
        return self.vault.origins.erased(draft.workspace_id, [self.origin_of(draft)], math.inf)

    def draft(
        self,
        workspace_id: str,
        row: Row,
        trust: Trust,
        facts: Facts,
        not_secrets: Iterable[str] = (),
    ) -> Draft:
        """Apply the limits and the scanner. `facts` gives all that `row` does not."""
        row = replace(
            row,
            content=without_private(row.content),
            title=without_private(row.title),
            tags=tuple(dict.fromkeys(map(without_private, row.tags))),
        )
        check(row)
        exempt = self.screen.check(row, {*facts.not_secrets, *self.screen.exemptions(not_secrets)})
        if trust < Trust.VERIFIED:
            row = replace(row, pinned=False, kind=unprivileged(row.kind))
        facts = replace(
            facts,
            kind=row.kind,
            tags=row.tags,
            pinned=row.pinned,
            resolved=row.resolved and row.kind == "failure",
            stated_at=time.time() if row.created_at is None else row.created_at,
            rules=RULES_VERSION,
            not_secrets=exempt,
        )
        return Draft(workspace_id, row, trust, facts)

    def encode(self, draft: Draft) -> Features:
        """The slow step, to be taken before the writer lock."""
        return self.vault.search.encode(draft.content.searchable)

    def store(
        self,
        draft: Draft,
        features: Features | None,
        *,
        over: Memory | None = None,
        origins: Collection[str] = (),
        parents: Collection[str] = (),
    ) -> Memory:
        """Add a memory, or a revision `over` one. Without `features` it is not searchable yet."""
        vault = self.vault
        with vault.transaction():
            if over:
                now = vault.records.get(over.record.id, Purpose.HISTORY)
                if now and now.content != over.record.content:  # Pinned or hidden meanwhile.
                    raise Conflict("It was changed at the same moment. Look again, then retry.")
                first = over.facts.first_stored_at or over.record.created_at
                draft = draft._replace(facts=replace(draft.facts, first_stored_at=first))
                record = vault.records.revise(over.record, draft.content, tier=draft.trust)
                if record.has(Flag.WITHHELD) and draft.facts.lifecycle == "active":
                    vault.records.annotate(record, record.content.meta, withheld=False)
            else:
                record = vault.records.add(draft.content, tier=draft.trust, parents=parents)
            vault.origins.attach(record.family, [self.origin_of(draft), *origins])
            if features:
                vault.search.publish(record, features)
                record = vault.records.get(record.id, Purpose.REVIEW) or record
            memory = Memory(record, draft.facts)
            if draft.facts.pinned:
                self.check_pins([memory])
        return memory

    def mark(self, memory: Memory, **changes: Any) -> Memory:
        """Change what is known about a memory, without a new revision."""
        with self.vault.transaction():
            record = self.vault.records.get(memory.record.id, Purpose.HISTORY)
            if record is None:
                raise NotFound(NO_SUCH_MEMORY)
            facts = replace(Memory.of(record).facts, **changes)
            self.vault.records.annotate(
                record, facts.encoded(), withheld=facts.lifecycle != "active"
            )
            changed = self.get(memory.id)
            assert changed
            if changes.get("pinned"):
                self.check_pins([changed])
        return changed

    def check_pins(self, pins: list[Memory]) -> None:
        """Every pin is served at every start, so one that would not fit is refused now."""
        affected = [pins[0].workspace_id]
        if affected == [GLOBAL]:
            affected += [workspace.id for workspace in self._workspaces.all()]
        for workspace_id in affected:
            opening, _ = self.catalog.opening(workspace_id, MAX_OPENING)
            together = {memory.id: memory for memory in (*opening, *pins) if memory.facts.pinned}
            if not pins_fit(list(together.values())):
                raise Conflict(
                    "The pinned memories would no longer fit at the start of a session. "
                    "Unpin or shorten one first. Nothing was changed."
                )
