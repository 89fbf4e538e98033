"""Read mem0's JSON: saved API and library results, and OpenMemory's export."""

from collections.abc import Iterable, Iterator

from talaria_daemon.formats import projects
from talaria_daemon.formats.fields import Fields, named, plain_name, seconds, tags
from talaria_daemon.formats.json_lines import members
from talaria_daemon.formats.pieces import fitted
from talaria_daemon.formats.rows import Row, is_blank, refuse

_LISTS = ("results", "memories", "items", "data")
_TEXTS = ("memory", "content", "text", "data")
# The deepest real shape is a list of pages, each {"data": {"results": [...]}}.
_MAX_WRAPPERS = 4


def recognises(value: object) -> bool:
    """Whether a file's first JSON value is mem0's and not one of our rows."""
    if isinstance(value, list) and value:
        value = value[0]
    if not isinstance(value, dict):
        return False
    keys = set(map(plain_name, value))
    if "content" in keys:
        return {"state", "categories"} <= keys
    return bool(keys & {"memory", "payload", *_LISTS})


def read(
    found: Iterable[tuple[object, str]], name: str, user: str | None, skipped: list[str]
) -> Iterator[Row]:
    """`user` picks one user's memories. Without it, several users are told apart by a tag."""
    records: list[tuple[Fields, str]] = []
    more_pages = False
    for value, where in found:
        records += _records(value, where, {}, 0)
        more_pages = isinstance(value, dict) and bool(value.get("next"))
    if more_pages:
        skipped.append(f"{name}: mem0 has further pages that are not in this file")
    users = {str(record.get("user_id", "")) for record, _ in records}
    chosen = projects.choose(users - {""}, user or projects.EVERY, name)
    for record, where in records:
        owner = str(record.get("user_id", ""))
        if owner and owner not in chosen:
            continue
        content = next((text for key in _TEXTS if isinstance(text := record.get(key), str)), None)
        if _is_removed(record):
            skipped.append(f"{where}: deleted, archived or paused in mem0")
        elif content is None:
            refuse(where, 'there is no "memory" text. Export the result of get_all() instead.')
        elif is_blank(content):
            skipped.append(f"{where}: blank")
        else:
            labels = tags(record.get("categories", ""), where)
            if owner and len(chosen) > 1:
                labels = (f"user:{owner}", *labels)
            created_at = seconds(record.get("created_at", ""), where)
            yield from fitted(content, where, tags=labels, created_at=created_at)


def _records(
    value: object, place: str, categories: dict[str, object], depth: int
) -> Iterator[tuple[Fields, str]]:
    if depth > _MAX_WRAPPERS:
        refuse(place, "the memories are nested too deeply for a mem0 export.")
    for item, where in members(value, place):
        record = named(item, where)
        key = next((key for key in _LISTS if isinstance(record.get(key), list | dict)), None)
        if key and "memory" not in record and "id" not in record:
            yield from _records(record[key], where, _category_names(record), depth + 1)
            continue
        # Vector stores keep the fields under "payload", and the platform's events under "data".
        for inner in (record.get("payload"), record.get("data")):
            if isinstance(inner, dict):
                record |= named(inner, where)
        if ids := tags(record.get("category_ids", ""), where):
            record["categories"] = [categories[id] for id in ids if id in categories]
        yield record, where


def _category_names(export: Fields) -> dict[str, object]:
    listed = export.get("categories")
    entries = listed if isinstance(listed, list) else []
    return {str(e.get("id")): e.get("name", "") for e in entries if isinstance(e, dict)}


def _is_removed(record: Fields) -> bool:
    state, event = (str(record.get(key, "")).lower() for key in ("state", "event"))
    return state in ("deleted", "archived", "paused") or event == "delete"
