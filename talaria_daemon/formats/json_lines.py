"""Talaria's JSON Lines: one object for each memory."""

import json
import re
from collections.abc import Iterable, Iterator

from shomei_engine.errors import TooLarge
from talaria_daemon.formats.fields import details, named, to_row
from talaria_daemon.formats.rows import Row, refuse

# Files joined with `cat` have byte-order marks between their rows.
_GAP = re.compile(r"[\s\ufeff]*")
# Valid in JSON, but some editors and `str.splitlines` break the line there.
_LINE_BREAK = re.compile("[\x85\u2028\u2029]")


def dumps(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return _LINE_BREAK.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def write(rows: Iterable[Row]) -> str:
    return "".join(
        dumps({"content": row.content} | ({"title": row.title} if row.title else {}) | details(row))
        + "\n"
        for row in rows
    )


def read(text: str, name: str) -> Iterator[Row]:
    for value, where in values(text, name):
        yield to_row(named(value, where), where)


def values(text: str, name: str, line: int = 1) -> Iterator[tuple[object, str]]:
    """Yield each JSON value with its place. One may span lines, as `jq` prints them."""
    decoder = json.JSONDecoder()
    counted = end = 0
    while (gap := _GAP.match(text, end)) and (start := gap.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        where = f"{name} line {line}"
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            spot = f"line {line + text.count(chr(10), start, error.pos)}, column {error.colno}"
            cause = error.msg.removesuffix(" at")
            refuse(where, f"this is not valid JSON ({cause} at {spot}). Fix or remove it.")
        except (RecursionError, ValueError):
            refuse(where, "the JSON is nested too deeply or holds a huge number.", TooLarge)
        yield value, where
