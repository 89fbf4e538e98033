"""Every mirror that was ever enabled, and the threads that serve them once there is one."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from shomei_engine.engine import Engine
from shomei_engine.errors import Error
from shomei_engine.notes import Notes
from shomei_engine.record import Stub
from shomei_engine.storage.files import faults_of
from talaria_daemon.memories.library import Library
from talaria_daemon.sharing.marks import Marks
from talaria_daemon.sharing.watching import Watch
from talaria_daemon.worker import Foreground, Worker
from talaria_daemon.workspaces.registry import Place, Workspaces

if TYPE_CHECKING:
    from talaria_daemon.sharing.mirror import Mirror

# The hook that started the daemon gets its answer before any folder is read.
_HEAD_START_SECONDS = 0.1


class Setting(msgspec.Struct, frozen=True):
    """A disabled mirror is remembered, so that an erasure still reaches the files it left."""

    workspace_id: str
    root: bytes
    # Relative to the root if it is inside, so that it moves with the checkout.
    folder: bytes
    enabled: bool = True

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(os.path.join(self.root, self.folder)))


class Mirrors:
    def __init__(
        self, engine: Engine, library: Library, workspaces: Workspaces, foreground: Foreground
    ) -> None:
        self._engine, self._library, self._workspaces = engine, library, workspaces
        self._pause, tenant = foreground.pause, library.vault.tenant
        self._notes, self._marks = Notes(tenant, "mirrors", list[Setting]), Marks(tenant)
        self._lock = library.vault.records.db.lock
        # A first pass over a large folder takes seconds, which the other workers cannot spare.
        self._worker = Worker(engine, foreground)
        self._watch: Watch | None = None
        self._mirrors: dict[tuple[str, Path], Mirror] = {}
        self.settings: list[Setting] = self._notes.get("all") or []
        if self.settings:
            self._start()

    def close(self) -> None:
        if self._watch:
            self._worker.stop()
            self._watch.stop()

    @property
    def pending(self) -> int:
        """Looks at the folders, since the watch may not have told of an edit yet."""
        if self._watch and not self._worker.pending:
            self._follow_moves()
            for setting in self.settings:
                mirror = self.mirror(setting)
                if setting.enabled and not mirror.fault and mirror.is_behind(self.place(setting)):
                    self._sync_soon(setting)
                    return 1
        return self._worker.pending if self._watch else 0

    def enabled(self, workspace_id: str) -> Setting | None:
        self._follow_moves()
        return next(
            (s for s in self.settings if s.enabled and s.workspace_id == workspace_id), None
        )

    def enable(self, place: Place, path: Path) -> Setting:
        folder = path.relative_to(place.root) if path.is_relative_to(place.root) else path
        setting = Setting(place.id, os.fsencode(place.root), os.fsencode(folder))
        with self._lock:
            self.disable(place.id)
            others = [s for s in self.settings if (s.workspace_id, s.path) != (place.id, path)]
            self._save([*others, setting])
            if not self._watch:
                self._start()
        return setting

    def disable(self, workspace_id: str) -> None:
        with self._lock:
            self._save(
                [
                    replace(s, enabled=False) if s.workspace_id == workspace_id else s
                    for s in self.settings
                ]
            )

    def sync(self, setting: Setting, *, restore: bool = False) -> None:
        mirror = self.mirror(setting)
        try:
            with faults_of(setting.path):
                mirror.sync(self.place(setting), restore=restore)
            mirror.fault = ""
        except Error as error:
            mirror.fault = str(error)

    def catch_up_soon(self) -> None:
        if self.settings:
            self._worker.occasionally("all", self._catch_up)

    def mirror(self, setting: Setting) -> Mirror:
        from talaria_daemon.sharing.mirror import Mirror  # Brings in the YAML parser.

        key = setting.workspace_id, setting.path
        if key not in self._mirrors:
            parts = self._library, self._engine.jobs, self._marks
            self._mirrors.setdefault(key, Mirror(*parts, *key, self._pause, self._worker.stopping))
        return self._mirrors[key]

    def place(self, setting: Setting) -> Place | None:
        """None if it is disabled, or the project has gone. Another may be at that path by now."""
        if setting not in self.settings or not (setting.enabled and os.path.isdir(setting.root)):
            return None
        place = self._workspaces.locate(os.fsdecode(setting.root))
        return place if place.id == setting.workspace_id else None

    def _start(self) -> None:
        self._library.vault.records.watchers.append(self._changed)
        self._worker.soon(self._stand_aside)
        self._worker.start()
        self._watch = Watch(
            lambda: [s.path for s in self.settings if s.enabled], self.catch_up_soon
        )
        for setting in self.settings:
            self._sync_soon(setting)

    def _stand_aside(self) -> None:
        self._worker.stopping.wait(_HEAD_START_SECONDS)
        self._pause(seconds=1.0)

    def _changed(self, stubs: Sequence[Stub]) -> None:
        for setting in self.settings:
            subject = self._library.vault.tenant.subject_hash(setting.workspace_id)
            own = [stub for stub in stubs if stub.subject_hash == subject]
            if own and self.mirror(setting).changed(own) and setting.enabled:
                self._sync_soon(setting)

    def _sync_soon(self, setting: Setting) -> None:
        self._worker.occasionally(str(setting), partial(self.sync, setting))

    def _catch_up(self) -> None:
        self._follow_moves()
        for setting in self.settings:
            mirror = self.mirror(setting)
            if setting.enabled and (mirror.fault or mirror.is_behind(self.place(setting))):
                self.sync(setting)

    def _follow_moves(self) -> None:
        def moved(setting: Setting) -> Setting:
            workspace = self._workspaces.get(setting.workspace_id)
            if os.path.isdir(setting.root) or not workspace:
                return setting
            # A removed worktree's mirror must not spring up in the main checkout.
            candidate = replace(setting, root=workspace.folder)
            known = any(other.path == candidate.path for other in self.settings if other != setting)
            return candidate if os.path.isdir(candidate.path) and not known else setting

        if any(moved(setting) != setting for setting in self.settings):
            with self._lock:
                self._save([moved(setting) for setting in self.settings])

    def _save(self, settings: list[Setting]) -> None:
        if settings != self.settings:
            self._notes.put("all", settings)
            self.settings = settings
