"""Keeps stored memories true to things that change around them: scanner rules and branches."""

import logging
import subprocess
from contextlib import suppress

from msgspec.structs import replace

from shomei_engine.errors import Conflict, NotFound, SecretRefused
from shomei_engine.notes import Notes
from shomei_engine.record import Purpose
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Memory
from talaria_daemon.scanner import RULES_VERSION
from talaria_daemon.workspaces.registry import Place

log = logging.getLogger(__name__)


def rescan(library: Library) -> None:
    """Put what older rules cleared through today's, and quarantine what they now catch."""
    done = Notes(library.vault.tenant, "scanned with", int)
    if done.get("rules") == RULES_VERSION:
        return
    # Restricted ones too, since lifting a restriction scans nothing.
    for memory in map(Memory.of, library.vault.records.scan(Purpose.EXPORT)):
        if memory.facts.rules < RULES_VERSION and memory.active:
            _scan_again(library, memory.record.id)
    done.put("rules", RULES_VERSION)


def _scan_again(library: Library, revision_id: str) -> None:
    records = library.vault.records
    with library.vault.transaction():
        if not (record := records.get(revision_id, Purpose.EXPORT)):
            return  # Edited or purged meanwhile.
        memory = Memory.of(record)
        try:
            library.screen.check(memory.row, memory.facts.not_secrets)
            facts = replace(memory.facts, rules=RULES_VERSION)
        except SecretRefused:
            log.warning("quarantined memory %s", memory.id)
            facts = replace(memory.facts, lifecycle="quarantined")
        hidden = facts.lifecycle != "active"
        records.annotate(record, facts.encoded(), withheld=hidden, purpose=Purpose.EXPORT)


def note_merges(library: Library, place: Place) -> None:
    if not (checkout := place.checkout):
        return
    waiting = library.catalog.unmerged(place.id)
    # Without git, or with one that hangs, the memories just keep their label.
    with suppress(OSError, subprocess.TimeoutExpired):
        branches = {memory.facts.branch for memory in waiting} - {place.branch}
        merged = set(filter(checkout.has_merged, branches))
        for memory in waiting:
            if memory.facts.branch in merged:
                with suppress(Conflict, NotFound):
                    library.mark(memory, unmerged=False)
