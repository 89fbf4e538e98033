"""Fits a new statement in among the old: a restatement, a replacement, a dispute or just news."""

from collections.abc import Collection, Sequence
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from shomei_engine.jobs import Job, Jobs, Lane
from shomei_engine.record import Flag, Purpose
from shomei_engine.vault import Vault
from talaria_daemon.memories.library import Draft, Library
from talaria_daemon.memories.memory import Memory, Sighting, Trust

if TYPE_CHECKING:
    from shomei_engine.retrieval.features import Features

COMPARE = "compare"
_NEIGHBOURS = 5
_MAX_SIGHTINGS = 20
_MAX_DISPUTES = 5
# A live prompt and its line in the transcript are stamped up to this far apart.
_SAME_MOMENT = 10.0


class Outcome(NamedTuple):
    memory: Memory
    # False when the statement only strengthened a memory that was there.
    new: bool


class _Neighbour(NamedTuple):
    """A stored memory that the statement bears on."""

    memory: Memory
    # The statement says nothing that it does not.
    restated: bool
    # Whichever of the two was said later clearly overrules the other.
    overruled: bool


def absorb(
    library: Library, draft: Draft, origins: Collection[str] = (), *, later: Jobs | None = None
) -> Outcome | None:
    """Store a statement. None when it repeats something that was purged or hidden.

    What the user vouches for is stored regardless, so its comparison with its neighbours, which
    takes ten times as long as storing it, may be left to the queue `later`.
    """
    features = library.encode(draft)
    judged = [] if later else _judge(library, draft, features)
    with library.vault.transaction():
        # The model ran without the lock, so look again at what it judged.
        neighbours = [found for old in judged if (found := _still_true(library, old))]
        same = _same_as(library, draft, neighbours)
        if draft.trust < Trust.VERIFIED and (
            _is_barred(library, draft, origins) or (not same and _was_put_aside(library, draft))
        ):
            return None
        sessions = (seen.session for seen in draft.facts.sightings)
        origins = [
            *origins,
            *(session_origin(library.vault, draft.workspace_id, s) for s in sessions),
        ]
        if same and (same.trust >= draft.trust or same.record.has(Flag.HELD)):
            memory, new = _strengthen(library, same, draft, origins), False
        else:
            memory, new = library.store(draft, features, over=same, origins=origins), True
        for neighbour in neighbours:
            # An old pair was judged when it first met, and the user may have ruled on it since.
            if neighbour.memory.id != memory.id and (new or _in_dispute(memory, neighbour.memory)):
                _settle(library, memory, neighbour)
                memory = library.get(memory.id) or memory
        if later and new:
            later.put_for(library.vault.tenant, COMPARE, memory.record, Lane.INTERACTIVE)
        return Outcome(memory, new)


def compare_stored(library: Library, queue: Jobs, vault: Vault, jobs: Sequence[Job]) -> None:
    """The comparison that `absorb` left for later."""
    record = vault.records.get(jobs[0].record_id or "", Purpose.RECALL)
    judged = []
    if record:
        stored = Memory.of(record)
        draft = Draft(stored.workspace_id, stored.row, stored.trust, stored.facts)
        judged = _judge(library, draft, library.encode(draft), record.seq)
    with vault.transaction():
        for old in judged:
            current = vault.records.get(jobs[0].record_id or "", Purpose.RECALL)
            if current and (neighbour := _still_true(library, old)):
                _settle(library, Memory.of(current), neighbour)
        queue.finish(jobs)


def session_origin(vault: Vault, workspace_id: str, session: str) -> str:
    """Tied to each memory from a session, so that a purge reaches what the agent said there."""
    return vault.origins.of_text(f"{workspace_id} session", session)


def sighted(sightings: tuple[Sighting, ...], new: Sighting) -> tuple[Sighting, ...]:
    """The latest of each session. A fork in Claude Code repeats its parent's lines and times."""
    if any(old.session == new.session and old.at >= new.at for old in sightings):
        return sightings
    others = tuple(old for old in sightings if old.session != new.session)
    if new.agent == "claude" and any(old.at == new.at for old in others):
        return sightings
    return tuple(sorted((*others, new), key=lambda sighting: sighting.at))[-_MAX_SIGHTINGS:]


def _judge(
    library: Library, draft: Draft, features: Features, own_seq: int = 0
) -> list[_Neighbour]:
    from talaria_daemon.curator.relations.verdicts import Relation, relate  # Needs numpy.

    search, text = library.vault.search, draft.row.content
    nearest = search.nearest((draft.workspace_id,), features, _NEIGHBOURS + bool(own_seq))
    # What was stored after it has made its own comparison, or is a proposal and needs none.
    olds = [Memory.of(m.record) for m in nearest if not own_seq or m.record.seq < own_seq]
    found = []
    verdicts = relate(text, [old.content for old in olds], search.embedder)
    for old, verdict in zip(olds, verdicts, strict=True):
        restated = verdict is Relation.SAME
        if verdict is Relation.INDEPENDENT:
            continue
        if not restated and old.last_stated_at > (draft.facts.stated_at or 0.0):
            # From a session that was read late: ask whether the stored one answers all of it.
            (verdict,) = relate(old.content, [text], search.embedder)
        found.append(_Neighbour(old, restated, verdict is Relation.REPLACES))
    return found


def _still_true(library: Library, judged: _Neighbour) -> _Neighbour | None:
    current = library.get(judged.memory.id)
    unchanged = current and current.active and current.content == judged.memory.content
    return judged._replace(memory=current) if current and unchanged else None


def _same_as(library: Library, draft: Draft, neighbours: list[_Neighbour]) -> Memory | None:
    text = draft.row.content
    twins = library.with_text(draft.workspace_id, text)
    exact = (twin for twin in twins if twin.active and twin.content == text)
    # An import that nobody reviewed is never served, so it cannot stand in for the statement.
    restated = (n.memory for n in neighbours if n.restated and n.memory.trust > Trust.UNVERIFIED)
    if draft.trust is Trust.VERIFIED:
        # No model may decide that the user's own words need not be kept. They can take the place
        # of a guess, but give way only to the same words.
        restated = (m for m in restated if not m.verified or _words(m.content) == _words(text))
    return next(exact, None) or next(restated, None)


def _words(text: str) -> list[str]:
    return text.casefold().rstrip(".! ").split()


def _is_barred(library: Library, draft: Draft, origins: Collection[str]) -> bool:
    """Whether it was purged, or is restricted and so must not come back as a copy."""
    vault = library.vault
    own = library.origin_of(draft)
    twins = vault.records.stubs_of_families(vault.origins.owners([own]), Purpose.GOVERN)
    return any(twin.has(Flag.RESTRICTED) for twin in twins) or vault.origins.erased(
        draft.workspace_id, [own, *origins], draft.facts.stated_at or 0.0
    )


def _was_put_aside(library: Library, draft: Draft) -> bool:
    twins = library.with_text(draft.workspace_id, draft.row.content)
    return not all(_may_return(library, twin, draft.facts.stated_at or 0.0) for twin in twins)


def _may_return(library: Library, twin: Memory, said_at: float) -> bool:
    """A fact that was replaced can become true again. One that the user hid or edited cannot."""
    if not twin.facts.replaced_by:
        return False
    successor = library.get(twin.facts.replaced_by)
    return said_at > (successor or twin).last_stated_at + (0 if successor else _SAME_MOMENT)


def _strengthen(library: Library, old: Memory, draft: Draft, origins: Collection[str]) -> Memory:
    library.vault.origins.attach(old.id, [library.origin_of(draft), *origins])
    sightings = reduce(sighted, draft.facts.sightings, old.facts.sightings)
    if sightings == old.facts.sightings:
        return old
    # Said on the default branch as well, it no longer hangs on a merge.
    unmerged = old.facts.unmerged and draft.facts.unmerged
    return library.mark(old, sightings=sightings, unmerged=unmerged)


def _in_dispute(one: Memory, other: Memory) -> bool:
    return one.id in other.facts.disputed_by or other.id in one.facts.disputed_by


def _settle(library: Library, memory: Memory, neighbour: _Neighbour) -> None:
    """Source time decides which is the newer, so an old session read late replaces nothing."""
    other, restated, overruled = neighbour
    if restated:
        # The user's own wording makes a learned one needless. Two of their own both stay.
        if memory.verified and other.trust is Trust.GENERATED:
            library.mark(other, lifecycle="forgotten", replaced_by=memory.id)
        return
    older, newer = sorted((other, memory), key=lambda each: each.last_stated_at)
    if older.id in newer.facts.disputed_by:
        library.mark(newer, disputed_by=tuple(set(newer.facts.disputed_by) - {older.id}))
    if overruled and older.trust is Trust.GENERATED and newer.trust >= Trust.GENERATED:
        library.mark(older, lifecycle="forgotten", replaced_by=newer.id)
    else:
        disputes = dict.fromkeys((*older.facts.disputed_by, newer.id))
        library.mark(older, disputed_by=tuple(disputes)[-_MAX_DISPUTES:])
