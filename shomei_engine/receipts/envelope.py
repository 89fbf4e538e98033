"""The signed envelope: Ed25519 over the RFC 8785 bytes of a body."""

import hashlib
from typing import Any, TypedDict

import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

Body = dict[str, Any]


class Envelope(TypedDict):
    schema: str
    receipt_hash: str
    signer_id: str
    public_key_hex: str
    signature_hex: str
    body: Body


class Receipted(TypedDict):
    """The three forms in which a response gives its receipt."""

    receipt: Body
    receipt_hash: str
    signed_receipt: Envelope


def receipted(envelope: Envelope) -> Receipted:
    return Receipted(
        receipt=envelope["body"], receipt_hash=envelope["receipt_hash"], signed_receipt=envelope
    )


def digest(value: Any) -> str:
    """The hash of a JSON value, as receipts and their witnesses state it."""
    return _sha256(rfc8785.dumps(value))


def sign(body: Body, key: Ed25519PrivateKey, signer_id: str, public_key: str) -> Envelope:
    canonical = rfc8785.dumps(body)
    return Envelope(
        schema=body["schema"],
        receipt_hash=_sha256(canonical),
        signer_id=signer_id,
        public_key_hex=public_key,
        signature_hex=key.sign(canonical).hex(),
        body=body,
    )


def _sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()
