"""Copies a memory into the instructions files that the agents read by themselves."""

import re
from collections.abc import Collection
from pathlib import Path

from shomei_engine.errors import InvalidInput
from talaria_daemon.agents.edit import Edit, SettingsFile

AGENTS_MD, CLAUDE_MD = "AGENTS.md", "CLAUDE.md"

_HEADING = "## Project memory"
_SECTION = re.compile(rf"^{_HEADING}[ \t]*\r?\n(?:[ \t]*\r?\n)?", re.MULTILINE)
_IMPORTS_AGENTS_MD = re.compile(r"(?:^|\s)@(?:\./)?AGENTS\.md(?!\S)")
# Codex reads this much of its file by default. Claude Code has no limit.
_READ_BYTES = {"codex": 32 * 1024, "claude": 1 << 20}


def entry(title: str, content: str) -> str:
    """One list item, with the later lines indented so that they stay inside it."""
    text = f"{title}: {content}" if title and not content.startswith(title) else content
    first, *rest = text.strip().splitlines()
    return "\n".join([f"- {first}", *(f"  {line}".rstrip() for line in rest)])


def files_read_by(agent: str, root: Path) -> list[Path]:
    """Claude Code turns to AGENTS.md only when there is no CLAUDE.md, or that file imports it."""
    agents_md, claude_md, override = root / AGENTS_MD, root / CLAUDE_MD, root / "AGENTS.override.md"
    if agent != "claude":
        return [override if override.is_file() else agents_md]
    if not claude_md.is_file():
        return [agents_md]
    imports = _IMPORTS_AGENTS_MD.search(read_start(claude_md, _READ_BYTES[agent]))
    return [agents_md, claude_md] if imports else [claude_md]


def is_read_by(agent: str, root: Path, item: str) -> bool:
    if not (limit := _READ_BYTES.get(agent)):
        return bool(files_holding(root, item))
    return any(_holds(read_start(path, limit), item) for path in files_read_by(agent, root))


def files_holding(root: Path, item: str) -> list[str]:
    limit = max(_READ_BYTES.values())
    return [name for name in (AGENTS_MD, CLAUDE_MD) if _holds(read_start(root / name, limit), item)]


def targets(root: Path, agents: Collection[str]) -> list[str]:
    """The fewest files that reach all of these agents."""
    claude_reads = files_read_by("claude", root)[0]
    if "claude" not in agents or claude_reads.resolve() == (root / AGENTS_MD).resolve():
        return [AGENTS_MD]
    return [CLAUDE_MD] if len(agents) == 1 else [AGENTS_MD, CLAUDE_MD]


def hides_agents_md(root: Path) -> bool:
    """Whether making a CLAUDE.md would take AGENTS.md away from Claude Code."""
    return (root / AGENTS_MD).is_file() and not (root / CLAUDE_MD).exists()


def plan(path: Path, item: str) -> list[Edit]:
    """Nothing, if the file has it already. The edit names the file that a link leads to."""
    real = path.resolve()
    if real.suffix.lower() != ".md" and not real.is_relative_to(path.parent):
        raise InvalidInput(f"{path} is a link to {real}, which is not Markdown. Fix the link.")
    file = SettingsFile(real)
    old, newline = file.text or "", file.newline
    if _holds(old, item):
        return []
    added = item.replace("\n", newline) + newline
    if section := _SECTION.search(old):
        file.text = old[: section.end()] + added + old[section.end() :]
    else:
        ending = old[len(old.rstrip()) :].count("\n") if old else 2
        file.text = old + newline * max(2 - ending, 0) + _HEADING + newline * 2 + added
    return file.edits()


def _holds(document: str, item: str) -> bool:
    """A formatter may wrap the lines anew, or change the bullet."""
    text, words = " ".join(["", *document.split(), ""]), " ".join(item.split()[1:])
    return any(f" {bullet} {words} " in text for bullet in "-*+")


def read_start(path: Path, limit: int) -> str:
    """The first `limit` bytes of an instructions file, or "" if it cannot be read."""
    if not path.is_file():
        return ""
    try:
        with path.open("rb") as file:
            return file.read(limit).decode("utf-8-sig", "replace")
    except OSError:
        return ""
