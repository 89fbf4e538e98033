"""Turns what a user said into generated memories."""

from collections.abc import Collection
from typing import NamedTuple

from shomei_engine.errors import InvalidInput, SecretRefused
from talaria_daemon.capture.instructions import already_says
from talaria_daemon.capture.messages import Message, split_remember
from talaria_daemon.curator.local import curate
from talaria_daemon.formats.rows import Row
from talaria_daemon.memories.code import anchored
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Facts, Sighting, Trust
from talaria_daemon.memories.updates import absorb
from talaria_daemon.scanner import REDACTED
from talaria_daemon.workspaces.registry import Place


class Lesson(NamedTuple):
    text: str
    kind: str
    via: str
    sightings: tuple[Sighting, ...]
    # Fingerprints of what it was learned from.
    origins: Collection[str]
    quote: str = ""
    branch: str = ""


def lessons_in(library: Library, place: Place, message: Message) -> list[Lesson]:
    """A `remember:` that was not seen live is kept too, but nothing can vouch for it now."""
    requested, rest = split_remember(message.text)
    found = [(requested, requested, "state")] if requested else []
    embedder = library.vault.search.embedder
    for statement in curate(rest, embedder, previous_reply=message.previous_reply):
        found.append((statement.text, statement.quote, statement.kind))
    if not found:
        return []
    origins = [library.vault.origins.of_text(place.id, message.text)]
    return [
        Lesson(text, kind, "capture", (message.seen,), origins, quote, message.branch)
        for text, quote, kind in found
    ]


def learn(library: Library, place: Place, lesson: Lesson, *, dry_run: bool = False) -> bool:
    """Says whether it made a new memory, or in a dry run whether it would be a candidate."""
    vault, said_at = library.vault, lesson.sightings[-1].at
    if REDACTED in lesson.text or vault.origins.erased(place.id, lesson.origins, said_at):
        return False
    if _is_learned(library, lesson) or already_says(place, lesson.text, vault.search.embedder):
        return False
    facts = Facts(via=lesson.via, quote=lesson.quote, sightings=lesson.sightings)
    facts = anchored(facts, lesson.text, place, lesson.branch)
    row = Row(lesson.text, kind=lesson.kind, created_at=said_at)
    try:
        draft = library.draft(place.id, row, Trust.GENERATED, facts)
    except InvalidInput, SecretRefused:
        return False
    if dry_run:
        return not library.with_text(place.id, draft.row.content)
    outcome = absorb(library, draft, lesson.origins)
    return bool(outcome and outcome.new)


def _is_learned(library: Library, lesson: Lesson) -> bool:
    """Whether these very words, from this session, are already a memory in another wording.

    A message is read live, in its transcript and by a model, and each may word it differently.
    """
    session = lesson.sightings[-1].session
    memories = filter(None, map(library.get, library.vault.origins.owners(lesson.origins)))
    return any(
        memory.content != lesson.text
        and lesson.quote in (memory.facts.quote or memory.content)
        and any(seen.session == session for seen in memory.facts.sightings)
        for memory in memories
    )
