"""Ties a memory to the code that it is about: the files that it names, and its branch."""

import os
import re
import subprocess
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from talaria_daemon.memories.memory import Facts, Memory
from talaria_daemon.workspaces.registry import Place

_WORD = re.compile(r"[\w@+./-]+")
_FILE_NAME = re.compile(r"\w\w\.[A-Za-z]\w{0,9}$")
_MAX_FILES = 10
_MAX_LOOKUPS = 50
# `remember:` waits for this, and a hook has a few seconds in all.
_GIT_SECONDS = 1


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
    found = (_beside(word, place) or _tracked(word, place) for word in paths[:_MAX_LOOKUPS])
    return tuple(dict.fromkeys(filter(None, found)))[:_MAX_FILES]


def missing_files(memory: Memory, place: Place) -> list[str]:
    """Looked up each time, so that the label goes as soon as the file is back."""
    if memory.workspace_id != place.id:
        return []
    return [path for path in memory.facts.files if not os.path.exists(place.root / path)]


def _beside(word: str, place: Place) -> str | None:
    paths = (os.path.relpath(base / word, place.root) for base in (place.root, place.folder))
    inside = (path for path in paths if path != "." and not path.startswith(".."))
    return next((path for path in inside if os.path.exists(place.root / path)), None)


def _tracked(word: str, place: Place) -> str | None:
    """The one tracked file whose path ends this way: people say retry.py for src/net/retry.py."""
    if not (place.checkout and _FILE_NAME.search(word)):
        return None
    try:
        listing = _listing(place.root, (place.checkout.git_dir / "index").stat().st_mtime_ns)
    except OSError, subprocess.TimeoutExpired:
        return None
    ending = f"/{word}\0".encode()
    if listing.count(ending) != 1:
        return None
    folder = listing[: listing.index(ending)].rpartition(b"\0")[2]
    return _beside(f"{folder.decode(errors='replace')}/{word}", place)


@lru_cache(maxsize=2)
def _listing(root: Path, _modified: int) -> bytes:
    # A repository's settings can name a file monitor, which is a program that git would run.
    command = ["git", "-C", str(root), "-c", "core.fsmonitor=false", "ls-files", "-z"]
    return subprocess.run(command, capture_output=True, timeout=_GIT_SECONDS, check=False).stdout
