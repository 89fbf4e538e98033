"""A planned change to one of an agent's settings files: show it, then make it."""

import difflib
import os
import re
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from shomei_engine.errors import Conflict, InvalidInput, Unavailable

_BOM = "\ufeff"
# A quoted string and, if it is a key, the sign that follows it.
_QUOTED = re.compile(r"""("(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?)([ \t]*+[:=])?""")


class Edit(msgspec.Struct, frozen=True):
    """The bytes of a file before and after. None means that it does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None

    def __repr__(self) -> str:
        # The contents can hold API keys, and a repr ends up in logs.
        return f"Edit({self.path})"

    def diff(self) -> str:
        """A unified diff without context, in which values that stay the same are hidden."""
        sides = (self.before, self.after)
        old, new = ((data or b"").decode("utf-8-sig").splitlines() for data in sides)
        old_name, new_name = (os.devnull if data is None else str(self.path) for data in sides)
        lines = difflib.unified_diff(old, new, old_name, new_name, n=0, lineterm="")
        hunks = re.split(r"(?m)^(?=@@ )", "".join(f"{line}\n" for line in lines))
        return hunks[0] + "".join(map(_hide_neighbours, hunks[1:]))

    def apply(self) -> None:
        """Replace the file in one step, unless it changed after this edit was planned."""
        if _read(self.path) != self.before:
            raise Conflict(f"{self.path} was changed by another program. Run the command again.")
        try:
            if self.after is None:
                self.path.unlink()
            else:
                _replace(self.path.resolve(), self.after)
        except OSError as error:
            raise Unavailable(
                f"Cannot write {self.path}: {error.strerror}. Fix that, or make the edit yourself."
            ) from None


class SettingsFile:
    """A file's text, to be changed in memory. `text` is None for a file that does not exist."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._before = _read(path)
        data = self._before or b""
        try:
            text = data.decode()
        except UnicodeDecodeError as error:
            raise self.invalid(data.count(b"\n", 0, error.start) + 1, "not UTF-8") from None
        self.bom = _BOM if text.startswith(_BOM) else ""
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.text = None if self._before is None else text.removeprefix(_BOM)

    def invalid(self, line: int, problem: str) -> InvalidInput:
        return InvalidInput(
            f"{self.path}, line {line}: {problem}. Nothing was changed; fix it and try again."
        )

    def edits(self) -> list[Edit]:
        """The edit that saves the text, if it differs from the file."""
        after = None if self.text is None else (self.bom + self.text).encode()
        return [] if after == self._before else [Edit(self.path, self._before, after)]


def _hide_neighbours(hunk: str) -> str:
    """A line that only gains a comma, or a file on one line, would show other tools' secrets."""
    removed, added = (
        {
            quoted[1]
            for line in hunk.splitlines()
            if line.startswith(sign)
            for quoted in _QUOTED.finditer(line)
        }
        for sign in "-+"
    )
    same = removed & added
    return _QUOTED.sub(lambda found: '"…"' if found[0] in same else found[0], hunk)


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Nothing was changed.") from None


def _replace(target: Path, data: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # A new file keeps mkstemp's mode 0600, which suits one that may come to hold keys.
    handle, temporary = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with open(handle, "wb") as file:
            with suppress(FileNotFoundError):
                old = target.stat()
                with suppress(PermissionError):
                    os.fchown(handle, old.st_uid, old.st_gid)
                os.fchmod(handle, stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(handle)
        os.replace(temporary, target)
    finally:
        Path(temporary).unlink(missing_ok=True)
