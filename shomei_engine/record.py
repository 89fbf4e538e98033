"""What a record is, and the one rule that says whether it may be served."""

from enum import IntEnum
from typing import Literal

import msgspec


class Flag(IntEnum):
    """Bits of a record's standing. The values are stored."""

    SUPERSEDED = 1
    WITHHELD = 2  # Set by the application, for reasons of its own.
    RESTRICTED = 4
    HELD = 8
    ERASURE_DUE = 16  # Asked for under a hold, and carried out on release.
    ERASED = 32
    STAGED = 64  # The replacement in an update whose ledger entry is not yet written.


class Purpose(IntEnum):
    """Why a record is being read. Each value is the set of flags that bar it."""

    AUDIT = Flag.STAGED  # Ids and standing only; an erased record has no content to give.
    GOVERN = AUDIT | Flag.ERASED
    EXPORT = GOVERN | Flag.SUPERSEDED
    HISTORY = GOVERN | Flag.RESTRICTED | Flag.ERASURE_DUE
    REVIEW = HISTORY | Flag.SUPERSEDED
    RECALL = REVIEW | Flag.WITHHELD
    GRAPH = RECALL | Flag.HELD


Indexing = Literal["pending", "ready", "failed"]


class Content(msgspec.Struct, frozen=True, omit_defaults=True):
    """The sealed part of a record."""

    text: str
    subject: str | None = None
    title: str = ""
    # When it was said, for a record that is a turn in a conversation.
    occurred_at: float | None = None
    # The application's own JSON object, which the engine keeps and never reads.
    meta: msgspec.Raw = msgspec.Raw(b"{}")

    def __post_init__(self) -> None:
        # As decoded it is a view, which would keep the whole plaintext in memory a second time.
        msgspec.structs.force_setattr(self, "meta", self.meta.copy())

    @property
    def searchable(self) -> str:
        return f"{self.title}\n{self.text}" if self.title else self.text


class Stub(msgspec.Struct, frozen=True):
    """The unsealed part of a record, which is also all that is left of an erased one."""

    seq: int
    id: str
    # Shared by all revisions of one thing. Governance acts on a whole family.
    family: str
    subject_hash: str
    # An opaque rank that a search can set a minimum for.
    tier: int
    flags: int
    indexing: Indexing
    created_at: float
    erased_at: float | None
    uses: int
    used_at: float | None

    @property
    def public_id(self) -> str:
        return public_id(self.id)

    def has(self, flag: Flag) -> bool:
        return bool(self.flags & flag)


class Record(Stub, frozen=True):
    content: Content


def servable(record: Stub, purpose: Purpose) -> bool:
    return not record.flags & purpose


# The same rule for SQL, taking the purpose as its parameter.
SERVABLE = "flags & ? = 0"
# Few records are ever in these states. A query that includes this condition uses their index.
UNSETTLED = f"flags & {Flag.HELD | Flag.ERASURE_DUE | Flag.STAGED}"


def public_id(record_id: str) -> str:
    return f"lm_{record_id}"
