"""One small note for each branch, which answers "where was I?" in the next session there."""

import time
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from shomei_engine.notes import Notes
from shomei_engine.vault import Vault
from talaria_daemon.capture.discretion import Discretion
from talaria_daemon.capture.gist import (
    FEW_WORDS,
    asks_to_continue,
    done_and_remaining,
    is_request,
    shortened,
)
from talaria_daemon.capture.messages import Message, split_remember
from talaria_daemon.memories.memory import Sighting
from talaria_daemon.recall.injection import day, entry
from talaria_daemon.workspaces.registry import Place

# After two weeks a branch has been merged or abandoned, or has moved on without us.
LIFETIME = 14 * 86400
_KEPT = 50


class Handoff(msgspec.Struct, frozen=True):
    branch: str
    seen: Sighting
    goal: str
    conclusion: str = ""
    remaining: str = ""
    # The latest request, until the agent replies.
    unanswered: str = ""
    origins: tuple[str, ...] = ()

    @property
    def pending(self) -> str:
        return f"No answer yet to: {self.unanswered}" if self.unanswered else self.remaining

    def rendered(self) -> str:
        parts = {"Goal": self.goal, "Last conclusion": self.conclusion, "Pending": self.pending}
        text = "\n".join(f"{name}: {part}" for name, part in parts.items() if part)
        note = "where the last session on this branch stopped"
        return entry(
            "handoff",
            text,
            trust="unconfirmed",
            branch=self.branch,
            date=day(self.seen.at),
            note=note,
        )


class Answer(msgspec.Struct, frozen=True):
    """An agent's reply, already redacted."""

    text: str
    seen: Sighting


class Handoffs:
    def __init__(self, vault: Vault, discretion: Discretion) -> None:
        self._vault, self._discretion = vault, discretion
        self._notes = Notes(vault.tenant, "handoff", Handoff)

    def get(self, workspace_id: str, branch: str) -> Handoff | None:
        return self._notes.get(_name(workspace_id, branch))

    def all(self, workspace_id: str) -> list[Handoff]:
        return sorted(self._notes.all(workspace_id), key=lambda note: -note.seen.at)

    def clear(self, workspace_id: str, branch: str) -> None:
        self._notes.delete(_name(workspace_id, branch))

    def for_prompt(self, place: Place, session_id: str, prompt: str, first: bool) -> Handoff | None:
        asked = asks_to_continue(prompt)
        if not (first or asked):
            return None
        branch = place.branch
        if place.is_default(branch) and not asked:
            return None
        note = self.get(place.id, branch)
        return note if note and note.seen.session != session_id else None

    def record(self, workspace_id: str, branch: str, turns: Sequence[Message | Answer]) -> None:
        """Take in turns of one session. Those that a note has already got past change nothing."""
        turns = [turn for turn in turns if turn.seen.at > time.time() - LIFETIME]
        if not turns:
            return
        session = turns[0].seen.session
        with self._vault.transaction():
            if self._discretion.was_purged(workspace_id, session):
                return
            note = stored = self.get(workspace_id, branch)
            own = next((n for n in self.all(workspace_id) if n.seen.session == session), None)
            # A note from the future, left by a wrong clock, must not outrank all that follows.
            times = (n.seen.at for n in (stored, own) if n and n.seen.at <= time.time())
            since = max(times, default=0.0)
            turns = [turn for turn in turns if turn.seen.at >= since]
            if own and own.branch != branch and turns and isinstance(turns[0], Answer):
                # The agent changed branch as it worked, so the request belongs with this one.
                note = Handoff(branch, own.seen, own.unanswered or own.goal, origins=own.origins)
            note = self._after(note, workspace_id, branch, turns)
            if note and note != stored:
                self._store(workspace_id, note)

    def _after(
        self,
        note: Handoff | None,
        workspace_id: str,
        branch: str,
        turns: Sequence[Message | Answer],
    ) -> Handoff | None:
        origins = self._vault.origins
        quotable = bool(turns) and self._discretion.may_quote(workspace_id, turns[0].seen.session)
        for turn in turns:
            if isinstance(turn, Message):
                origin = origins.of_text(workspace_id, turn.text)
                if origins.erased(workspace_id, [origin], turn.seen.at):
                    quotable = False
                else:
                    note = _after_message(note, turn, branch, origin)
            elif note and note.seen.session == turn.seen.session:
                note = _after_answer(note, turn.text if quotable else "", turn.seen)
        return note

    def _store(self, workspace_id: str, note: Handoff) -> None:
        origins = (*note.origins, *self._discretion.origins(workspace_id, note.seen.session))
        note = replace(note, origins=tuple(dict.fromkeys(origins)))
        name, expiry = _name(workspace_id, note.branch), note.seen.at + LIFETIME
        self._notes.put(name, note, subject=workspace_id, origins=note.origins, expires_at=expiry)
        self._notes.keep_newest(workspace_id, _KEPT)


def _name(workspace_id: str, branch: str) -> str:
    return f"{workspace_id} {branch}"


def _after_message(
    note: Handoff | None, message: Message, branch: str, origin: str
) -> Handoff | None:
    """A session's first request is its goal, unless it asks to go on with the last one's."""
    text = split_remember(message.text)[1]
    request = shortened(text) if is_request(text) else ""
    if note is None or not (note.seen.session == message.seen.session or asks_to_continue(text)):
        return Handoff(branch, message.seen, request, origins=(origin,)) if request else note
    if not request or request == note.goal:
        return replace(note, seen=message.seen)
    return replace(note, seen=message.seen, unanswered=request, origins=(*note.origins, origin))


def _after_answer(note: Handoff, reply: str, seen: Sighting) -> Handoff:
    note = replace(note, seen=seen, unanswered="")
    if note.conclusion and len(reply.split()) < FEW_WORDS:
        return note
    done, remaining = done_and_remaining(reply)
    return replace(note, conclusion=done or note.conclusion, remaining=remaining)
