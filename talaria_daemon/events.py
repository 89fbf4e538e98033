"""What Talaria does on each of an agent's events. The answer comes first; writing waits."""

import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from shomei_engine.errors import InvalidInput, SecretRefused, Unavailable
from shomei_engine.receipts.traces import Trace
from talaria_daemon.agents.typed import typed_text
from talaria_daemon.capture.messages import own_words, split_remember
from talaria_daemon.formats.rows import Row
from talaria_daemon.memories.code import anchored
from talaria_daemon.memories.memory import Facts, Sighting, Trust
from talaria_daemon.memories.screening import without_private
from talaria_daemon.memories.updates import absorb
from talaria_daemon.memories.upkeep import note_merges
from talaria_daemon.recall.injection import fence, size
from talaria_daemon.recall.selection import Selection, select_for_prompt, select_opening
from talaria_daemon.recall.sessions import Session
from talaria_daemon.service import Core
from talaria_daemon.workspaces.registry import GLOBAL, Place

TRACES = "hooks"
_PAUSED = "Talaria is paused here, so it did not remember that."


class Event(msgspec.Struct, frozen=True):
    """The few fields that we use. All others are dropped at the door."""

    name: str
    session_id: str
    cwd: str
    agent: str = ""
    source: str = "startup"
    prompt: str = ""
    reply: str = ""
    transcript: str = ""
    subagent_id: str = ""
    # An ephemeral or internal session, whose prompts are not the user's own words.
    throwaway: bool = False
    at: float = msgspec.field(default_factory=time.time)

    @property
    def seen(self) -> Sighting:
        return Sighting(self.session_id, self.agent, self.at)

    @property
    def is_user(self) -> bool:
        return not (self.subagent_id or self.throwaway)


class Result(NamedTuple):
    place: Place
    selection: Selection | None = None
    context: str = ""
    # For the user's eyes, not the model's.
    notice: str = ""
    enqueued: bool = False


def handle(core: Core, event: Event) -> Result:
    if event.throwaway and Path(event.cwd).parent in core.capture.watched().values():
        # The agent is merging its own notes. What we gave it would be copied out of purge's reach.
        return Result(core.workspaces.peek(event.cwd))
    place, session = core.workspaces.locate(event.cwd), _follow_session(core, event)
    if place.workspace.paused:
        asked = event.name == "UserPromptSubmit" and split_remember(event.prompt.lstrip())[0]
        return Result(place, notice=_PAUSED if asked else "")
    if event.name == "SessionStart":
        return _start_session(core, place, session, event)
    if event.name == "UserPromptSubmit":
        return _answer_prompt(core, place, session, event)
    return _end_turn(core, place, session, event)


def _follow_session(core: Core, event: Event) -> Session:
    """Keep track of what the agent's context holds, which changes during a pause too."""
    session = core.sessions.get(event.session_id, event.subagent_id)
    session.agent = event.agent
    if event.name == "SessionStart":
        if event.source == "resume":
            core.sessions.resume(event.session_id)
        session.start(event.source)
    elif event.name == "PreCompact":
        session.compact()
    if event.name in ("Stop", "PreCompact") and event.is_user:
        core.worker.soon(lambda: core.sessions.store(event.session_id))
    return session


def _start_session(core: Core, place: Place, session: Session, event: Event) -> Result:
    selection = select_opening(core.library, place, session)
    context = fence([text for _, text in selection.entries])
    core.worker.soon(lambda: _record_injection(core, event, selection, context))
    core.worker.occasionally(f"prepare {place.id}", lambda: _prepare(core, place))
    core.catch_up_soon()
    return Result(place, selection, context)


def _prepare(core: Core, place: Place) -> None:
    """Load the index while the user is still typing their first prompt."""
    core.vault.search.warm((place.id, GLOBAL))
    note_merges(core.library, place)


def _answer_prompt(core: Core, place: Place, session: Session, event: Event) -> Result:
    is_user = event.is_user
    prompt, notice, handoff = without_private(event.prompt), "", None
    typed = typed_text(prompt)
    requested, rest = split_remember(typed)
    if requested is not None and is_user and event.transcript:
        notice = _remember(core, place, session, event, requested)
        if rest.strip() and requested.endswith(":"):  # What it introduces was meant to be kept.
            notice += " `remember:` stops at the first blank line, so the rest was left out."
    elif (fault := core.library.screen.fault) and is_user and not session.warned:
        notice, session.warned = f"Talaria can recall, but not learn. {fault}", True
    selection = select_for_prompt(core.library, place, session, typed or prompt)
    if is_user:
        handoff = core.capture.handoffs.for_prompt(
            place, event.session_id, typed, not session.prompts
        )
    context = fence(
        [text for _, text in selection.entries] + ([handoff.rendered()] if handoff else [])
    )
    branch = place.branch
    session.prompted(typed)
    session.answering_in = place.id if is_user else ""
    learns = is_user and core.settings.capture

    def write() -> None:
        _record_injection(core, event, selection, context, handoff=bool(handoff))
        if selection.memories and is_user:
            core.library.catalog.count_use(selection.memories)
        if learns:
            core.capture.hear_prompt(place, branch, event.prompt, event.seen)

    core.worker.soon(write)
    return Result(place, selection, context, notice, learns and bool(typed))


def _remember(core: Core, place: Place, session: Session, event: Event, text: str) -> str:
    library = core.library
    facts = anchored(Facts(via="remember", sightings=(event.seen,)), text, place)
    try:
        draft = library.draft(place.id, Row(text, created_at=event.at), Trust.VERIFIED, facts)
        origin = core.vault.origins.of_text(place.id, own_words(library.screen, event.prompt))
        outcome = absorb(library, draft, [origin])
    except SecretRefused:
        return "Talaria did not remember that: it seems to hold a secret."
    except (InvalidInput, Unavailable) as error:
        return f"Talaria did not remember that. {error}"
    assert outcome  # What the user vouches for is always stored.
    memory = outcome.memory
    session.has[memory.record.id] = memory.id
    verb = "remembered" if outcome.new else "already remembers"
    return f"Talaria {verb}: {memory.title} (undo with `talaria forget {memory.id[:8]}`)"


def _end_turn(core: Core, place: Place, session: Session, event: Event) -> Result:
    if event.name != "PreCompact":
        session.answering_in = ""
    if event.reply:
        session.replied(without_private(event.reply))
    if not (event.is_user and core.settings.capture):
        return Result(place)
    branch = place.branch

    def write() -> None:
        core.capture.hear_reply(place, branch, event.reply, event.seen)
        core.capture.queue_transcript(Path(event.transcript))

    core.worker.soon(write)
    if not event.transcript:  # The contract does not ask for one, so look for what has grown.
        core.catch_up_soon()
    return Result(place, enqueued=True)


def _record_injection(
    core: Core, event: Event, selection: Selection, context: str, *, handoff: bool = False
) -> None:
    """Sign its trace, and note what the agent may now repeat."""
    if event.is_user and core.settings.capture:
        core.capture.discretion.handed(event.session_id, [m.id for m, _ in selection.entries])
    labels: dict[str, str | int] = {
        "event": event.name,
        "agent": event.agent,
        "bytes": size(context),
    }
    labels |= {"unconsidered": selection.unconsidered, "handoff": int(handoff)}
    trace, traces = Trace(event.at, selection.served, selection.omitted, labels), core.vault.traces
    receipt = traces.sign(trace, selection.place.id, event.prompt)
    traces.keep(TRACES, selection.place.id, msgspec.structs.replace(trace, trace_receipt=receipt))
