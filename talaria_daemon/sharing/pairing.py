"""Works out which memory each file of a mirror stands for, and whether it says anything new."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from shomei_engine.record import Purpose, servable
from talaria_daemon.formats.rows import Row, unprivileged
from talaria_daemon.memories.library import Library
from talaria_daemon.memories.memory import Memory, as_hex
from talaria_daemon.sharing.folder import File, is_named_for
from talaria_daemon.sharing.marks import Marks


class Paired(NamedTuple):
    file: File
    # Empty for a file without an id, and for a copy that repeats another file's.
    id: str
    # Keys of marks. The first two lead to the memory, and the last to whatever took in this text.
    by_id: str
    by_name: str
    version: str

    @property
    def identity(self) -> str:
        return self.by_id or self.by_name


def shared(memory: Memory) -> Row:
    """A pin is one person's choice, and a date would make equal files differ. Git has the dates."""
    return replace(memory.row, pinned=False, created_at=None)


def gist(row: Row) -> tuple[object, ...]:
    """Equal for rows that say the same. A teammate's instruction arrives here as a procedure."""
    kind = unprivileged(row.kind)
    return row.content, row.title, kind, sorted(set(row.tags)), row.resolved and kind == "failure"


class Pairing:
    def __init__(self, library: Library, marks: Marks, workspace_id: str) -> None:
        self._library, self._marks, self._workspace_id = library, marks, workspace_id
        self._known: dict[str, Paired] = {}

    def pair(self, files: Iterable[File]) -> list[Paired]:
        paired, taken = {}, set()
        for file in sorted(files, key=lambda file: not is_named_for(file)):
            id = "" if file.id in taken else file.id
            taken.add(file.id)
            known = self._known.get(file.name)
            if not (known and known.file is file and known.id == id):
                known = Paired(file, id, *self.keys(file.name, id, file.row))
            paired[file.name] = known
        self._known = paired
        return list(paired.values())

    def keys(self, name: str, id: str, row: Row | None) -> tuple[str, str, str]:
        key = self._marks.key
        by_id = id and key(self._workspace_id, "id", as_hex(id))
        by_name = key(self._workspace_id, "name", name)
        return by_id, by_name, key(by_id or by_name, gist(row)) if row else ""

    def owner(self, paired: Paired) -> str:
        """A file that has just been given an id is still known by its name."""
        return self._get(paired.by_id) or self._get(paired.by_name)

    def holder(self, paired: Paired) -> str:
        """The memory or proposal that has this text. Empty for text that is new to us."""
        return self._get(paired.version)

    def note(self, paired: Paired, owner: str, holder: str) -> None:
        self._marks.set(paired.identity, owner)
        self._marks.set(paired.version, holder)

    def is_revision(self, paired: Paired) -> bool:
        """Whether its text is safe in its memory's history, so that replacing it loses nothing."""
        row, records = paired.file.row, self._library.vault.records
        revisions = records.revisions(self.owner(paired), Purpose.HISTORY)
        return bool(row and any(gist(Memory.of(r).row) == gist(row) for r in revisions))

    def barred(self, families: Collection[str]) -> set[str]:
        """Those that are erased or restricted."""
        stubs = self._library.vault.records.stubs_of_families(families, Purpose.AUDIT)
        return {stub.family for stub in stubs if not servable(stub, Purpose.HISTORY)}

    def must_go(self, paired: Paired, barred: Collection[str], *, edited_too: bool) -> bool:
        holder = self.holder(paired)
        if self.owner(paired) in barred:
            return edited_too or bool(holder)
        if edited_too and paired.id and as_hex(paired.id) in barred:
            return True
        return holder in barred and not self.is_revision(paired)

    def _get(self, key: str) -> str:
        return key and self._marks.get(key)
