"""Background work: small chores held in memory, and the engine's durable jobs."""

import itertools
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from shomei_engine.engine import Engine
from shomei_engine.errors import Unavailable
from shomei_engine.jobs import Job, Lane
from shomei_engine.record import Purpose
from shomei_engine.vault import Vault
from talaria_daemon.runtime import release_memory

log = logging.getLogger(__name__)

# Interactive work goes first four times in five, so that neither lane can starve the other.
_TURNS = (*[(Lane.INTERACTIVE, Lane.BULK)] * 4, (Lane.BULK, Lane.INTERACTIVE))
_ATTEMPTS = 3
_FLUSH_SECONDS = 5.0
_FIRST_RETRY_SECONDS = 2.0
# Minutes of hooks at full speed. Past it new ones are dropped, and transcripts make up for it.
_MAX_CHORES = 5000
# The longest that one step of background work waits, so that constant prompts cannot stop it.
_YIELD_SECONDS = 0.05
# Hooks come in bursts, and the last one's reply is still on its way out. An idle worker waits for
# a gap of this length, but for no longer than the second figure.
_LULL_SECONDS, _LONGEST_BURST_SECONDS = 0.04, 2.0
# Releasing memory takes a few milliseconds, so it is done only this often.
_RELEASE_SECONDS = 0.25


class Foreground:
    """Lets background threads stand aside while a hook is answered, as they share the GIL."""

    def __init__(self) -> None:
        self._busy, self._ended = 0, 0.0
        self._changed = threading.Condition()

    @contextmanager
    def busy(self) -> Iterator[None]:
        with self._changed:
            self._busy += 1
        try:
            yield
        finally:
            with self._changed:
                self._busy, self._ended = self._busy - 1, time.monotonic()
                self._changed.notify_all()

    def pause(self, seconds: float = _YIELD_SECONDS) -> None:
        if self._busy:
            with self._changed:
                self._changed.wait_for(lambda: not self._busy, seconds)

    def wait_for_lull(self) -> None:
        deadline = time.monotonic() + _LONGEST_BURST_SECONDS
        while (now := time.monotonic()) < deadline:
            left = _LULL_SECONDS - (0 if self._busy else now - self._ended)
            if left <= 0:
                return
            time.sleep(left)


class Handler(NamedTuple):
    """`run` finishes the jobs itself, with their results. One that it leaves is run again."""

    run: Callable[[Vault, Sequence[Job]], None]
    batch: int = 1


class Worker:
    def __init__(self, engine: Engine, foreground: Foreground) -> None:
        self.handlers: dict[str, Handler] = {}
        self.stopping = threading.Event()
        self._engine, self._foreground = engine, foreground
        self._chores: deque[Callable[[], None]] = deque()
        self._waiting: set[str] = set()
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._turns = itertools.cycle(_TURNS)
        self._released_at = 0.0

    @property
    def pending(self) -> int:
        """Chores first: one that queues a job does so before it stops being counted."""
        return len(self._chores) + self._engine.jobs.backlog(self.handlers).jobs

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Chores are finished first. Jobs are durable, and wait for the next start."""
        self.stopping.set()
        self.wake()
        self._thread.join()

    def wake(self) -> None:
        self._wake.set()

    def soon(self, chore: Callable[[], None]) -> None:
        if len(self._chores) < _MAX_CHORES:
            self._chores.append(chore)
        self.wake()

    def flush(self) -> None:
        """Wait briefly for the chores that are queued now."""
        done = threading.Event()
        self.soon(done.set)
        done.wait(_FLUSH_SECONDS)

    def wait_for(self, kind: str) -> None:
        """Wait briefly for the jobs of one kind."""
        deadline = time.monotonic() + _FLUSH_SECONDS
        while self._engine.jobs.backlog([kind]).jobs and time.monotonic() < deadline:
            time.sleep(0.01)

    def occasionally(self, name: str, chore: Callable[[], None]) -> None:
        """Like `soon`, but once only for a burst of requests under the same name."""

        def run() -> None:
            self._waiting.discard(name)
            chore()

        if name not in self._waiting and len(self._chores) < _MAX_CHORES:
            self._waiting.add(name)
            self.soon(run)

    def _run(self) -> None:
        while True:
            self._wake.clear()
            stopping = self.stopping.is_set()
            self._do_chores()
            if stopping:
                return
            try:
                if not self._do_jobs():
                    self._rest()
            except Exception:  # Were this thread to end, nothing would be learned or indexed.
                log.exception("the queue is unusable")
                self.stopping.wait(_FIRST_RETRY_SECONDS)

    def _rest(self) -> None:
        if time.monotonic() - self._released_at > _RELEASE_SECONDS:
            release_memory()
            self._released_at = time.monotonic()
        self._wake.wait(self._engine.jobs.seconds_until_due(self.handlers))
        self._foreground.wait_for_lull()

    def _do_chores(self) -> None:
        for _ in range(len(self._chores)):
            self._foreground.pause()
            try:
                self._chores[0]()
            except Exception:
                log.exception("a chore failed")
            self._chores.popleft()

    def _do_jobs(self) -> bool:
        self._engine.journal.catch_up()
        for lane in next(self._turns):
            for kind, handler in self.handlers.items():
                if jobs := self._engine.jobs.due(kind, lane, handler.batch):
                    others = {k: h for k, h in self.handlers.items() if k != kind}
                    self.handlers = others | {kind: handler}  # To the back: kinds take turns.
                    self._handle(kind, handler, jobs)
                    return True
        return False

    def _handle(self, kind: str, handler: Handler, jobs: Sequence[Job]) -> None:
        queue, vault = self._engine.jobs, self._engine.vault_by_id(jobs[0].tenant_id)
        if vault is None:
            queue.finish(jobs)
            return
        self._foreground.pause()
        try:
            handler.run(vault, jobs)
        except Exception as error:
            log.exception("%d %s jobs failed", len(jobs), kind)
            attempts = jobs[0].attempts
            if isinstance(error, Unavailable) or attempts + 1 < _ATTEMPTS:
                queue.postpone(jobs, _FIRST_RETRY_SECONDS * 2 ** min(attempts, 16))
            elif len(jobs) > 1:
                for job in jobs:  # One bad job must not cost the rest of its batch.
                    self._handle(kind, handler, [job])
            else:
                self._give_up(vault, jobs[0])

    def _give_up(self, vault: Vault, job: Job) -> None:
        with vault.transaction():
            record = vault.records.get(job.record_id or "", Purpose.GOVERN)
            if record and record.indexing == "pending":
                vault.records.mark_indexing([record.seq], "failed")
            self._engine.jobs.finish([job])
