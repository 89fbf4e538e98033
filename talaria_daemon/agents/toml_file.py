"""Edit a TOML settings file one statement at a time, leaving all others as they are.

A new table goes at the end after one blank line, and takes that line with it when it is removed.
(tomlkit on the whole file would drop the comments that follow a removed table.)
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from talaria_daemon.agents.edit import SettingsFile

Keys = tuple[str, ...]

# Whatever decides where a statement ends or its key does: strings, comments, brackets and signs.
_TOKEN = re.compile(
    r'"""(?:[^"\\]|\\.|"(?!""))*+"{3,5}'
    r"|'''(?:[^']|'(?!''))*+'{3,5}"
    r'|"(?:[^"\\]|\\.)*+"'
    r"|'[^']*+'"
    r"|#[^\n]*+|[\[\]{}=\n]",
    re.DOTALL,
)


class _Statement(NamedTuple):
    text: str
    # The full name of the table or value. Empty for a comment or a blank line.
    keys: Keys = ()
    # Where in `text` the value starts. 0 for a table's header.
    value_start: int = 0


class TomlFile(SettingsFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            tomllib.loads(self.text or "")
        except (ValueError, RecursionError) as error:
            place = re.search(r"\(at line (\d+),", str(error))
            line = int(place[1]) if place else len((self.text or "").splitlines())
            raise self.invalid(line, "not valid TOML") from None
        # Only in a file that we created is there no blank line before our first table.
        self._may_delete = not (path.is_symlink() or (self.text or "").startswith(self.newline))

    def table_at(self, *keys: str) -> dict[str, Any]:
        """The table at `keys`, empty if there is none. Another kind of value is an error."""
        table = tomllib.loads(self.text or "")
        for depth, key in enumerate(keys, 1):
            table = table.get(key, {})
            if not isinstance(table, dict):
                raise self.invalid(self._line_of(keys[:depth]), "expected a table")
        return table

    def update(self, table: Keys, values: Mapping[str, object]) -> None:
        """Set values in a table, creating it if need be."""
        for key, value in values.items():
            if self.table_at(*table).get(key) != value:
                self._set(table, key, value)

    def remove(self, keys: Keys) -> None:
        """Remove a table or value, if it exists. Comments on lines of their own stay."""
        if keys[-1] not in self.table_at(*keys[:-1]):
            return
        kept: list[_Statement] = []
        for statement in self._statements():
            if _holds(statement, keys):
                kept.append(_edit_inline(statement, keys, None))
            elif statement.keys[: len(keys)] != keys:
                kept.append(statement)
            elif not statement.value_start and kept and kept[-1].text == self.newline:
                kept.pop()
        self._join(kept)

    def _set(self, table: Keys, key: str, value: object) -> None:
        keys = (*table, key)
        statements = self._statements()
        rendered = f" {_render(value)}{self.newline}"
        # The last statement that is the table's header or one of its values.
        last = None
        for index, statement in enumerate(statements):
            if _holds(statement, keys):
                statements[index] = _edit_inline(statement, keys, value)
                break
            if statement.keys == keys and statement.value_start:
                statements[index] = _Statement(statement.text[: statement.value_start] + rendered)
                break
            if table == (statement.keys[:-1] if statement.value_start else statement.keys):
                last = index
        else:
            line = _Statement(f"{_dotted((key,))} ={rendered}")
            if last is None:
                gap = "" if self.text is None else self.newline
                statements += [_Statement(f"{gap}[{_dotted(table)}]{self.newline}"), line]
            elif any(s.keys == table and not s.value_start for s in statements):
                statements.insert(last + 1, line)
            else:
                problem = f"write {_dotted(table)} as a [table], so that {key} can be added"
                raise self.invalid(self._line_of(table), problem)
        self._join(statements)

    def _statements(self) -> list[_Statement]:
        text = self.text or ""
        return list(_split(text + self.newline if self._ends_open() else text))

    def _join(self, statements: list[_Statement]) -> None:
        text = "".join(statement.text for statement in statements)
        if self._ends_open():
            text = text.removesuffix(self.newline)
        self.text = None if not text and self._may_delete else text

    def _ends_open(self) -> bool:
        return bool(self.text and not self.text.endswith("\n"))

    def _line_of(self, keys: Keys) -> int:
        line = 1
        for statement in self._statements():
            if statement.keys[: len(keys)] == keys or _holds(statement, keys):
                break
            line += statement.text.count("\n")
        return line


def _split(text: str) -> Iterator[_Statement]:
    table: Keys = ()
    start = depth = value_start = 0
    for token in _TOKEN.finditer(text):
        sign = token[0]
        depth += (sign in "[{") - (sign in "]}")
        if sign == "=" and not depth:
            value_start = token.end() - start
        elif sign == "\n" and not depth:
            source = text[start : token.end()]
            if value_start:
                yield _Statement(source, table + _name(f"{source[:value_start]}0"), value_start)
            elif header := _name(source):
                table = header
                yield _Statement(source, table)
            else:
                yield _Statement(source)
            start, value_start = token.end(), 0


def _name(statement: str) -> Keys:
    keys: Keys = ()
    value = tomllib.loads(statement)
    while isinstance(value, dict) and value:
        ((key, value),) = value.items()
        keys += (key,)
    return keys


def _holds(statement: _Statement, keys: Keys) -> bool:
    """Whether the statement's value is an inline table somewhere above `keys`."""
    depth = len(statement.keys)
    return bool(statement.value_start) and depth < len(keys) and keys[:depth] == statement.keys


def _edit_inline(statement: _Statement, keys: Keys, value: object | None) -> _Statement:
    """Set a value inside an inline table or, given None, remove it."""
    document = tomlkit.parse(f"_={statement.text[statement.value_start :]}")
    table: Any = document["_"]
    for key in keys[len(statement.keys) : -1]:
        if key not in table:
            table[key] = tomlkit.inline_table()
        table = table[key]
    if value is None:
        table.pop(keys[-1], None)
    else:
        table[keys[-1]] = tomlkit.value(_render(value))
    return statement._replace(
        text=statement.text[: statement.value_start] + document.as_string()[2:]
    )


def _render(value: object) -> str:
    # Inside an array, a table is written inline too.
    array = tomlkit.array()
    array.append(value)
    return array.as_string()[1:-1]


def _dotted(keys: Keys) -> str:
    return tomlkit.key(keys).as_string() if len(keys) > 1 else tomlkit.key(keys[0]).as_string()
