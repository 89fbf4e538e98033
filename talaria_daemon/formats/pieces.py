"""Divide text that is too long for one memory, at the largest natural break, losing nothing."""

from collections.abc import Iterable, Iterator

from talaria_daemon.formats.rows import (
    MAX_CONTENT,
    MAX_TAG,
    MAX_TAGS,
    MAX_TITLE,
    Row,
    is_blank,
)

# Best first: paragraph, line, sentence, word.
_BREAKS = ("\n\n", "\n", ". ", "。", " ")


def divide(text: str, size: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            # A break in the first quarter would leave a scrap.
            cuts = ((text.rfind(mark, start + size // 4, end), len(mark)) for mark in _BREAKS)
            end = next((at + length for at, length in cuts if at >= 0), end)
        piece = text[start:end].lstrip("\n").rstrip()
        if not is_blank(piece):
            yield piece
        start = end


def fitted(
    content: str,
    where: str,
    *,
    title: str = "",
    kind: str = "state",
    tags: Iterable[str] = (),
    created_at: float | None = None,
) -> Iterator[Row]:
    """Make rows within our limits from another tool's record, which its owner cannot easily fix."""
    content, title = _storable(content), _storable(title)
    if len(title) > MAX_TITLE:
        content, title = f"{title}\n\n{content}", ""
    names = dict.fromkeys(_storable(tag)[:MAX_TAG] for tag in tags)
    kept = tuple(name for name in names if not is_blank(name))[:MAX_TAGS]
    # Other tools record a failure along with its fix, so it is not an open problem.
    resolved = kind == "failure"
    for piece in divide(content, MAX_CONTENT):
        yield Row(piece, title, kind, kept, False, resolved, created_at, where)


def _storable(text: str) -> str:
    """JavaScript tools leave half an emoji behind when they shorten a string."""
    return text.encode(errors="replace").decode().replace("\0", "").strip()
