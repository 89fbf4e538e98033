"""Arrange Markdown blocks under their headings, leaving out what is not worth remembering."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct

from talaria_daemon.formats.blocks import Block

# A top heading made only of these words names the file, not a subject.
_FILE_HEADING = re.compile(
    r"(?:(?:agents?|ai|auto|claude|code|codex|for|gemini|guide|guidelines|index|instructions|local"
    r"|md|memory|memories|notes|project|readme|repo|repository)\b\W*)+",
    re.IGNORECASE,
)
# Each pattern must match every line of a block.
_NOT_MEMORIES = (
    (re.compile(r"(?:[-*] )?@(?:[~.]\S*|\S*\.md)"), "an @ reference; import that file itself"),
    (re.compile(r"[\s\d.*+-]*\[[^\]]+\]\(#[^)]*\)"), "a table of contents"),
    (re.compile(r"This file provides guidance to .{0,90} repository\."), "boilerplate"),
)
_LAYOUT_TAG = re.compile(r"</\w+>|<(?:details|div|p|br|hr)\b[^<>]*>")


class Section(Struct, frozen=True):
    """The blocks under one heading, with the headings above them, outermost first."""

    headings: tuple[str, ...]
    blocks: list[Block]


def sections(blocks: Iterable[Block], name: str, skipped: list[str]) -> Iterator[Section]:
    above: list[Block] = []
    body: list[Block] = []
    empty = True
    # A last heading above every level closes the last section.
    for block in chain(blocks, [Block("heading", "", 0)]):
        if block.shape != "heading":
            empty = False
            if reason := _why_not(block):
                skipped.append(f"{name} line {block.line}: {reason}")
            elif block.shape == "code" or _LAYOUT_TAG.sub("", block.text).strip(" \n-*+=>"):
                body.append(block)
            continue
        if body:
            yield Section(tuple(h.text.rstrip(":：") for h in above if _is_subject(h)), body)
        elif empty and above and block.level <= above[-1].level and _is_subject(above[-1]):
            skipped.append(f"{name} line {above[-1].line}: a heading with nothing under it")
        above = [*(heading for heading in above if heading.level < block.level), block]
        body, empty = [], True


def _is_subject(heading: Block) -> bool:
    return bool(heading.text) and not (heading.level == 1 and _FILE_HEADING.fullmatch(heading.text))


def _why_not(block: Block) -> str | None:
    if block.shape == "comment":
        return "an HTML comment"
    lines = block.text.replace("\xa0", " ").split("\n")
    for pattern, reason in _NOT_MEMORIES:
        if all(map(pattern.fullmatch, lines)):
            return reason
    return None
