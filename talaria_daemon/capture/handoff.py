"""One small note for each branch, which answers "where was I?" in the next session there."""

import re
import textwrap
import time
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from shomei_engine.notes import Notes
from shomei_engine.vault import Vault
from talaria_daemon.capture.discretion import Discretion
from talaria_daemon.capture.messages import Message, split_remember
from talaria_daemon.memories.memory import Sighting
from talaria_daemon.recall.injection import day, entry
from talaria_daemon.workspaces.registry import Place

# After two weeks a branch has been merged or abandoned, or has moved on without us.
LIFETIME = 14 * 86400
_KEPT = 50
_PART_CHARACTERS = 400
# Shorter than this, a text may be a mere nod such as "yes, do it" or "You're welcome!".
_FEW_WORDS = 4
_NOD = re.compile(
    r"^\S*$|\b(?:yes|yeah|yep|no|ok|okay|sure|thanks?|good|great|go|it|that|again|hi|hello|lgtm)\b",
    re.IGNORECASE,
)
# Longer than this, a prompt that asks to continue also says with what.
_CONTINUE_WORDS = 6
_CONTINUE = re.compile(
    r"^\W{0,4}(?:(?:ok|okay|so|hi|hey|please|let'?s|can (?:you|we))\W{1,3}){0,3}"
    r"(?:continue|resume|carry on|keep going|go on|pick (?:it |this )?(?:back )?up)"
    r"(?:\W{0,4}$|\W{1,3}(?:please|with|on|the (?:work|task)|work|from|where|what|our|yesterday))"
    r"|\bwhere (?:was i|were we|did (?:i|we) (?:leave|stop|get))|\b(?:i|we|you) left off"
    r"|\bwhat (?:was i|were we) (?:doing|working on)|\bcatch me up",
    re.IGNORECASE,
)
_PENDING = re.compile(
    r"\b(?:next\b|remain(?:s|ing)\b|still (?:need|to|fail|open|missing|ha)|not yet|to ?do\b|pending"
    r"|left to|follow-up|outstanding|blocked|haven't|have not)",
    re.IGNORECASE,
)
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) +")
_HEADING = re.compile(r"^#|^\*\*.{1,80}\*\*$|:\*{0,2}$")
_LIST_ITEM = re.compile(r"(?:[-*•]|\d{1,2}[.)]) ")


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


def asks_to_continue(prompt: str) -> bool:
    return bool(_CONTINUE.search(prompt[:_PART_CHARACTERS]))


class Handoffs:
    def __init__(self, vault: Vault, discretion: Discretion) -> None:
        self._vault, self._discretion = vault, discretion
        self._notes = Notes(vault.tenant, "handoff", Handoff)

    def get(self, workspace_id: str, branch: str) -> Handoff | None:
        return self._notes.get(f"{workspace_id} {branch}")

    def all(self, workspace_id: str) -> list[Handoff]:
        return sorted(self._notes.all(workspace_id), key=lambda note: -note.seen.at)

    def clear(self, workspace_id: str, branch: str) -> None:
        self._notes.delete(f"{workspace_id} {branch}")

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
        name, expiry = f"{workspace_id} {note.branch}", note.seen.at + LIFETIME
        self._notes.put(name, note, subject=workspace_id, origins=note.origins, expires_at=expiry)
        self._notes.keep_newest(workspace_id, _KEPT)


def _after_message(
    note: Handoff | None, message: Message, branch: str, origin: str
) -> Handoff | None:
    """A session's first request is its goal, unless it asks to go on with the last one's."""
    text = split_remember(message.text)[1]
    request = _short(text) if _is_request(text) else ""
    if note is None or not (note.seen.session == message.seen.session or asks_to_continue(text)):
        return Handoff(branch, message.seen, request, origins=(origin,)) if request else note
    if not request or request == note.goal:
        return replace(note, seen=message.seen)
    return replace(note, seen=message.seen, unanswered=request, origins=(*note.origins, origin))


def _is_request(text: str) -> bool:
    words = len(text.split())
    if asks_to_continue(text):
        return words > _CONTINUE_WORDS
    return words >= _FEW_WORDS or not _NOD.search(text)


def _after_answer(note: Handoff, reply: str, seen: Sighting) -> Handoff:
    note = replace(note, seen=seen, unanswered="")
    if note.conclusion and len(reply.split()) < _FEW_WORDS:
        return note
    done, remaining = _done_and_remaining(reply)
    return replace(note, conclusion=done or note.conclusion, remaining=remaining)


def _done_and_remaining(reply: str) -> tuple[str, str]:
    done: list[str] = []
    remaining: list[str] = []
    # The items under a heading such as "Next steps:" belong with it.
    under_heading = False
    for line in filter(None, map(str.strip, reply.splitlines())):
        if under_heading and _LIST_ITEM.match(line):
            remaining.append(line)
            continue
        for sentence in _SENTENCE_BREAK.split(line):
            (remaining if _PENDING.search(sentence) else done).append(sentence)
        under_heading = bool(_PENDING.search(sentence) and _HEADING.search(line))
    return _short(" ".join(done)), _short(" ".join(remaining))


def _short(text: str) -> str:
    text = " ".join(text[: _PART_CHARACTERS * 4].split())
    return text if len(text) <= _PART_CHARACTERS else textwrap.wrap(text, _PART_CHARACTERS)[0] + "…"
