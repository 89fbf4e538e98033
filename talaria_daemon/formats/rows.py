"""A memory as it travels in a file, and the limits that every write must meet."""

import re
from typing import Literal, NoReturn

from msgspec import Struct

from shomei_engine.errors import InvalidInput, TooLarge

KINDS = ("state", "procedure", "failure", "standing_instruction")
# Those that anyone may give. A standing instruction is the user's alone.
OrdinaryKind = Literal["state", "procedure", "failure"]

# The control API fixes these four. Lengths count characters, not bytes.
MAX_CONTENT = 8192
MAX_TITLE = 256
MAX_TAGS = 20
MAX_TAG = 64

# The start of the year 9999, so that any time zone can still print the date.
LAST_TIME = 253_370_764_800

_SURROGATE = re.compile("[\ud800-\udfff]")
# Whitespace, controls and zero-width marks: text made of these alone shows as nothing.
_VISIBLE = re.compile(r"[^\s\x00-\x1f\x7f\u200b-\u200f\u2060\ufeff]")


class Row(Struct, frozen=True):
    """One memory, without the id and trust that only a store can give it."""

    content: str
    title: str = ""
    kind: str = "state"
    tags: tuple[str, ...] = ()
    pinned: bool = False
    resolved: bool = False
    created_at: float | None = None
    # For messages, such as "notes.jsonl line 7".
    where: str = ""


def unprivileged(kind: str) -> str:
    """The kind as it is kept when the user has not vouched for it."""
    return "procedure" if kind == "standing_instruction" else kind


def is_blank(text: str) -> bool:
    return not _VISIBLE.search(text)


def refuse(where: str, problem: str, error: type[InvalidInput] = InvalidInput) -> NoReturn:
    """Raise `error`, with the place in front of the problem when there is one."""
    raise error(f"{where}: {problem}" if where else problem[0].upper() + problem[1:]) from None


def check(row: Row) -> None:
    """Raise InvalidInput or TooLarge unless the row can be stored."""
    where = row.where
    _check_text(where, "the content", row.content, MAX_CONTENT)
    if is_blank(row.content):
        refuse(where, "the content is blank. Write what should be remembered.")
    _check_text(where, "the title", row.title, MAX_TITLE)
    if row.kind not in KINDS:
        refuse(where, f"the kind is unknown. Use one of: {', '.join(KINDS)}.")
    if len(row.tags) > MAX_TAGS:
        refuse(where, f"there are {len(row.tags):,} tags. Keep {MAX_TAGS} at most.", TooLarge)
    for tag in row.tags:
        _check_text(where, "a tag", tag, MAX_TAG)
        if is_blank(tag):
            refuse(where, "a tag is blank. Remove it.")
    if row.created_at is not None and not 0 <= row.created_at < LAST_TIME:
        refuse(where, '"created_at" is out of range. Give a time from 1970 to 9998.')


def _check_text(where: str, name: str, text: str, limit: int) -> None:
    if len(text) > limit:
        problem = f"{name} has {len(text):,} characters, and the limit is {limit:,}. Shorten it."
        refuse(where, problem, TooLarge)
    if "\0" in text:
        refuse(where, f"{name} holds a NUL character. Remove it.")
    if not text.isascii() and _SURROGATE.search(text):
        refuse(where, f"{name} is not valid Unicode (it holds a lone surrogate). Use UTF-8 text.")
