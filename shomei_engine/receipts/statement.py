"""Puts a receipt into plain words, as Markdown and as HTML, claiming no more than was checked."""

import html
import re
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote

from shomei_engine.receipts import schemas
from shomei_engine.receipts.envelope import Envelope
from shomei_engine.receipts.verify import NotAuthentic, verify


class Statement(NamedTuple):
    markdown: str
    # A fragment, with no styles, links or scripts.
    html: str


class _Wording(NamedTuple):
    title: str
    # Each `{name}` is a field of the body.
    says: str
    limit: str


_COPIES = (
    "It covers this store alone. Copies made elsewhere are not affected, nor is an earlier backup "
    "that includes the key store."
)
_WORDINGS = {
    schemas.ADDITION: _Wording(
        "Record stored",
        "Record {memory_id} was sealed under a key of its own and stored at {applied_at}.",
        "It says nothing about the record's text, or whether the record still exists.",
    ),
    schemas.BULK_IMPORT: _Wording(
        "Bulk import",
        "Import {batch_id} was acknowledged at {applied_at}. Items accepted: {accepted_count}. "
        "Items rejected: {rejected_count}. The accepted items' receipts, in order, hash to "
        "{item_receipts_hash}.",
        "It says nothing about the items' text, or whether they still exist.",
    ),
    schemas.CONTEXT_TRACE: _Wording(
        "Context served",
        "At {created_at} a query was answered with the set of records whose witness is "
        "{served_set_witness}. The candidates left out, with the reasons, hash to "
        "{omissions_commitment}.",
        "It does not show that these were the best records for the query, or that they are true.",
    ),
    schemas.DELETION: _Wording(
        "Record erased",
        "Record {memory_id} was erased at {applied_at} (cause: {cause}). Its key was destroyed, so "
        "its text and all that was computed from it can no longer be read, even from an old copy "
        "of the database. Key custody: {key_custody}.",
        _COPIES,
    ),
    schemas.RESTRICTION: _Wording(
        "Restriction of processing",
        "A restriction on record {memory_id} was {action} at {applied_at}, for the reason "
        "{reason_code}. While restricted, a record is kept but not used.",
        "Nothing was erased, and the restriction may have changed since.",
    ),
    schemas.SUBJECT_CLOSURE: _Wording(
        "Right to Be Forgotten",
        "A request to erase the subject {subject_pseudonym} was processed at {applied_at}, with "
        "the outcome {disposition}. Records found: {matched_count}. Erased, by destroying their "
        "keys: {erased_count}. Kept under a legal hold, out of use until its release erases them: "
        "{deferred_count}.",
        f"Records filed under another subject may still mention this one. {_COPIES}",
    ),
    schemas.SUBJECT_EXPORT: _Wording(
        "Subject access export",
        "An export for the subject {subject_pseudonym} was made at {exported_at}. Live entries: "
        "{live_count}. Erased records: {erased_count}. Text included: {content_included}. The "
        "export hashes to {export_set_witness}.",
        "It shows that the export is unaltered, not that the operator listed everything.",
    ),
    schemas.TENANT_CLOSURE: _Wording(
        "Tenant erased",
        "The tenant {tenant_id_hash} was erased at {erased_at}. Its key and the key of each of its "
        "records were destroyed. Key custody: {custody_tier}.",
        _COPIES,
    ),
}
_UNKNOWN = _Wording(
    "Receipt", "This is a receipt of the kind {schema}.", "This version has no words for that kind."
)
_VERIFIED = "VERIFIED. The signature matches the pinned key `{}`."
_UNPINNED = (
    "UNPINNED. The signature matches the key in the receipt, but anyone can make such a receipt. "
    "Check it against the signer's published key before you rely on it."
)
_FIELD, _CODE = re.compile(r"\{(\w+)\}"), re.compile(r"`([^`]*)`")
# Room for any hash with its prefix.
_LONGEST_VALUE = 100


def statement(receipt: Envelope, pinned_key: str | None) -> Statement:
    """A receipt that fails its check is said to have failed, and none of it is repeated."""
    try:
        verify(receipt, pinned_key or receipt["public_key_hex"])
    except NotAuthentic as error:
        return _write("Receipt not valid", Status=f"FAILED. {error} Do not rely on it.")
    body, wording = receipt["body"], _WORDINGS.get(receipt["schema"], _UNKNOWN)
    says = _FIELD.sub(lambda field: _show(field[1], body.get(field[1], "unstated")), wording.says)
    return _write(
        wording.title,
        Status=_VERIFIED.format(_plain(pinned_key)) if pinned_key else _UNPINNED,
        **{"The signer states" if pinned_key else "An unknown signer claims": says},
        Limits=wording.limit,
        Receipt=f"`{_plain(receipt['schema'])}`, `{receipt['receipt_hash']}`",
    )


def _show(name: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name.endswith("_at") and isinstance(value, int | float):
        try:
            return f"{datetime.fromtimestamp(value, UTC):%Y-%m-%d %H:%M:%S} UTC"
        except OverflowError, OSError, ValueError:
            return "an impossible time"
    return f"`{_plain(value)}`"


def _plain(value: object) -> str:
    """Anyone can write a receipt, so no value may carry markup or a line break."""
    return quote(str(value)[:_LONGEST_VALUE], safe=":") or "unstated"


def _write(title: str, **parts: str) -> Statement:
    markdown = [f"## {title}", *(f"**{label}:** {text}" for label, text in parts.items())]
    page = [f"<h2>{title}</h2>"]
    for label, text in parts.items():
        marked = _CODE.sub(r"<code>\1</code>", html.escape(text))
        page.append(f"<p><strong>{label}:</strong> {marked}</p>")
    return Statement("\n\n".join(markdown) + "\n", "\n".join(page) + "\n")
