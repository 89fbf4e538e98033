"""A memory: the current revision of a governed record, with what Talaria knows about it."""

import textwrap
import uuid
from enum import IntEnum
from typing import Any, Literal

import msgspec

from shomei_engine.record import Flag, Record
from talaria_daemon.formats.rows import Row

_TITLE_CHARACTERS = 72


class Trust(IntEnum):
    """Stored as the record's tier, so it belongs to one revision and cannot be changed."""

    UNVERIFIED = 0
    GENERATED = 1
    VERIFIED = 2

    @property
    def label(self) -> str:
        return self.name.lower()


Lifecycle = Literal["active", "forgotten", "quarantined"]


class Sighting(msgspec.Struct, frozen=True):
    """A session in which something was said."""

    session: str
    agent: str
    at: float


class Facts(msgspec.Struct, frozen=True, omit_defaults=True):
    """Sealed with the record. Other memories are named by id, which may since have been purged."""

    kind: str = "state"
    tags: tuple[str, ...] = ()
    pinned: bool = False
    resolved: bool = False
    lifecycle: Lifecycle = "active"
    # When this was said, which for a backfill or an import is long before it was stored.
    stated_at: float | None = None
    first_stored_at: float | None = None
    # How it came: add, remember, capture, curator, repetition, command, agent, mcp, proposal,
    # import, mirror or api.
    via: str = "api"
    quote: str = ""
    sightings: tuple[Sighting, ...] = ()
    # The scanner rules that cleared it, and fingerprints of values that the user said are harmless.
    rules: int = 0
    not_secrets: tuple[str, ...] = ()
    branch: str = ""
    unmerged: bool = False
    files: tuple[str, ...] = ()
    # Newer memories that may contradict this one, and the one that retired it.
    disputed_by: tuple[str, ...] = ()
    replaced_by: str | None = None
    # The memory whose text this would become, once confirmed.
    proposal_for: str | None = None
    # Why an agent reported it as wrong.
    report: str = ""
    # The instructions file that now holds it, so that it need not be injected.
    promoted_to: str = ""
    # The fields of a record that was written through the Shomei API.
    external: msgspec.Raw = msgspec.Raw(b"{}")

    @property
    def is_open_failure(self) -> bool:
        return self.kind == "failure" and not self.resolved

    def encoded(self) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(self))


_decode = msgspec.json.Decoder(Facts).decode


class Memory(msgspec.Struct, frozen=True):
    record: Record
    facts: Facts

    @classmethod
    def of(cls, record: Record) -> Memory:
        return cls(record, _decode(record.content.meta))

    @property
    def id(self) -> str:
        return self.record.family

    @property
    def workspace_id(self) -> str:
        return self.record.content.subject or ""

    @property
    def content(self) -> str:
        return self.record.content.text

    @property
    def title(self) -> str:
        return title_of(self.record.content.title, self.content)

    @property
    def trust(self) -> Trust:
        return Trust(self.record.tier)

    @property
    def verified(self) -> bool:
        return self.record.tier == Trust.VERIFIED

    @property
    def active(self) -> bool:
        return not self.record.has(Flag.WITHHELD)

    @property
    def stated_at(self) -> float:
        return self.facts.stated_at or self.record.created_at

    @property
    def last_stated_at(self) -> float:
        return max((self.stated_at, *(sighting.at for sighting in self.facts.sightings)))

    @property
    def row(self) -> Row:
        facts = self.facts
        title = self.record.content.title
        return Row(
            self.content,
            title,
            facts.kind,
            facts.tags,
            facts.pinned,
            facts.resolved,
            self.stated_at,
        )

    def item(self) -> dict[str, Any]:
        """The control API's `MemoryItem`."""
        facts = self.facts
        resolution = "resolved" if facts.resolved else "open"
        return {
            "memory_id": as_uuid(self.id),
            "revision_id": as_uuid(self.record.id),
            "workspace_id": self.workspace_id,
            "kind": facts.kind,
            "title": self.title,
            "content": self.content,
            "tags": facts.tags,
            "trust": self.trust.label,
            "lifecycle": facts.lifecycle,
            **({"resolution_state": resolution} if facts.kind == "failure" else {}),
        }


def title_of(given: str, content: str) -> str:
    """The given title, or else the start of the content."""
    if given:
        return given
    start = " ".join(content[: _TITLE_CHARACTERS * 4].split())
    if len(start) <= _TITLE_CHARACTERS:
        return start
    return textwrap.wrap(start, _TITLE_CHARACTERS - 1)[0] + "…"


def as_uuid(id: str) -> str:
    return str(uuid.UUID(id))


def as_hex(id: str) -> str:
    """An id or the start of one, however it was copied."""
    return id.strip().lower().removeprefix("lm_").replace("-", "")
