"""Write rows in a format that reads back to the same rows."""

from collections.abc import Iterable

from talaria_daemon.formats import json_lines, markdown
from talaria_daemon.formats.rows import Row, refuse

_WRITERS = {"jsonl": json_lines.write, "markdown": markdown.write}
EXPORT_FORMATS = tuple(_WRITERS)


def write(rows: Iterable[Row], format: str) -> str:
    """Return the text of an export, to be saved as UTF-8."""
    writer = _WRITERS.get(format.lower())
    if writer is None:
        refuse("", f"the export format is unknown. Use one of: {', '.join(EXPORT_FORMATS)}.")
    return writer(rows)
