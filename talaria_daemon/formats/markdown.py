"""Talaria's Markdown export, and the way into every other kind of Markdown file."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from talaria_daemon.formats import fields, front_matter, json_lines, memory_file, notes
from talaria_daemon.formats.blocks import scan
from talaria_daemon.formats.escapes import escape, reference, refuse_conflicts, trim, unescape
from talaria_daemon.formats.pieces import fitted
from talaria_daemon.formats.rows import KINDS, MAX_TITLE, Row, refuse
from talaria_daemon.formats.sections import Section, sections

_MARKER = re.compile(
    r"^<!--[ \t]*(?:/talaria[ \t]*|talaria[ \t]+(\{.*\})[ \t]*)-->[ \t]*$",
    re.MULTILINE | re.IGNORECASE,
)
_BETWEEN = "\n---\n\n"
_TITLE = "## "
# How Claude Code, Cursor and Copilot name the paths that a rules file applies to.
_SCOPES = ("paths", "globs", "applyto")


def write(rows: Iterable[Row]) -> str:
    return _BETWEEN.join(map(_render, rows))


def _render(row: Row) -> str:
    # A tag must not be able to close the comment.
    details = json_lines.dumps(fields.details(row)).replace(">", "\\u003e")
    body = escape(row.content)
    if row.title:
        title = escape(row.title).replace("\n", reference("\n"))
        body = f"{_TITLE}{title}\n\n{body}"
    elif body.startswith(_TITLE):
        body = reference("#") + body[1:]
    return f"<!-- talaria {details} -->\n\n{body}\n\n<!-- /talaria -->\n"


def read(text: str, name: str, skipped: list[str]) -> Iterator[Row]:
    """Read an export, a file that is one memory, or ordinary notes."""
    front, body, line = front_matter.split(text, name)
    if _is_mirrored(front):
        refuse_conflicts(text, name)
        yield memory_file.from_parts(front, body, name)
    elif _MARKER.search(body):
        yield from _read_export(body, name, line, skipped)
    elif "name" in front and front.keys() & {"type", "metadata"}:
        yield from read_whole(text, name)
    else:
        yield from _read_notes(front, body, name, line, skipped)


def read_whole(text: str, name: str, kind: str = "state") -> Iterator[Row]:
    """Read a file that an agent wrote as one memory, under its name and description."""
    front, body, _ = front_matter.split(text, name)
    title = fields.text(front, "description", name) or fields.text(front, "name", name)
    metadata = front.get("metadata")
    label = front.get("type") or (metadata.get("type") if isinstance(metadata, dict) else None)
    tags = [label.lower()] if isinstance(label, str) else []
    if not body.strip():
        title, body = "", title
    return fitted(trim(body), name, title=title, kind=kind, tags=tags)


def _is_mirrored(front: fields.Fields) -> bool:
    kind = front.get("kind")
    return isinstance(kind, str) and ("id" in front or fields.plain_name(kind) in KINDS)


def _read_export(text: str, name: str, line: int, skipped: list[str]) -> Iterator[Row]:
    """Text outside the markers, such as a section that was added by hand, is read as notes."""
    details, opened, at = None, line, 0
    for marker in _MARKER.finditer(text):
        between = text[at : marker.start()]
        if details is not None:
            if marker[1]:
                break
            refuse_conflicts(between, name, line)
            yield _exported_row(details, between, name, opened)
        elif between.strip("-\n"):
            yield from _read_notes({}, between, name, line, skipped)
        line += between.count("\n")
        if details is None and not marker[1]:
            problem = 'this memory has no valid opening line, such as "<!-- talaria {} -->".'
            refuse(f"{name} line {line}", problem)
        details, opened, at = marker[1], line, marker.end()
    if details is not None:
        problem = 'this memory is not closed. End it with the line "<!-- /talaria -->".'
        refuse(f"{name} line {opened}", problem)
    yield from _read_notes({}, text[at:], name, line, skipped)


def _exported_row(details: str, body: str, name: str, line: int) -> Row:
    value, where = next(json_lines.values(details, name, line))
    body, title = body.strip(), ""
    if body.startswith(_TITLE):
        title, _, body = body.removeprefix(_TITLE).partition("\n")
    visible = {"title": unescape(title), "content": unescape(body)}
    return fields.to_row(fields.named(value, where) | visible, where)


def _read_notes(
    front: fields.Fields, body: str, name: str, line: int, skipped: list[str]
) -> Iterator[Row]:
    tags = fields.tags(front.get("tags", ""), name)
    subject = _subject(front, name)
    if front.keys() - {"title", "tags", *_SCOPES}:
        skipped.append(f"{name}: front matter other than title, tags and paths")
    for section in sections(scan(body, name, line), name, skipped):
        if subject and subject not in section.headings:
            section = Section((subject, *section.headings), section.blocks)
        for row in notes.rows(section, name):
            yield replace(row, tags=tags) if tags else row


def _subject(front: fields.Fields, name: str) -> str:
    """The file's title, and the paths that a rules file is limited to."""
    paths = [path for key in _SCOPES for path in fields.tags(front.get(key, ""), name)]
    scope = f"(for {', '.join(paths)})" if paths else ""
    return f"{fields.text(front, 'title', name)} {scope}".strip()[:MAX_TITLE]
