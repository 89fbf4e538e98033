"""Read Codex's built-in memory folder, which covers every project on the machine."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from talaria_daemon.formats import folders, markdown, notes, projects
from talaria_daemon.formats.blocks import scan
from talaria_daemon.formats.rows import Row
from talaria_daemon.formats.sections import Section, sections
from talaria_daemon.formats.text_files import read_text

TASK_GROUP = re.compile(r"^# Task Group:", re.MULTILINE | re.IGNORECASE)

_FOLDER = re.compile(r"^applies_to: *cwd=([^;\n]+)", re.MULTILINE | re.IGNORECASE)
_GROUP_FIELD = re.compile(r"^(?:scope|applies_to):.*", re.MULTILINE | re.IGNORECASE)
# These sections point to past sessions, and hold nothing that was learned.
_INDEX = re.compile(r"rollout_summary_files|keywords|what.s in memory", re.IGNORECASE)
_CITATION = re.compile(r" ?\[Task \d+(?:, (?:Task )?\d+)*\]")
_SOURCES = ("raw_memories.md", "rollout_summaries")


def memory_folder(folder: Path) -> Path | None:
    """The memory folder, given that folder or Codex's home."""
    for candidate in (folder / "memories", folder):
        if any(folders.child(candidate, name) for name in ("memory_summary.md", *_SOURCES)):
            return candidate
        handbook = folders.child(candidate, "memory.md")
        if handbook and handbook.is_file() and TASK_GROUP.search(read_text(handbook, "MEMORY.md")):
            return candidate
    return None


def read_folder(folder: Path, project: str | None, skipped: list[str]) -> Iterator[Row]:
    folder = memory_folder(folder) or folder
    for name in _SOURCES:
        if folders.child(folder, name):
            skipped.append(f"{name}: session records, which Codex sums up in MEMORY.md")
    main = (folders.child(folder, name) for name in ("memory.md", "memory_summary.md"))
    for text, name in folders.texts(folder, filter(None, main), skipped):
        yield from read(text, name, project, skipped)
    for text, name in folders.texts(folder, folder.glob("skills/*/SKILL.md"), skipped):
        yield from markdown.read_whole(text, name, "procedure")
    for text, name in folders.texts(folder, folder.glob("extensions/ad_hoc/notes/*"), skipped):
        yield from markdown.read_whole(text, name)


def read(text: str, name: str, project: str | None, skipped: list[str]) -> Iterator[Row]:
    """Read MEMORY.md or the summary. What names no working folder applies to every project."""
    starts = [0, *(group.start() for group in TASK_GROUP.finditer(text))]
    groups = [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    places = [found[1].strip("` ") if (found := _FOLDER.search(g)) else "" for g in groups]
    chosen = projects.choose(set(places) - {""}, project, name)
    line = 1
    for group, place in zip(groups, places, strict=True):
        if not place or place in chosen:
            yield from _read_group(group, name, line, skipped)
        line += group.count("\n")


def _read_group(text: str, name: str, line: int, skipped: list[str]) -> Iterator[Row]:
    text = re.sub(r"\Av\d+$", "", text, flags=re.MULTILINE)  # The summary's version line.
    text = TASK_GROUP.sub("#", _CITATION.sub("", _GROUP_FIELD.sub("", text)))
    for section in sections(scan(text, name, line), name, skipped):
        if any(map(_INDEX.fullmatch, section.headings)):
            continue
        failed = any(heading.lower().startswith("failures") for heading in section.headings[1:])
        headings = tuple(h for h in section.headings if h.lower() != "reusable knowledge")
        for row in notes.rows(Section(headings, section.blocks), name):
            yield replace(row, kind="failure", resolved=True) if failed else row
