"""Read the fields between `---` lines at the top of a Markdown file.

Each field is read alone, and every scalar stays text. Read as one YAML document, `title: no` would
be false, `title: Fix #12` would lose its number, and the colons that agents leave unquoted in a
description would fail the whole file.
"""

import re

import msgspec
import yaml

from shomei_engine.errors import TooLarge
from talaria_daemon.formats.fields import Fields, plain_name
from talaria_daemon.formats.rows import refuse

# Three times what the longest title and tags take when every character is escaped.
MAX_FRONT_MATTER = 32 * 1024

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r"""["']?(\w[\w .-]{0,63})["']?:(.*)""")
_OUR_FIELD = re.compile(r"\s*(?:id|title|kind|tags) ?:", re.IGNORECASE)
_PROSE_FIELDS = ("title", "name", "description")


def split(text: str, name: str) -> tuple[Fields, str, int]:
    """Return the fields, the rest of the text, and the line on which the rest starts."""
    opening = _OPENING.match(text)
    if not opening:
        return {}, text, 1
    line = opening[0].count("\n") + 1
    closing = _CLOSING.search(text, opening.end())
    entries = None
    if closing:
        entries = _entries(text[opening.end() : closing.start()], line)
    if not closing or entries is None:
        if _OUR_FIELD.match(text, opening.end()):
            problem = 'the front matter must be "name: value" lines, closed by a line of ---.'
            refuse(f"{name} line {line - 1}", problem)
        return {}, text, 1  # The dashes were a horizontal rule.
    if closing.start() > MAX_FRONT_MATTER:
        problem = f"the front matter is over {MAX_FRONT_MATTER:,} characters. Shorten it."
        refuse(name, problem, TooLarge)
    fields: Fields = {}
    for key, number, lines in entries:
        where = f"{name} line {number}"
        if key in fields:
            refuse(where, "this field is given twice. Keep one.")
        fields[key] = _value(key, "\n".join(lines), where)
    return fields, text[closing.end() :], text.count("\n", 0, closing.end()) + 1


def _entries(block: str, line: int) -> list[tuple[str, int, list[str]]] | None:
    """Each field's name, line number and lines, or None if the block is something else."""
    entries: list[tuple[str, int, list[str]]] = []
    lines = block.split("\n")
    for number, text in enumerate(lines, line):
        if field := _FIELD.match(text):
            entries.append((plain_name(field[1]), number, [field[2]]))
        elif text.startswith("#"):
            continue
        elif entries and text[:1] in " \t-]":
            entries[-1][2].append(text)
        elif text.strip():
            return None
    return entries if entries or not block.strip() else None


def _value(key: str, written: str, where: str) -> object:
    plain = " ".join(line.strip() for line in written.split("\n") if line.strip())
    prose = key in _PROSE_FIELDS
    if prose and not plain.startswith(('"', "'", "|", ">")):
        return plain
    if key == "tags" and plain.startswith("#"):
        return [tag.strip(",").removeprefix("#") for tag in plain.split()]
    if plain.lower() in ("", "~", "null"):
        return ""
    if plain.replace("_", "").replace(".", "").isalnum():
        return plain
    try:
        # What we write ourselves is JSON, which reads a hundred times faster.
        return msgspec.json.decode(plain, type=str if plain[0] == '"' else list[str])
    except msgspec.DecodeError:
        pass
    try:
        indented = re.sub(r"(?m)^\t+", "  ", written.rstrip())
        value = yaml.load(f"value: {indented.lstrip(' ')}", yaml.BaseLoader)["value"]
    except RecursionError:
        refuse(where, "this field is nested too deeply. Simplify it.", TooLarge)
    except yaml.YAMLError, ValueError, OverflowError:
        if key == "tags":
            refuse(where, 'the tags are not a valid list. Write them like ["build", "ci"].')
        return plain
    return value.strip() if isinstance(value, str) else value
