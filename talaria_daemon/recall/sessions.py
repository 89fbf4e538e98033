"""What each session has been handed. Only ids are stored, for a resume after a restart."""

import threading
import time
from dataclasses import dataclass, field

from shomei_engine.notes import Notes
from shomei_engine.tenant import Tenant

# Far more than one person has open. Forgetting one costs a repeated memory and nothing else.
_KEPT = 500
# More than run side by side in one project. Any before them died without a word.
_AT_ONCE = 8
# Enough of a turn to tell what "do that" refers to.
_TURN_CHARACTERS = 1000
# As long as Claude Code keeps a session to resume.
_STORED_SECONDS = 30 * 86400


@dataclass
class Session:
    # Memory ids by the id of the revision that the agent's context holds.
    has: dict[str, str] = field(default_factory=dict)
    agent: str = ""
    # The workspace in which it has a prompt to answer, if it has one.
    answering_in: str = ""
    prompts: int = 0
    last_prompt: str = ""
    last_reply: str = ""
    # Emptied for a compaction, and no prompt has come since.
    compacting: bool = False
    # Its user has been told that nothing can be learned.
    warned: bool = False

    @property
    def previous_turn(self) -> str:
        return f"{self.last_prompt}\n{self.last_reply}".strip()

    def start(self, source: str) -> None:
        # Codex follows one compaction with both `resume` and `compact`.
        if source != "resume" and not (source == "compact" and self.compacting):
            self.has = {}
        if source in ("resume", "compact"):
            self.prompts = max(self.prompts, 1)
        else:
            self.prompts, self.last_prompt, self.last_reply = 0, "", ""
        self.compacting = self.compacting and source == "resume"

    def compact(self) -> None:
        self.has, self.compacting = {}, True

    def prompted(self, prompt: str) -> None:
        self.prompts += 1
        self.last_prompt, self.last_reply, self.compacting = prompt[:_TURN_CHARACTERS], "", False

    def replied(self, reply: str) -> None:
        self.last_reply = reply[-_TURN_CHARACTERS:]


class Sessions:
    def __init__(self, tenant: Tenant) -> None:
        self._stored = Notes(tenant, "session has", dict[str, str])
        self._sessions: dict[tuple[str, str], Session] = {}
        self._lock = threading.Lock()

    def get(self, session_id: str, subagent_id: str = "") -> Session:
        key = session_id, subagent_id
        with self._lock:
            session = self._sessions[key] = self._sessions.pop(key, Session())
            if len(self._sessions) > _KEPT:
                del self._sessions[next(iter(self._sessions))]
            return session

    def answering_in(self, workspace_id: str) -> list[str]:
        """The sessions that a tool call from there can have come from, since it names none."""
        with self._lock:
            ids = [id for (id, _), s in self._sessions.items() if s.answering_in == workspace_id]
        return ids[-_AT_ONCE:]

    def store(self, session_id: str) -> None:
        has = dict(self.get(session_id).has)
        if has != (self._stored.get(session_id) or {}):
            self._stored.put(session_id, has, expires_at=time.time() + _STORED_SECONDS)

    def resume(self, session_id: str) -> None:
        session = self.get(session_id)
        if not (session.has or session.compacting):
            session.has = self._stored.get(session_id) or {}
