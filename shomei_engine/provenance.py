"""What a caller said about a source, and what has been said about it since. Sealed with it."""

from typing import Literal

import msgspec

from shomei_engine.record import Content, Record

Standing = Literal["active", "disputed", "irrelevant", "corrected"]
Action = Literal["confirm", "correct", "dispute", "mark_irrelevant", "change_scope", "pin"]


class Control(msgspec.Struct, frozen=True, omit_defaults=True):
    action: Action
    at: float
    reason: str | None = None


class Provenance(msgspec.Struct, frozen=True, omit_defaults=True):
    semantic_type: str = "GENERIC"
    source_kind: str = "app"
    actor_kind: str = "user"
    actor_id: str | None = None
    scope: str = "default"
    consent_basis: str = "caller_attested"
    inference_profile: str | None = None
    # Whether claims are read from it, which also makes it a handle for the evidence controls.
    infer: bool = False
    # Tells a retry from another request under the same idempotency key.
    request_digest: str | None = None
    standing: Standing = "active"
    confirmations: int = 0
    pinned: bool = False
    controls: tuple[Control, ...] = ()


class _Meta(msgspec.Struct, frozen=True):
    """The one field of `Content.meta` that is ours. The others are the application's."""

    external: Provenance | None = None


_decode = msgspec.json.Decoder(_Meta).decode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_UNSTATED = Provenance()


def provenance_of(record: Record) -> Provenance:
    return provenance_in(record.content)


def provenance_in(content: Content) -> Provenance:
    return _decode(content.meta).external or _UNSTATED


def with_provenance(meta: msgspec.Raw, provenance: Provenance) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode({**_decode_fields(meta), "external": provenance}))


def said_at(record: Record) -> float:
    occurred_at = record.content.occurred_at
    return record.created_at if occurred_at is None else occurred_at
