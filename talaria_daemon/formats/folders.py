"""Read a folder of Markdown files: a mirror, plain notes or Claude Code's built-in memory."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from shomei_engine.errors import TooLarge
from talaria_daemon.formats import markdown, projects
from talaria_daemon.formats.rows import Row, refuse
from talaria_daemon.formats.text_files import MAX_FILE_BYTES, check_size, read_text

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
# A mirror has one file for each memory, and this is twice the largest store that we plan for.
MAX_FILES = 200_000

_INDEX_LINE = re.compile(r"^[-*] \[[^\]\n]*\]\((?:\./)?([^)\n]+)\).*", re.MULTILINE)


def child(folder: Path, name: str) -> Path | None:
    """The entry with this name in any letter case."""
    if not folder.is_dir():
        return None
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == name), None)


def texts(folder: Path, paths: Iterable[Path], skipped: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the text and relative name of each Markdown file among `paths`."""
    found: list[tuple[Path, str]] = []
    size = 0
    for count, path in enumerate(paths, 1):
        if count > MAX_FILES:
            refuse(folder.name, f"this has over {MAX_FILES:,} files. Import less.", TooLarge)
        relative = path.relative_to(folder)
        if any(part.startswith(".") for part in relative.parts):
            continue
        if path.is_symlink():
            # In a cloned repository, a link could lead to any of the user's files.
            skipped.append(f"{relative}: a symbolic link")
        elif path.is_file() and path.suffix.lower() in MARKDOWN_SUFFIXES:
            found.append((path, relative.as_posix()))
            size += path.stat().st_size
        elif path.is_file():
            skipped.append(f"{relative}: not Markdown")
    check_size(size, MAX_FILE_BYTES, folder.name)
    for path, name in sorted(found, key=lambda file: file[1]):
        yield read_text(path, name), name


def read_markdown(folder: Path, skipped: list[str]) -> Iterator[Row]:
    """Subfolders are left alone, since in a repository they hold other people's documents."""
    paths = sorted(folder.iterdir())
    skipped += (f"{p.name}: a subfolder" for p in paths if p.is_dir() and p.name[0] != ".")
    for text, name in texts(folder, paths, skipped):
        yield from markdown.read(text, name, skipped)


def claude_memories(folder: Path) -> dict[str, Path]:
    """Each project's memory folder, given one of them or a Claude Code folder above them."""
    if folder.name.lower() == "memory" or child(folder, "memory.md"):
        return {folder.parent.name: folder}
    if child(folder / "memory", "memory.md"):
        return {folder.name: folder / "memory"}
    pattern = "*/memory" if folder.name == "projects" else "projects/*/memory"
    return {path.parent.name: path for path in folder.glob(pattern) if any(path.glob("*.md"))}


def read_claude(folder: Path, project: str | None, skipped: list[str]) -> Iterator[Row]:
    found = claude_memories(folder) or {folder.name: folder}
    for chosen in sorted(projects.choose(found, project, folder.name)):
        memory = found[chosen]
        # Any other folder with a MEMORY.md may be a whole repository.
        paths = memory.rglob("*") if memory.name.lower() == "memory" else memory.iterdir()
        files = {name: text for text, name in texts(memory, paths, skipped)}
        for name, text in files.items():
            if name.lower() == "memory.md":
                text = _without_index(text, files)
            yield from markdown.read(text, name, skipped)


def _without_index(text: str, files: dict[str, str]) -> str:
    """Blank the lines that only point to a file which is imported itself."""
    return _INDEX_LINE.sub(lambda line: "" if line[1] in files else line[0], text)
