"""The files of a mirror folder. Links are never followed, and a changed file is never replaced."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shomei_engine.errors import Conflict, InvalidInput
from talaria_daemon.formats import memory_file
from talaria_daemon.formats.fields import plain_name
from talaria_daemon.formats.rows import Row
from talaria_daemon.memories.memory import as_hex

# One name, so that what a crash left behind is found again.
_DRAFT = ".talaria-draft"
_NOT_MEMORIES = ("readme.md", "agents.md", "claude.md")
_ID_LINE = re.compile(rb"""^id:[ "']{0,8}([\w-]{1,128})""", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.MULTILINE | re.DOTALL)
_OUR_FIELDS = ("id", "title", "kind", "tags", "resolved")

# Changes whenever a file does.
Stat = tuple[int, int, int, int]
Listing = dict[str, Stat]


class File(NamedTuple):
    """`row` is None when `problem` says why it cannot be read. `id` is empty when it has none."""

    name: str
    stat: Stat
    digest: bytes
    id: str
    row: Row | None
    problem: str = ""


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[str, File] = {}

    def listing(self) -> Listing:
        return dict(_walk(str(self.path), "")) if self.path.resolve() == self.path else {}

    def read(self, listing: Listing, pause: Callable[[], None] = lambda: None) -> list[File]:
        """Only what changed since the last time is opened."""
        files = {}
        for name, stat in sorted(listing.items()):
            if (known := self._files.get(name)) and known.stat == stat:
                files[name] = known
                continue
            pause()
            with suppress(FileNotFoundError):
                files[name] = self._parse(name, stat)
        self._files = files
        return list(files.values())

    def create(self, name: str, row: Row, id: str) -> None:
        self._refuse_links(self.path)
        self.path.mkdir(parents=True, exist_ok=True)
        self._put(name, memory_file.render(row, id), lambda: not os.path.lexists(self.path / name))

    def rewrite(self, file: File, row: Row, id: str) -> None:
        """Keeps its line endings, and any fields and comments that people added."""
        old = self._bytes(file.name).decode("utf-8-sig", "replace")
        head, _, body = memory_file.render(row, id).partition("\n---\n")
        text = "\n".join([head, *_added_lines(old.replace("\r\n", "\n")), "---", body])
        text = text.replace("\n", "\r\n") if "\r\n" in old else text
        self._put(file.name, text, lambda: _digest(self._bytes(file.name)) == file.digest)

    def remove(self, file: File) -> None:
        self._refuse_links((self.path / file.name).parent)
        (self.path / file.name).unlink(missing_ok=True)
        self._files.pop(file.name, None)

    def remove_draft(self) -> None:
        if os.path.lexists(self.path / _DRAFT) and self.path.resolve() == self.path:
            (self.path / _DRAFT).unlink()

    def _parse(self, name: str, stat: Stat) -> File:
        try:
            data = self._bytes(name)
        except PermissionError:
            return File(name, stat, b"", "", None, f"{name}: it cannot be read. Fix its mode.")
        try:
            id, row = memory_file.parse(data, name)
        except InvalidInput as error:
            # A file with a merge conflict is still that memory's, and a purge must find it.
            id = found[1].decode() if (found := _ID_LINE.search(data)) else ""
            return File(name, stat, _digest(data), id, None, str(error))
        return File(name, stat, _digest(data), id or "", row)

    def _bytes(self, name: str) -> bytes:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(self.path / name, flags), "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size, memory_file.MAX_BYTES) + 1)

    def _put(self, name: str, text: str, still_allowed: Callable[[], bool]) -> None:
        target, draft = self.path / name, self.path / _DRAFT
        self._refuse_links(target.parent)
        try:
            with draft.open("xb") as file:
                file.write(text.encode())
            if not still_allowed():
                raise Conflict("something else has taken its place")
            with suppress(FileNotFoundError):
                draft.chmod(target.lstat().st_mode & 0o777)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def _refuse_links(self, folder: Path) -> None:
        if folder.resolve() != folder:
            raise Conflict("its folder is reached through a symbolic link")


def is_named_for(file: File) -> bool:
    """Whether it has the name that we would give it, which a copy of it does not."""
    return file.name.endswith(f"-{as_hex(file.id)[:8]}.md")


def _walk(path: str, prefix: str) -> Iterator[tuple[str, Stat]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(path) as entries:
        for entry in entries:
            lower = entry.name.lower()
            if lower.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                with suppress(PermissionError):
                    yield from _walk(entry.path, f"{prefix}{entry.name}/")
            elif lower.endswith(".md") and lower not in _NOT_MEMORIES:
                with suppress(FileNotFoundError):
                    if entry.is_file(follow_symlinks=False):
                        s = entry.stat(follow_symlinks=False)
                        stat = s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns
                        yield prefix + entry.name, stat


def _added_lines(document: str) -> Iterator[str]:
    front, ours = _FRONT_MATTER.match(document), False
    for line in front[1].split("\n")[:-1] if front else ():
        if line[:1] not in " \t-]#":
            ours = plain_name(line.partition(":")[0].strip("\"'")) in _OUR_FIELDS
        if line.startswith("#") or not ours:
            yield line


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
