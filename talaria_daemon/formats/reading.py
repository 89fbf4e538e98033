"""Read whatever `talaria import` is given into checked rows."""

import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from shomei_engine.errors import TooLarge
from talaria_daemon.formats import claude_mem, codex, folders, json_lines, markdown, mem0
from talaria_daemon.formats.rows import Row, check, refuse
from talaria_daemon.formats.text_files import read_bytes, read_text

FORMATS = ("jsonl", "markdown", "claude-code", "codex", "claude-mem", "mem0")

# More than twice the largest store that we plan for.
MAX_ROWS = 250_000
# Nobody reads more notes than fit on two screens.
_MAX_SKIPPED = 50

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_JSON_START = re.compile(r"\s*(?:\[\s*)?(?:\{|\]\s*$)")
_CHOOSE = f"Give --format one of: {', '.join(FORMATS)}."


class Parsed(Struct, frozen=True):
    format: str
    rows: list[Row]
    # What was left out and why, for the user to read.
    skipped: list[str]


def read(path: Path, format: str | None = None, project: str | None = None) -> Parsed:
    """Read a file or folder whole, or raise. `project` picks one from a source that has several."""
    format = format.lower() if format else None
    if format and format not in FORMATS:
        refuse("", f"the format is unknown. {_CHOOSE}")
    path = Path(os.path.abspath(path))  # So that "." has a name.
    skipped: list[str] = []
    rows: list[Row] = []
    try:
        format, found = (_open_folder if path.is_dir() else _open_file)(
            path, format, project, skipped
        )
        for row in found:
            check(row)
            rows.append(row)
            if len(rows) > MAX_ROWS:
                refuse(path.name, f"this has over {MAX_ROWS:,} memories. Split it up.", TooLarge)
    except OSError as error:
        refuse(str(error.filename or path), f"cannot be read ({error.strerror}).")
    if len(skipped) > _MAX_SKIPPED:
        skipped[_MAX_SKIPPED:] = [f"and {len(skipped) - _MAX_SKIPPED:,} more"]
    return Parsed(format, rows, skipped)


def _open_folder(
    folder: Path, format: str | None, project: str | None, skipped: list[str]
) -> tuple[str, Iterator[Row]]:
    database = folders.child(folder, claude_mem.FILE_NAME)
    if database and format in (None, "claude-mem"):
        return "claude-mem", claude_mem.read(database, project, skipped)
    if format == "codex" or (not format and codex.memory_folder(folder)):
        return "codex", codex.read_folder(folder, project, skipped)
    if format == "claude-code" or (not format and folders.claude_memories(folder)):
        return "claude-code", folders.read_claude(folder, project, skipped)
    if format not in (None, "markdown"):
        refuse(folder.name, f"this is a folder. Give the {format} file itself.")
    return "markdown", folders.read_markdown(folder, skipped)


def _open_file(
    path: Path, format: str | None, project: str | None, skipped: list[str]
) -> tuple[str, Iterator[Row]]:
    name, suffix = path.name, path.suffix.lower()
    # A pipe can be read only once, so only a real file is looked at first.
    header = read_bytes(path, len(claude_mem.SQLITE_HEADER)) if path.is_file() else b""
    if format == "claude-mem" or (not format and header == claude_mem.SQLITE_HEADER):
        return "claude-mem", claude_mem.read(path, project, skipped)
    if header.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        refuse(name, "this is an archive. Unpack it, and import the file inside.")
    text = read_text(path, name)
    if format:
        is_json = format in ("jsonl", "mem0")
    elif suffix in folders.MARKDOWN_SUFFIXES:
        is_json = False
    else:
        is_json = suffix in _JSON_SUFFIXES or bool(_JSON_START.match(text))
        if not is_json and suffix not in ("", ".txt"):
            refuse(name, f"the format is not clear from the name. {_CHOOSE}")
    if is_json:
        return _open_json(text, name, format, project, skipped)
    from_codex = name.lower() == "memory_summary.md" or (
        name.lower() == "memory.md" and codex.TASK_GROUP.search(text)
    )
    if format == "codex" or (not format and from_codex):
        return "codex", codex.read(text, name, project, skipped)
    return format or "markdown", markdown.read(text, name, skipped)


def _open_json(
    text: str, name: str, format: str | None, project: str | None, skipped: list[str]
) -> tuple[str, Iterator[Row]]:
    values = json_lines.values(text, name)
    first = list(islice(values, 1))
    if format == "mem0" or (not format and first and mem0.recognises(first[0][0])):
        return "mem0", mem0.read(chain(first, values), name, project, skipped)
    return "jsonl", json_lines.read(chain(first, values))
