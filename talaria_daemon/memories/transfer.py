"""Bringing many memories in at once."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from shomei_engine.indexing import INDEX
from shomei_engine.jobs import Jobs, Lane
from shomei_engine.record import Purpose, servable
from talaria_daemon.formats.rows import Row
from talaria_daemon.memories.code import named_files
from talaria_daemon.memories.library import Draft, Library
from talaria_daemon.memories.memory import Facts, Memory, Trust
from talaria_daemon.workspaces.registry import Place


class Imported(NamedTuple):
    added: list[Draft]
    known: int
    purged: int


def import_rows(
    library: Library,
    jobs: Jobs,
    place: Place | None,
    workspace_id: str,
    rows: Sequence[Row],
    trust: Trust,
    *,
    not_secrets: Iterable[str],
    dry_run: bool,
    pause: Callable[[], None],
) -> Imported:
    """All rows or none. Those that are here already, or were purged, are left out."""
    vault, drafts = library.vault, {}
    for row in rows:
        pause()
        facts = Facts(via="import", files=named_files(row.content, place) if place else ())
        draft = library.draft(workspace_id, row, trust, facts, not_secrets)
        drafts[draft.row.title, draft.row.content] = draft
    # No pausing from here on: the hook that it would wait for may itself wait for the writer.
    with vault.transaction():
        wanted, purged = [], 0
        for draft in drafts.values():
            if library.was_purged(draft):
                purged += 1
            elif not _is_known(library, draft):
                wanted.append(draft)
        pins = []
        for draft in () if dry_run else wanted:
            twins = library.with_text(workspace_id, draft.row.content) if trust else []
            lesser = [m for m in twins if _same(m, draft) and m.trust < trust]
            memory = library.store(draft, None, over=next(iter(lesser), None))
            jobs.put_for(vault.tenant, INDEX, memory.record, Lane.BULK)
            if memory.facts.pinned:
                pins.append(memory)
                library.check_pins(pins)
    return Imported(wanted, len(rows) - len(wanted) - purged, purged)


def _is_known(library: Library, draft: Draft) -> bool:
    """Any revision counts, so that an edited, hidden or restricted memory is not added again."""
    vault = library.vault
    for family in vault.origins.owners([library.origin_of(draft)]):
        revisions = [Memory.of(r) for r in vault.records.revisions(family, Purpose.GOVERN)]
        for revision in revisions:
            if _same(revision, draft):
                current = revisions[-1]
                # Importing it again as verified is a way to confirm it.
                confirms = revision is current and current.trust < draft.trust
                return not (confirms and servable(current.record, Purpose.GRAPH))
    return False


def _same(memory: Memory, draft: Draft) -> bool:
    return (memory.record.content.title, memory.content) == (draft.row.title, draft.row.content)
