"""Edit a JSON settings file in place, so that every other byte stays as its owner wrote it.

Removing the last member of an object or array removes that too, and in the end the file, which
undoes what adding created. One that was there but empty has to stay, so adding to it leaves a
space at the end of its opening line (for a blank file, of its last line) by which to know it.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

from talaria_daemon.agents.edit import SettingsFile

Keys = tuple[str | int, ...]

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonFile(SettingsFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            self.object_at()
        except json.JSONDecodeError as error:
            raise self.invalid(error.lineno, f"not valid JSON ({error.msg})") from None
        except RecursionError, ValueError:
            raise self.invalid(1, "nested too deeply, or a number is too long") from None

    def object_at(self, *keys: str | int) -> dict[str, object]:
        """The object at `keys`, empty if there is none. Another kind of value is an error."""
        return self._container_at(keys, {})

    def array_at(self, *keys: str | int) -> list[object]:
        return self._container_at(keys, [])

    def set(self, keys: Keys, value: object) -> None:
        """Replace or add a value, creating its parents. An index past the end appends."""
        if not self._source.strip():
            mark = "" if self.text is None else " "
            self.text = self._source + self._render(_nested(keys, value), "") + mark + self.newline
            return
        trail = self._trail(keys)
        last = trail[-1]
        if len(trail) <= len(keys):
            key, *rest = keys[len(trail) - 1 :]
            self._append(last, key, _nested(tuple(rest), value))
        elif _DECODER.raw_decode(self._source, last.value_start)[0] != value:
            text = self._render(value, self._own_line_indent(last.start))
            self._splice(last.value_start, last.end, text)

    def remove(self, keys: Keys) -> None:
        """Remove a value that exists, and the parents that it leaves empty."""
        *_, parent, member = self._trail(keys)
        members = self._members(parent)
        index = members.index(member)
        inside = (parent.value_start + 1, parent.end - 1)
        opening = self._source[inside[0] : member.start].rpartition(self.newline)[0]
        if index > 0:
            self._splice(members[index - 1].end, member.end, "")
        elif len(members) > 1:
            self._splice(member.start, members[1].start, "")
        elif opening.endswith(" "):
            self._splice(*inside, opening[:-1])
        elif len(keys) > 1:
            self.remove(keys[:-1])
        elif self._source[parent.end :] == f" {self.newline}":
            self.text = self._source[: parent.start]
        elif not self.path.is_symlink():
            self.text = None
        else:
            self._splice(*inside, "")

    @property
    def _source(self) -> str:
        return self.text or ""

    def _container_at[C: (dict[str, object], list[object])](self, keys: Keys, empty: C) -> C:
        if not self._source.strip():
            return empty
        value = json.loads(self._source)
        for key in keys:
            if isinstance(value, dict) and key not in value:
                return empty
            value = value[key]
        if not isinstance(value, type(empty)):
            line = self._source.count("\n", 0, self._trail(keys)[-1].value_start) + 1
            kind = "an object" if isinstance(empty, dict) else "an array"
            raise self.invalid(line, f"expected {kind}")
        return value

    def _trail(self, keys: Keys) -> list[_Member]:
        """The whole document, then each member along `keys`, as far as they exist."""
        start = self._skip_space(0)
        trail = [_Member("", start, start, len(self._source.rstrip()))]
        for key in keys:
            # Of two equal keys the last one counts, for the agents too.
            found = {member.key: member for member in self._members(trail[-1])}.get(key)
            if found is None:
                break
            trail.append(found)
        return trail

    def _members(self, container: _Member) -> list[_Member]:
        members: list[_Member] = []
        start = self._skip_space(container.value_start + 1)
        while start < container.end - 1:
            key, value_start = len(members), start
            if self._source[container.value_start] == "{":
                key, key_end = _DECODER.raw_decode(self._source, start)
                value_start = self._skip_space(self._skip_space(key_end) + 1)
            end = _DECODER.raw_decode(self._source, value_start)[1]
            members.append(_Member(key, start, value_start, end))
            start = self._skip_space(self._skip_space(end) + 1)
        return members

    def _append(self, container: _Member, key: str | int, value: object) -> None:
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        if members := self._members(container):
            last = members[-1]
            indent = self._own_line_indent(last.start)
            gap = " " if indent is None else self.newline + indent
            self._splice(last.end, last.end, f",{gap}{label}{self._render(value, indent)}")
        else:
            outer = self._line_indent(container.start)
            inner = outer + self._indent_step()
            text = f" {self.newline}{inner}{label}{self._render(value, inner)}{self.newline}{outer}"
            self._splice(container.end - 1, container.end - 1, text)

    def _render(self, value: object, indent: str | None) -> str:
        """Over several lines that start with `indent` or, given None, on one."""
        if indent is None:
            return json.dumps(value, ensure_ascii=False)
        text = json.dumps(value, ensure_ascii=False, indent=self._indent_step())
        return text.replace("\n", self.newline + indent)

    def _indent_step(self) -> str:
        first = re.search(r'\n([ \t]++)"', self._source)
        return first[1] if first else "  "

    def _line_indent(self, position: int) -> str:
        line = self._source[self._source.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _own_line_indent(self, position: int) -> str | None:
        """The indentation before `position`, or None if it is not the first thing on its line."""
        indent = self._line_indent(position)
        return indent if self._source.endswith(f"\n{indent}", 0, position) else None

    def _skip_space(self, position: int) -> int:
        space = _SPACE.match(self._source, position)
        return space.end() if space else position

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self._source[:start] + text + self._source[end:]


def _nested(keys: Keys, value: object) -> object:
    for key in reversed(keys):
        value = {key: value} if isinstance(key, str) else [value]
    return value
