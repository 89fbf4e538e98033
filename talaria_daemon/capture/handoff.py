"""One small note for each branch, which answers "where was I?" in the next session there."""

import re
import textwrap
import time
from collections.abc import Collection, Iterable

import msgspec
from msgspec.structs import replace

from shomei_engine.notes import Notes
from shomei_engine.record import Purpose
from shomei_engine.vault import Vault
from talaria_daemon.capture.messages import Message, split_remember
from talaria_daemon.memories.memory import Sighting
from talaria_daemon.recall.injection import day, entry
from talaria_daemon.workspaces.registry import Place

# After two weeks a branch has been merged or abandoned, or has moved on without us.
LIFETIME = 14 * 86400
_KEPT = 50
_PART_CHARACTERS = 400
# Shorter than this, a prompt is a nod such as "yes, do it", and no statement of a goal.
_GOAL_WORDS = 4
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
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) +|\n+")


class Handoff(msgspec.Struct, frozen=True):
    branch: str
    seen: Sighting
    goal: str
    conclusion: str = ""
    pending: str = ""
    origins: tuple[str, ...] = ()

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
    def __init__(self, vault: Vault) -> None:
        self._vault, self._notes = vault, Notes(vault.tenant, "handoff", Handoff)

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

    def record(
        self,
        workspace_id: str,
        branch: str,
        turns: Iterable[Message | Answer],
        served: Collection[str],
    ) -> None:
        """`served` are the memories that the agent was handed, and so may have quoted."""
        origins = self._vault.origins
        with self._vault.transaction():
            note = stored = self.get(workspace_id, branch)
            barred = False
            for turn in turns:
                at = turn.seen.at
                if isinstance(turn, Message):
                    origin = origins.of_text(workspace_id, turn.text)
                    # The answer to an erased message would repeat it.
                    barred = origins.erased(workspace_id, [origin], at)
                if barred or at < time.time() - LIFETIME or (note and at < note.seen.at):
                    continue
                if isinstance(turn, Message):
                    note = _after_message(note, turn, branch, origin)
                elif note and note.seen.session == turn.seen.session:
                    note = _after_answer(note, turn)
            if note and note != stored:
                note = replace(note, origins=tuple(dict.fromkeys((*note.origins, *served))))
                live = self._vault.records.stubs_of_families(served, Purpose.HISTORY)
                if {stub.family for stub in live} == set(served):
                    name, expiry = f"{workspace_id} {branch}", note.seen.at + LIFETIME
                    self._notes.put(
                        name, note, subject=workspace_id, origins=note.origins, expires_at=expiry
                    )
                    self._notes.keep_newest(workspace_id, _KEPT)


def _after_message(
    note: Handoff | None, message: Message, branch: str, origin: str
) -> Handoff | None:
    request = split_remember(message.text)[1]
    states_goal = len(request.split()) >= _GOAL_WORDS and not asks_to_continue(request)
    if states_goal and (note is None or note.seen.session != message.seen.session):
        return Handoff(branch, message.seen, _short(request), origins=(origin,))
    if note is None or not (note.seen.session == message.seen.session or asks_to_continue(request)):
        return note
    unanswered = states_goal and _short(request) != note.goal
    pending = f"No answer yet to: {_short(request)}" if unanswered else note.pending
    return replace(note, seen=message.seen, pending=pending, origins=(*note.origins, origin))


def _after_answer(note: Handoff, answer: Answer) -> Handoff:
    if note.conclusion and len(answer.text.split()) < _GOAL_WORDS:
        return note  # "You're welcome!" concludes nothing.
    sentences = [part.strip() for part in _SENTENCE_BREAK.split(answer.text) if part.strip()]
    pending: list[str] = []
    done: list[str] = []
    listing = False
    for sentence in sentences:
        # The items under a heading such as "Next steps:" belong with it.
        listing = listing and (
            sentence[0] in "-*•" or sentence[0].isdigit() or pending[-1][0].isdigit()
        )
        is_pending = listing or bool(_PENDING.search(sentence))
        listing = listing or (
            is_pending and (sentence.rstrip("*").endswith(":") or sentence[0] == "#")
        )
        (pending if is_pending else done).append(sentence)
    conclusion = _short(" ".join(done)) or note.conclusion
    return replace(note, seen=answer.seen, conclusion=conclusion, pending=_short(" ".join(pending)))


def _short(text: str) -> str:
    text = " ".join(text[: _PART_CHARACTERS * 4].split())
    return text if len(text) <= _PART_CHARACTERS else textwrap.wrap(text, _PART_CHARACTERS)[0] + "…"
