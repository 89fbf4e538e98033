"""Ties a memory to the code that it is about: the files that it names, and its branch."""

import os
import re

from msgspec.structs import replace

from talaria_daemon.memories.memory import Facts, Memory
from talaria_daemon.workspaces.registry import Place

_WORD = re.compile(r"[\w@+./-]+")
_MAX_FILES = 10
_MAX_LOOKUPS = 50


def anchored(facts: Facts, text: str, place: Place, branch: str | None = None) -> Facts:
    branch = place.branch if branch is None else branch
    return replace(
        facts, files=named_files(text, place), branch=branch, unmerged=not place.is_default(branch)
    )


def named_files(text: str, place: Place) -> tuple[str, ...]:
    """Paths in the text that exist in the checkout now, relative to its root."""
    words = (word.rstrip("./") for word in _WORD.findall(text))
    paths = [
        word for word in dict.fromkeys(words) if "/" in word or "." in word or word.endswith("file")
    ]
    found: dict[str, None] = {}
    for word in paths[:_MAX_LOOKUPS]:
        for base in (place.root, place.folder):
            path = os.path.relpath(base / word, place.root)
            if not path.startswith("..") and os.path.exists(place.root / path):
                found[path] = None
                break
    return tuple(found)[:_MAX_FILES]


def missing_files(memory: Memory, place: Place) -> list[str]:
    """Looked up each time, so that the label goes as soon as the file is back."""
    if memory.workspace_id != place.id:
        return []
    return [path for path in memory.facts.files if not os.path.exists(place.root / path)]
