"""Runs the model curator's jobs, within a daily budget that outlasts a restart."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import msgspec

from shomei_engine.errors import Unavailable
from shomei_engine.jobs import Job, Jobs
from shomei_engine.notes import Notes
from shomei_engine.vault import Vault
from talaria_daemon.capture.messages import Message
from talaria_daemon.curator.remote.settings import CuratorSettings
from talaria_daemon.memories.library import Library
from talaria_daemon.workspaces.registry import Place, Workspaces

if TYPE_CHECKING:
    from talaria_daemon.curator.remote.client import Answer


CURATE = "curate"
BATCH = 20
# Below this a message cannot hold a fact, so it is not worth a call.
_FEWEST_WORDS = 4
_SPENDING_SECONDS = 90 * 86400
_ASKED_SECONDS = 30 * 86400
_ASKED_KEPT = 2000
# After a fault the next call waits this long, then twice as long each time, up to five minutes.
_BACKOFF_SECONDS = (2.0, 300.0)
# Our own question. It comes back as a prompt if the curator's program runs the hooks after all.
_OUR_QUESTION = re.compile(r'\[\{"message": \d+, "text": "')
_decode = msgspec.json.Decoder(Message).decode


def today() -> str:
    return time.strftime("%Y-%m-%d")


class RemoteCurator:
    def __init__(
        self, settings: CuratorSettings, library: Library, workspaces: Workspaces, jobs: Jobs
    ) -> None:
        self.settings, self.enabled = settings, settings.backend != "none"
        self.fault: str | None = None
        self.stop = threading.Event()
        self._backoff, self._failed_at = 0.0, 0.0
        self._library, self._workspaces, self._jobs = library, workspaces, jobs
        tenant = library.vault.tenant
        self._spending = Notes(tenant, "curator spending", tuple[str, int])
        self._asked = Notes(tenant, "curator asked", list[str])

    def spending(self) -> dict[str, int]:
        """Tokens by day."""
        return dict(self._spending.all())

    def offer(self, place: Place, message: Message) -> None:
        """Queue a message once, though it is seen both live and in its transcript."""
        if not self.enabled or len(message.text.split()) < _FEWEST_WORDS:
            return
        if _OUR_QUESTION.search(message.text):
            return
        vault, session = self._library.vault, message.seen.session
        origin = vault.origins.of_text(place.id, message.text)
        with vault.transaction():
            asked = self._asked.get(session) or []
            if origin in asked or vault.origins.erased(place.id, [origin], message.seen.at):
                return
            expiry = time.time() + _ASKED_SECONDS
            self._asked.put(
                session, [*asked[-_ASKED_KEPT:], origin], subject=place.id, expires_at=expiry
            )
            payload = msgspec.json.encode(msgspec.structs.replace(message, previous_reply=""))
            self._jobs.put(vault.tenant, CURATE, payload, subject=place.id, origins=[origin])

    def run(self, vault: Vault, jobs: Sequence[Job]) -> None:
        from talaria_daemon.capture.learner import Lesson, learn  # These need numpy.
        from talaria_daemon.curator.remote.memories import propose

        self.back_off()
        messages = [_decode(payload) for job in jobs if (payload := job.payload(vault.tenant))]
        placed = [(self._workspaces.locate(message.cwd), message) for message in messages]
        placed = [(p, m) for p, m in placed if self.enabled and not p.workspace.ignores(m.seen.at)]
        texts = [message.text for _, message in placed]
        for proposal in (
            self.spend(lambda: propose(self.settings, texts, stop=self.stop)) if texts else ()
        ):
            place, message = placed[proposal.message]
            origins = [vault.origins.of_text(place.id, message.text)]
            text, kind, quote = proposal.text, proposal.kind, proposal.quote
            lesson = Lesson(text, kind, "curator", (message.seen,), origins, quote, message.branch)
            learn(self._library, place, lesson)
        self._jobs.finish(jobs)

    def back_off(self) -> None:
        """Wait out a fault. Read jobs only after this, as they may be purged meanwhile."""
        self.stop.wait(max(self._failed_at + self._backoff - time.monotonic(), 0))

    def spend[T](self, call: Callable[[], Answer[T]]) -> T:
        """Make one call to the model. Raises Unavailable when it fails or the budget is used up."""
        from talaria_daemon.curator.remote.client import WastedCall

        try:
            if self.spending().get(today(), 0) >= self.settings.daily_tokens:
                raise Unavailable("Today's token budget is used up. The work waits for tomorrow.")
            answer = call()
        except Unavailable as error:
            self.fault, self._failed_at = str(error), time.monotonic()
            shortest, longest = _BACKOFF_SECONDS
            self._backoff = min(max(2 * self._backoff, shortest), longest)
            if isinstance(error, WastedCall):
                self._charge(error.tokens)
            raise
        self._charge(answer.tokens)
        if self.fault:
            self.fault, self._backoff = None, 0.0
            self._jobs.hasten(CURATE)
        return answer.value

    def _charge(self, tokens: int) -> None:
        with self._library.vault.transaction():
            total = self.spending().get(today(), 0) + tokens
            self._spending.put(
                today(), (today(), total), expires_at=time.time() + _SPENDING_SECONDS
            )
