"""Puts the product together: the engine, the domain on top of it, and the background workers."""

import gc
import logging
import math
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from shomei_engine.engine import Engine
from shomei_engine.errors import Unavailable
from shomei_engine.indexing import INDEX, index_records, reindex_outdated
from shomei_engine.notes import discard_expired_notes
from shomei_engine.storage.files import faults_of, write_private
from shomei_engine.storage.layout import Layout
from talaria_daemon.capture.claims import CLAIMS, CLAIMS_BATCH, propose_claims
from talaria_daemon.capture.pipeline import MESSAGE, TRANSCRIPT, Capture
from talaria_daemon.capture.remote import BATCH, CURATE, RemoteCurator
from talaria_daemon.home import Home
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.screening import Screen
from talaria_daemon.memories.updates import COMPARE, compare_stored
from talaria_daemon.memories.upkeep import rescan
from talaria_daemon.parts import Part, load_embedder
from talaria_daemon.recall.sessions import Sessions
from talaria_daemon.scanner import Scanner
from talaria_daemon.settings import Settings
from talaria_daemon.sharing.mirrors import Mirrors
from talaria_daemon.worker import Foreground, Handler, Worker
from talaria_daemon.workspaces.registry import Workspaces

log = logging.getLogger(__name__)

LOCAL = "local"
# About a tenth of a second of embedding, and one commit for all of it.
_INDEX_BATCH = 32
PROBE_SECONDS = 10.0
_REOPEN_SECONDS = 2.0
_HEAD_START_SECONDS = 0.05
# Room for the log and a few transactions, so that an erasure can always still be recorded.
_MIN_FREE_BYTES = 16 << 20


class Core:
    """All that needs an open store."""

    def __init__(self, talaria: Talaria) -> None:
        self.settings, pause = talaria.settings, talaria.foreground.pause
        with ExitStack() as opened:
            self.engine = Engine(
                talaria.layout, self.settings.key_custody, talaria.model.get_or_none
            )
            opened.callback(self.engine.close)
            jobs = self.engine.jobs
            self.vault = self.engine.vault(LOCAL, revive=True)
            self.workspaces, self.sessions = Workspaces(self.vault), Sessions(self.vault.tenant)
            self.library = Library(
                self.vault, Screen(talaria.scanner, self.vault.tenant), self.workspaces
            )
            self.curator = RemoteCurator(self.settings.curator, self.library, self.workspaces, jobs)
            self.capture = Capture(self.library, self.workspaces, jobs, self.curator, pause)

            self.worker = Worker(self.engine, talaria.foreground)
            self.worker.handlers[INDEX] = Handler(
                partial(index_records, jobs, pause=pause), _INDEX_BATCH
            )
            self.worker.handlers[COMPARE] = Handler(partial(compare_stored, self.library, jobs))
            self.worker.handlers[MESSAGE] = Handler(self.capture.run_messages)
            self.worker.handlers[TRANSCRIPT] = Handler(self.capture.run_transcript)
            # A call to a model can take minutes, so those jobs have a thread of their own.
            self.slow_worker = Worker(self.engine, talaria.foreground)
            self.slow_worker.handlers[CURATE] = Handler(self.curator.run, BATCH)
            propose = partial(propose_claims, self.curator, self.library.screen, jobs)
            self.slow_worker.handlers[CLAIMS] = Handler(propose, CLAIMS_BATCH)
            jobs.on_arrival = self._wake_workers
            self.mirrors = Mirrors(self.engine, self.library, self.workspaces, talaria.foreground)
            opened.callback(self.mirrors.close)
            for worker in (self.worker, self.slow_worker):
                worker.start()
                opened.callback(worker.stop)
            opened.callback(self.curator.stop.set)
            self.close = opened.pop_all().close

    @property
    def pending_jobs(self) -> int:
        # Work moves from one queue to the next, so it is counted from the far end as well.
        before = self.worker.pending
        return max(before + self.mirrors.pending + self.slow_worker.pending, self.worker.pending)

    def catch_up_soon(self) -> None:
        self.mirrors.catch_up_soon()
        self.worker.occasionally("expire", lambda: discard_expired_notes(self.engine.store))
        if self.settings.capture:
            self.worker.occasionally("catch up", self.capture.catch_up)

    def _wake_workers(self) -> None:
        self.worker.wake()
        self.slow_worker.wake()


class Talaria:
    """It runs even when the store does not open, so that it can say why and try again."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self.home, self.settings = home, settings
        self.layout = Layout(home.data, home.state)
        self.foreground = Foreground()
        self.model = Part(lambda: load_embedder(settings.model_dir), retry_after=math.inf)
        self.scanner = Part(lambda: Scanner(home.state / "scanner-cache"), retry_after=5.0)
        self.store = Part(self._open, retry_after=_REOPEN_SECONDS)
        # Set by the server: the port that it got, or why it got none.
        self.port = settings.port
        self.port_fault: str | None = None
        self._probed: tuple[float, dict[str, str | None]] = (-math.inf, {})

    @property
    def core(self) -> Core:
        return self.store.get()

    @property
    def engine(self) -> Engine:
        return self.core.engine

    @property
    def library(self) -> Library:
        return self.core.library

    @property
    def worker(self) -> Worker:
        return self.core.worker

    def close(self) -> None:
        if core := self.store.loaded:
            core.close()

    def reopen(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Close the store and open it again. Requests wait while `meanwhile` runs."""
        with self.store.unloaded() as core:
            if core:
                core.close()
            meanwhile()

    def probe(self) -> dict[str, str | None]:
        """Each check's fault, or None. The write test is repeated only every few seconds."""
        core = self.store.get_or_none()
        self.model.get_or_none()
        checks = {"custody": self.store.fault, "scanner": self._probe_scanner()}
        checks["embedder"] = self.model.fault
        at, storage = self._probed
        if core and (
            time.monotonic() - at > PROBE_SECONDS
            or any(storage.values())
            or core.engine.store.db.fault
        ):
            self._probed = at, storage = time.monotonic(), self._probe_storage(core.engine)
        return checks | storage

    @property
    def probe_age(self) -> float:
        return time.monotonic() - self._probed[0]

    def fault(self) -> str | None:
        """Why it is not ready. A missing model is no such reason: keyword search still works."""
        return next((f for name, f in self.probe().items() if f and name != "embedder"), None)

    def _probe_scanner(self) -> str | None:
        try:
            self.scanner.get().find("ready")
        except Unavailable as error:
            return str(error)
        return None

    def _probe_storage(self, engine: Engine) -> dict[str, str | None]:
        faults: dict[str, str | None] = {"db_write": None, "disk": None}
        try:
            engine.journal.catch_up()
            engine.store.db.write("UPDATE store SET probed_at = ?", time.time())
            with faults_of(self.home.data):
                if shutil.disk_usage(self.home.data).free < _MIN_FREE_BYTES:
                    faults["disk"] = (
                        f"The disk that holds {self.home.data} is full. Free some space."
                    )
        except Unavailable as error:
            faults["db_write"] = str(error)
        return faults

    def _open(self) -> Core:
        try:
            core = Core(self)
        except Unavailable:
            raise
        except Exception as error:
            # Damage can show as any error, and only a daemon that stays up can restore a backup.
            log.exception("the store did not open")
            raise Unavailable(
                f"The store in {self.home.data} did not open ({type(error).__name__}), and may be "
                "damaged. Put back a copy of that folder, or move it away and restore a backup."
            ) from error
        core.worker.soon(lambda: self._publish_signer(core.vault.tenant.public_key))
        core.worker.soon(lambda: self._warm_up(core))
        core.catch_up_soon()
        return core

    def _publish_signer(self, key: str) -> None:
        known = self.home.known_signers()
        if key not in known:
            write_private(self.home.signers, "\n".join([*known, key, ""]).encode())

    def _warm_up(self, core: Core) -> None:
        # The hook that started the daemon is about to ask for memories, which need none of this.
        core.worker.stopping.wait(_HEAD_START_SECONDS)
        for step in (
            self.model.get_or_none,
            self.scanner.get_or_none,
            lambda: reindex_outdated(core.engine),
            lambda: core.engine.jobs.hasten(CURATE),
            lambda: rescan(core.library),
            gc.freeze,  # What is loaded by now stays, and need not be walked during a prompt.
        ):
            self.foreground.pause(seconds=1.0)
            if not core.worker.stopping.is_set():
                step()
