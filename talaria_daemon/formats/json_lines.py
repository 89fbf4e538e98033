"""Talaria's JSON Lines: one object for each memory."""

import json
import re
from collections.abc import Iterable, Iterator

from shomei_engine.errors import TooLarge
from talaria_daemon.formats.fields import details, named, to_row, unique
from talaria_daemon.formats.rows import Row, refuse

# Between rows: blank lines, comments, commas, code fences, and byte-order marks left by `cat`.
_GAP = re.compile(r"(?:[\s\ufeff,]+|(?:#|//|```).*)*")
# Valid in JSON, but YAML refuses them or editors break the line there.
_AWKWARD = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False)


def dumps(value: object) -> str:
    """One line of JSON that is also valid YAML."""
    return _AWKWARD.sub(lambda found: f"\\u{ord(found[0]):04x}", _ENCODER.encode(value))


def write(rows: Iterable[Row]) -> str:
    lines = []
    for row in rows:
        title = {"title": row.title} if row.title else {}
        lines.append(dumps({"content": row.content, **title, **details(row)}) + "\n")
    return "".join(lines)


def read(found: Iterable[tuple[object, str]]) -> Iterator[Row]:
    """Make rows of what `values` found: objects, or arrays of them."""
    for value, place in found:
        for item, where in members(value, place):
            yield to_row(named(item, where), where)


def members(value: object, where: str) -> Iterator[tuple[object, str]]:
    if isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield item, f"{where}, record {number}"
    else:
        yield value, where


def values(text: str, name: str, line: int = 1) -> Iterator[tuple[object, str]]:
    """Yield each JSON value with its place. One may span lines, as `jq` prints them."""
    where = name
    decoder = json.JSONDecoder(object_pairs_hook=lambda pairs: unique(pairs, where))
    counted = end = 0
    while (gap := _GAP.match(text, end)) and (start := gap.end()) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        where = f"{name} line {line}"
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            line += text.count("\n", start, error.pos)
            cause = error.msg.removesuffix(" at")
            if text.startswith(("}", "]"), error.pos) and text[: error.pos].rstrip()[-1:] == ",":
                cause = "a trailing comma before the bracket"
            cause += f" at line {line}, column {error.colno}"
            refuse(where, f"this is not valid JSON ({cause}). Fix or remove it.")
        except RecursionError, ValueError:
            problem = "the JSON is nested too deeply or holds a huge number. Simplify it."
            refuse(where, problem, TooLarge)
        yield value, where
