"""Tells whether a repository's own instructions already say something."""

import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from talaria_daemon.curator.relations import Relation, relate
from talaria_daemon.workspaces.registry import Place

if TYPE_CHECKING:
    from shomei_engine.retrieval.model import Embedder

FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.override.md")
# Well past what either agent loads.
_READ_BYTES = 1 << 18
_LINES_COMPARED = 3
_WORD = re.compile(r"\w+")


def already_says(place: Place, text: str, embedder: "Embedder | None") -> bool:
    paths = {folder / name for folder in (place.root, place.folder) for name in FILES}
    lines = [line for p in paths if p.is_file() for line in _lines(p, p.stat().st_mtime_ns)]
    words = _words(text)
    whole = " ".join(word for _, line_words in lines for word in line_words)
    if f" {' '.join(words)} " in f" {whole} ":
        return True
    wanted = set(words)
    overlaps = sorted(((len(wanted.intersection(w)), line) for line, w in lines), reverse=True)
    closest = [line for shared, line in overlaps[:_LINES_COMPARED] if shared > 1]
    return Relation.SAME in relate(text, closest, embedder)


@lru_cache(maxsize=16)
def _lines(path: Path, _modified: int) -> list[tuple[str, list[str]]]:
    try:
        with path.open("rb") as file:
            text = file.read(_READ_BYTES).decode("utf-8-sig", errors="replace")
    except OSError:
        return []
    sentences = (part.strip("#>*-+ \t\r") for part in re.split(r"\n|(?<=[.!]) +", text))
    return [(sentence, _words(sentence)) for sentence in sentences if sentence]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
