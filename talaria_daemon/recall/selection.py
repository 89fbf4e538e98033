"""Chooses what a session starts with and what a prompt recalls, and accounts for the rest."""

from dataclasses import dataclass, field

from shomei_engine.receipts.traces import Candidate
from talaria_daemon.memories.code import missing_files
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Memory, Trust
from talaria_daemon.memories.review import disputers, faded
from talaria_daemon.recall import injection
from talaria_daemon.recall.injection import MAX_OPENING, MAX_RECALLED, size
from talaria_daemon.recall.sessions import Session
from talaria_daemon.sharing import promotion
from talaria_daemon.workspaces.registry import GLOBAL, Place

# More than can be served, so that one which is ranked down or too long has a stand-in.
_OPENING_CANDIDATES = 2 * MAX_OPENING
_PROMPT_CANDIDATES = 8
# A shorter memory that does not fit was only crowded out, and another prompt can bring it whole.
_LONG_BYTES = injection.RECALL_BYTES - injection.FENCE_BYTES


@dataclass
class Selection:
    place: Place
    session: Session
    min_trust: Trust
    room: int
    slots: int
    memories: list[Memory] = field(default_factory=list)
    entries: list[tuple[Memory, str]] = field(default_factory=list)
    served: list[Candidate] = field(default_factory=list)
    omitted: list[Candidate] = field(default_factory=list)
    # Verified memories that were too far down the order to be looked at.
    unconsidered: int = 0

    def omit(self, memory: Memory, reason: str, score: float | None = None) -> None:
        self.omitted.append(Candidate(memory.record.public_id, reason, score))

    def take(
        self, memory: Memory, reason: str, cautions: list[str], score: float | None = None
    ) -> None:
        if self.is_instructed(memory):
            return self.omit(memory, "in_instructions_file", score)
        if memory.record.id in self.session.has:
            # It keeps its place, or each repeat would dig deeper for something new.
            self.slots -= 1
            return self.omit(memory, "already_in_session", score)
        if self.slots <= 0:
            return self.omit(memory, "over_count", score)
        text = injection.whole(memory, cautions)
        if size(text) <= self.room:
            self.memories.append(memory)
        elif (
            size(text) > _LONG_BYTES
            and size(offered := injection.offer(memory, cautions)) <= self.room
        ):
            text, reason = offered, "offered_by_title"
        else:
            return self.omit(memory, "over_budget", score)
        self.room, self.slots = self.room - size(text), self.slots - 1
        self.entries.append((memory, text))
        self.served.append(Candidate(memory.record.public_id, reason, score))
        self.session.has[memory.record.id] = memory.id
        return None

    def withdraw(self) -> None:
        """It never reached the agent, so the session may still be given all of it."""
        for memory, _ in self.entries:
            self.session.has.pop(memory.record.id, None)

    def is_instructed(self, memory: Memory) -> bool:
        """Looked up each time: the lines may be gone, or in a file for another agent."""
        if not memory.facts.promoted_to:
            return False
        item = promotion.entry(memory.row.title, memory.content)
        return promotion.is_read_by(self.session.agent, self.place.root, item)

    def has_considered(self, memory: Memory) -> bool:
        return any(c.id == memory.record.public_id for c in (*self.served, *self.omitted))


def select_opening(library: Library, place: Place, session: Session) -> Selection:
    room = injection.MAX_BYTES - injection.FENCE_BYTES
    selection = Selection(place, session, Trust.VERIFIED, room, MAX_OPENING)
    candidates, total = library.catalog.opening(place.id, _OPENING_CANDIDATES)
    pins = [memory for memory in candidates if memory.facts.pinned]
    held = sum(size(injection.whole(m)) for m in candidates if m.record.id in session.has)
    # Room was promised to the pins and not to their cautions, which get only what is spare.
    spare = room - sum(size(injection.whole(pin)) for pin in pins)
    for memory in pins:
        notes = cautions(library, memory, place)
        cost = size(injection.whole(memory, notes)) - size(injection.whole(memory))
        if cost > spare:
            notes, cost = [], 0
        spare -= cost
        selection.take(memory, "pinned", notes)
    selection.room -= held  # Or each resume would bring another full load.
    for memory in sorted(candidates[len(pins) :], key=lambda m: bool(missing_files(m, place))):
        reason = "open_failure" if memory.facts.is_open_failure else "recent_or_used"
        _take_after_newer(library, selection, memory, reason)
    selection.unconsidered = max(total - len(selection.served) - len(selection.omitted), 0)
    return selection


def select_for_prompt(library: Library, place: Place, session: Session, prompt: str) -> Selection:
    from shomei_engine.retrieval.index import PROMPT_DEPTH  # Needs numpy.

    room = injection.RECALL_BYTES - injection.FENCE_BYTES
    selection = Selection(place, session, Trust.GENERATED, room, MAX_RECALLED)
    matches = library.vault.search.find(
        (place.id, GLOBAL),
        prompt,
        _PROMPT_CANDIDATES,
        context=session.previous_turn,
        depth=PROMPT_DEPTH,
        min_tier=Trust.GENERATED,
    )
    found = [(Memory.of(match.record), match) for match in matches]
    found.sort(key=lambda pair: pair[1].relevant and ranked_down(pair[0], place))
    for memory, match in found:
        score = round(match.score, 3)
        if selection.has_considered(memory):
            continue
        if selection.is_instructed(memory):
            selection.omit(memory, "in_instructions_file", score)
        elif memory.facts.proposal_for:  # Served first as the newer, it would overrule the user.
            selection.omit(memory, "proposal_awaiting_review", score)
        elif match.relevant:
            _take_after_newer(library, selection, memory, "relevant", score)
        else:
            selection.omit(memory, "below_relevance_floor", score)
    # An agent reads all three. If two disagree and nothing linked them, the newer should lead.
    selection.entries.sort(key=lambda pair: -pair[0].last_stated_at)
    return selection


def ranked_down(memory: Memory, place: Place | None) -> bool:
    return faded(memory) or bool(memory.facts.report or (place and missing_files(memory, place)))


def cautions(library: Library, memory: Memory, place: Place) -> list[str]:
    facts, notes = memory.facts, []
    if newer := disputers(library, memory):
        notes.append(
            f"disputed: a newer note of {injection.day(newer[0].last_stated_at)} may replace it"
        )
    if missing := missing_files(memory, place):
        notes.append(f"possibly stale: {', '.join(missing[:3])} no longer exists")
    if facts.unmerged and facts.branch != place.branch:
        notes.append(f"learned on the unmerged branch {facts.branch}")
    if facts.report:
        notes.append("reported as wrong and not yet reviewed")
    return notes


def _take_after_newer(
    library: Library, selection: Selection, memory: Memory, reason: str, score: float | None = None
) -> None:
    """A disputed memory never comes without its rival before it, where that may be served."""
    if selection.has_considered(memory):
        return
    if selection.slots <= 0 and memory.record.id not in selection.session.has:
        selection.omit(memory, "over_count", score)
        return
    for newer in disputers(library, memory)[:1]:
        servable = newer.trust >= selection.min_trust and not selection.is_instructed(newer)
        if servable and not selection.has_considered(newer):
            selection.take(newer, "newer_of_a_pair", cautions(library, newer, selection.place))
    selection.take(memory, reason, cautions(library, memory, selection.place), score)
