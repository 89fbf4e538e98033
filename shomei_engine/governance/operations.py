"""What the ledger records. Each operation holds all that its effects and receipts depend on."""

import time
from typing import Literal

import msgspec

from shomei_engine.receipts.envelope import Envelope
from shomei_engine.sealing import new_id


class _Operation(msgspec.Struct, frozen=True, kw_only=True, tag_field="op", tag=str.lower):
    tenant: str
    at: float = msgspec.field(default_factory=time.time)
    nonce: str = msgspec.field(default_factory=new_id)


class Hold(_Operation, frozen=True):
    family: str
    held: bool


class Restrict(_Operation, frozen=True):
    family: str
    record: str
    restricted: bool
    reason: str


class Target(msgspec.Struct, frozen=True, array_like=True):
    id: str
    family: str
    subject: str


Cause = Literal["delete", "update", "forget", "hold_released", "restated"]


class Erase(_Operation, frozen=True, omit_defaults=True):
    cause: Cause
    custody: str
    targets: list[Target]
    # Fingerprints of the messages that the targets were learned from.
    origins: list[str] = []
    # For a whole subject: its hash, and the held records whose erasure must wait.
    subject: str | None = None
    deferred: list[Target] = []
    # For an update: the staged record that takes the place of the targets.
    successor: str | None = None


class EraseTenant(_Operation, frozen=True):
    name: str
    # Signed beforehand, because the signer is derived from the key that this destroys.
    closure: Envelope


class RevokeKey(_Operation, frozen=True):
    lookup_id: str
    effective_at: float


Operation = Hold | Restrict | Erase | EraseTenant | RevokeKey

encode = msgspec.json.encode
_decoder = msgspec.json.Decoder(Operation)


def decode(payload: bytes) -> Operation:
    operation: Operation = _decoder.decode(payload)
    return operation
