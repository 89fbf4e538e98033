"""Tells whether a repository's own instructions already say something."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from talaria_daemon.curator.relations.verdicts import Relation, relate
from talaria_daemon.sharing.promotion import read_start
from talaria_daemon.workspaces.registry import Place

if TYPE_CHECKING:
    from shomei_engine.retrieval.model import Embedder

FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.override.md")
# Well past what either agent loads.
_READ_BYTES = 1 << 18
_LINES_COMPARED = 3
_WORD = re.compile(r"\w+")
_NEGATION = re.compile(r"\b(?:never|not?|don t|avoid|stop)(?: \w+)? $")


def already_says(place: Place, text: str, embedder: Embedder | None) -> bool:
    folders = (f for f in (place.folder, *place.folder.parents) if f.is_relative_to(place.root))
    paths = filter(os.path.isfile, (folder / name for folder in folders for name in FILES))
    lines = [line for path in paths for line in _lines(path, path.stat().st_mtime_ns)]
    words = _words(text)
    whole = " . ".join(" ".join(line_words) for _, line_words in lines)
    # A line of the file may be wrapped anywhere, and "never use npm" does not say "use npm".
    if found := re.search(rf"\b{'(?: [.])? '.join(words)}\b", whole):
        return not _NEGATION.search(whole[: found.start()].rpartition(".")[2])
    wanted = set(words)
    overlaps = sorted(((len(wanted.intersection(w)), line) for line, w in lines), reverse=True)
    closest = [line for shared, line in overlaps[:_LINES_COMPARED] if shared > 1]
    return Relation.SAME in relate(text, closest, embedder)


@lru_cache(maxsize=16)
def _lines(path: Path, _modified: int) -> list[tuple[str, list[str]]]:
    text = read_start(path, _READ_BYTES)
    sentences = (part.strip("#>*-+ \t\r") for part in re.split(r"\n|(?<=[.!]) +", text))
    return [(sentence, _words(sentence)) for sentence in sentences if sentence]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
