"""Turn the named fields of a JSON object or of front matter into a Row, and back."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime

from talaria_daemon.formats.rows import LAST_TIME, Row, refuse

Fields = dict[str, object]

_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0", ""), False),
}
_CAMEL_CASE = {"createdat": "created_at", "standinginstruction": "standing_instruction"}
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(E[-+]?[0-9]+)?")


def plain_name(name: str) -> str:
    """Make "Standing Instruction" and "standing-instruction" the same name."""
    name = name.strip().lower().replace(" ", "_").replace("-", "_")
    return _CAMEL_CASE.get(name, name)


def named(value: object, where: str) -> Fields:
    """Return an object's fields under their plain names. A null field counts as absent."""
    if not isinstance(value, dict):
        refuse(where, 'expected an object with named fields, such as {"content": "..."}.')
    fields = unique([(plain_name(key), item) for key, item in value.items()], where)
    return {key: item for key, item in fields.items() if item is not None}


def unique(pairs: list[tuple[str, object]], where: str) -> Fields:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        refuse(where, "a field is given twice. Keep one.")
    return fields


def to_row(fields: Mapping[str, object], where: str) -> Row:
    if "content" not in fields:
        refuse(where, 'there is no "content" field. Put the text of the memory in one.')
    return Row(
        content=text(fields, "content", where),
        title=text(fields, "title", where),
        kind=plain_name(text(fields, "kind", where)) or "state",
        tags=tags(fields.get("tags", ""), where),
        pinned=_flag(fields, "pinned", where),
        resolved=_flag(fields, "resolved", where),
        created_at=seconds(fields.get("created_at", ""), where),
        where=where,
    )


def details(row: Row) -> Fields:
    """The kind, and whichever other fields beside content and title are set."""
    fields: Fields = {"kind": row.kind}
    if row.tags:
        fields["tags"] = list(row.tags)
    if row.pinned:
        fields["pinned"] = True
    if row.resolved:
        fields["resolved"] = True
    if row.created_at is not None:
        fields["created_at"] = row.created_at
    return fields


def text(fields: Mapping[str, object], name: str, where: str) -> str:
    value = fields.get(name, "")
    if not isinstance(value, str):
        refuse(where, f'"{name}" must be text. Put it in double quotes.')
    return value


def tags(value: object, where: str) -> tuple[str, ...]:
    if isinstance(value, str):
        return tuple(tag.strip() for tag in value.split(",") if tag.strip())
    if not isinstance(value, list) or any(type(tag) not in (str, int) for tag in value):
        refuse(where, '"tags" must be a list of text, such as ["build", "ci"].')
    return tuple(str(tag) for tag in value if str(tag).strip())


def seconds(value: object, where: str) -> float | None:
    """Read a Unix time or an ISO 8601 date. One without a zone is taken as UTC."""
    written = str(value).strip().upper() if isinstance(value, str | int | float) else "?"
    if not written:
        return None
    # Eight digits in quotes are a date such as "20260131", not a day in 1970.
    compact_date = isinstance(value, str) and len(written) == 8 and written.isdigit()
    if _NUMBER.fullmatch(written) and not compact_date:
        number = float(written)
        # JavaScript counts milliseconds, which as seconds would be past any calendar.
        return number / 1000 if number >= LAST_TIME else number
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        refuse(where, '"created_at" is not a time. Write it like 2026-01-31T09:30:00Z.')
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _flag(fields: Mapping[str, object], name: str, where: str) -> bool:
    value = fields.get(name, False)
    flag = _FLAGS.get(str(value).strip().lower()) if isinstance(value, str | int) else None
    if flag is None:
        refuse(where, f'"{name}" must be true or false.')
    return flag
