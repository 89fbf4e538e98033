"""Split ordinary Markdown, such as AGENTS.md, into memories that each make sense alone."""

import re
from collections.abc import Iterator
from itertools import groupby

from talaria_daemon.formats.blocks import Block, item_text
from talaria_daemon.formats.pieces import divide
from talaria_daemon.formats.rows import MAX_CONTENT, Row, is_blank
from talaria_daemon.formats.sections import Section

# Prose is divided at this size, so that a piece fits in a prompt's recall beside another.
_PROSE_SIZE = 1600
# Code and steps are of no use in halves, so they get all the room that headings leave.
_WHOLE_SIZE = MAX_CONTENT - 1500
# A lead-in up to this size is repeated before each piece of what it introduces.
_LEAD_IN_SIZE = 400
# A list up to this size stays with its lead-in as one memory.
_SHORT_LIST_SIZE = 400
# Items of so few bytes are names ("React 19"), which say nothing alone.
_NAME_SIZE = 20
# A line this short with no full stop labels the list below it.
_LABEL_SIZE = 60

_ITEMS = ("bullet", "step")
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？")
_OPENING_FENCE = re.compile(r"`{3,}|~{3,}")
_SHELL_FENCE = re.compile(r"(?:```|~~~) ?(?:bash|console|fish|powershell|sh|shell|zsh)\b", re.I)
_REFERS_BACK = re.compile(
    r"[*_]{0,2}(?:this|that|these|those|it|they|then|otherwise|or|however|but|instead|except"
    r"|for example|why|how to apply)\b",
    re.IGNORECASE,
)


def rows(section: Section, name: str) -> Iterator[Row]:
    """The headings go in the content: under "Never", a bullet alone would say the opposite."""
    context = " > ".join(section.headings)
    for group in _groups(section.blocks):
        whole = any(block.shape == "step" or _OPENING_FENCE.search(block.text) for block in group)
        kind = "procedure" if _is_procedure(group) else "state"
        lone_bullet = len(group) == 1 and group[0].shape == "bullet"
        gap = " " if lone_bullet or group[0].shape == "paragraph" else "\n"
        if lone_bullet:
            group = [Block("bullet", item_text(group[0]), group[0].line)]
        for text, line in _texts(group, _WHOLE_SIZE if whole else _PROSE_SIZE):
            if not is_blank(text):
                content = f"{context}:{gap}{text}" if context else text
                yield Row(content, kind=kind, where=f"{name} line {line}")


def _is_procedure(group: list[Block]) -> bool:
    return any(block.shape == "step" or _SHELL_FENCE.search(block.text) for block in group)


def _groups(blocks: list[Block]) -> list[list[Block]]:
    """Gather the blocks that need each other."""
    groups: list[list[Block]] = []
    for shape, run in groupby(blocks, lambda block: block.shape):
        if shape == "bullet":
            _add_bullets(groups, list(run))
            continue
        for block in run:
            if groups and _continues(groups[-1], block):
                groups[-1].append(block)
            else:
                groups.append([block])
    return groups


def _continues(group: list[Block], block: Block) -> bool:
    last = group[-1]
    if block.shape == "code" or _leads_in(last):
        return True
    if block.shape == "paragraph":
        return (
            bool(_REFERS_BACK.match(block.text)) and last.shape != "bullet" and not _leads_in(block)
        )
    if block.shape == "step":
        starts_list = block.text.lstrip().startswith(("1.", "1)"))
        return last.shape in ("paragraph", "step") or not starts_list
    return last.shape == "paragraph"


def _add_bullets(groups: list[list[Block]], bullets: list[Block]) -> None:
    last = groups[-1][-1] if groups else None
    short = sum(len(bullet.text) for bullet in bullets) <= _SHORT_LIST_SIZE
    names = len(bullets) > 2 and all(_is_name(item_text(bullet)) for bullet in bullets)
    if last and last.shape == "step":
        groups[-1] += bullets
    elif last and last.shape == "paragraph" and (_leads_in(last) or _is_label(last)):
        group = groups[-1]
        start = len(group) - 1
        while start and _leads_in(group[start - 1]):
            start -= 1
        lead_in = group[start:]
        if short or names or sum(len(block.text) for block in lead_in) > _LEAD_IN_SIZE:
            group += bullets
        else:
            groups[-1:] = [group[:start]] if start else []
            groups += ([*lead_in, bullet] for bullet in bullets)
    elif names:
        groups.append(bullets)
    else:
        groups += ([bullet] for bullet in bullets)


def _leads_in(block: Block) -> bool:
    if block.shape != "paragraph":
        return False
    bold = block.text.startswith("**") and block.text.endswith("**")
    return block.text.rstrip("*_").endswith((":", "：")) or (bold and _is_label(block))


def _is_label(block: Block) -> bool:
    return len(block.text) <= _LABEL_SIZE and not block.text.rstrip("*_").endswith(_SENTENCE_ENDS)


def _is_name(text: str) -> bool:
    return len(text.encode()) <= _NAME_SIZE and not text.endswith(_SENTENCE_ENDS)


def _texts(group: list[Block], size: int) -> Iterator[tuple[str, int]]:
    """The group as texts of about `size` at most, each with the line where it starts."""
    lead_in = ""
    if len(group) > 1 and group[0].shape == "paragraph" and len(group[0].text) <= _LEAD_IN_SIZE:
        lead_in = group[0].text + ("\n" if group[1].shape in _ITEMS else "\n\n")
        group = group[1:]
    text, line = "", group[0].line
    for block in group:
        for piece in _pieces(block, size - len(lead_in)):
            if text and len(lead_in) + len(text) + len(piece) > size:
                yield lead_in + text, line
                text, line = "", block.line
            text += ("\n" if block.shape in _ITEMS else "\n\n") + piece if text else piece
    yield lead_in + text, line


def _pieces(block: Block, size: int) -> Iterator[str]:
    """Divide a long block, repeating its table header, code fence or parent item."""
    if len(block.text) <= size:
        yield block.text
        return
    head, _, body = block.text.partition("\n")
    tail = ""
    if block.shape == "table":
        rule, _, body = body.partition("\n")
        head += "\n" + rule
    elif fence := _OPENING_FENCE.match(head.lstrip()):
        tail = "\n" + fence[0]
        body = body.removesuffix(tail)
    elif block.shape not in _ITEMS:
        body = ""
    if is_blank(body) or len(head) + len(tail) > size // 2:
        yield from divide(block.text, size)
        return
    for piece in divide(body, size - len(head) - len(tail)):
        yield f"{head}\n{piece}{tail}"
