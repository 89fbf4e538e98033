"""Read a claude-mem database without changing it, even while claude-mem runs."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import msgspec

from talaria_daemon.formats import projects
from talaria_daemon.formats.fields import Fields, seconds
from talaria_daemon.formats.pieces import fitted
from talaria_daemon.formats.rows import Row, refuse

FILE_NAME = "claude-mem.db"
SQLITE_HEADER = b"SQLite format 3\0"

_TABLES = ("observations", "session_summaries")


def read(path: Path, project: str | None, skipped: list[str]) -> Iterator[Row]:
    try:
        with closing(_connect(path)) as database:
            yield from _read(database, path.name, project, skipped)
    except sqlite3.Error as error:
        problem = f"this cannot be read as a claude-mem database ({error})."
        refuse(path.name, f"{problem} Check the path, or stop claude-mem and try again.")


def _connect(path: Path) -> sqlite3.Connection:
    path = path.resolve()
    # Even a reader creates -wal and -shm files, unless it is told that nobody is writing.
    in_use = any(Path(f"{path}{suffix}").exists() for suffix in ("-wal", "-journal"))
    options = "mode=ro" if in_use else "mode=ro&immutable=1"
    database = sqlite3.connect(f"{path.as_uri()}?{options}", uri=True)
    database.row_factory = sqlite3.Row
    database.text_factory = lambda data: data.decode(errors="replace")
    return database


def _read(
    database: sqlite3.Connection, name: str, project: str | None, skipped: list[str]
) -> Iterator[Row]:
    database.execute("BEGIN")  # One snapshot for every query.
    present = {row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE rootpage")}
    if "observations" not in present:
        refuse(name, "this is not a claude-mem database: it has no observations table.")
    owners = {table: _owner(database, table) for table in _TABLES if table in present}
    names = {
        row[0]
        for table, owner in owners.items()
        for row in database.execute(f"SELECT DISTINCT {owner} FROM {table}")
    }
    for chosen in sorted(projects.choose(names, project, name)):
        for table, owner in owners.items():
            query = f"SELECT rowid AS number, * FROM {table} WHERE {owner} = ? ORDER BY rowid"
            for record in map(dict, database.execute(query, (chosen,))):
                where = f"{name} {table} row {record['number']}"
                rows = list(_rows(record, where))
                if not rows:
                    skipped.append(f"{where}: nothing was learned in it")
                yield from rows


def _owner(database: sqlite3.Connection, table: str) -> str:
    """SQL for a row's project. Later versions move a merged worktree's rows to its parent."""
    columns = {column["name"] for column in database.execute(f"PRAGMA table_info({table})")}
    merged = "nullif(merged_into_project, ''), " if "merged_into_project" in columns else ""
    return f"CAST(coalesce({merged}project, '') AS TEXT)"


def _rows(record: Fields, where: str) -> Iterator[Row]:
    """An observation whole, or what a session's summary says was learned."""
    story = _text(record, "narrative") or _text(record, "text") or _text(record, "learned")
    facts = "\n".join(f"- {fact}" for fact in _list(record, "facts"))
    files = ", ".join(_list(record, "files_modified"))
    content = "\n\n".join(filter(None, (_text(record, "subtitle"), story, facts)))
    content = content or _text(record, "title")
    if content and files:
        content += f"\n\nFiles changed: {files}"
    label = _text(record, "type")
    return fitted(
        content,
        where,
        title=_text(record, "title") or (content and _text(record, "request")),
        kind="failure" if label == "bugfix" else "state",
        tags=[label, *_list(record, "concepts")],
        created_at=seconds(record.get("created_at_epoch") or record.get("created_at") or "", where),
    )


def _text(record: Fields, column: str) -> str:
    value = record.get(column)
    return value.strip() if isinstance(value, str) else ""


def _list(record: Fields, column: str) -> list[str]:
    """A column that holds a JSON array, or in some rows a bare value."""
    written = _text(record, column)
    try:
        return msgspec.json.decode(written or "null", type=list[str] | None) or []
    except msgspec.DecodeError:
        return [written]
