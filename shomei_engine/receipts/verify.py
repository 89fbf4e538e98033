"""Checks a receipt offline, with nothing but the signer's public key."""

import msgspec
import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from shomei_engine.errors import InvalidInput, Unauthorized
from shomei_engine.receipts.envelope import Envelope, digest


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
    except (InvalidSignature, ValueError, RecursionError):
        raise NotAuthentic("The receipt's signature does not match its body.") from None
    if receipt["receipt_hash"] != digest(body) or receipt["schema"] != body.get("schema"):
        raise NotAuthentic("The receipt's hash or schema does not match its body.")
