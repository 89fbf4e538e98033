"""Fits a new statement in among the old: a restatement, a replacement, a dispute or just news."""

from collections.abc import Collection
from typing import NamedTuple

from shomei_engine.record import Flag, Purpose
from talaria_daemon.memories.library import Draft, Library
from talaria_daemon.memories.memory import Memory, Sighting, Trust

_NEIGHBOURS = 5
_MAX_SIGHTINGS = 20
_MAX_DISPUTES = 5
# A live prompt and its line in the transcript are stamped up to this far apart.
_SAME_MOMENT = 10.0


class Outcome(NamedTuple):
    memory: Memory
    # False when the statement only strengthened a memory that was there.
    new: bool


def absorb(
    library: Library, draft: Draft, origins: Collection[str] = (), *, merge: bool = True
) -> Outcome | None:
    """Store a statement. None when it repeats something that was purged or hidden.

    What the user vouches for is stored regardless. Without `merge`, only the very same text
    counts as a restatement.
    """
    from talaria_daemon.curator.relations import Relation, relate  # Needs numpy.

    vault, text = library.vault, draft.row.content
    features = library.encode(draft)
    nearest = vault.search.nearest((draft.workspace_id,), features, _NEIGHBOURS)
    olds = [Memory.of(match.record) for match in nearest]
    verdicts = relate(text, [old.content for old in olds], vault.search.embedder)

    with vault.transaction():
        # The model ran without the lock, so look again at what it judged.
        related = [
            (current, verdict)
            for old, verdict in zip(olds, verdicts, strict=True)
            if (current := library.get(old.id))
            and current.active
            and current.content == old.content
        ]
        twins = library.with_text(draft.workspace_id, text)
        if draft.trust < Trust.VERIFIED and _is_unwanted(library, draft, twins, origins):
            return None
        same = [twin for twin in twins if twin.active and twin.content == text]
        if merge:
            same += [old for old, verdict in related if verdict is Relation.SAME]
        # An import that nobody reviewed is never served, so it cannot stand in for the statement.
        same = [old for old in same if old.trust > Trust.UNVERIFIED or old.content == text]
        if same and (same[0].trust >= draft.trust or same[0].record.has(Flag.HELD)):
            outcome = Outcome(_strengthen(library, same[0], draft, origins), False)
        else:
            memory = library.store(draft, features, over=next(iter(same), None), origins=origins)
            outcome = Outcome(memory, True)
        for old, verdict in related:
            if old.id != outcome.memory.id and verdict in (Relation.REPLACES, Relation.UNSURE):
                _settle(library, outcome, old, clear=verdict is Relation.REPLACES)
        return outcome._replace(memory=library.get(outcome.memory.id) or outcome.memory)


def sighted(sightings: tuple[Sighting, ...], new: Sighting) -> tuple[Sighting, ...]:
    """One for each session. A forked Claude Code session repeats its parent's lines and times."""
    others = tuple(old for old in sightings if old.session != new.session)
    if new.agent == "claude" and any(old.at == new.at for old in others):
        return sightings
    return tuple(sorted((*others, new), key=lambda sighting: sighting.at))[-_MAX_SIGHTINGS:]


def _is_unwanted(
    library: Library, draft: Draft, twins: list[Memory], origins: Collection[str]
) -> bool:
    vault, said_at = library.vault, draft.facts.stated_at or 0.0
    own = vault.origins.of_text(draft.workspace_id, draft.row.content)
    if vault.origins.erased(draft.workspace_id, [own, *origins], said_at):
        return True
    # A restricted twin is invisible to `twins`, and must not come back as a copy.
    families = vault.origins.owners([own])
    if any(
        s.has(Flag.RESTRICTED) for s in vault.records.stubs_of_families(families, Purpose.GOVERN)
    ):
        return True
    if any(twin.active and twin.content == draft.row.content for twin in twins):
        return False
    return any(not _may_return(library, twin, said_at) for twin in twins)


def _may_return(library: Library, twin: Memory, said_at: float) -> bool:
    """A fact that was replaced can become true again. One that the user hid or edited cannot."""
    if not twin.facts.replaced_by:
        return False
    successor = library.get(twin.facts.replaced_by)
    return said_at > (successor or twin).last_stated_at + (0 if successor else _SAME_MOMENT)


def _strengthen(library: Library, old: Memory, draft: Draft, origins: Collection[str]) -> Memory:
    origins_of = library.vault.origins
    origins_of.attach(old.id, [origins_of.of_text(draft.workspace_id, draft.row.content), *origins])
    sightings = old.facts.sightings
    for sighting in draft.facts.sightings:
        sightings = sighted(sightings, sighting)
    return old if sightings == old.facts.sightings else library.mark(old, sightings=sightings)


def _settle(library: Library, outcome: Outcome, other: Memory, *, clear: bool) -> None:
    """Source time decides which is the newer, so an old session read late replaces nothing."""
    older, newer = sorted((other, outcome.memory), key=lambda memory: memory.last_stated_at)
    if (
        not outcome.new
        and newer.id not in older.facts.disputed_by
        and older.id not in newer.facts.disputed_by
    ):
        return  # The pair was judged when it first met, and the user may have ruled on it since.
    if older.id in newer.facts.disputed_by:
        library.mark(newer, disputed_by=tuple(set(newer.facts.disputed_by) - {older.id}))
    if clear and older.trust is Trust.GENERATED and newer.trust >= Trust.GENERATED:
        library.mark(older, lifecycle="forgotten", replaced_by=newer.id)
    else:
        disputes = dict.fromkeys((*older.facts.disputed_by, newer.id))
        library.mark(older, disputed_by=tuple(disputes)[-_MAX_DISPUTES:])
