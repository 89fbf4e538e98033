"""The evidence controls: what can be said about a source without changing its text."""

import time

from msgspec.structs import replace

from shomei_engine.errors import Held, NotFound
from shomei_engine.provenance import (
    Action,
    Control,
    Provenance,
    provenance_of,
    said_at,
    with_provenance,
)
from shomei_engine.record import Flag, Purpose, Record
from shomei_engine.records import HELD_AS_IT_IS
from shomei_engine.sources import Sources, fresh

# The log is sealed with its record and opened on every read, so it keeps only the newest.
_CONTROLS_KEPT = 50


def handle(sources: Sources, public_id: str, purpose: Purpose = Purpose.RECALL) -> Record:
    """Only a source that claims are read from is a handle."""
    record = sources.get(public_id, purpose)
    if not provenance_of(record).infer:
        raise NotFound("not found")
    return record


def control(sources: Sources, public_id: str, action: Action, detail: str | None = None) -> Record:
    """`detail` is the new scope, or else the reason."""
    with sources.vault.transaction():
        record = handle(sources, public_id)
        if record.has(Flag.HELD) and action in ("correct", "change_scope"):
            raise Held(HELD_AS_IT_IS)
        before = provenance_of(record)
        log = (*before.controls, Control(action, time.time(), detail))[-_CONTROLS_KEPT:]
        after = replace(_apply(before, action, detail), controls=log)
        meta = with_provenance(record.content.meta, after)
        sources.vault.records.annotate(record, meta, withheld=False)
        return replace(record, content=replace(record.content, meta=meta))


def correct(sources: Sources, public_id: str, text: str, subject: str | None) -> Record:
    """Set a source aside for a new one, which is erased with it.

    The new one takes the old one's time, so that mending an old fact displaces no newer one.
    """
    wrong = handle(sources, public_id)
    provenance = replace(fresh(provenance_of(wrong)), source_kind="correction")
    subject = subject or wrong.content.subject
    draft = sources.draft(text, subject, provenance, occurred_at=said_at(wrong))
    prepared = sources.prepare(draft)
    with sources.vault.transaction():
        control(sources, public_id, "correct")
        return sources.add(draft, prepared, parents=[wrong.family]).record


def _apply(provenance: Provenance, action: Action, detail: str | None) -> Provenance:
    if action == "pin":
        return replace(provenance, pinned=True)
    if action == "change_scope":
        return replace(provenance, scope=detail)
    if action == "correct" or provenance.standing == "corrected":
        # Its correction speaks for it, so nothing brings it back.
        return replace(provenance, standing="corrected")
    if action == "confirm":
        return replace(provenance, standing="active", confirmations=provenance.confirmations + 1)
    return replace(provenance, standing="disputed" if action == "dispute" else "irrelevant")
