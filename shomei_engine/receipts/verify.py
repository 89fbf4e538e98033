"""Checks a receipt offline, with nothing but the signer's public key."""

from collections.abc import Iterator
from typing import Any

import msgspec
import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from shomei_engine.errors import InvalidInput, Unauthorized
from shomei_engine.receipts import schemas, witness
from shomei_engine.receipts.envelope import Envelope, digest

Json = dict[str, Any]


class NotAuthentic(Unauthorized):
    """The receipt was altered, or somebody else signed it."""

    code = "not_authentic"


def parse_envelope(value: object) -> Envelope:
    try:
        return msgspec.convert(value, Envelope)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"That is not a signed receipt: {error}.") from None


def verify(receipt: Envelope, public_key: str) -> None:
    """Raise unless the holder of `public_key` signed exactly this body."""
    if receipt["public_key_hex"] != public_key.lower():
        raise NotAuthentic("The receipt was signed by another key than the pinned one.")
    body = receipt["body"]
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
        key.verify(bytes.fromhex(receipt["signature_hex"]), rfc8785.dumps(body))
    except InvalidSignature, ValueError, RecursionError:
        raise NotAuthentic("The receipt's signature does not match its body.") from None
    if receipt["receipt_hash"] != digest(body) or receipt["schema"] != body.get("schema"):
        raise NotAuthentic("The receipt's hash or schema does not match its body.")


def verify_document(document: object, public_key: str) -> list[str]:
    """Check every receipt in parsed JSON, and each witness whose data came with it.

    Gives one line for each receipt. Raises at the first that fails, or if there is none.
    """
    lines = []
    for found, holder, outer in _envelopes(document):
        receipt = parse_envelope(found)
        verify(receipt, public_key)
        try:
            witnessed = _check_witness(receipt, holder, outer)
        except KeyError, TypeError, ValueError, RecursionError:
            raise NotAuthentic("The data beside a receipt is incomplete or malformed.") from None
        _check_copies(receipt, holder)
        line = f"{receipt['schema']} {receipt['receipt_hash']}"
        lines.append(f"{line} (witness recomputed)" if witnessed else line)
    if not lines:
        raise InvalidInput("There is no signed receipt in that document.")
    return lines


def _envelopes(document: object) -> Iterator[tuple[Json, Json, Json]]:
    """Each envelope in order, with the two objects that enclose it."""
    stack: list[tuple[object, Json, Json]] = [(document, {}, {})]
    while stack:
        value, holder, outer = stack.pop()
        if isinstance(value, list):
            stack += ((item, {}, {}) for item in reversed(value))
        elif isinstance(value, dict):
            # Either mark is enough, so that damage to the other cannot hide a receipt.
            if "signature_hex" in value or "signer_id" in value:
                yield value, holder, outer
            else:
                stack += ((item, value, holder) for item in reversed(value.values()))


def _check_copies(receipt: Envelope, holder: Json) -> None:
    """A response repeats the body and the hash beside the envelope, unsigned."""
    for name in ("receipt", "closure_receipt"):
        if holder.get(f"signed_{name}") == receipt:
            _same(holder.get(name, receipt["body"]), receipt["body"])
            _same(holder.get(f"{name}_hash", receipt["receipt_hash"]), receipt["receipt_hash"])


def _check_witness(receipt: Envelope, holder: Json, outer: Json) -> bool:
    body, schema = receipt["body"], receipt["schema"]
    if schema == schemas.CONTEXT_TRACE and holder.keys() & {"items", "served"}:
        served = [item["id"] for item in holder["items" if "items" in holder else "served"]]
        _same(witness.served_set_witness(body["nonce"], served), body["served_set_witness"])
        if "omitted" in holder:
            omissions = witness.omissions_commitment(body["nonce"], holder["omitted"])
            _same(omissions, body["omissions_commitment"])
    elif schema == schemas.SUBJECT_EXPORT and holder.keys() & {"memories", "witness_salt"}:
        _same(witness.export_witness(holder), body["export_set_witness"])
    elif schema == schemas.BULK_IMPORT and "item_receipt_hashes" in holder:
        hashes = holder["item_receipt_hashes"]
        _same(witness.bulk_witness(hashes), body["item_receipts_hash"])
        if "items" in outer:
            _same([i["receipt_hash"] for i in outer["items"] if i["status"] == "accepted"], hashes)
    else:
        return False
    return True


def _same(found: object, signed: object) -> None:
    if found != signed:
        raise NotAuthentic("The data beside a receipt is not the data that it was signed for.")
