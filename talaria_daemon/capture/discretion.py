"""Says when an agent's words may be kept. An agent repeats, in any wording, what it was told."""

import time
from collections.abc import Collection

from shomei_engine.notes import Notes
from shomei_engine.record import Purpose
from shomei_engine.vault import Vault
from talaria_daemon.memories.screening import without_private
from talaria_daemon.memories.updates import session_origin

# Far longer than anyone goes on resuming one session.
_KEPT_SECONDS, _KEPT_SESSIONS = 365 * 86400, 5000


class Discretion:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._private = Notes(vault.tenant, "private session", bool)
        self._handed = Notes(vault.tenant, "handed to session", set[str])

    def notice(self, session: str, prompt: str) -> None:
        """Every prompt must come here before the reply to it is kept."""
        if without_private(prompt) != prompt and not self._private.get(session):
            self._private.put(session, True, expires_at=time.time() + _KEPT_SECONDS)

    def handed(self, session: str, memory_ids: Collection[str]) -> None:
        """Every memory that an agent is given must come here. A compaction does not undo it."""
        if memory_ids and not (known := self._ever_served(session)).issuperset(memory_ids):
            with self._vault.transaction():
                expiry = time.time() + _KEPT_SECONDS
                self._handed.put(session, known.union(memory_ids), expires_at=expiry)
                self._handed.keep_newest(None, _KEPT_SESSIONS)

    def was_purged(self, workspace_id: str, session: str) -> bool:
        """Whether something that was said in the session has been purged."""
        origin = session_origin(self._vault, workspace_id, session)
        return self._vault.origins.erased(workspace_id, [origin], time.time())

    def may_quote(self, workspace_id: str, session: str) -> bool:
        """Whether the agent has been told nothing that is private or purged."""
        served = self._ever_served(session)
        live = self._vault.records.stubs_of_families(served, Purpose.HISTORY)
        return {stub.family for stub in live} == served and not (
            self._private.get(session) or self.was_purged(workspace_id, session)
        )

    def origins(self, workspace_id: str, session: str) -> list[str]:
        """What the agent's words must die with: the session's memories, and those it was handed."""
        served = sorted(self._ever_served(session))
        return [session_origin(self._vault, workspace_id, session), *served]

    def _ever_served(self, session: str) -> set[str]:
        return self._handed.get(session) or set()
