"""Prints for people. A memory is data, so no control character of its own reaches the terminal."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

# Controls other than tab and newline, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NARROWEST_LAST_COLUMN = 24


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str, stream: TextIO | None = None) -> None:
    if text:
        print(printable(text), file=stream, flush=True)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def memories(number: int) -> str:
    return counted(number, "memory", "memories")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """On a terminal, the last column is cut to fit."""
    lines = [[printable(" ".join(str(cell).split())) for cell in row] for row in (headings, *rows)]
    widths = [max(_width(line[n]) for line in lines) + 2 for n in range(len(headings) - 1)]
    room = os.get_terminal_size().columns if sys.stdout.isatty() else 0
    room = room and max(room - sum(widths), _NARROWEST_LAST_COLUMN)
    return "\n".join(
        "".join(
            cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=False)
        )
        + _cut(line[-1], room)
        for line in lines
    )


def fields(pairs: dict[str, object]) -> str:
    """Those with no value are left out."""
    shown = {name: value for name, value in pairs.items() if value not in (None, "", [])}
    width = max(map(len, shown), default=0) + 2
    return "\n".join(f"{name + ':':<{width}}{value}" for name, value in shown.items())


def short_id(memory: dict[str, Any]) -> str:
    return str(memory["memory_id"])[:8]


def standing(memory: dict[str, Any]) -> str:
    lifecycle = "replaced" if memory["replaced_by"] else memory["lifecycle"]
    marks = (
        memory["trust"],
        "pinned" * memory["pinned"],
        "global" * (memory["workspace_id"] == "global"),
        "held" * memory["held"],
        memory.get("resolution_state"),
        lifecycle != "active" and lifecycle,
    )
    return ", ".join(mark for mark in marks if mark)


def memory_table(items: Sequence[dict[str, Any]]) -> str:
    def text(memory: dict[str, Any]) -> str:
        title, content = memory["title"], " ".join(memory["content"].split())
        return content if content.startswith(title.rstrip("…")) else f"{title}: {content}"

    rows = ((short_id(m), m["stated_at"][:10], m["kind"], standing(m), text(m)) for m in items)
    return table(("ID", "DATE", "KIND", "STANDING", "MEMORY"), rows)


def memory_card(memory: dict[str, Any]) -> str:
    sources = [f"{s['agent'] or 'a session'} on {s['at'][:10]}" for s in memory.get("sources", ())]
    about = {
        "Id": memory["memory_id"],
        "Revision": memory["revision_id"],
        "Title": None
        if memory["content"].startswith(memory["title"].rstrip("…"))
        else memory["title"],
        "Kind": memory["kind"],
        "Standing": standing(memory),
        "Tags": ", ".join(memory["tags"]),
        "Dated": f"{memory['stated_at'][:10]}, by {memory['via']}",
        "Said in": ", ".join(sources),
        "Quote": memory.get("quote"),
        "Branch": memory.get("branch"),
        "Files": ", ".join(memory.get("files", ())),
        "Replaced by": memory["replaced_by"],
        "Promoted to": memory.get("promoted_to"),
        "Reported": memory.get("report"),
        "To review": ", ".join(memory.get("reasons", ())),
    }
    others = "".join(
        f"\n\nCompare {short_id(m)} ({standing(m)}, {m['stated_at'][:10]}):\n{m['content']}"
        for m in memory.get("others", ())
    )
    return f"{fields(about)}\n\n{memory['content']}{others}"


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_cells, text))


def _cells(character: str) -> int:
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _cut(text: str, room: int) -> str:
    if not room or _width(text) <= room:
        return text
    text = text[: room - 1]
    while _width(text) >= room:
        text = text[:-1]
    return text + "…"
