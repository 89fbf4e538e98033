"""One memory as one Markdown file, made to be committed, edited and merged."""

import re
import unicodedata

from msgspec.structs import replace

from talaria_daemon.formats import front_matter
from talaria_daemon.formats.escapes import escape, refuse_conflicts, unescape
from talaria_daemon.formats.fields import Fields, details, text, to_row
from talaria_daemon.formats.json_lines import dumps
from talaria_daemon.formats.rows import MAX_TITLE, Row, check, refuse
from talaria_daemon.formats.text_files import check_size, decode

# Ten times the largest file that `render` can write.
MAX_BYTES = 2**20
# With the id, a name stays under 100 characters, which suits Windows' short paths.
_MAX_SLUG = 48

_ID = re.compile(r"[\w-]{1,128}", re.ASCII)


def render(row: Row, memory_id: str) -> str:
    title = {"title": row.title} if row.title else {}
    fields = {"id": memory_id, **title, **details(row)}
    lines = "".join(f"{key}: {dumps(value)}\n" for key, value in fields.items())
    return f"---\n{lines}---\n\n{escape(row.content)}\n"


def parse(data: bytes, where: str) -> tuple[str | None, Row]:
    """Return the file's id, if it has one, and its checked row."""
    check_size(len(data), MAX_BYTES, where)
    document = decode(data, where)
    refuse_conflicts(document, where)
    fields, body, _ = front_matter.split(document, where)
    memory_id = text(fields, "id", where) or None
    if memory_id and not _ID.fullmatch(memory_id):
        refuse(where, "the id is malformed. Restore it, or remove it to make a new memory.")
    row = from_parts(fields, body, where)
    check(row)
    return memory_id, row


def from_parts(fields: Fields, body: str, where: str) -> Row:
    row = to_row({**fields, "content": unescape(body)}, where)
    if fields.get("id") or row.title:
        return row
    # A person who writes a file from scratch gives its title as a heading.
    first, _, rest = row.content.partition("\n")
    if first.startswith("# ") and rest.strip() and len(first) <= MAX_TITLE:
        return replace(row, title=first[2:].strip(), content=rest.strip())
    return row


def file_name(title: str, memory_id: str) -> str:
    """A lower-case ASCII name: file systems disagree on case, accents and punctuation."""
    slug = _slug(title)[:_MAX_SLUG].rstrip("-_") or "memory"
    return f"{slug}-{_slug(memory_id)}.md"


def _slug(words: str) -> str:
    letters = unicodedata.normalize("NFKD", words.casefold())
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "-".join(re.findall(r"[a-z0-9_]+", unaccented.lower()))
