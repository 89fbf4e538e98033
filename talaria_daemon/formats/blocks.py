"""Divide Markdown into its top-level blocks, keeping each one's text as it was written."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from talaria_daemon.formats.escapes import refuse_conflicts

Shape = Literal["heading", "paragraph", "bullet", "step", "code", "table", "quote", "comment"]

# A longer line is a statement in large type, and too long to repeat as context.
_MAX_HEADING = 200

_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t\xa0\u3000]|$)")
_UNDERLINE = re.compile(r" {0,3}(?:=+|-{2,})$")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}$")
_ITEM = re.compile(r" {0,3}(?:([-*+•])|[0-9]{1,9}[.)])(?:[ \t\xa0\u3000]|$)")
_FENCE = re.compile(r"\s*(?:[-*+] +|[0-9]{1,9}[.)] +)?(`{3,}(?=[^`]*$)|~{3,})")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+$")


class Block(Struct, frozen=True):
    shape: Shape
    text: str
    line: int
    # Of a heading: 1 to 6.
    level: int = 0


def scan(text: str, name: str, first_line: int = 1) -> Iterator[Block]:
    lines = [line.rstrip() for line in text.split("\n")]
    last_comment_end = text.count("\n", 0, text.rfind("-->")) if "-->" in text else -1
    at = 0
    while at < len(lines):
        line, number = lines[at], first_line + at
        if not line or _RULE.match(line):
            at += 1
            continue
        if heading := _HEADING.match(line):
            yield _heading(line[heading.end() :], number, len(heading[1]))
            at += 1
            continue
        if line.lstrip().startswith("<!--") and at <= last_comment_end:
            while "-->" not in lines[at]:
                at += 1
            yield Block("comment", "", number)
            # Whatever follows the comment on its last line is still to be read.
            line, number = lines[at].partition("-->")[2].lstrip(), first_line + at
            lines[at] = line
            if not line:
                continue
        shape, end = _extent(lines, at)
        written = "\n".join(lines[at:end]).rstrip()
        if shape != "code" and not any(_FENCE.match(line) for line in lines[at:end]):
            refuse_conflicts(written, name, number)
        if shape == "paragraph" and end == at + 1 < len(lines) and _UNDERLINE.match(lines[end]):
            yield _heading(written, number, 1 if "=" in lines[end] else 2)
            end += 1
        else:
            yield Block(shape, written, number)
        at = end


def item_text(block: Block) -> str:
    """A list item without its bullet. What is nested in it keeps its indent."""
    return _ITEM.sub("", block.text, count=1).lstrip(" \t")


def _heading(text: str, line: int, level: int) -> Block:
    text = text.strip()
    if text.rstrip("#").endswith(" "):  # A closing run of hashes, unlike the one in "C#".
        text = text.rstrip("#").rstrip()
    if len(text) > _MAX_HEADING:
        return Block("paragraph", text, line)
    return Block("heading", text, line, level)


def _extent(lines: list[str], at: int) -> tuple[Shape, int]:
    """The shape of the block that starts on this line, and the line after its last."""
    line, end = lines[at], at + 1
    if item := _ITEM.match(line):
        return "bullet" if item[1] else "step", _item_end(lines, at)
    if _FENCE.match(line):
        return "code", _fence_end(lines, at)
    if line.startswith(("    ", "\t")):
        while end < len(lines) and (not lines[end] or lines[end].startswith(("    ", "\t"))):
            end += 1
        return "code", end
    if _starts_table(lines, at):
        while end < len(lines) and "|" in lines[end]:
            end += 1
        return "table", end
    while end < len(lines) and not _interrupts(lines, end):
        end += 1
    return "quote" if line.lstrip().startswith(">") else "paragraph", end


def _interrupts(lines: list[str], at: int) -> bool:
    line = lines[at]
    return (
        not line
        or line.startswith("<!--")
        or any(start.match(line) for start in (_ITEM, _HEADING, _FENCE, _RULE, _UNDERLINE))
        or _starts_table(lines, at)
    )


def _starts_table(lines: list[str], at: int) -> bool:
    return "|" in lines[at] and at + 1 < len(lines) and bool(_TABLE_RULE.match(lines[at + 1]))


def _fence_end(lines: list[str], at: int) -> int:
    """The line after the fenced code that opens here, or after this line if none does."""
    fence = _FENCE.match(lines[at])
    if not fence:
        return at + 1
    for end in range(at + 1, len(lines)):
        mark = lines[end].lstrip()
        closes = mark.startswith(fence[1]) and not mark.strip(fence[1][0])
        if closes and len(lines[end]) - len(mark) < fence.start(1) + 4:
            return end + 1
    return len(lines)


def _item_end(lines: list[str], at: int) -> int:
    inside = _indent(lines[at]) + 2
    end = _fence_end(lines, at)
    while end < len(lines):
        if not lines[end] or _indent(lines[end]) >= inside:
            end = _fence_end(lines, end)
        elif lines[end - 1] and not _interrupts(lines, end):
            end += 1  # A wrapped line that was not indented.
        else:
            break
    return end


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
