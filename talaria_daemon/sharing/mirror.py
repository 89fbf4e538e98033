"""Keeps one folder in step with one workspace's verified memories.

A file is written when its memory changes, and not merely because it is missing or old. That is
what git does to it on another branch, and writing then would block the checkout back.

Files change only under the store's writer lock, so none can be written after its erasure.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from shomei_engine.errors import Conflict, Error
from shomei_engine.jobs import Jobs
from shomei_engine.record import Purpose, Stub, servable
from talaria_daemon.formats.memory_file import file_name
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Memory, Trust, as_uuid
from talaria_daemon.sharing.folder import Folder, Listing
from talaria_daemon.sharing.intake import BATCH, Intake
from talaria_daemon.sharing.marks import Marks
from talaria_daemon.sharing.pairing import Paired, Pairing, gist, shared
from talaria_daemon.workspaces.registry import Place


class Mirror:
    def __init__(
        self,
        library: Library,
        jobs: Jobs,
        marks: Marks,
        workspace_id: str,
        path: Path,
        pause: Callable[[], None],
        stopping: threading.Event,
    ) -> None:
        self.workspace_id, self.folder = workspace_id, Folder(path)
        self._library, self._jobs, self._marks = library, jobs, marks
        self._pause, self._stopping = pause, stopping
        self._pairing = Pairing(library, marks, workspace_id)
        self._writer = library.vault.records.db.lock
        self._syncing = threading.Lock()
        self._path_key = marks.key("folder", os.fsencode(path))[:8]
        # Memories to look at again, or None for all. Those whose file we removed are among them.
        self._changed: set[str] | None = None
        self._removed: set[str] = set()
        self._unwritten: set[str] = set()
        # What the last pass worked from: the files, and whether it could write and take in.
        self._seen: tuple[Listing, tuple[bool, bool]] | None = None
        self.problems: dict[str, str] = {}
        # Why the last pass failed as a whole, if it did.
        self.fault = ""
        # What the latest erasure did here.
        self.erased: list[str] = []
        self.not_erased: list[str] = []

    def is_behind(self, place: Place | None) -> bool:
        try:
            return self._seen != (self.folder.listing(), _abilities(place))
        except OSError:
            return True

    def changed(self, stubs: Sequence[Stub]) -> bool:
        """Called under the writer lock, after a commit. Says whether a pass is needed."""
        if barred := {stub.family for stub in stubs if not servable(stub, Purpose.HISTORY)}:
            self.erase(barred)
        # A file that was refused may be welcome now, as when its memory has been restored.
        families = {s.family for s in stubs if s.tier == Trust.VERIFIED or self.problems}
        if self._changed is not None:
            self._changed |= families
        return bool(families or barred)

    def erase(self, families: Collection[str]) -> None:
        try:
            self.folder.remove_draft()
            self._remove_barred(self._read(self.folder.listing()), families, edited_too=True)
        except OSError, Error:
            self.not_erased.append(".")

    def sync(self, place: Place | None, *, restore: bool = False) -> None:
        """Without a place it only removes. `restore` also writes files that are missing or old."""
        with self._syncing:
            with self._writer:
                changed, self._changed = None if restore else self._changed, set()
            try:
                self._sync(place, changed, restore)
            except BaseException:
                self._changed = None
                raise

    def survey(self) -> dict[str, int]:
        """How the verified memories stand against the folder."""
        files = self._by_owner(self._read(self.folder.listing()))
        counts = dict.fromkeys(("mirrored", "different", "missing"), 0)
        for memory in filter(_is_shared, self._library.catalog.all(self.workspace_id)):
            rows = [paired.file.row for paired in files[memory.id]]
            same = any(row and gist(row) == gist(memory.row) for row in rows)
            counts["mirrored" if same else "different" if rows else "missing"] += 1
        return counts

    def _sync(self, place: Place | None, changed: set[str] | None, restore: bool) -> None:
        listing, abilities = self.folder.listing(), _abilities(place)
        files = self._read(listing, self._pause)
        memories = {memory.id: memory for memory in self._library.catalog.all(self.workspace_id)}
        problems = {p.file.name: p.file.problem for p in files if p.file.problem}

        # 1. Remove what a crash left, or git brought back, of erased and restricted memories.
        named = {id for p in files for id in (self._pairing.owner(p), self._pairing.holder(p))}
        with self._writer:
            self.folder.remove_draft()
            self.erased, self.not_erased = [], []
            barred = self._pairing.barred(named - memories.keys() - {""})
            files = self._remove_barred(files, barred, edited_too=False)
            problems |= {n: f"{n}: it must go, and cannot be removed." for n in self.not_erased}

        # 2. Take in what people wrote, before anything is written near it.
        new = [paired for paired in files if self._is_news(paired, memories)]
        if new and place and not place.workspace.paused:
            intake = Intake(self._library, self._jobs, self._marks, self._pairing, place)
            for batch in self._batches(new):
                intake.take(batch, self._pause)
            problems |= intake.problems

        # 3. Write what changed here.
        if changed is None:
            stubs = self._library.vault.records.stubs_of_subject(self.workspace_id, Purpose.GOVERN)
            changed = {stub.family for stub in stubs}
        self._unwritten |= changed
        if place:
            self._write(files, problems, restore)
        self.problems, self._seen = problems, (listing, abilities)

    def _is_news(self, paired: Paired, memories: dict[str, Memory]) -> bool:
        file, holder = paired.file, self._pairing.holder(paired)
        if not (file.row and holder):
            return bool(file.row)
        # An undo brings back text that we know, and what waits for review must follow it.
        if not self._seen or self._seen[0].get(file.name) == file.stat:
            return False
        memory = memories.get(holder)
        waiting = memory and memory.active and memory.trust is Trust.UNVERIFIED
        return bool(memory and waiting and gist(memory.row) != gist(file.row))

    def _write(self, files: list[Paired], problems: dict[str, str], restore: bool) -> None:
        by_owner, marks = self._by_owner(files), self._marks
        with self._writer:
            removed, self._removed = self._removed, set()
        for batch in self._batches(sorted(self._unwritten | removed)):
            with self._writer:
                # A file's marks are durable before it exists, so a crash leaves none unknown.
                with self._library.vault.transaction():
                    wanted = {id: self._prepare(id, by_owner[id], id in removed) for id in batch}
                    marks.save()
                self._unwritten.difference_update(batch)
                with self._library.vault.transaction():
                    for id, (memory, stamp) in wanted.items():
                        if stamp == marks.get(id + self._path_key) and not (restore and stamp):
                            continue
                        try:
                            self._publish(memory, by_owner[id])
                            marks.set(id + self._path_key, stamp)
                        except (OSError, Conflict) as error:
                            cause = error.strerror if isinstance(error, OSError) else error
                            problems[id] = f"Memory {id[:8]} is not written: {cause}."
                            self._unwritten.add(id)
                    marks.save()

    def _prepare(self, id: str, files: list[Paired], removed: bool) -> tuple[Memory | None, str]:
        """The memory as it is now, and a fingerprint of what its file should say, if anything."""
        memory = self._library.get(id)
        if removed:
            self._marks.set(id + self._path_key, "")
        if not (memory and _is_shared(memory)):
            return memory, ""
        usual = self._file_id(memory)
        for file_id in [paired.id or usual for paired in files] or [usual]:
            by_id, _, version = self._pairing.keys("", file_id, memory.row)
            self._marks.set(by_id, id)
            self._marks.set(version, id)
        return memory, self._marks.key(gist(memory.row))[:12]

    def _publish(self, memory: Memory | None, files: list[Paired]) -> None:
        if memory is None:
            return
        if not _is_shared(memory):
            for paired in filter(self._pairing.is_revision, files):
                self.folder.remove(paired.file)
            return
        row, id = shared(memory), self._file_id(memory)
        if not files:
            self.folder.create(file_name(memory.title, id[:8]), row, id)
        other = [p for p in files if not p.file.row or gist(p.file.row) != gist(row)]
        ours = [paired for paired in other if self._pairing.is_revision(paired)]
        for paired in ours:
            self.folder.rewrite(paired.file, row, paired.id or id)
        if other and not ours and len(other) == len(files):
            raise Conflict(f"{other[0].file.name} holds an edit that you have not confirmed")

    def _remove_barred(
        self, files: list[Paired], barred: Collection[str], *, edited_too: bool
    ) -> list[Paired]:
        """Gives the files that may stay."""
        kept = []
        for paired in files:
            if not (barred and self._pairing.must_go(paired, barred, edited_too=edited_too)):
                kept.append(paired)
                continue
            try:
                self.folder.remove(paired.file)
                self.erased.append(paired.file.name)
                self._removed.add(self._pairing.owner(paired))
            except OSError, Conflict:
                self.not_erased.append(paired.file.name)
        return kept

    def _file_id(self, memory: Memory) -> str:
        """A teammate's memory keeps the id that it came with."""
        return self._marks.get(self._marks.key("file id", memory.id)) or as_uuid(memory.id)

    def _read(self, listing: Listing, pause: Callable[[], None] = lambda: None) -> list[Paired]:
        return self._pairing.pair(self.folder.read(listing, pause))

    def _by_owner(self, files: list[Paired]) -> defaultdict[str, list[Paired]]:
        by_owner = defaultdict(list)
        for paired in files:
            by_owner[self._pairing.owner(paired)].append(paired)
        return by_owner

    def _batches[T](self, items: Sequence[T]) -> Iterator[Sequence[T]]:
        for start in range(0, len(items), BATCH):
            if self._stopping.is_set():
                return
            self._pause()
            yield items[start : start + BATCH]


def _is_shared(memory: Memory) -> bool:
    return memory.verified and memory.active


def _abilities(place: Place | None) -> tuple[bool, bool]:
    return bool(place), bool(place and not place.workspace.paused)
