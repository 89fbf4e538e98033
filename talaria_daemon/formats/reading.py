"""Read whatever `talaria import` is given into checked rows."""

from pathlib import Path

from msgspec import Struct

from talaria_daemon.formats import json_lines
from talaria_daemon.formats.rows import Row, check, refuse
from talaria_daemon.formats.text_files import read_text

FORMATS = ("jsonl",)


class Parsed(Struct, frozen=True):
    format: str
    rows: list[Row]
    # What was left out and why, for the user to read.
    skipped: list[str]


def read(path: Path, format: str | None = None, project: str | None = None) -> Parsed:
    """Read a file or folder whole, or raise. `project` picks one from a source that has several."""
    if format and format.lower() not in FORMATS:
        refuse("", f"the format is unknown. Use one of: {', '.join(FORMATS)}.")
    rows = list(json_lines.read(read_text(path, path.name), path.name))
    for row in rows:
        check(row)
    return Parsed("jsonl", rows, [])
