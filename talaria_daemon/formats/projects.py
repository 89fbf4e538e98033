"""Pick one project from a source that holds several."""

from collections.abc import Collection

from shomei_engine.errors import InvalidInput

EVERY = "*"
# Enough to recognise one's own, without filling the terminal.
_MAX_LISTED = 40


def choose(names: Collection[str], wanted: str | None, where: str) -> set[str]:
    """Match the whole name, or else its last folder in any letter case."""
    if wanted == EVERY or (wanted is None and len(names) <= 1) or not names:
        return set(names)
    if wanted is not None and wanted in names:
        return {wanted}
    matches = [name for name in names if wanted and _is_called(name, wanted)]
    if len(matches) == 1:
        return set(matches)
    listed = sorted(matches or names)
    shown = ", ".join(map(repr, listed[:_MAX_LISTED]))
    if len(listed) > _MAX_LISTED:
        shown += f" and {len(listed) - _MAX_LISTED:,} more"
    problem = "no project has that name" if wanted and not matches else "there are several projects"
    advice = f"Choose one with --project, or all with --project '{EVERY}'"
    raise InvalidInput(f"{where}: {problem}. {advice}: {shown}.")


def _is_called(name: str, wanted: str) -> bool:
    name, wanted = name.casefold().rstrip("/\\"), wanted.casefold().rstrip("/\\")
    # Claude Code names a project by its path, with dashes for slashes.
    separators = "-" if name.startswith("-") else "/\\"
    return name == wanted or any(name.endswith(mark + wanted) for mark in separators)
